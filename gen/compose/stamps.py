"""Finding the marks that editing services put in a corner."""

from collections.abc import Iterator

import numpy as np
from scipy.spatial import KDTree

from crossworld.gen import masks
from crossworld.gen.compose.region import Difference, changes
from crossworld.geometry import Box, Size, frame
from crossworld.images import Floats, Mask, size_of

_ZONE = 0.26, 0.13  # the width and height of a corner, as shares of the longer side
_MAX_AREA = 0.02
_ALIEN = 22  # CIELAB distance from every colour nearby
_MIN_PIXELS = 25


def find_stamps(edited: Floats, found: Difference) -> tuple[Mask, Mask]:
    """Stamps that stand apart and can be left out, and stamps that lie on top of the edit itself."""
    size = size_of(edited)
    apart, inside = np.zeros_like(found.plain), np.zeros_like(found.plain)
    changed, plain = changes(found), masks.close(found.plain, 2)
    for box in _corners(size):
        corner = masks.of_box(box, size)
        reaching_in = masks.touching(changed, ~corner)
        lone = changed & corner & ~reaching_in
        if lone.sum() <= _MAX_AREA * lone.size:
            apart |= lone
        if not (reaching_in & corner).any():
            continue
        edit = masks.grow(masks.touching(plain, ~corner), 2)
        for piece in masks.pieces(masks.close(plain & reaching_in & corner & ~edit, 4), _MIN_PIXELS):
            surround = masks.grow(piece, 9) & ~masks.grow(piece | edit, 5)
            if (found.faint & surround).sum() < 0.25 * surround.sum():
                apart |= masks.grow(piece, 4) & ~edit
        for piece in masks.pieces(
            masks.close(_alien(edited, box, reaching_in & corner & found.plain & ~apart), 4), _MIN_PIXELS
        ):
            inside |= piece
    return apart, inside


def _corners(size: Size) -> Iterator[Box]:
    width, height = (min(round(share * max(size)), side // 3) for share, side in zip(_ZONE, size, strict=True))
    for x in (0, size.width - width):
        for y in (0, size.height - height):
            yield Box(x, y, x + width, y + height)


def _alien(edited: Floats, corner: Box, suspects: Mask) -> Mask:
    """Suspects whose colour occurs nowhere near the corner. A scene runs on past a corner's edge; a stamp does not."""
    alien = np.zeros_like(suspects)
    if suspects.any():
        size = size_of(edited)
        nearby = masks.of_box(corner.grow(corner.size.height).clip(frame(size)), size) & ~masks.of_box(corner, size)
        colours = np.unique(np.rint(edited[nearby] / 4), axis=0) * 4
        alien[suspects] = KDTree(colours).query(edited[suspects], distance_upper_bound=_ALIEN)[0] > _ALIEN
    return alien
