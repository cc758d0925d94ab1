// A button that moves files in pieces, each sent when the last has arrived. One large message would drop the
// connection to the kernel.
const PIECE = 2 ** 21;

/** @param {RenderContext<{ label: string, takes: "" | "file" | "files" | "folder" }>} context */
function render({ model, el }) {
  const takes = model.get("takes");
  const button = Object.assign(document.createElement("button"), { className: "jupyter-button widget-button ct-once" });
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

  /** @param {File[]} picked */
  async function upload(picked) {
    if (!picked.length) return;
    show("Uploading…");
    const files = picked.map((file) => ({ name: file.webkitRelativePath || file.name, size: file.size }));
    const { failed, wanted, size } = await ask({ step: "begin", files });
    if (failed) return;
    let sent = 0;
    for (const number of wanted) {
      for (let offset = 0; offset < picked[number].size; offset += PIECE) {
        const piece = await picked[number].slice(offset, offset + PIECE).arrayBuffer().catch(() => null);
        if (!piece) return void (await ask({ step: "end" })); // the kernel says which file is cut short
        sent += piece.byteLength;
        if ((await ask({ step: "piece", number }, [piece])).failed) return;
        progress(sent, size);
      }
    }
    await ask({ step: "end" });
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

  input.multiple = takes === "files";
  input.webkitdirectory = takes === "folder";
  input.onchange = () =>
    upload(Array.from(input.files ?? [])).finally(() => {
      input.value = "";
      show();
    });
  button.onclick = () => (takes ? input.click() : download().finally(show));
  Object.assign(button.style, { width: "auto", margin: "2px" });
  model.on("msg:custom", hear);
  el.append(button, input);
  show();
  return () => model.off("msg:custom", hear);
}

export default { initialize: keepListening, render };
