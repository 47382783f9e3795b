"""What a model is shown of a world: the photo without its padding, at the size that the question needs."""

import math
from pathlib import Path
from typing import NamedTuple

from crossworld.imaging import images
from crossworld.imaging.geometry import CANVAS, Size, placement

_LEAST_PIXELS = 384 * 384  # VLMs are seldom trained on less
_PATCH = 32  # one token of Qwen3-VL. Few sizes make full batches.


class Viewport(NamedTuple):
    photo: Size  # tells where on the canvas the photo lies
    size: Size

    def cut_from(self, world: Path) -> images.Pixels:
        pixels = images.load(world)
        if images.size_of(pixels) == (CANVAS, CANVAS):  # a world A at its own size has no padding
            pixels = pixels[placement(self.photo).slices]
        return images.resize(pixels, self.size)


def shown_of(path: Path, viewport: Viewport | None, side: int = CANVAS) -> images.Pixels:
    """A picture as a model gets it: through the viewport, or else whole and at most `side` long."""
    return viewport.cut_from(path) if viewport else images.load(path, side)


def with_pixels(photo: Size, pixels: float) -> Size:
    """The photo's size, scaled to about so many pixels. It is never larger than on the canvas."""
    scale = min(math.sqrt(max(pixels, _LEAST_PIXELS) / math.prod(photo)), CANVAS / max(photo))
    return Size(*(max(1, round(side * scale / _PATCH)) * _PATCH for side in photo))
