// The monitor's Stop button. On a page that was reloaded during training, it brings a copy of the monitor with it.

/** @typedef {{ run: string, page: string, pressed: boolean, ended: boolean }} StopTraits */

const runs = (globalThis.celltransferRuns ??= new Set()); // those that this page needs no copy of

/**
 * A busy kernel reads its control channel, but not the one that widgets use.
 * @type {(model: Model<StopTraits>, request: "stop" | "leave") => void}
 */
function ask(model, request) {
  const kernel = model.widget_manager?.kernel;
  const data = { request: `${request} ${model.get("run")}` };
  if (!kernel?.sendControlMessage) return model.send(data);
  const sender = { session: kernel.clientId, username: "", date: new Date().toISOString(), version: "5.3" };
  kernel.sendControlMessage({
    channel: "control",
    header: { ...sender, msg_type: "comm_msg", msg_id: `${data.request} ${Math.random()}` },
    parent_header: {},
    metadata: {},
    content: { comm_id: model.get("run"), data },
    buffers: [],
  });
}

/** @type {(words: string, action: () => void) => HTMLButtonElement} */
function newButton(words, action) {
  const button = document.createElement("button");
  button.className = "jupyter-button widget-button mod-warning ct-stop";
  button.textContent = words;
  button.onclick = action;
  return button;
}

/** @param {Model<StopTraits>} model */
function stopButton(model) {
  const showPressed = () => Object.assign(button, { disabled: true, textContent: "Stopping…" });
  const button = newButton("Stop", () => {
    showPressed();
    ask(model, "stop");
  });
  button.title = "End training now, and keep the best state so far";
  if (model.get("pressed")) showPressed();
  return button;
}

/**
 * The reloaded page has lost the cell's output, so the copy stands in a corner.
 * @param {Model<StopTraits>} model
 */
function showCopy(model) {
  const id = `ct-run-${model.get("run")}`;
  let panel = document.getElementById(id);
  if (!panel) {
    panel = Object.assign(document.createElement("div"), { id, className: "ct-monitor ct-monitor-copy" });
    panel.append(document.createElement("div"), stopButton(model));
    document.body.append(panel);
  }
  const [body, button] = panel.children;
  body.innerHTML = model.get("page");
  if (model.get("ended")) {
    runs.add(model.get("run")); // an earlier copy may still be loading, and must not replace this one
    button.replaceWith(newButton("Close", () => panel.remove()));
  }
  return watchKernel(model.widget_manager?.kernel, (state) => state === "ended" && panel.remove());
}

/** @param {{ model: Model<StopTraits> }} context */
function initialize({ model }) {
  if (model.get("page")) return runs.has(model.get("run")) ? undefined : showCopy(model);
  runs.add(model.get("run"));
  const leave = () => ask(model, "leave"); // the kernel then sends copies, for the page that comes next
  addEventListener("beforeunload", leave);
  const forget = () => removeEventListener("beforeunload", leave);
  const stopWatching = watchKernel(model.widget_manager?.kernel, (state) => state === "ended" && forget());
  return () => {
    forget();
    stopWatching();
  };
}

/** @param {RenderContext<StopTraits>} context */
function render({ model, el }) {
  el.append(stopButton(model));
  return watchKernel(model.widget_manager?.kernel, (state) => {
    if (state === "ended") el.textContent = "The kernel ended during training. Run this again.";
  });
}

export default { initialize, render };
