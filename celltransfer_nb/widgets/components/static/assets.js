// Hands Vega to the charts, once for the page. It comes as a trait and not as this module, because anywidget
// gives up for good on a module that takes two seconds to load.

const vega = (globalThis.celltransferVega ??= {});
vega.ready ??= new Promise((resolve) => (vega.resolve = resolve));

/** @param {RenderContext<{ vega: string }>} context */
async function render({ model }) {
  if (vega.loading) return;
  vega.loading = true;
  const address = URL.createObjectURL(new Blob([model.get("vega")], { type: "text/javascript" }));
  await import(address); // which sets `vega.embed`
  URL.revokeObjectURL(address);
  if (vega.embed) vega.resolve?.(vega.embed);
}

export default { render };
