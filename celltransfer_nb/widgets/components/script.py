"""The code of a widget that is drawn by a script of ours."""

from pathlib import Path

STATIC = Path(__file__).with_name("static")


def script(*names: str) -> str:
    """These files as one module, for `_esm`. The last must export `keepListening` as its `initialize`."""
    return "\n".join((STATIC / name).read_text("utf-8") for name in ("listening.js", *names))
