"""Choosing the outline to paint within, and judging whether the result would pass for a photo."""

from collections.abc import Sequence

import numpy as np

from crossworld.gen.colours import NEUTRALS, Shades
from crossworld.gen.recolour.paint import Coat, rim_of
from crossworld.imaging import masks
from crossworld.imaging.geometry import Box
from crossworld.imaging.images import Mask, Pixels, bounding_box, size_of, to_lab

# Neutral and brown pixels may be shadow, glass, skin or wood, so those colours must fill more of the outline.
_MIN_SHARES = dict.fromkeys(NEUTRALS, 0.8) | {"brown": 0.3}


def best_outline(
    readings: Sequence[tuple[Mask, float]], box: Box, coloured: Mask, detected: bool
) -> tuple[Mask, float]:
    """Choose the reading that fills a detected object's box, or that holds a patch's colour and little else."""
    wanted = coloured & masks.of_box(box, size_of(coloured))

    def merit(reading: tuple[Mask, float]) -> float:
        outline, confidence = reading
        around = bounding_box(outline)
        if detected:
            return confidence + around.clip(box).area / around.join(box).area
        return 0.5 * confidence + 2 * (outline & wanted).sum() / (outline.sum() + wanted.sum())

    outline, confidence = max(readings, key=merit)
    specks = outline & ~masks.touching(outline, masks.shrink(outline, 2))
    return masks.close(outline & ~specks, 2), confidence


def flaw(photo: Pixels, shades: Shades, outline: Mask, coat: Coat, colour: str) -> str | None:
    """Why repainting this coat would not pass for a photo, if it would not."""
    # The shaded side of a white thing is grey, and is painted with the rest.
    share = (outline & (coat.reach > 0.5) if colour == "white" else coat.core).sum() / outline.sum()
    left_over = (outline & shades.called(colour) & (coat.reach < 0.5)).sum() / coat.core.sum()
    partial = (outline & (coat.cover > 0.2) & (coat.cover < 0.7)).sum() / max((coat.cover > 0.5).sum(), 1)
    if share < _MIN_SHARES.get(colour, 0.12):
        return f"too little of the thing is {colour}"
    if left_over > 0.15:
        return f"it has several shades of {colour}, and some would be left"
    if partial > (0.15 if colour in (*NEUTRALS, "brown") else 0.4) and np.median(shades.chroma[coat.core]) < 0.25:
        return "its paint is too dull to be told from reflections"
    if colour == "black" and np.median(shades.value[coat.core]) < 0.07:
        return "it is too dark to show any shading"
    if _seam(photo, coat, colour) > 0.1:
        return "it runs into surroundings of the same colour"
    return None


def _seam(photo: Pixels, coat: Coat, colour: str) -> float:
    """The share of the coat's surroundings that look just like it: there, the thing may go on unpainted."""
    lab, rim = to_lab(masks.blur(photo, 1)), rim_of(photo)
    painted = coat.cover > 0.5
    inner = masks.shrink(painted, 1) & coat.core
    nearby_paint = masks.blur(lab * inner[..., None], 2 * rim) / (masks.blur(inner, 2 * rim)[..., None] + 1e-4)
    same = masks.length((lab - nearby_paint) * np.array([0.6, 1, 1], np.float32)) < (6 if colour in NEUTRALS else 11)
    ring = masks.grow(inner, 3 * rim) & ~masks.grow(painted, rim)
    return (ring & same & (coat.reach < 0.5)).sum() / max(ring.sum(), 1)
