// A text box with suggestions, whose Enter carries the text.

/** @typedef {{ value: string, placeholder: string, options: string[] }} TextTraits */
/** @typedef {{ set(name: "value", value: string): void, save_changes(): void }} Writable */

/** @param {{ model: Model<TextTraits> & Writable, el: HTMLElement }} context */
function render({ model, el }) {
  const placeholder = model.get("placeholder");
  const input = Object.assign(document.createElement("input"), { type: "text", placeholder, ariaLabel: placeholder });
  const list = Object.assign(document.createElement("datalist"), { id: `ct-options-${Math.random()}` });
  const showOptions = () => list.replaceChildren(...model.get("options").map((name) => new Option("", name)));
  const showValue = () => {
    if (input.value !== model.get("value")) input.value = model.get("value");
  };

  input.setAttribute("list", list.id);
  input.oninput = () => {
    model.set("value", input.value);
    model.save_changes();
  };
  input.onkeydown = (event) => {
    event.stopPropagation(); // or Jupyter takes the keys for its own commands
    if (event.key === "Enter" && !event.isComposing) model.send({ event: "submit", value: input.value });
  };
  model.on("change:value", showValue);
  model.on("change:options", showOptions);
  el.classList.add("jupyter-widgets", "widget-inline-hbox", "widget-text");
  el.append(input, list);
  showValue();
  showOptions();
}

export default { initialize: keepListening, render };
