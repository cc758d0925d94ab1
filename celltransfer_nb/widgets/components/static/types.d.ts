// What the widgets' scripts may rely on. `make lint` checks them against it.

/** The part of anywidget's model that is used, with a widget's own traits. */
interface Model<Traits> {
  get<Name extends keyof Traits>(name: Name): Traits[Name];
  on(event: string, listener: (message: any, buffers: DataView<ArrayBuffer>[]) => void): void;
  off(event: string, listener: Function): void;
  send(message: object, callbacks?: undefined, buffers?: ArrayBuffer[]): void;
}

interface RenderContext<Traits> {
  model: Model<Traits>;
  el: HTMLElement;
}

type Point = number[];
type Row = Record<string, unknown>;

interface LegendEntry {
  name: string;
  short: string;
  code: number;
  color: string;
  cells: number; // in a tree, of its whole branch
  own: number;
  depth?: number;
  branches?: boolean;
  selected: number;
  anchor: Point | null;
}

interface Legend {
  entries: LegendEntry[];
  ramp?: { title: string; colors: string[]; ticks: string[] };
}

interface VegaChangeset {
  remove(rows: Row[]): VegaChangeset;
  insert(rows: Row[]): VegaChangeset;
}

interface EmbeddedChart {
  view: {
    data(name: string): Row[];
    changeset(): VegaChangeset;
    change(name: string, changes: VegaChangeset): void;
    runAsync(): Promise<unknown>;
  };
  finalize(): void;
}

type Embed = (parent: HTMLElement, spec: object, options: object) => Promise<EmbeddedChart>;
type Bounds = Record<"x1" | "x2" | "y1" | "y2", number>;

/** An SVG path, with the item of Vega's scene that it draws. */
interface Mark extends Element {
  __data__: { cursor?: string; datum: Row; bounds: Bounds; x: number; y: number };
}

/** How the one copy of Vega reaches every chart on the page. */
declare var celltransferVega: {
  ready?: Promise<Embed>;
  resolve?: (embed: Embed) => void;
  embed?: Embed;
  loading?: boolean;
};
