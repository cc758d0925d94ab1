// What only the page can know about stock controls: that two clicks were a double click, and what was typed into a
// slider's readout. The listeners capture, so they run before those of ipywidgets.

const DOUBLE_CLICK = 400; // ms; systems allow longer, in which a person can mean two presses
const READOUT = ".ct-share .widget-readout";
let lastClick = -Infinity;

/** @param {MouseEvent} event */
function dropSecondClick(event) {
  if (!(event.target instanceof Element && event.target.closest(".ct-once"))) return;
  if (event.detail === 2 && event.timeStamp - lastClick < DOUBLE_CLICK) event.stopPropagation();
  lastClick = event.timeStamp;
}

/**
 * ipywidgets reads "2%" as 2, even where it wrote that itself. A bare number is a percentage too, if it is too large
 * to be meant as a share.
 * @param {Event} event
 */
function writeAsShare({ target }) {
  if (!(target instanceof Element && target.matches(READOUT))) return;
  const text = target.textContent ?? "";
  const number = parseFloat(text.replace(",", "."));
  const isTooLarge = target.closest(".ct-percent") ? number >= 0.5 : number > 1;
  target.textContent = String(text.includes("%") || isTooLarge ? number / 100 : number);
}

/**
 * ipywidgets leaves a readout showing what was typed, unapplied, if no Enter follows.
 * @param {FocusEvent} event
 */
function enterOnLeaving(event) {
  if (!(event.target instanceof Element && event.target.matches(READOUT))) return;
  event.stopPropagation();
  event.target.dispatchEvent(new KeyboardEvent("keydown", { key: "Enter", keyCode: 13, bubbles: true }));
}

// Once for the page, however many explorers it has.
if (!document.documentElement.dataset.ctInputRules) {
  document.documentElement.dataset.ctInputRules = "on";
  document.addEventListener("click", dropSecondClick, true);
  document.addEventListener("blur", enterOnLeaving, true);
  document.addEventListener("keydown", (event) => event.key === "Enter" && writeAsShare(event), true);
}

export default { render() {} };
