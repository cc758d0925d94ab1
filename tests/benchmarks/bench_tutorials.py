"""Time and peak memory of each tutorial on one core, from a cold kernel. Linux only.

python -m tests.benchmarks.bench_tutorials [--cells] [NAME ...]
"""

import argparse
import os
import sys
import tempfile
import time
from datetime import datetime
from pathlib import Path

from tests.tutorials import runner

SECONDS, MEGABYTES = 90, 1000
PEAK = "print(next(line for line in open('/proc/self/status') if 'VmHWM' in line).split()[1])"


def seconds_in(cell):
    stamps = cell.metadata["execution"]
    start, end = (datetime.fromisoformat(stamps[name]) for name in ("iopub.execute_input", "shell.execute_reply"))
    return (end - start).total_seconds()


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", default=[path.stem for path in sorted(runner.TUTORIALS.glob("0*.ipynb"))])
    parser.add_argument("--downloads", type=Path, default=runner.TUTORIALS.parents[1] / "shared" / "downloads")
    parser.add_argument("--cells", action="store_true", help="also list the cells that take over two seconds")
    arguments = parser.parse_args()
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    within = True
    for name in arguments.names:
        with tempfile.TemporaryDirectory() as folder:
            start = time.perf_counter()
            notebook = runner.run(runner.read(name), folder, arguments.downloads, [PEAK])
        seconds, megabytes = time.perf_counter() - start, int(notebook.cells[-1].outputs[0].text) * 1024 / 1e6
        within &= seconds < SECONDS and megabytes < MEGABYTES
        print(f"{name:20} {seconds:5.1f} s {megabytes:6.0f} MB", flush=True)
        for cell in notebook.cells:
            if arguments.cells and "execution" in cell.metadata and seconds_in(cell) > 2:
                print(f"    {seconds_in(cell):5.1f} s  {cell.source.splitlines()[-1][:90]}")
    return 0 if within else f"Over the limit of {SECONDS} s or {MEGABYTES} MB."


if __name__ == "__main__":
    sys.exit(main())
