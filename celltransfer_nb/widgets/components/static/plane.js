// Draws the cells. Each pixel remembers which cell lies on top there, so new colours cost the same for any number of
// cells. It is joined to legend.js and scatter.js, in one module.

const FEW_CELLS = 5000; // their dots are large, and are drawn at twice the size so that the edges are smooth
const FULL = 65535; // positions are 16-bit
const MARGIN = 14;
const USUAL_SIZE = 350; // of the plane; a smaller one has smaller dots
const [REFERENCE, QUERY, SELECTED] = [0, 1, 2]; // layers, bottom first

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {HTMLElement} parent
 */
function element(tag, className, parent, text = "") {
  return parent.appendChild(Object.assign(document.createElement(tag), { className, textContent: text }));
}

/** @param {HTMLElement} node */
function childrenOf(node) {
  return /** @type {HTMLCollectionOf<HTMLElement>} */ (node.children);
}

/**
 * CSS colours as pixels.
 * @param {string[]} colors
 */
function pixelsOf(colors) {
  const context = new OffscreenCanvas(colors.length, 1).getContext("2d", { willReadFrequently: true });
  if (!context) throw new Error("This browser cannot draw on a canvas.");
  for (const [x, color] of colors.entries()) {
    context.fillStyle = color;
    context.fillRect(x, 0, 1, 1);
  }
  return new Uint32Array(context.getImageData(0, 0, colors.length, 1).data.buffer);
}

/**
 * The offsets of a disc's or a ring's pixels in an image of that width.
 * @param {number} radius
 * @param {number} width
 */
function stamp(radius, width, thickness = Infinity) {
  const offsets = [];
  const reach = Math.ceil(radius);
  for (let y = -reach; y <= reach; y++) {
    for (let x = -reach; x <= reach; x++) {
      const distance = Math.hypot(x, y);
      if (distance <= radius && distance >= radius - thickness) offsets.push(y * width + x);
    }
  }
  return Int32Array.from(offsets);
}

class Plane {
  zoom = 1;
  centre = [FULL / 2, FULL / 2];
  width = 0;
  height = 0;
  aspect = 0; // the cells' width over their height, or 0 to fill the plane
  density = 1; // of the canvas's pixels to the page's
  image = new ImageData(1, 1);
  owner = new Int32Array(); // each pixel's cell
  rank = new Int32Array(); // that cell's layer, then its hash

  /** @param {HTMLElement} parent */
  constructor(parent) {
    this.node = parent;
    this.cells = element("canvas", "", parent);
    this.names = element("div", "ct-names", parent);
    parent.insertAdjacentHTML("beforeend", "<svg><polygon /></svg>");
    this.lasso = parent.querySelector("polygon");
  }

  /** @param {number} nCells */
  resize(nCells) {
    this.width = this.node.clientWidth;
    this.height = this.node.clientHeight;
    this.density = nCells < FEW_CELLS || devicePixelRatio > 1 ? 2 : 1;
    this.cells.width = this.width * this.density;
    this.cells.height = this.height * this.density;
    this.image = new ImageData(this.cells.width, this.cells.height);
    this.owner = new Int32Array(this.cells.width * this.cells.height);
    this.rank = new Int32Array(this.owner.length);
  }

  get scale() {
    const [across, up] = [this.width - 2 * MARGIN, this.height - 2 * MARGIN];
    const fitted = Math.min(across, up * this.aspect);
    const sizes = this.aspect ? [fitted, fitted / this.aspect] : [across, up];
    return sizes.map((size) => (size * this.zoom) / FULL);
  }

  /** @param {Point} point */
  toScreen([x, y]) {
    const [across, up] = this.scale;
    return [this.width / 2 + (x - this.centre[0]) * across, this.height / 2 - (y - this.centre[1]) * up];
  }

  /** @param {Point} point */
  toData([x, y]) {
    const [across, up] = this.scale;
    return [this.centre[0] + (x - this.width / 2) / across, this.centre[1] - (y - this.height / 2) / up];
  }

  showAll() {
    this.zoom = 1;
    this.centre = [FULL / 2, FULL / 2];
  }

