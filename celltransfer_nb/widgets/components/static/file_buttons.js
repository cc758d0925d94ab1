// A button that moves files in pieces. One large message would drop the connection to the kernel.
const PIECE = 2 ** 21;
const UNDER_WAY = 3; // pieces at a time, so that the page, the server and the kernel need not wait for each other

/** @param {RenderContext<{ label: string, takes: "" | "file" | "files" | "folder" }>} context */
function render({ model, el }) {
  const takes = model.get("takes");
  const button = Object.assign(document.createElement("button"), { className: "jupyter-button widget-button ct-once" });
  const input = Object.assign(document.createElement("input"), { type: "file", hidden: true });
  const view = Math.random(); // every view of the widget hears every reply
  /** @type {((reply: any) => void)[]} */
  const waiting = []; // the kernel answers in order
  /** @type {(message: any, buffers: DataView[]) => void} */
  const hear = (message, buffers) => {
    if (message.view === view) waiting.shift()?.({ ...message, piece: buffers?.[0] });
  };
  /** @type {(message: object, buffers?: ArrayBuffer[]) => Promise<any>} */
  const ask = (message, buffers) =>
    new Promise((resolve) => {
      waiting.push(resolve);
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
    const replies = [];
    let sent = 0;
    for (const number of wanted) {
      for (let offset = 0; offset < picked[number].size; offset += PIECE) {
        const piece = await picked[number].slice(offset, offset + PIECE).arrayBuffer().catch(() => null);
        if (!piece) return void (await ask({ step: "end" })); // the kernel says which file is cut short
        sent += piece.byteLength;
        replies.push(ask({ step: "piece", number }, [piece]));
        if ((await replies.at(-UNDER_WAY))?.failed) return;
        progress(sent, size);
      }
    }
    if (!(await Promise.all(replies)).some((reply) => reply.failed)) await ask({ step: "end" });
  }

  async function download() {
    show("Preparing…");
    const pieces = [];
    const replies = [ask({ offset: 0, length: PIECE })];
    let reply;
    let offset = PIECE;
    while (replies.length) {
      reply = await replies.shift();
      if (reply.failed) return;
      for (; offset < reply.size && replies.length < UNDER_WAY; offset += PIECE) {
        replies.push(ask({ offset, length: PIECE }));
      }
      pieces.push(new Blob([reply.piece])); // which the browser may keep on disk
      progress(pieces.length * PIECE, Math.max(reply.size, pieces.length * PIECE));
    }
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
