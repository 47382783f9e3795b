"""The part of a photo that a diffusion editor is given, and the size at which it works."""

import math
from dataclasses import dataclass

from crossworld.imaging.geometry import CANVAS, Box, Size, frame
from crossworld.reasons import Reason
from crossworld.records import Case, EditKind

NEED_WHOLE_PHOTO = EditKind.MOVE, EditKind.SCENE  # left and right mean nothing in a crop
_WORKING_SIDE = 512  # editors are not trained on less than its square
_MIN_SIDE = 160  # of the photo's own pixels; enlarging fewer would show the editor a blur
_CONTEXT = 48  # on the canvas
_ASPECTS = 1, 1.25, 1.5, 2  # few shapes make full batches
_PATCH = 32
_MAX_ASPECT = 8  # FLUX.2 refuses a narrower picture


@dataclass(frozen=True)
class Windows:
    """Which attempts are made on a crop."""

    enabled: bool
    attempts: int

    def gets_crop(self, case: Case) -> bool:
        """Whether this attempt may be made on a crop. The last of several takes the whole photo."""
        is_last_of_several = self.attempts > 1 and len(case.attempts) == self.attempts
        # A row's instruction was written for the whole photo, unless the row has a region too.
        needs_whole_photo = bool(case.task.instruction and not case.regions)
        return self.enabled and not is_last_of_several and not needs_whole_photo

    def window_for(self, case: Case) -> Box:
        assert case.size
        if not (case.plan.region and self.gets_crop(case)) or case.plan.kind in NEED_WHOLE_PHOTO:
            return frame(case.size)
        ran_off = any(attempt.stop and attempt.stop.reason is Reason.CUT_OFF for attempt in case.attempts)
        return window_around(case.plan.region, case.size, room=2 if ran_off else 1)


def window_around(region: Box, photo: Size, room: int = 1) -> Box:
    """A crop with the region in its middle, and around it room for a shadow and enough to line the edit up by."""
    margin = room * math.ceil(_CONTEXT * max(photo) / CANVAS + min(region.size) / 8)
    least = max(_MIN_SIDE, max(photo) // 4)
    width, height = (max(least, side + 2 * margin) for side in region.size)
    aspect = max(one for one in _ASPECTS if one <= max(width, height) / min(width, height))
    if width > height:
        height = math.ceil(width / aspect)
    else:
        width = math.ceil(height / aspect)
    x0, x1 = _span(region.x0, region.x1, width, photo.width)
    y0, y1 = _span(region.y0, region.y1, height, photo.height)
    return Box(x0, y0, x1, y1)


def render_size(window: Size) -> Size:
    """The window's own size, or more if that is too small to work at, as near as a VAE's patches allow."""
    scale = min(max(1, _WORKING_SIDE / math.sqrt(math.prod(window))), CANVAS / max(window))
    shortest = math.ceil(scale * max(window) / _MAX_ASPECT / _PATCH + 0.1)
    return Size(*(max(shortest, round(scale * side / _PATCH)) * _PATCH for side in window))


def place_in(window: Box, region: Box) -> str:
    """Where the region lies in what the editor sees, in words such as "lower left"."""
    x0, y0, x1, y1 = region.project(window, frame(Size(1000, 1000)))
    return f"{_third(y0 + y1, 'upper', '', 'lower')} {_third(x0 + x1, 'left', 'middle', 'right')}".strip()


def _third(twice_the_centre: int, first: str, middle: str, last: str) -> str:
    if twice_the_centre < 760:
        return first
    return last if twice_the_centre > 1240 else middle


def _span(start: int, end: int, length: int, limit: int) -> tuple[int, int]:
    """A stretch of this length, as near to centred on `start` to `end` as it can lie between 0 and `limit`."""
    length = min(length, limit)
    first = min(max(0, (start + end - length) // 2), limit - length)
    return first, first + length
