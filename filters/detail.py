"""How large the verifiers and the judge see a pair. Pixels cost work, so they get as many as the edit needs."""

import math

from crossworld.imaging.geometry import CANVAS, Size
from crossworld.imaging.viewport import Viewport, usual_pixels, with_pixels
from crossworld.records import Case, Category, EditKind, Plan
from crossworld.text.keys import normalise

_REGION_PIXELS = 128 * 128  # 16 tokens of Qwen3-VL, and 7 of Gemma 4


def size_to_show(case: Case, full_detail: bool) -> Size:
    """The usual size, or the photo's own, doubled until the newest attempt's region is large enough to be seen."""
    assert case.size
    photo, share = case.size, _share_of_region(case)
    pixels = math.prod(photo) if full_detail or _rests_on_the_whole_photo(case.plan) else usual_pixels(photo)
    while share * pixels < _REGION_PIXELS and pixels < CANVAS**2:
        pixels *= 2
    return with_pixels(photo, pixels)


def viewport_of(case: Case) -> Viewport | None:
    """None where the verifiers see the whole canvas."""
    return Viewport(case.size, case.shown_size) if case.size and case.shown_size else None


def _rests_on_the_whole_photo(plan: Plan) -> bool:
    """Whether a small thing far from the edit could make the new answer wrong, as with a count or an absence."""
    return plan.category is Category.COUNT or plan.kind is EditKind.REMOVE or normalise(plan.target) == "no"


def _share_of_region(case: Case) -> float:
    """The share of the photo that is planned to change, or that has changed if that is less."""
    assert case.size
    shares = [1.0]
    if case.plan.regions:
        shares.append(max(region.area for region in case.plan.regions) / math.prod(case.size))
    if change := case.attempt.change:
        shares.append(change.pasted or change.changed)
    return min(shares)
