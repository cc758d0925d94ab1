// The map's legend. It is joined to plane.js and scatter.js, in one module.

const COUNT = new Intl.NumberFormat("en");
/** @type {WeakMap<HTMLElement, string>} */
const drawnRows = new WeakMap();

/**
 * Buttons are reused, so that the keyboard's focus and the scroll position outlast an update.
 * `folded` has the parents whose branches are hidden.
 * @type {(node: HTMLElement, legend: Legend, folded: Set<string>, onPick: (code: number, add: boolean) => void) => void}
 */
function drawLegend(node, { entries, ramp }, folded, onPick) {
  if (ramp || node.querySelector(".ct-ramp")) node.replaceChildren();
  if (ramp) {
    element("div", "ct-name", node, ramp.title).title = ramp.title;
    const bar = element("div", "ct-ramp", node);
    bar.style.setProperty("--ramp", `linear-gradient(to top, ${ramp.colors})`);
    for (const text of ramp.ticks.toReversed()) element("span", "", bar, text);
    return;
  }
  while (node.children.length > entries.length) node.lastChild?.remove();
  node.classList.toggle("ct-tree", entries.some((entry) => entry.branches));
  const letters = entries.map(({ short, depth = 0 }) => short.length + 1.5 * depth);
  node.style.setProperty("--letters", String(Math.max(0, ...letters)));
  let foldedAt = Infinity; // the depth of the folded parent that the entries are under
  entries.forEach((entry, place) => {
    const row = childrenOf(node)[place] ?? newRow(node);
    const depth = entry.depth ?? 0;
    const isFolded = folded.has(entry.name);
    const isHidden = depth > foldedAt;
    if (!isHidden) foldedAt = isFolded ? depth : Infinity;
    const [fold, button] = childrenOf(row);
    fold.onclick = () => {
      if (!folded.delete(entry.name)) folded.add(entry.name);
      drawLegend(node, { entries }, folded, onPick);
    };
    button.onclick = (event) => onPick(entry.code, event.shiftKey);

    // A slider changes few of a long legend's rows, and touching one costs a layout.
    const content = JSON.stringify([{ ...entry, anchor: null }, isFolded, isHidden]);
    if (drawnRows.get(row) === content) return;
    drawnRows.set(row, content);
    row.hidden = isHidden;
    row.style.paddingLeft = `${depth * 9}px`;
    fold.style.visibility = entry.branches ? "" : "hidden";
    fold.ariaExpanded = String(!isFolded);
    fold.ariaLabel = `${isFolded ? "Unfold" : "Fold"} ${entry.name}`;
    fillEntry(button, entry);
  });
}

/** @param {HTMLElement} legend */
function newRow(legend) {
  const row = element("div", "ct-branch", legend);
  element("button", "ct-fold", row);
  const button = element("button", "ct-entry", row);
  for (const part of ["ct-swatch", "ct-name", "ct-count"]) element("span", part, button);
  return row;
}

/** @type {(button: HTMLElement, entry: LegendEntry) => void} */
function fillEntry(button, { name, short, color, cells, own, selected }) {
  const [swatch, words, count] = childrenOf(button);
  swatch.style.background = color;
  button.title = name;
  words.textContent = short;
  const numbers = selected && selected < cells ? [selected, cells] : [cells];
  count.textContent = numbers.map((number) => COUNT.format(number)).join("/");
  count.title = own < cells ? `${COUNT.format(own)} of them have no finer name` : "";
  button.classList.toggle("ct-absent", !cells);
  button.ariaPressed = String(selected > 0);
}
