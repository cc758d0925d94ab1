// A button that asks the kernel for a file, and hands it to the browser.

function render({ model, el }) {
  const button = el.appendChild(document.createElement("button"));
  button.className = "jupyter-widgets jupyter-button widget-button";
  button.style.cssText = "width: auto; margin: 0";
  el.style.margin = "var(--jp-widgets-margin, 2px)";
  const update = () => Object.assign(button, { textContent: model.get("label"), disabled: model.get("disabled") });
  model.on("change:label", update);
  model.on("change:disabled", update);
  update();

  let waiting = false; // every view hears the answer, but only the one that asked saves it
  button.onclick = () => ((waiting = true), model.send({}));
  model.on("msg:custom", ({ name }, buffers) => {
    if (!waiting) return;
    waiting = false;
    const href = URL.createObjectURL(new Blob(buffers, { type: "application/octet-stream" }));
    Object.assign(document.createElement("a"), { href, download: name }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  });
}

export default { render };
