"""Joining the editor's patch to the photo so that the join does not show."""

import cv2
import numpy as np
from skimage.segmentation import watershed

from crossworld.gen import masks
from crossworld.gen.compose.align import scaled
from crossworld.geometry import Size
from crossworld.images import Floats, Mask, Pixels, size_of

_NEAREST, _FARTHEST = 3, 32  # how far from the edit the seam may run
_DETOUR = 0.03  # the misfit that a pixel of distance must save
_FEATHER = 1.5


def patch_around(edit: Mask, misfit: Floats, barred: Mask) -> Mask:
    """The edit with a margin that ends where the two pictures agree best, and that keeps off `barred`."""
    distance = masks.distance_from(edit)
    inside, outside = distance <= _NEAREST, (distance > _FARTHEST) | barred
    # Flooded from both sides, worst misfit first, the two waters meet where it is least.
    cost = misfit + _DETOUR * distance
    markers = np.where(inside & ~barred, 1, 2 * outside)
    band = masks.grow(markers == 0, 1)
    return (markers == 1) | (watershed(-cost, markers * band, mask=band) == 1)


def seam_of(patch: Mask) -> Mask:
    return masks.grow(patch, 1) & ~masks.shrink(patch, 1)


def paste(original: Pixels, edited: Pixels, patch: Mask, seam: Mask) -> Pixels:
    """`edited` inside `patch`, with its tone shifted smoothly to meet the original's along `seam`.

    The masks may be smaller than the pictures.
    """
    size, work = size_of(original), size_of(patch)
    gap = cv2.subtract(scaled(original, work), scaled(edited, work), dtype=cv2.CV_32F)
    # Where an outline crosses the seam a little apart, the gap says nothing about tone.
    trust = seam / (1 + (masks.length(gap) / 20) ** 4)
    toned = cv2.add(edited, cv2.resize(_spread(gap, trust.astype(np.float32)), size), dtype=cv2.CV_8U)
    alpha = cv2.resize(masks.blur(patch, _FEATHER), size)
    alpha[alpha < 0.02] = 0
    return cv2.blendLinear(toned, original, alpha, 1 - alpha)


def _spread(values: Floats, weights: Floats) -> Floats:
    """Fill the picture from the weighted values: near ones count close by, and further in, the mean of many."""
    size = size_of(weights)
    sums, totals = masks.blur(values * weights[..., None], 2), masks.blur(weights, 2)
    means = sums / (totals[..., None] + 1e-6)
    if max(size) <= 4:
        return means
    half = Size(*((side + 1) // 2 for side in size))
    coarse = (cv2.resize(one, half, interpolation=cv2.INTER_AREA) for one in (means, np.minimum(2 * totals, 1)))
    sure = np.minimum(2 * totals, 1)[..., None]
    return sure * means + (1 - sure) * cv2.resize(_spread(*coarse), size)
