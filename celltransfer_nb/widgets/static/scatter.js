// Draws the cells. Each pixel remembers which cell lies on top there, so new colours cost the same for any number of cells.

const FEW_CELLS = 5000; // their dots are large, and are drawn at twice the size so that the edges are smooth
const FULL = 65535; // positions are 16-bit
const MARGIN = 14;
const [REFERENCE, QUERY, SELECTED] = [0, 1, 2]; // layers, bottom first

/** A typed copy of a binary trait: the message's own bytes need not be aligned. */
const typed = (Type, bytes) => new Type(bytes.buffer.slice(bytes.byteOffset, bytes.byteOffset + bytes.byteLength));

function element(tag, className, parent, text = "") {
  return parent.appendChild(Object.assign(document.createElement(tag), { className, textContent: text }));
}

/** CSS colours as pixels. */
function pixelsOf(colors) {
  const context = new OffscreenCanvas(colors.length, 1).getContext("2d", { willReadFrequently: true });
  colors.forEach((color, x) => ((context.fillStyle = color), context.fillRect(x, 0, 1, 1)));
  return new Uint32Array(context.getImageData(0, 0, colors.length, 1).data.buffer);
}

/** The offsets of a disc's or a ring's pixels in an image of that width. */
function stamp(radius, width, thickness = Infinity) {
  const offsets = [];
  const reach = Math.ceil(radius);
  for (let y = -reach; y <= reach; y++)
    for (let x = -reach; x <= reach; x++) {
      const distance = Math.hypot(x, y);
      if (distance <= radius && distance >= radius - thickness) offsets.push(y * width + x);
    }
  return Int32Array.from(offsets);
}

class Plane {
  zoom = 1;
  centre = [FULL / 2, FULL / 2];

  constructor(parent) {
    this.node = parent;
    this.cells = element("canvas", "", parent);
    this.names = element("div", "ct-names", parent);
    parent.insertAdjacentHTML("beforeend", "<svg><polygon /></svg>");
    this.lasso = parent.querySelector("polygon");
  }

  resize(nCells) {
    [this.width, this.height] = [this.node.clientWidth, this.node.clientHeight];
    this.density = nCells < FEW_CELLS || devicePixelRatio > 1 ? 2 : 1;
    [this.cells.width, this.cells.height] = [this.width * this.density, this.height * this.density];
    this.image = new ImageData(this.cells.width, this.cells.height);
    this.owner = new Int32Array(this.cells.width * this.cells.height);
    this.rank = new Int32Array(this.owner.length);
  }

  get scale() {
    return [this.width, this.height].map((size) => ((size - 2 * MARGIN) * this.zoom) / FULL);
  }

  toScreen([x, y]) {
    const [across, up] = this.scale;
    return [this.width / 2 + (x - this.centre[0]) * across, this.height / 2 - (y - this.centre[1]) * up];
  }

  toData([x, y]) {
    const [across, up] = this.scale;
    return [this.centre[0] + (x - this.width / 2) / across, this.centre[1] - (y - this.height / 2) / up];
  }

  pan(x, y) {
    this.centre = this.toData([this.width / 2 - x, this.height / 2 - y]);
  }

  zoomAt(point, factor) {
    const anchor = this.toData(point);
    this.zoom = Math.min(200, Math.max(1, this.zoom * factor));
    const moved = this.toScreen(anchor);
    if (this.zoom > 1) this.pan(point[0] - moved[0], point[1] - moved[1]);
    else this.centre = [FULL / 2, FULL / 2];
  }

  /** Decide each pixel's cell. Within a layer a hash decides, so that the file's order hides no type. */
  rasterise(xy, layers, nSelected) {
    const { owner, rank, density } = this;
    const { width, height } = this.cells;
    const radius = density * Math.min(4.5, Math.max(0.5, (18 * Math.sqrt(this.zoom)) / layers.length ** 0.27));
    const boldest = nSelected < 300 ? Math.max(radius, 3 * density) : radius;
    const stamps = [stamp(radius + 1, width, 0.8 * density), stamp(radius, width), stamp(boldest, width)];
    const edge = Math.ceil(boldest) + 2;
    const [left, bottom] = this.toScreen([0, 0]).map((value) => value * density);
    const [across, up] = this.scale.map((value) => value * density);
    owner.fill(-1);
    rank.fill(-1);
    for (let cell = 0; cell < layers.length; cell++) {
      const x = left + xy[2 * cell] * across;
      const y = bottom - xy[2 * cell + 1] * up;
      if (x < edge || y < edge || x >= width - edge || y >= height - edge) continue;
      const at = (y | 0) * width + (x | 0);
      const offsets = stamps[layers[cell]];
      const own = (layers[cell] << 28) | (Math.imul(cell, 2654435761) >>> 4);
      for (let i = 0; i < offsets.length; i++) {
        const pixel = at + offsets[i];
        if (own > rank[pixel]) (rank[pixel] = own), (owner[pixel] = cell);
      }
    }
  }

