// Ties the map to its widget: traits come in, and clicks, lassos and keys go out. plane.js and legend.js come before it.

/** @typedef {Record<"positions" | "codes" | "selected", DataView<ArrayBuffer>>} BinaryTraits */
/** @typedef {Model<BinaryTraits & { aspect: number, n_reference: number, colors: string[], legend: Legend }>} ScatterModel */

const ZOOM_STEP = 1.6;
const PAN_STEP = 40;
const CARD_GAP = 12;

/**
 * A copy of a binary trait: the message's own bytes need not be aligned.
 * @param {DataView<ArrayBuffer>} bytes
 */
const aligned = (bytes) => bytes.buffer.slice(bytes.byteOffset, bytes.byteOffset + bytes.byteLength);

/** @param {MouseEvent} event */
const pointOf = (event) => [event.offsetX, event.offsetY];

/** The cells as the model last gave them, and when to draw them. */
class CellMap {
  xy = new Uint16Array();
  /** @type {Uint8Array | Uint16Array} */
  codes = new Uint8Array();
  colors = new Uint32Array();
  layers = new Uint8Array();
  nSelected = 0;
  moved = true; // so each pixel's cell must be found again
  queued = false;
  animation = 0;

  /**
   * @param {ScatterModel} model
   * @param {HTMLElement} el
   * @param {Plane} plane
   */
  constructor(model, el, plane) {
    this.model = model;
    this.el = el;
    this.plane = plane;
  }

  draw() {
    this.queued = false;
    if (!this.plane.width) return;
    if (this.moved) this.plane.rasterise(this.xy, this.layers, this.nSelected);
    this.moved = false;
    this.plane.paint(this.codes, this.colors, this.nSelected);
    this.plane.name(this.model.get("legend").entries);
    this.el.dataset.drawn = String(Number(this.el.dataset.drawn ?? 0) + 1);
  }

  /** One message changes several traits, and one frame may bring several pointer events: draw once. */
  redraw({ moved = false, nextFrame = false } = {}) {
    this.moved ||= moved;
    if (this.queued) return;
    this.queued = true;
    if (nextFrame) requestAnimationFrame(() => this.draw());
    else queueMicrotask(() => this.draw());
  }

  /** @type {(x: number, y: number) => void} */
  pan(x, y) {
    this.plane.pan(x, y);
    this.redraw({ moved: true, nextFrame: true });
  }

  /** @param {number} factor */
  zoom(factor, point = [this.plane.width / 2, this.plane.height / 2]) {
    this.plane.zoomAt(point, factor);
    this.redraw({ moved: true, nextFrame: true });
  }

  readColors() {
    this.colors = pixelsOf(this.model.get("colors"));
  }

  readCodes() {
    const bytes = aligned(this.model.get("codes"));
    this.codes = bytes.byteLength > this.layers.length ? new Uint16Array(bytes) : new Uint8Array(bytes);
  }

  readLayers() {
    const bits = new Uint8Array(aligned(this.model.get("selected")));
    const total = this.model.get("positions").byteLength / 4;
    this.layers = new Uint8Array(total).fill(QUERY, 0, total - this.model.get("n_reference"));
    this.nSelected = 0;
    for (let cell = 0; cell < 8 * bits.length; cell++) {
      if (bits[cell >> 3] & (128 >> (cell & 7))) {
        this.layers[cell] = SELECTED;
        this.nSelected++;
      }
    }
    this.redraw({ moved: true });
  }

  /** Cells glide to their new places, so that the eye can follow them through the alignment. */
  readPositions() {
    const from = this.xy;
    const to = new Uint16Array(aligned(this.model.get("positions")));
    const started = performance.now();
    const glides = from.length === to.length && to.length < 2e5 && !matchMedia("(prefers-reduced-motion)").matches;
    const step = () => {
      const time = glides ? Math.min(1, (performance.now() - started) / 600) : 1;
      const eased = time * time * (3 - 2 * time);
      this.xy = time < 1 ? to.map((value, i) => from[i] + (value - from[i]) * eased) : to;
      if (time < 1) this.animation = requestAnimationFrame(step);
      this.redraw({ moved: true });
    };
    cancelAnimationFrame(this.animation);
    const aspect = this.model.get("aspect");
    if (!glides || aspect !== this.plane.aspect) this.plane.showAll();
    this.plane.aspect = aspect;
    this.readLayers();
    step();
  }
}

