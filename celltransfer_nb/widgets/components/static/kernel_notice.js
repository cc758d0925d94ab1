// Says in words that an explorer or a form has lost its kernel, and what to do.

const IN_NOTEBOOK = {
  live: "",
  unreachable: "The connection to the kernel is lost, so nothing here responds. Check that Jupyter is still running.",
  ended:
    "This is no longer live, because its kernel was restarted or has ended. " +
    "To go on, choose Run > Run All Cells.",
};
const WITHOUT_NOTEBOOK = {
  live: "",
  unreachable: "The connection is lost, so nothing here responds. Check that the program is still running.",
  ended: "This page is no longer live, because the program behind it has ended. Reload it to start again.",
};

export default () => {
  /** @type {KernelState} */
  let state = "live";
  /** @type {Set<() => void>} */
  const views = new Set();

  /** @param {{ model: Model<{}> }} context */
  function initialize({ model }) {
    return watchKernel(model.widget_manager?.kernel, (now) => {
      if (now === state) return;
      state = now;
      for (const draw of views) draw();
    });
  }

  /** @param {RenderContext<{}>} context */
  function render({ el }) {
    // ipywidgets' mark on a widget that came from a saved notebook, and never had this kernel
    if (el.classList.contains("jupyter-widgets-disconnected")) state = "ended";
    function draw() {
      el.textContent = (document.body.dataset.voila ? WITHOUT_NOTEBOOK : IN_NOTEBOOK)[state];
      el.classList.toggle("ct-dead", state !== "live");
    }
    el.role = "alert";
    draw();
    views.add(draw);
    return () => views.delete(draw);
  }

  return { initialize, render };
};
