// Whether the kernel that made a widget is still there.

const ENDINGS = ["restarting", "autorestarting", "terminating", "dead"];

/**
 * Calls `listener` with each new state until the kernel has ended, and returns what stops that.
 * @type {(kernel: Kernel | null | undefined, listener: (state: KernelState) => void) => () => void}
 */
function watchKernel(kernel, listener) {
  if (!kernel?.statusChanged) return () => {};
  const signals = [kernel.statusChanged, kernel.connectionStatusChanged, kernel.disposed];
  const stop = () => signals.forEach((signal) => signal.disconnect(look));
  const look = () => {
    if (kernel.isDisposed || ENDINGS.includes(kernel.status)) {
      stop(); // a restarted kernel has the same connection, and none of the widgets
      listener("ended");
    } else listener(kernel.connectionStatus === "connected" ? "live" : "unreachable");
  };
  for (const signal of signals) signal.connect(look);
  return stop;
}