/**
 * Adds the buttons, and returns whether a drag pans.
 * @type {(map: CellMap, parent: HTMLElement) => () => boolean}
 */
function addTools(map, parent) {
  /** @type {(text: string, title: string, onclick: () => void) => HTMLElement} */
  const tool = (text, title, onclick) => Object.assign(element("button", "", parent, text), { title, onclick });
  const lasso = tool("Lasso", "Drag around cells to select them. Shift adds to the selection.", () => choose(lasso));
  const pan = tool("Pan", "Drag to move the map. The right mouse button always does.", () => choose(pan));
  tool("+", "Zoom in, as the wheel does", () => map.zoom(ZOOM_STEP));
  tool("−", "Zoom out", () => map.zoom(1 / ZOOM_STEP));
  tool("Fit", "Show all cells", () => map.zoom(0));

  /** @param {HTMLElement} chosen */
  function choose(chosen) {
    for (const button of [lasso, pan]) button.ariaPressed = String(button === chosen);
    map.plane.cells.style.cursor = chosen === pan ? "grab" : "crosshair";
  }
  choose(lasso);
  return () => pan.ariaPressed === "true";
}

/**
 * Where a card starts along one side of the window: after the pointer, or else before it, and never outside.
 * @type {(pointer: number, size: number, room: number) => number}
 */
function beside(pointer, size, room) {
  const after = pointer + CARD_GAP;
  return Math.max(0, after + size <= room ? after : pointer - CARD_GAP - size);
}

/**
 * Adds the card of facts about a cell, and returns what moves it to a cell, or hides it for -1.
 * It is a popover, which no edge of the map or of the notebook's cell can cut.
 * @type {(map: CellMap) => (cell: number, point?: Point) => void}
 */
function addHoverCard({ model, plane }) {
  const card = element("div", "ct-tip", plane.node);
  card.popover = "manual";
  let hovered = -1;
  let asking = 0;
  let pointer = [0, 0];

  function place() {
    card.style.left = `${beside(pointer[0], card.offsetWidth, innerWidth)}px`;
    card.style.top = `${beside(pointer[1], card.offsetHeight, innerHeight)}px`;
  }
  model.on("msg:custom", ({ cell, facts }) => {
    if (cell !== hovered || !card.isConnected) return;
    card.replaceChildren();
    for (const [name, text] of facts) {
      element("span", "ct-soft", card, name);
      element("span", "", card, text);
    }
    card.togglePopover(true);
    place();
  });
  return (cell, point = pointer) => {
    pointer = point;
    if (cell === hovered) return place();
    hovered = cell;
    card.replaceChildren();
    clearTimeout(asking);
    if (cell >= 0) asking = setTimeout(() => model.send({ event: "hover", cell }), 40);
  };
}

/** @type {(map: CellMap, isPanning: () => boolean) => void} */
function listenToPointer(map, isPanning) {
  const { model, plane } = map;
  const hover = addHoverCard(map);
  /** @type {{ first: Point, last: Point, reach: number, lasso: Point[] | null } | null} */
  let drag = null;

  plane.cells.addEventListener("pointerdown", (event) => {
    plane.cells.setPointerCapture(event.pointerId);
    const point = pointOf(event);
    const pans = event.button > 0 || (isPanning() && !event.shiftKey);
    drag = { first: point, last: point, reach: 0, lasso: pans ? null : [point] };
    hover(-1);
  });
  plane.cells.addEventListener("pointermove", (event) => {
    const [x, y] = pointOf(event);
    if (!drag) return hover(plane.cellAt([x, y]), [event.clientX, event.clientY]);
    if (drag.lasso) {
      drag.lasso.push([x, y]);
      plane.outline(drag.lasso);
    } else {
      map.pan(x - drag.last[0], y - drag.last[1]);
    }
    drag.last = [x, y];
    drag.reach = Math.max(drag.reach, Math.hypot(x - drag.first[0], y - drag.first[1]));
  });
  plane.cells.addEventListener("pointerup", (event) => {
    if (!drag) return;
    const add = event.shiftKey;
    if (drag.reach < 4 && event.button === 0) model.send({ event: "click", cell: plane.cellAt(drag.first), add });
    else if (drag.lasso) model.send({ event: "lasso", outline: drag.lasso.map((point) => plane.toData(point)), add });
  });
  plane.cells.addEventListener("lostpointercapture", () => {
    drag = null;
    plane.outline([]);
  });
  plane.cells.addEventListener("pointerleave", () => hover(-1));
  plane.cells.addEventListener("contextmenu", (event) => {
    event.preventDefault();
    event.stopPropagation();
  });
}

