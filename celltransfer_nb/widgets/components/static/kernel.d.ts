// The part of JupyterLab's and Voila's connection to a kernel that is used. Colab shows widgets none.

interface Signal {
  connect(listener: () => void): void;
  disconnect(listener: () => void): void;
}

interface Kernel {
  clientId: string;
  status: string;
  connectionStatus: string;
  isDisposed: boolean;
  statusChanged: Signal;
  connectionStatusChanged: Signal;
  disposed: Signal;
  sendControlMessage?(message: object): void;
}

interface Model<Traits> {
  widget_manager?: { kernel?: Kernel | null };
}

type KernelState = "live" | "unreachable" | "ended";

/** The runs whose own monitor this page has. */
declare var celltransferRuns: Set<string>;
