// A button that moves a file in pieces, each sent when the last has arrived. One large message would drop the
// connection to the kernel.
const PIECE = 2 ** 21;

/** @param {RenderContext<{ label: string, uploads: boolean }>} context */
function render({ model, el }) {
  const button = Object.assign(document.createElement("button"), { className: "jupyter-button widget-button" });
  const input = Object.assign(document.createElement("input"), { type: "file", hidden: true });
  const view = Math.random(); // every view of the widget hears every reply
  /** @type {(reply: any) => void} */
  let answer = () => {};
  /** @type {(message: any, buffers: DataView[]) => void} */
  const hear = (message, buffers) => {
    if (message.view === view) answer({ ...message, piece: buffers?.[0] });
  };
  /** @type {(message: object, buffers?: ArrayBuffer[]) => Promise<any>} */
  const ask = (message, buffers) =>
    new Promise((resolve) => {
      answer = resolve;
      model.send({ ...message, view }, undefined, buffers);
    });
  const show = (state = "") => {
    button.textContent = state || model.get("label");
    button.disabled = Boolean(state);
  };
  /** @type {(done: number, size: number) => void} */
  const progress = (done, size) => show(`${Math.floor((100 * done) / (size || 1))}%`);

  async function upload() {
    const file = input.files?.[0];
    for (let offset = 0; file && offset < (file.size || 1); offset += PIECE) {
      progress(offset, file.size);
      const piece = await file.slice(offset, offset + PIECE).arrayBuffer();
      if ((await ask({ name: file.name, size: file.size, offset }, [piece])).failed) break;
    }
    input.value = "";
  }

  async function download() {
    show("Preparing…");
    const pieces = [];
    let reply;
    do {
      reply = await ask({ offset: pieces.length * PIECE, length: PIECE });
      if (reply.failed) return;
      pieces.push(reply.piece);
      progress(pieces.length * PIECE, Math.max(reply.size, pieces.length * PIECE));
    } while (pieces.length * PIECE < reply.size);
    const href = URL.createObjectURL(new Blob(pieces));
    Object.assign(document.createElement("a"), { href, download: reply.name }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  }

  input.onchange = () => upload().finally(show);
  button.onclick = () => (model.get("uploads") ? input.click() : download().finally(show));
  Object.assign(button.style, { width: "auto", margin: "2px" });
  model.on("msg:custom", hear);
  el.append(button, input);
  show();
  return () => model.off("msg:custom", hear);
}

export default { render };
