"""Small data trains in a moment, so tests hold a run at one of its steps."""

from pathlib import Path

_CODE = """
import pathlib, time
from celltransfer_nb.widgets.monitor import monitor as module
module.PAUSE, module.LONGEST_PAUSE, follow = 0, 0, module.Monitor._follow

def hold(monitor, event):
    follow(monitor, event)
    while (event.stage, event.step) == ({stage!r}, 2) and pathlib.Path({flag!r}).exists():
        monitor.stop.was_pressed()
        time.sleep(0.05)

module.Monitor._follow = hold
"""


class Hold:
    """Once a kernel has run `code`, its monitored runs wait at the stage's second step until `release`."""

    def __init__(self, folder, stage="Training"):
        self.flag = Path(folder) / "held"
        self.code = f"exec({_CODE.format(stage=stage, flag=str(self.flag))!r}, {{}})"
        self.again()

    def again(self):
        self.flag.touch()

    def release(self):
        self.flag.unlink()
