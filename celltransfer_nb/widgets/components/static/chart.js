// Draws a Vega-Lite chart, feeds it rows, and sends back the marks that are clicked or dragged across.

/** @typedef {{ label: string, spec: Record<string, any>, tables: Record<string, string> }} ChartTraits */

const vega = (globalThis.celltransferVega ??= {});
const vegaReady = (vega.ready ??= new Promise((resolve) => (vega.resolve = resolve)));

// A chart of thousands of marks would hold up the slider, so it waits for a pause.
const LARGE_TABLE = 40_000; // characters
const PAUSE = 150;
const OPTIONS = { mode: "vega-lite", renderer: "svg", actions: false, defaultStyle: false, logLevel: 1 };
/** @type {Record<string, number>} */
const ARROW_STEPS = { ArrowLeft: -1, ArrowUp: -1, ArrowRight: 1, ArrowDown: 1 };

/**
 * Rows under the text of what they held when they came: Vega adds fields of its own.
 * @param {Row[]} rows
 */
function byContent(rows, sent = rows) {
  return new Map(rows.map((row, place) => [JSON.stringify(sent[place]), row]));
}

/** @type {(model: Model<ChartTraits>) => Record<string, Row[]>} */
const tablesOf = (model) =>
  Object.fromEntries(Object.entries(model.get("tables")).map(([name, text]) => [name, JSON.parse(text)]));

/** @type {(node: any) => node is Mark} */
const isPickable = (node) => node?.__data__?.cursor === "pointer";

/** @param {HTMLElement} el */
function marksIn(el) {
  return [...el.querySelectorAll(".role-mark > path[aria-label]")].filter(isPickable);
}

/** @type {(marks: Mark[], first: Mark, last: Mark) => Mark[]} */
function between(marks, first, last) {
  const [a, b] = [first.__data__.bounds, last.__data__.bounds];
  /** @type {(box: Bounds, low: keyof Bounds, high: keyof Bounds) => boolean} */
  const inside = (box, low, high) => {
    const middle = (box[low] + box[high]) / 2;
    return middle >= Math.min(a[low], b[low]) && middle <= Math.max(a[high], b[high]);
  };
  return marks.filter(({ __data__: { bounds } }) => inside(bounds, "x1", "x2") && inside(bounds, "y1", "y2"));
}

/**
 * Keeps the chart in step with the model, and returns what stops that.
 * @param {RenderContext<ChartTraits>} context
 */
function keepDrawn({ model, el }) {
  const frame = el.appendChild(document.createElement("div"));
  /** @type {EmbeddedChart | undefined} */
  let chart;
  /** @type {Record<string, Map<string, Row>>} */
  let shown = {};
  let builtWidth = 0;
  let specChanged = true;
  let tablesChanged = false;
  let queued = false;
  let waiting = 0;
  let work = Promise.resolve();

  /** @type {(embed: Embed, width: number) => Promise<void>} */
  async function build(embed, width) {
    const spec = structuredClone(model.get("spec"));
    const sent = tablesOf(model);
    specChanged = tablesChanged = false;
    builtWidth = width;
    spec.datasets = tablesOf(model);
    if (spec.width === "container") {
      spec.width = width;
      spec.autosize = { type: "fit-x", contains: "padding", ...spec.autosize };
    }
    chart?.finalize();
    chart = await embed(frame, spec, OPTIONS);
    shown = {};
    for (const name of Object.keys(sent)) shown[name] = byContent(chart.view.data(name), sent[name]);
    el.tabIndex = marksIn(el).length ? 0 : -1;
  }

  /**
   * Only the rows that differ, so that Vega touches only their marks.
   * @param {EmbeddedChart} chart
   */
  async function replaceRows({ view }) {
    tablesChanged = false;
    for (const [name, rows] of Object.entries(tablesOf(model))) {
      const [old, now] = [shown[name], byContent(rows)];
      const gone = [...old].filter(([content]) => !now.has(content));
      const added = [...now].filter(([content]) => !old.has(content));
      if (!gone.length && !added.length) continue;
      for (const [content] of gone) old.delete(content);
      for (const [content, row] of added) old.set(content, row);
      const changes = view.changeset().remove(gone.map(([, row]) => row));
      view.change(name, changes.insert(added.map(([, row]) => row)));
    }
    await view.runAsync();
  }

  async function draw() {
    const embed = await vegaReady;
    queued = false;
    const spec = model.get("spec");
    if (!el.clientWidth || !spec.config) return; // a chart waits until it is shown, and has a spec
    const width = Math.max(el.clientWidth, spec.usermeta?.leastWidth ?? 0);
    const resized = spec.width === "container" && width !== builtWidth;
    if (!chart || specChanged || resized) await build(embed, width);
    else if (tablesChanged) await replaceRows(chart);
    else return;
    el.dataset.drawn = String(Number(el.dataset.drawn ?? 0) + 1);
  }

  /** Updates that arrive during a drawing become one. */
  function redraw() {
    if (!queued) work = work.then(draw).catch((error) => console.error(error));
    queued = true;
  }

  model.on("change:spec", () => {
    specChanged = true;
    redraw();
  });
  model.on("change:tables", () => {
    tablesChanged = true;
    clearTimeout(waiting);
    const isLarge = Object.values(model.get("tables")).some((text) => text.length > LARGE_TABLE);
    if (isLarge) waiting = setTimeout(redraw, PAUSE);
    else redraw();
  });
  const sizes = new ResizeObserver(redraw);
  sizes.observe(el);
  return () => {
    sizes.disconnect();
    clearTimeout(waiting);
    chart?.finalize();
  };
}

