"""Finding, from the pixels, what an edit changed."""

from dataclasses import dataclass

import cv2
import numpy as np

from crossworld.gen import masks
from crossworld.images import Floats, Mask

WORK_SIDE = 512  # the longest side at which changes are looked for; sizes below are in its pixels
_FAINT, _PLAIN = 2.5, 10.0  # CIELAB distances: as faint as a shadow's edge, and beyond any codec's noise
_MAX_NOISE = 3.0
_MIN_SEED = 12
_REACH = 20  # how far a shadow or a loose part may lie from the change it belongs to


@dataclass(frozen=True)
class Difference:
    faint: Mask  # counts only where it joins a plain change
    plain: Mask

    def without(self, mask: Mask) -> "Difference":
        return Difference(self.faint & ~mask, self.plain & ~mask)


def difference(before: Floats, after: Floats, covered: Mask) -> Difference:
    """Between two CIELAB pictures, allowing for the noise that a VAE or a JPEG leaves everywhere."""
    before, after = masks.blur(before, 1), masks.blur(after, 1)
    # Resampling moves values most where they are steepest, in both pictures.
    steepness = np.minimum(*(cv2.morphologyEx(lab, cv2.MORPH_GRADIENT, None) for lab in (before, after)))
    distance = masks.length(np.maximum(cv2.absdiff(before, after) - 0.25 * steepness, 0)) * covered
    smooth = masks.blur(distance, 2)
    noise = float(np.quantile(smooth[::4, ::4], 0.35))
    if noise > _MAX_NOISE:  # this is another picture
        return Difference(faint=covered, plain=covered)
    return Difference(faint=smooth > _FAINT + 2 * noise, plain=distance > _PLAIN + 3 * noise)


def changes(found: Difference) -> Mask:
    """Plain changes with the faint ones that join them, such as a new object with its shadow."""
    seeds = found.plain & (masks.blur(found.plain, 2) * 8 * np.pi >= _MIN_SEED)
    return masks.close(masks.touching(found.faint | found.plain, seeds), 5)


def the_edit(changed: Mask, found: Difference, planned: Mask | None) -> Mask:
    """The changes that make up the edit: those in the planned region, or with no plan the large ones."""
    if planned is None:
        count, labels = masks.label(changed)
        weights = np.bincount(labels[found.plain & changed], minlength=count)
        planned = (weights >= 0.1 * weights.max())[labels]
    main = masks.touching(changed, planned & found.plain)
    return masks.touching(changed, masks.grow(main, _REACH)) if main.any() else main