/**
 * A wheel that is busy scrolling the notebook goes on scrolling when the map passes under the pointer.
 * @type {(map: CellMap, signal: AbortSignal) => void}
 */
function listenToWheel(map, signal) {
  let scrolledAt = -Infinity;
  /** @param {WheelEvent} event */
  function onWheel(event) {
    if (event.target !== map.plane.cells || event.timeStamp - scrolledAt < 500) {
      scrolledAt = event.timeStamp;
      return;
    }
    event.preventDefault();
    map.zoom(Math.exp(-event.deltaY * (event.deltaMode ? 0.05 : 0.002)), pointOf(event));
  }
  window.addEventListener("wheel", onWheel, { signal, passive: false });
}

/** @param {CellMap} map */
function listenToKeys(map) {
  /** @param {string} event */
  const send = (event) => map.model.send({ event });
  /** @type {Record<string, (event: KeyboardEvent) => void>} */
  const withControl = {
    z: (event) => send(event.shiftKey ? "redo" : "undo"),
    Z: () => send("redo"),
    y: () => send("redo"),
  };
  /** @type {typeof withControl} */
  const plain = {
    ArrowLeft: () => map.pan(PAN_STEP, 0),
    ArrowRight: () => map.pan(-PAN_STEP, 0),
    ArrowUp: () => map.pan(0, PAN_STEP),
    ArrowDown: () => map.pan(0, -PAN_STEP),
    Escape: () => send("clear"),
    "+": () => map.zoom(ZOOM_STEP),
    "=": () => map.zoom(ZOOM_STEP),
    "-": () => map.zoom(1 / ZOOM_STEP),
    0: () => map.zoom(0),
  };
  map.el.dataset.lmSuppressShortcuts = "true"; // or Jupyter takes the keys for its own commands
  map.el.onkeydown = (event) => {
    const action = (event.ctrlKey || event.metaKey ? withControl : plain)[event.key];
    if (!action) return;
    action(event);
    event.preventDefault();
  };
}

/** @param {{ model: ScatterModel, el: HTMLElement }} context */
function render({ model, el }) {
  el.classList.add("ct-scatter");
  const node = element("div", "ct-plane", el);
  node.tabIndex = 0;
  node.role = "application";
  node.ariaLabel = "Map of cells. Arrow keys pan, plus and minus zoom, 0 resets, Escape clears the selection.";
  const plane = new Plane(node);
  const map = new CellMap(model, el, plane);
  const isPanning = addTools(map, element("div", "ct-tools", el));
  const legend = element("div", "ct-legend", el);

  const folded = new Set();
  /** @type {(code: number, add: boolean) => void} */
  const pick = (code, add) => model.send({ event: "legend", code, add });
  const readers = {
    positions: () => map.readPositions(),
    selected: () => map.readLayers(),
    colors: () => map.readColors(),
    codes: () => map.readCodes(),
    legend: () => drawLegend(legend, model.get("legend"), folded, pick),
  };
  for (const [trait, read] of Object.entries(readers)) {
    read();
    model.on(`change:${trait}`, () => {
      read();
      map.redraw();
    });
  }

  const listening = new AbortController();
  listenToPointer(map, isPanning);
  listenToWheel(map, listening.signal);
  listenToKeys(map);
  const sizes = new ResizeObserver(() => {
    if (!node.clientWidth || (node.clientWidth === plane.width && node.clientHeight === plane.height)) return;
    plane.resize(map.layers.length);
    map.redraw({ moved: true });
  });
  sizes.observe(node);
  return () => {
    listening.abort();
    sizes.disconnect();
    cancelAnimationFrame(map.animation);
  };
}

export default { initialize: keepListening, render };