  /** @type {(x: number, y: number) => void} */
  pan(x, y) {
    this.centre = this.toData([this.width / 2 - x, this.height / 2 - y]);
  }

  /** @type {(point: Point, factor: number) => void} */
  zoomAt(point, factor) {
    const anchor = this.toData(point);
    this.zoom = Math.min(200, this.zoom * factor);
    if (this.zoom <= 1) return this.showAll();
    const moved = this.toScreen(anchor);
    this.pan(point[0] - moved[0], point[1] - moved[1]);
  }

  /**
   * Decide each pixel's cell. Within a layer a hash decides, so that the file's order hides no type.
   * @type {(xy: Uint16Array, layers: Uint8Array, nSelected: number) => void}
   */
  rasterise(xy, layers, nSelected) {
    const { owner, rank, density } = this;
    const { width, height } = this.cells;
    const room = (Math.min(this.width, this.height) * this.zoom) / USUAL_SIZE;
    const radius = density * Math.min(4.5, Math.max(0.5, (18 * Math.sqrt(room)) / layers.length ** 0.27));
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
        if (own > rank[pixel]) {
          rank[pixel] = own;
          owner[pixel] = cell;
        }
      }
    }
  }

  /** @type {(codes: Uint8Array | Uint16Array, colors: Uint32Array, nSelected: number) => void} */
  paint(codes, colors, nSelected) {
    const { owner, rank } = this;
    const pixels = new Uint32Array(this.image.data.buffer);
    const opacities = nSelected ? [0.2, 0.28, 1] : [0.55, 1, 1];
    const shades = opacities.map((opacity) =>
      colors.map((color) => (color & 0xffffff) | (((color >>> 24) * opacity) << 24)),
    );
    for (let i = 0; i < owner.length; i++) pixels[i] = owner[i] < 0 ? 0 : shades[rank[i] >> 28][codes[owner[i]]];
    this.cells.getContext("2d")?.putImageData(this.image, 0, 0);
  }

  /**
   * Names on the map, so that colour is never the only clue. Larger groups go first, and none covers another.
   * @param {LegendEntry[]} entries
   */
  name(entries) {
    /** @type {{ x: number, y: number, size: number }[]} */
    const taken = [];
    const pen = this.cells.getContext("2d");
    if (pen) pen.font = getComputedStyle(this.names).font;
    for (const { short: text, anchor } of entries.toSorted((a, b) => b.own - a.own)) {
      if (!anchor) continue;
      const [middle, level] = this.toScreen(anchor);
      if (middle < 0 || middle > this.width || level < 0 || level > this.height) continue;
      const size = (pen?.measureText(text).width ?? 0) + 4;
      const x = Math.max(size / 2, Math.min(middle, this.width - size / 2));
      const y = Math.max(0, level - 19);
      if (taken.some((box) => Math.abs(box.y - y) < 13 && Math.abs(box.x - x) < (box.size + size) / 2)) continue;
      const node = childrenOf(this.names)[taken.length] ?? element("span", "", this.names);
      if (node.textContent !== text) node.textContent = text;
      Object.assign(node.style, { left: `${Math.round(x)}px`, top: `${Math.round(y)}px` });
      taken.push({ x, y, size });
    }
    while (this.names.children.length > taken.length) this.names.lastChild?.remove();
  }

  /** @param {Point[]} points */
  outline(points) {
    this.lasso?.setAttribute("points", points.join(" "));
  }

  /**
   * The cell under the pointer or just beside it, or -1.
   * @param {Point} point
   */
  cellAt([x, y]) {
    const [row, column] = [Math.round(y * this.density), Math.round(x * this.density)];
    let found = -1;
    let least = Infinity;
    for (let down = -6; down <= 6; down++) {
      for (let right = -6; right <= 6; right++) {
        const cell = this.owner[(row + down) * this.cells.width + column + right];
        if (cell >= 0 && Math.hypot(down, right) < least) {
          found = cell;
          least = Math.hypot(down, right);
        }
      }
    }
    return found;
  }
}
