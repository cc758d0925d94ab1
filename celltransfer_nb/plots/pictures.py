"""Charts as pictures."""

import vl_convert

from .spec import CONFIG, Spec, as_json

SCALE = 2  # pixels of a PNG for each pixel of the page


def svg(spec: Spec) -> str:
    """For an `img`, in which no screen reader reaches the marks' descriptions. They would be most of its size."""
    return vl_convert.vegalite_to_svg(as_json(spec) | {"config": CONFIG | {"aria": False}})


def png(spec: Spec) -> bytes:
    return vl_convert.vegalite_to_png(as_json(spec) | {"config": CONFIG}, scale=SCALE)


def png_width(picture: bytes) -> int:
    """How wide to show it, from the width in its header."""
    return int.from_bytes(picture[16:20]) // SCALE
