// The map's legend. It is joined to plane.js and scatter.js, in one module.

/**
 * Buttons are reused, so that the keyboard's focus and the scroll position outlast an update.
 * @type {(node: HTMLElement, legend: Legend, onPick: (code: number, add: boolean) => void) => void}
 */
function drawLegend(node, { entries, ramp }, onPick) {
  if (ramp || node.querySelector(".ct-ramp")) node.replaceChildren();
  if (ramp) {
    element("div", "ct-name", node, ramp.title).title = ramp.title;
    const bar = element("div", "ct-ramp", node);
    bar.style.setProperty("--ramp", `linear-gradient(to top, ${ramp.colors})`);
    for (const text of ramp.ticks.toReversed()) element("span", "", bar, text);
    return;
  }
  while (node.children.length > entries.length) node.lastChild?.remove();
  entries.forEach((entry, place) => {
    const button = childrenOf(node)[place] ?? newEntry(node);
    fillEntry(button, entry);
    button.onclick = (event) => onPick(entry.code, event.shiftKey);
  });
}

/** @param {HTMLElement} legend */
function newEntry(legend) {
  const button = element("button", "ct-entry", legend);
  for (const part of ["ct-swatch", "ct-name", "ct-tail", "ct-count"]) element("span", part, button);
  return button;
}

/** @type {(button: HTMLElement, entry: LegendEntry) => void} */
function fillEntry(button, { name, color, cells, selected }) {
  const [swatch, head, tail, count] = childrenOf(button);
  swatch.style.background = color;
  if (button.title !== name) {
    const cut = name.length > 16 ? name.length - 7 : name.length; // long names often differ only at the end
    button.title = name;
    head.textContent = name.slice(0, cut);
    tail.textContent = name.slice(cut);
  }
  const numbers = selected && selected < cells ? [selected, cells] : [cells];
  count.textContent = numbers.map((number) => number.toLocaleString("en")).join("/");
  button.classList.toggle("ct-absent", !cells);
  button.ariaPressed = String(selected > 0);
}