/** @param {RenderContext<ChartTraits>} context */
function listenForPicks({ model, el }) {
  /** @type {(first: Mark, last: Mark, add: boolean) => void} */
  function pick(first, last, add) {
    // Without the symbols under which Vega numbers its rows, which no message can hold.
    const [firstRow, lastRow] = [first, last].map((mark) => Object.fromEntries(Object.entries(mark.__data__.datum)));
    model.send({ first: firstRow, last: lastRow, add });
  }

  /** @param {Mark[]} active */
  function highlight(active) {
    for (const mark of marksIn(el)) mark.classList.toggle("ct-active", active.includes(mark));
  }

  /** @type {{ first: Mark, last: Mark } | null} */
  let drag = null;
  el.onpointerdown = ({ target }) => {
    drag = isPickable(target) ? { first: target, last: target } : null;
  };
  el.onpointerover = ({ target }) => {
    if (!drag || !isPickable(target)) return;
    drag.last = target;
    highlight(between(marksIn(el), drag.first, drag.last));
  };
  el.onpointerup = el.onpointerleave = (event) => {
    if (!drag) return;
    pick(drag.first, drag.last, event.shiftKey);
    highlight([]);
    drag = null;
  };

  let place = -1;
  el.dataset.lmSuppressShortcuts = "true"; // or Jupyter takes the keys for its own commands
  el.onblur = () => highlight([]);
  el.onkeydown = (event) => {
    const marks = marksIn(el).sort(({ __data__: a }, { __data__: b }) => a.y - b.y || a.x - b.x);
    if (event.key in ARROW_STEPS) place = (place + ARROW_STEPS[event.key] + marks.length) % marks.length;
    else if (event.key === "Enter" && marks[place]) pick(marks[place], marks[place], event.shiftKey);
    else return;
    highlight([marks[place]]);
    event.preventDefault();
  };
}

/**
 * A shortened name on an axis shows in full under the pointer.
 * @param {HTMLElement} el
 */
function explainLabels(el) {
  el.addEventListener("pointerover", ({ target }) => {
    const label = /** @type {Mark} */ (target);
    const name = label.matches(".role-axis-label text") && label.__data__.datum.value;
    el.title = typeof name === "string" && name !== label.textContent ? name : "";
  });
}

/** @param {RenderContext<ChartTraits>} context */
function render(context) {
  const { model, el } = context;
  el.classList.add("ct-chart");
  el.role = "group";
  el.ariaLabel = `${model.get("label")}. Arrow keys move, and Enter selects.`;
  listenForPicks(context);
  explainLabels(el);
  return keepDrawn(context);
}

export default { initialize: keepListening, render };
