// If a busy browser takes two seconds to load a widget's script, anywidget still draws the widget, but drops every
// message that the kernel sends it from then on. Each script exports this as its `initialize`.

/**
 * Hand a dropped widget's messages straight to ipywidgets, and ask for the changes that it missed.
 * @param {{ model: { set(changes: object): any } }} context
 */
function keepListening({ model }) {
  const whole = model.set({}); // anywidget hands out only a part of the model, but `set` returns all of it
  const noMessage = { content: { data: {} } };
  whole?._handle_comm_msg?.(noMessage).catch(() => {
    const stock = Object.getPrototypeOf(whole.constructor.prototype);
    whole.comm?.on_msg(stock._handle_comm_msg.bind(whole));
    whole.comm?.send({ method: "request_state" }, whole.callbacks());
  });
}
