// Draws a Vega-Lite chart, feeds it rows, and sends back the marks that are clicked or dragged across.

const vega = (globalThis.celltransferVega ??= {});
vega.ready ??= new Promise((resolve) => (vega.resolve = resolve));

const OPTIONS = { mode: "vega-lite", renderer: "svg", actions: false, defaultStyle: false, logLevel: 1 };

/** Rows under the text of what they held when they came: Vega adds fields of its own. */
const byContent = (rows, sent = rows) => new Map(rows.map((row, place) => [JSON.stringify(sent[place]), row]));

function render({ model, el }) {
  el.classList.add("ct-chart");
  const frame = el.appendChild(document.createElement("div"));
  let view, shown, fitted, width, pressed, work = Promise.resolve();
  let [built, filled, queued] = [false, false, false];

  const marks = () => [...frame.querySelectorAll(".role-mark > path[aria-label]")].filter(isPickable);
  const isPickable = (node) => node.__data__?.cursor === "pointer";
  const fieldsOf = (node) => Object.fromEntries(Object.entries(node.__data__.datum));
  const pick = (first, last, add) => model.send({ first: fieldsOf(first), last: fieldsOf(last), add });

  async function draw() {
    const embed = await vega.ready;
    queued = false;
    if (!el.clientWidth || !model.get("spec").config) return; // a chart waits until it is shown, and has a spec
    const [spec, sent] = [model.get("spec"), model.get("tables")];
    const tables = structuredClone(sent);
    const wanted = Math.max(el.clientWidth, spec.usermeta?.leastWidth ?? 0);
    if (!built || (fitted && width !== wanted)) {
      [built, filled, fitted, width] = [true, true, spec.width === "container", wanted];
      const sized = fitted ? { width, autosize: { type: "fit-x", contains: "padding", ...spec.autosize } } : {};
      const whole = { ...structuredClone(spec), ...sized, datasets: { ...structuredClone(spec.datasets), ...tables } };
      view?.finalize();
      view = await embed(frame, whole, OPTIONS);
      shown = Object.fromEntries(Object.keys(tables).map((name) => [name, byContent(view.view.data(name), sent[name])]));
      el.tabIndex = marks().length ? 0 : -1;
    } else if (!filled) {
      filled = true;
      for (const [name, rows] of Object.entries(tables)) {
        // Only the rows that differ, so that Vega touches only their marks.
        const [old, now] = [shown[name], byContent(rows)];
        const gone = [...old].filter(([key]) => !now.has(key) && old.delete(key)).map(([, row]) => row);
        const added = [...now].filter(([key, row]) => !old.has(key) && old.set(key, row)).map(([, row]) => row);
        if (gone.length || added.length) view.view.change(name, view.view.changeset().remove(gone).insert(added));
      }
      await view.view.runAsync();
    } else return;
    el.dataset.drawn = Number(el.dataset.drawn ?? 0) + 1;
  }

  /** Updates that arrive during a drawing become one. */
  function redraw() {
    if (!queued) work = work.then(draw).catch((error) => console.error(error));
    queued = true;
  }
  model.on("change:spec", () => ((built = false), redraw()));
  model.on("change:tables", () => ((filled = false), redraw()));
  const sizes = new ResizeObserver(redraw);
  sizes.observe(el);

  function highlight(nodes) {
    for (const node of marks()) node.classList.toggle("ct-active", nodes.includes(node));
  }
  function between(first, last) {
    const [a, b] = [first.__data__.bounds, last.__data__.bounds];
    const inside = (box, low, high) => {
      const middle = (box[low] + box[high]) / 2;
      return middle >= Math.min(a[low], b[low]) && middle <= Math.max(a[high], b[high]);
    };
    return marks().filter(({ __data__: { bounds } }) => inside(bounds, "x1", "x2") && inside(bounds, "y1", "y2"));
  }
  el.onpointerdown = ({ target }) => (pressed = isPickable(target) && { first: target, last: target });
  el.onpointerover = ({ target }) => {
    if (pressed && isPickable(target)) highlight(between(pressed.first, (pressed.last = target)));
  };
  el.onpointerup = el.onpointerleave = (event) => {
    if (pressed) pick(pressed.first, pressed.last, event.shiftKey), highlight([]);
    pressed = null;
  };

  el.dataset.lmSuppressShortcuts = "true"; // or Jupyter takes the keys for its own commands
  Object.assign(el, { role: "group", ariaLabel: `${model.get("label")}. Arrow keys move, and Enter selects.` });
  let place = -1;
  el.onblur = () => highlight([]);
  el.onkeydown = (event) => {
    const nodes = marks().sort(({ __data__: a }, { __data__: b }) => a.y - b.y || a.x - b.x);
    const step = { ArrowLeft: -1, ArrowUp: -1, ArrowRight: 1, ArrowDown: 1 }[event.key];
    if (step) place = (place + step + nodes.length) % nodes.length;
    else if (event.key === "Enter" && nodes[place]) pick(nodes[place], nodes[place], event.shiftKey);
    else return;
    highlight([nodes[place]]);
    event.preventDefault();
  };
  return () => (sizes.disconnect(), view?.finalize());
}

export default { render };
