"""What a model is shown of a world: the photo without its padding, at the size that the question needs."""

import math
from pathlib import Path
from typing import NamedTuple

import numpy as np

from crossworld.imaging import images
from crossworld.imaging.geometry import CANVAS, JPEG_BLOCK, Size, placement

_LEAST_PIXELS = 384 * 384  # VLMs are seldom trained on less
_RINGING = 8  # by how many levels JPEG can move the padding beside the photo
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


def without_padding(canvas: images.Pixels) -> images.Pixels:
    """The photo on a canvas, where only the pixels tell its place. Any other picture is given as it is."""
    if images.size_of(canvas) != (CANVAS, CANVAS):
        return canvas
    differences = np.abs(canvas.astype(np.int16) - images.PADDING_GREY).max(axis=2)
    found = images.bounding_box(differences > _RINGING)
    # The photo starts on a JPEG block. Its far edge shares one with the padding, so it may seem to end later.
    for less in range(JPEG_BLOCK):
        size = Size(*(side if side == CANVAS else side - less for side in found.size))
        if min(size) > 0 and max(size) == CANVAS and placement(size)[:2] == found[:2]:
            return canvas[placement(size).slices]
    return canvas


def with_pixels(photo: Size, pixels: float) -> Size:
    """The photo's size, scaled to about so many pixels. It is never larger than on the canvas."""
    scale = min(math.sqrt(max(pixels, _LEAST_PIXELS) / math.prod(photo)), CANVAS / max(photo))
    return Size(*(max(1, round(side * scale / _PATCH)) * _PATCH for side in photo))
