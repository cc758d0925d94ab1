// Choosing or typing a label. Nothing here waits for the kernel, and Relabel sends the label itself.

/** @type {(classes: string, ...parts: HTMLElement[]) => HTMLElement} */
function control(classes, ...parts) {
  const box = document.createElement("div");
  box.className = `jupyter-widgets widget-inline-hbox ${classes}`;
  box.append(...parts);
  return box;
}

/** @param {RenderContext<{ labels: string[] }>} context */
function render({ model, el }) {
  const title = Object.assign(document.createElement("label"), { className: "widget-label", textContent: "Label as" });
  const menu = Object.assign(document.createElement("select"), { ariaLabel: title.textContent });
  const placeholder = "New type's name";
  const input = Object.assign(document.createElement("input"), { type: "text", placeholder, ariaLabel: placeholder });
  const button = Object.assign(document.createElement("button"), {
    className: "jupyter-widgets jupyter-button widget-button mod-primary ct-once",
    textContent: "Relabel",
    title: "Write this label to the selected cells",
  });
  const [menuBox, nameBox] = [control("widget-dropdown", title, menu), control("widget-text", input)];

  // The options' values are JSON, so that no label can pass for the first or the last.
  const isNew = () => menu.value === "";
  /** @type {() => string | null} */
  const label = () => (isNew() ? input.value.trim() : JSON.parse(menu.value));

  function update() {
    nameBox.style.display = isNew() ? "" : "none";
    button.disabled = label() === "";
  }

  function showLabels() {
    const chosen = menu.value;
    const known = model.get("labels").map((name) => new Option(name, JSON.stringify(name)));
    menu.replaceChildren(new Option("a new type:", ""), ...known, new Option("the model's label", "null"));
    menu.value = chosen;
    if (menu.selectedIndex < 0) menu.value = "";
    update();
  }

  /** @param {{ event: "ask" | "used", name?: string }} message */
  function hear({ event, name }) {
    if (event === "ask") menu.value = "";
    else if (input.value.trim() === name) input.value = "";
    update();
  }

  menu.onchange = input.oninput = update;
  button.onclick = () => model.send({ label: label() });
  input.onkeydown = (event) => {
    event.stopPropagation(); // or Jupyter takes the keys for its own commands
    if (event.key === "Enter" && !event.isComposing) button.click();
  };
  model.on("change:labels", showLabels);
  model.on("msg:custom", hear);
  menuBox.style.flexBasis = "170px";
  el.append(menuBox, nameBox, button);
  showLabels();
}

export default { initialize: keepListening, render };
