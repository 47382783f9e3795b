"""The pixel gates: something changed, and nothing else did."""

from collections.abc import Sequence

from crossworld.context import Context
from crossworld.filters import Verdict
from crossworld.geometry import frame
from crossworld.reasons import Reason, Stop
from crossworld.records import Case, Category
from crossworld.settings import Checks


def changes_only_the_evidence(cases: Sequence[Case], context: Context) -> list[Verdict]:
    return [pixel_verdict(case, context.settings.checks) for case in cases]


def pixel_verdict(case: Case, checks: Checks) -> Verdict:
    change, region = case.attempt.change, case.plan.region
    assert change and case.size
    planned = region.area / frame(case.size).area if region else 0
    if change.stray > checks.max_stray:
        return Stop(reason=Reason.TOO_MUCH_CHANGED, detail=f"{change.stray:.0%} of the photo changed elsewhere")
    if change.changed < checks.min_changed or not change.region.area:
        return Stop(reason=Reason.NOTHING_CHANGED, detail=f"{change.changed:.2%} of the photo changed")
    if change.changed > max(checks.max_changed, 1.1 * planned):
        return Stop(reason=Reason.TOO_MUCH_CHANGED, detail=f"{change.changed:.0%} of the photo changed")
    if change.overreach > checks.max_overreach:
        return Stop(reason=Reason.TOO_MUCH_CHANGED, detail=f"{change.overreach:.0%} of the change was not planned")
    is_recolouring = case.plan.category is Category.COLOR  # the thing stays, and so must its texture
    if (detail := change.own_detail if is_recolouring else change.detail) < checks.min_detail:
        return Stop(reason=Reason.SMEARED, detail=f"it has {detail:.0%} of the photo's detail")
    if change.see_through > checks.max_see_through:
        return Stop(reason=Reason.HALF_DONE, detail=f"{change.see_through:.0%} of the old edges show through")
    if change.left_over > checks.max_left_over and is_recolouring:
        return Stop(reason=Reason.HALF_DONE, detail="part of the thing keeps its old colour")
    if change.cut_off:
        return Stop(reason=Reason.CUT_OFF)
    return Stop(reason=Reason.STAMPED) if change.stamped else None
