"""Compose: from an editor's raw picture to a world B that differs from world A in the edit alone."""

from dataclasses import dataclass

import cv2
import numpy as np

from crossworld import images
from crossworld.gen import masks
from crossworld.gen.compose.align import Aligned, align, scaled
from crossworld.gen.compose.region import WORK_SIDE, changes, difference, the_edit
from crossworld.gen.compose.stamps import find_stamps
from crossworld.gen.compose.tone import detail_left, match_colour, match_sharpness
from crossworld.gen.compose.unfinished import left_over, see_through
from crossworld.geometry import JPEG_BLOCK, Box, fit, frame
from crossworld.images import Mask, Pixels, size_of
from crossworld.records import Change

VERSION = 3  # part of the store's keys: raise it when compose would give other pixels or measures
_FEATHER = 3  # pixels at WORK_SIDE
_MAX_MIRRORED = 0.04  # of the window's side: the widest strip lost to a shift that mirroring may fill


@dataclass(frozen=True)
class Composed:
    canvas: Pixels
    change: Change


def compose(
    photo: Pixels, edit: Pixels, window: Box | None = None, planned: Box | None = None, may_stamp: bool = True
) -> Composed:
    """Paste what `edit` changed into `photo`. The edit shows `window`, at any size; both boxes are the photo's."""
    whole = frame(size_of(photo))
    window = window or whole
    original = photo[window.slices]
    size, work = window.size, fit(window.size, min(WORK_SIDE, max(window.size)))
    planned = planned and planned.project(window, frame(size))

    edit = scaled(edit, size)
    touched = images.differs(original, edit)
    exact = _is_exact(original, touched)
    aligned, tint = (Aligned(edit, np.ones_like(touched)), 0.0) if exact else _undo_drift(original, edit, planned)

    old, new = scaled(original, work), scaled(aligned.pixels, work)
    before, after = images.to_lab(old), images.to_lab(new)
    covered = ~masks.resized(~aligned.covered, work)
    found = difference(before, after, covered)
    no_stamp = np.zeros_like(covered)
    stamps, buried = find_stamps(after, found) if may_stamp else (no_stamp, no_stamp)
    found = found.without(stamps)
    changed = changes(found)
    retouched = exact and not may_stamp  # by our own recolouring: no noise to allow for, and the photo's own detail
    if retouched:
        changed |= masks.resized(touched, work)
    planned = planned and planned.project(frame(size), frame(work))
    kept = changed if retouched else the_edit(changed, found, masks.of_box(planned, work) if planned else None)

    lost = masks.grow(kept, round(_MAX_MIRRORED * max(work))) & ~covered
    pasted = masks.resized(masks.grow(kept | lost, _FEATHER) & ~masks.grow(stamps, _FEATHER), size)
    world_b, softening = photo.copy(), 0.0
    if pasted.any():
        patch, softening = (edit, 0.0) if retouched else match_sharpness(original, aligned.pixels, pasted)
        alpha = masks.blur(pasted, _FEATHER / 2 * max(size) / max(work))
        alpha[masks.resized(stamps, size)] = 0
        world_b[window.slices] = cv2.blendLinear(patch, original, alpha, 1 - alpha)

    canvas = images.to_canvas(world_b)
    share = window.area / whole.area / kept.size
    visible = kept & (found.faint | found.plain)
    allowed = masks.of_box(planned.grow(24 + max(planned.size) // 4) if planned else frame(work), work)
    detail, own_detail = (1, 1) if retouched else detail_left(before, after, kept)
    change = Change(
        region=images.bounding_box(images.differs(canvas, images.to_canvas(photo))).snap(JPEG_BLOCK),
        changed=round(visible.sum() * share, 5),
        stray=round((changed & found.plain & ~kept).sum() * share, 5),
        overreach=round((visible & ~allowed).sum() / max(visible.sum(), 1), 3),
        detail=detail,
        own_detail=own_detail,
        see_through=0 if retouched else round(see_through(old, new, kept & found.plain), 2),
        left_over=round(left_over(old, new, kept & found.plain), 2),
        cut_off=_is_cut_off(kept & found.plain, covered, window, whole),
        stamped=bool((buried & kept).any()),
        shift=round(aligned.shift, 2),
        zoom=round(aligned.zoom, 4),
        tint=round(tint, 2),
        softening=softening,
    )
    return Composed(canvas, change)


def _is_exact(original: Pixels, touched: Mask) -> bool:
    """Whether the editor copied the pixels that it did not edit. Flat areas would match by chance."""
    textured = cv2.morphologyEx(np.ascontiguousarray(original[..., 1]), cv2.MORPH_GRADIENT, None) > 8
    return not touched.any() or (textured & ~masks.grow(touched, 2)).sum() > 0.1 * textured.sum()


def _undo_drift(original: Pixels, edit: Pixels, planned: Box | None) -> tuple[Aligned, float]:
    everywhere = np.ones(original.shape[:2], bool)
    settled = ~masks.of_box(planned, size_of(original)) if planned else everywhere
    aligned = align(original, edit, settled if settled.mean() > 0.2 else everywhere)
    pixels, tint = match_colour(original, aligned.pixels, settled & aligned.covered)
    return Aligned(pixels, aligned.covered, aligned.shift, aligned.zoom), tint


def _is_cut_off(change: Mask, covered: Mask, window: Box, whole: Box) -> bool:
    """Whether the change runs up to a part of the photo that the editor's picture does not show."""
    reach = round(_MAX_MIRRORED * max(covered.shape))
    left, top, right, bottom = (ours != photos for ours, photos in zip(window, whole, strict=True))
    beyond = np.pad(np.zeros_like(covered), 1, constant_values=((top, bottom), (left, right)))
    # A thin strip along the photo's own edge is filled by mirroring; a wider one, or one inside the photo, is not.
    too_wide = ~masks.grow(np.pad(covered, 1), reach + 2)
    gaps = masks.grow(too_wide | beyond, reach + 2) & (np.pad(~covered, 1) | beyond)
    return int((masks.grow(gaps, 3)[1:-1, 1:-1] & change).sum()) > 30
