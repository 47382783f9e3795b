"""Undoing an editor's colour drift, and comparing its patch's sharpness with the photo's."""

import cv2
import numpy as np

from crossworld.gen import masks
from crossworld.geometry import fit
from crossworld.images import Floats, Mask, Pixels, size_of, to_lab

_SAMPLE_SIDE = 96
_MAX_MISFIT = 0.04
_SOFTENINGS = (0.4, 0.5, 0.6, 0.8, 1.0, 1.3, 1.6, 2.0)
_GRAIN = 0.05  # detail too faint to miss
_SHARPNESS_SLACK = 1.05


def match_colour(original: Pixels, edited: Pixels, settled: Mask) -> tuple[Pixels, float]:
    """`edited` in the colours of `original`, and how far they had drifted. It learns from `settled` pixels only."""
    size = fit(size_of(original), min(_SAMPLE_SIDE, max(size_of(original))))
    usable = cv2.resize(settled.astype(np.float32), size, interpolation=cv2.INTER_AREA) > 0.99
    if usable.mean() < 0.05:
        return edited, 0
    wanted, found = (cv2.resize(p, size, interpolation=cv2.INTER_AREA)[usable] / 255 for p in (original, edited))
    terms, drift = np.hstack([found, found**2, np.ones((len(found), 1))]), wanted - found
    correction = np.median(drift, axis=0)
    for _ in range(6):  # refit on the pixels that fit, which leaves out the edit
        misfit = masks.length(drift - correction)
        quiet = misfit <= max(2.5 * float(np.quantile(misfit, 0.4)), 0.006)
        # The ridge keeps colours that the photo lacks, such as a new object's, close to what the editor drew.
        ridge = np.diag([2e-4] * 3 + [5e-4] * 3 + [1e-9]) * quiet.sum()
        weights = np.linalg.solve(terms[quiet].T @ terms[quiet] + ridge, terms[quiet].T @ drift[quiet])
        correction = terms @ weights
    if np.median(misfit[quiet]) > _MAX_MISFIT:  # no change of colour turns the one into the other
        return edited, 0

    values = edited.astype(np.float32)
    linear = np.hstack([np.eye(3) + weights[:3].T, 255 * weights[6:].T])
    matched = cv2.transform(values, linear) + cv2.transform(values * values, weights[3:6].T / 255)
    tint = masks.length(to_lab(255 * (found + correction)[None]) - to_lab(255 * found[None])).mean()
    return np.rint(matched.clip(0, 255)).astype(np.uint8), float(tint)


def match_sharpness(original: Pixels, edited: Pixels, patch: Mask) -> tuple[Pixels, float]:
    """`edited`, blurred just enough that `patch` is no sharper than the photo in and around it, and that blur."""
    limit = _SHARPNESS_SLACK * sharpness(_grey(original), masks.grow(patch, max(size_of(original)) // 8))
    grey = _grey(edited)
    if not limit or sharpness(grey, patch) <= limit:
        return edited, 0
    sigma = next((s for s in _SOFTENINGS if sharpness(masks.blur(grey, s), patch) <= limit), _SOFTENINGS[-1])
    return cv2.GaussianBlur(edited, (0, 0), sigma), sigma


def sharpness(grey: Floats, where: Mask) -> float:
    """The finest detail as a share of the next coarser, which depends little on contrast. 0 for a flat area."""
    smooth = masks.blur(grey, 0.8)
    fine, coarse = (
        cv2.norm(a, b, mask=where.view(np.uint8)) for a, b in ((grey, smooth), (smooth, masks.blur(grey, 2)))
    )
    return fine / coarse if coarse > 0.25 * np.sqrt(where.sum()) else 0


def detail_left(before: Floats, after: Floats, patch: Mask) -> tuple[float, float]:
    """The patch's fine detail against the plainer of the old thing and its surroundings, and against the old thing.

    Both are near 0 for a smear. The first is about 1 where a thing was removed from a smooth place. Give CIELAB.
    """
    core, ring = masks.shrink(patch, 3), masks.grow(patch, 24) & ~masks.grow(patch, 6)
    if not (core.any() and ring.any()):
        return 1, 1
    old, new = (cv2.absdiff(masks.blur(lab[..., 0], 0.5), masks.blur(lab[..., 0], 1.5)) for lab in (before, after))
    left, own, around = (float(area.mean()) + _GRAIN for area in (new[core], old[core], old[ring]))
    return round(left / min(own, around), 2), round(left / own, 2)


def _grey(pixels: Pixels) -> Floats:
    return cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY).astype(np.float32)
