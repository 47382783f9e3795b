"""How large the verifiers and the judge see a pair. Pixels cost work, so they get as many as the edit needs."""

import math

from crossworld.imaging.geometry import CANVAS, Size
from crossworld.imaging.viewport import Viewport, with_pixels
from crossworld.records import Case, Category, EditKind, Plan
from crossworld.text.keys import normalise

_USUAL_PIXELS = 640 * 640
_PIXELS_TO_SEARCH = 896 * 896
_REGION_PIXELS = 96 * 96  # 9 tokens of Qwen3-VL
_GROWTH = 1.5  # few sizes make full batches


def size_to_show(case: Case, full_detail: bool) -> Size:
    """The photo's own size or less, enlarged until the newest attempt's region can be seen."""
    assert case.size
    pixels: float = math.prod(case.size)
    if not full_detail:
        pixels = min(pixels, _PIXELS_TO_SEARCH if _rests_on_the_whole_photo(case.plan) else _USUAL_PIXELS)
    share = _share_of_region(case)
    while share * pixels < _REGION_PIXELS and pixels < CANVAS**2:
        pixels *= _GROWTH
    return with_pixels(case.size, pixels)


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