  paint(codes, colors, nSelected) {
    const { owner, rank } = this;
    const pixels = new Uint32Array(this.image.data.buffer);
    const opacities = nSelected ? [0.2, 0.28, 1] : [0.55, 1, 1];
    const shades = opacities.map((opacity) => colors.map((c) => (c & 0xffffff) | (((c >>> 24) * opacity) << 24)));
    for (let i = 0; i < owner.length; i++) pixels[i] = owner[i] < 0 ? 0 : shades[rank[i] >> 28][codes[owner[i]]];
    this.cells.getContext("2d").putImageData(this.image, 0, 0);
  }

  /** Names on the map, so that colour is never the only clue. Larger groups go first, and none covers another. */
  name(entries) {
    const taken = [];
    for (const { name, anchor } of entries.filter((entry) => entry.anchor).sort((a, b) => b.cells - a.cells)) {
      const text = name.length > 19 ? `${name.slice(0, 9)}…${name.slice(-9)}` : name;
      const [size, [middle, level]] = [7 * text.length, this.toScreen(anchor)];
      if (middle < 0 || middle > this.width || level < 0 || level > this.height) continue;
      const [x, y] = [Math.max(size / 2, Math.min(middle, this.width - size / 2)), Math.max(0, level - 19)];
      if (taken.some((box) => Math.abs(box.y - y) < 13 && Math.abs(box.x - x) < (box.size + size) / 2)) continue;
      const node = this.names.children[taken.length] ?? element("span", "", this.names);
      if (node.textContent !== text) node.textContent = text;
      Object.assign(node.style, { left: `${Math.round(x)}px`, top: `${Math.round(y)}px` });
      taken.push({ x, y, size });
    }
    while (this.names.children.length > taken.length) this.names.lastChild.remove();
  }

  outline(points) {
    this.lasso.setAttribute("points", points.join(" "));
  }

  /** The cell under the pointer or just beside it, or -1. */
  cellAt([x, y]) {
    let [found, least] = [-1, Infinity];
    const [row, column] = [Math.round(y * this.density), Math.round(x * this.density)];
    for (let down = -6; down <= 6; down++)
      for (let right = -6; right <= 6; right++) {
        const cell = this.owner[(row + down) * this.cells.width + column + right];
        if (cell >= 0 && Math.hypot(down, right) < least) [found, least] = [cell, Math.hypot(down, right)];
      }
    return found;
  }
}

/** Buttons are reused, so that the keyboard's focus and the scroll position outlast an update. */
function drawLegend(node, { entries, ramp }, onPick) {
  if (ramp || node.querySelector(".ct-ramp")) node.replaceChildren();
  if (ramp) {
    element("div", "ct-name", node, ramp.title).title = ramp.title;
    const bar = element("div", "ct-ramp", node);
    bar.style.setProperty("--ramp", `linear-gradient(to top, ${ramp.colors})`);
    for (const text of ramp.ticks.toReversed()) element("span", "", bar, text);
    return;
  }
  while (node.children.length > entries.length) node.lastChild.remove();
  entries.forEach(({ name, code, color, cells, selected }, place) => {
    const button = node.children[place] ?? element("button", "ct-entry", node);
    if (!button.firstChild) for (const part of ["ct-swatch", "ct-name", "ct-tail", "ct-count"]) element("span", part, button);
    const [swatch, head, tail, count] = button.children;
    const cut = name.length > 16 ? name.length - 7 : name.length; // long names often differ only at the end
    swatch.style.background = color;
    if (button.title !== name) [button.title, head.textContent, tail.textContent] = [name, name.slice(0, cut), name.slice(cut)];
    count.textContent = (selected && selected < cells ? [selected, cells] : [cells]).map((n) => n.toLocaleString("en")).join("/");
    button.classList.toggle("ct-absent", !cells);
    button.ariaPressed = String(selected > 0);
    button.onclick = (event) => onPick(code, event.shiftKey);
  });
}

