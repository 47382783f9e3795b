"""Writing down on a case what the parts said of it. A stop is recorded, and a retry decided, here and nowhere else."""

from collections.abc import Iterator, Sequence
from typing import TypeVar

from crossworld.filters.base import Candidate, Filter, Verdict
from crossworld.parts.tools import Tools
from crossworld.reasons import Reason, Stop
from crossworld.records import Attempt, Case, Scores

Result = TypeVar("Result")


class Recorder:
    def __init__(self, attempts: int, tools: Tools) -> None:
        self.attempts, self.tools = attempts, tools

    def sift(self, cases: Sequence[Case], filters: Sequence[Filter]) -> list[Case]:
        """Pass each filter the cases that all before it kept. Gives those that the last one kept."""
        going = still_going(cases)
        for check in filters:
            if going:
                stops = self.apply(check, going)
                going = [case for case, _ in self.successes(going, stops)]
        return going

    def apply(self, check: Filter, cases: Sequence[Case]) -> list[Stop | None]:
        """Record a filter's scores, and give its stops. A user's filter comes wrapped, so each result is a verdict."""
        pairs = [Candidate.of(case, self.tools.store) for case in cases]
        stops = []
        for case, verdict in zip(cases, check.check_batch(pairs, self.tools), strict=True):
            assert isinstance(verdict, Verdict)
            _add(case.scores, verdict.on_a)
            case.filter_scores.update(verdict.scores)
            if case.attempts:
                _add(case.attempt.scores, verdict.on_b)
            if verdict.crop:
                case.attempt.crop = verdict.crop
            if verdict.student:
                case.student = verdict.student
            stops.append(verdict.stop)
        return stops

    def successes(self, cases: Sequence[Case], results: Sequence[Result | Stop]) -> Iterator[tuple[Case, Result]]:
        """Record each result that is a stop, and give the others with their cases."""
        for case, result in zip(cases, results, strict=True):
            if isinstance(result, Stop):
                self.stop(case, result)
            else:
                yield case, result

    def stop(self, case: Case, stop: Stop) -> None:
        """End the attempt, and the item too unless another attempt could do better."""
        if stop.reason is Reason.BAD_IMAGE and not stop.detail.startswith(case.origin):
            stop = stop.model_copy(update={"detail": f"{case.origin}: {stop.detail}"})
        if not case.attempts or (case.verified and stop.part):  # a user's filter judges the pair, not the attempt
            case.stop = stop
            return
        stop = case.attempt.stop = _with_root_cause(case.attempt, stop)
        planner_declined = stop.reason is Reason.PLANNER_DECLINED or (stop.part and not case.attempt.plan)
        if stop.is_error or (stop.reason is Reason.WORLD_A_WRONG and case.task.written_by):
            case.stop = stop
        elif planner_declined and len(case.attempts) > 1:
            case.stop = case.attempts[-2].stop  # what went wrong says more than the planner's giving up
        elif planner_declined or case.supplied or case.verified or len(case.attempts) == self.attempts:
            case.stop = stop


def still_going(cases: Sequence[Case]) -> list[Case]:
    """The cases that have not stopped, and whose newest attempt has not either."""
    return [case for case in cases if not case.stop and not (case.attempts and case.attempt.stop)]


def _add(scores: Scores, more: Scores) -> None:
    for model, beliefs in more.items():
        scores[model] = scores.get(model, {}) | beliefs


def _with_root_cause(attempt: Attempt, stop: Stop) -> Stop:
    """Call an edit that failed in another place than planned `wrong_place`, which tells the planner more."""
    is_about_the_edit = not stop.is_error and stop.reason not in (Reason.WRONG_PLACE, Reason.LEAKED_EDIT)
    if attempt.change and attempt.change.misplaced and is_about_the_edit:
        return Stop(reason=Reason.WRONG_PLACE, detail=stop.summary)
    return stop
