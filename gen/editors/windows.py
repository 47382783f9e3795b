"""The part of a photo that a diffusion editor is given, and the size at which it works."""

import math

from crossworld.geometry import CANVAS, Box, Size, fit

MIN_SIDE = 512  # editors are not trained on less
CONTEXT = 64  # on the canvas
_STEP = 64  # few sizes make full batches
_PATCH = 32
_MAX_ASPECT = 8  # FLUX.2 refuses a narrower picture


def window_around(region: Box, photo: Size) -> Box:
    """At least MIN_SIDE of the photo's own pixels each way, where it has them, and CONTEXT around the region."""
    wanted = region.grow(math.ceil(CONTEXT * max(photo) / CANVAS)).clip(Box(0, 0, *photo))
    (x0, x1), (y0, y1) = _span(wanted.x0, wanted.x1, photo.width), _span(wanted.y0, wanted.y1, photo.height)
    return Box(x0, y0, x1, y1)


def render_size(window: Size) -> Size:
    """The window's own size, as near as a VAE's patches allow; only a tiny photo is scaled up."""
    size = fit(window, MIN_SIDE) if max(window) < MIN_SIDE else window
    shortest = math.ceil(max(size) / _MAX_ASPECT / _PATCH + 0.1)
    return Size(*(max(shortest, round(side / _PATCH)) * _PATCH for side in size))


def _span(start: int, end: int, limit: int) -> tuple[int, int]:
    length = min(limit, max(MIN_SIDE, math.ceil((end - start) / _STEP) * _STEP))
    first = min(max(0, (start + end - length) // 2), limit - length)
    return first, first + length