function render({ model, el }) {
  el.classList.add("ct-scatter");
  const node = element("div", "ct-plane", el);
  Object.assign(node, { tabIndex: 0, role: "application" });
  node.ariaLabel = "Map of cells. Arrow keys pan, plus and minus zoom, 0 resets, Escape clears the selection.";
  const plane = new Plane(node);
  const [tools, tip, legend] = [element("div", "ct-tools", el), element("div", "ct-tip", node), element("div", "ct-legend", el)];
  const listening = new AbortController();
  const on = (target, type, act) => target.addEventListener(type, act, { signal: listening.signal, passive: false });

  let xy, codes, colors, layers, nSelected, drag, hovered, asking;
  let [panning, stale, queued, motion, scrolledAt] = [false, true, false, 0, -Infinity];

  function draw() {
    queued = false;
    if (!plane.width) return;
    if (stale) plane.rasterise(xy, layers, nSelected);
    stale = false;
    plane.paint(codes, colors, nSelected);
    plane.name(model.get("legend").entries);
    el.dataset.drawn = Number(el.dataset.drawn ?? 0) + 1;
  }

  /** One message changes several traits, and one frame may bring several pointer events: draw once. */
  function redraw({ moved = false, when = queueMicrotask } = {}) {
    stale ||= moved;
    if (!queued) when(draw);
    queued = true;
  }
  const moved = () => redraw({ moved: true, when: requestAnimationFrame });

  function readLayers() {
    const [bits, total] = [typed(Uint8Array, model.get("selected")), model.get("positions").byteLength / 4];
    layers = new Uint8Array(total).fill(QUERY, 0, total - model.get("n_reference"));
    nSelected = 0;
    for (let cell = 0; cell < 8 * bits.length; cell++) {
      if (bits[cell >> 3] & (128 >> (cell & 7))) (layers[cell] = SELECTED), nSelected++;
    }
    redraw({ moved: true });
  }

  /** Cells glide to their new places, so that the eye can follow them through the alignment. */
  function readPositions() {
    const [from, to, started] = [xy, typed(Uint16Array, model.get("positions")), performance.now()];
    const glides = from?.length === to.length && to.length < 2e5 && !matchMedia("(prefers-reduced-motion)").matches;
    cancelAnimationFrame(motion);
    const step = () => {
      const time = glides ? Math.min(1, (performance.now() - started) / 600) : 1;
      const eased = time * time * (3 - 2 * time);
      xy = time < 1 ? to.map((value, i) => from[i] + (value - from[i]) * eased) : to;
      if (time < 1) motion = requestAnimationFrame(step);
      redraw({ moved: true });
    };
    if (!glides) plane.zoom = 1, (plane.centre = [FULL / 2, FULL / 2]);
    readLayers();
    step();
  }

  const readers = {
    positions: readPositions,
    selected: readLayers,
    colors: () => (colors = pixelsOf(model.get("colors"))),
    codes: () => (codes = typed(model.get("codes").byteLength > layers.length ? Uint16Array : Uint8Array, model.get("codes"))),
    legend: () => drawLegend(legend, model.get("legend"), (code, add) => model.send({ event: "legend", code, add })),
  };
  for (const [trait, read] of Object.entries(readers)) {
    read();
    model.on(`change:${trait}`, () => (read(), redraw()));
  }

  const zoomBy = (factor) => (plane.zoomAt([plane.width / 2, plane.height / 2], factor), moved());
  const tool = (text, title, onclick) => Object.assign(element("button", "", tools, text), { title, onclick });
  const modes = [
    tool("Lasso", "Drag around cells to select them. Shift adds to the selection.", () => setPanning(false)),
    tool("Pan", "Drag to move the map. The right mouse button always does.", () => setPanning(true)),
  ];
  tool("+", "Zoom in, as the wheel does", () => zoomBy(1.6));
  tool("−", "Zoom out", () => zoomBy(1 / 1.6));
  tool("Fit", "Show all cells", () => zoomBy(0));
  function setPanning(wanted) {
    panning = wanted;
    modes.forEach((button, place) => (button.ariaPressed = String(place === Number(panning))));
    plane.cells.style.cursor = panning ? "grab" : "crosshair";
  }
  setPanning(false);

  function hover(cell, [x, y] = [0, 0]) {
    const [right, low] = [x > plane.width / 2, y > plane.height / 2];
    const [sideways, downwards] = [right ? plane.width - x + 12 : x + 12, low ? plane.height - y + 12 : y + 12];
    tip.style.inset = [!low && downwards, right && sideways, low && downwards, !right && sideways]
      .map((offset) => (offset ? `${offset}px` : "auto"))
      .join(" ");
    if (cell === hovered) return;
    hovered = cell;
    tip.replaceChildren();
    clearTimeout(asking);
    if (cell >= 0) asking = setTimeout(() => model.send({ event: "hover", cell }), 40);
  }
  model.on("msg:custom", ({ cell, facts }) => {
    if (cell !== hovered) return;
    tip.replaceChildren();
    for (const [name, text] of facts) element("span", "ct-soft", tip, name), element("span", "", tip, text);
  });

  const pointOf = (event) => [event.offsetX, event.offsetY];
  on(plane.cells, "pointerdown", (event) => {
    plane.cells.setPointerCapture(event.pointerId);
    const pans = event.button > 0 || (panning && !event.shiftKey);
    drag = { first: pointOf(event), last: pointOf(event), reach: 0, lasso: pans ? null : [pointOf(event)] };
    hover(-1);
  });
  on(plane.cells, "pointermove", (event) => {
    const [x, y] = pointOf(event);
    if (!drag) return hover(plane.cellAt([x, y]), [x, y]);
    if (drag.lasso) drag.lasso.push([x, y]), plane.outline(drag.lasso);
    else plane.pan(x - drag.last[0], y - drag.last[1]), moved();
    drag.last = [x, y];
    drag.reach = Math.max(drag.reach, Math.hypot(x - drag.first[0], y - drag.first[1]));
  });
  on(plane.cells, "pointerup", (event) => {
    if (!drag) return;
    const add = event.shiftKey;
    if (drag.reach < 4 && event.button === 0) model.send({ event: "click", cell: plane.cellAt(drag.first), add });
    else if (drag.lasso) model.send({ event: "lasso", outline: drag.lasso.map((point) => plane.toData(point)), add });
  });
  on(plane.cells, "lostpointercapture", () => ((drag = null), plane.outline([])));
  on(plane.cells, "pointerleave", () => hover(-1));
  on(plane.cells, "contextmenu", (event) => (event.preventDefault(), event.stopPropagation()));

  // A wheel that is busy scrolling the notebook goes on scrolling when the map passes under the pointer.
  on(window, "wheel", (event) => {
    if (event.target !== plane.cells || event.timeStamp - scrolledAt < 500) return void (scrolledAt = event.timeStamp);
    event.preventDefault();
    plane.zoomAt(pointOf(event), Math.exp(-event.deltaY * (event.deltaMode ? 0.05 : 0.002)));
    moved();
  });

  el.dataset.lmSuppressShortcuts = "true"; // or Jupyter takes the keys for its own commands
  on(el, "keydown", (event) => {
    const pan = (x, y) => () => (plane.pan(x, y), moved());
    const send = (name) => () => model.send({ event: name });
    const keys = event.ctrlKey || event.metaKey
      ? { z: send(event.shiftKey ? "redo" : "undo"), Z: send("redo"), y: send("redo") }
      : { ArrowLeft: pan(40, 0), ArrowRight: pan(-40, 0), ArrowUp: pan(0, 40), ArrowDown: pan(0, -40), Escape: send("clear"),
          "+": () => zoomBy(1.6), "=": () => zoomBy(1.6), "-": () => zoomBy(1 / 1.6), 0: () => zoomBy(0) };
    if (!keys[event.key]) return;
    keys[event.key]();
    event.preventDefault();
  });

  const sizes = new ResizeObserver(() => {
    if (!node.clientWidth || (node.clientWidth === plane.width && node.clientHeight === plane.height)) return;
    plane.resize(layers.length);
    redraw({ moved: true });
  });
  sizes.observe(node);
  return () => (listening.abort(), sizes.disconnect(), cancelAnimationFrame(motion));
}

export default { render };
