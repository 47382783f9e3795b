"""Fidelity: a model other than the planner sees both worlds, and finds the edit faithful and real."""

from collections.abc import Sequence
from dataclasses import dataclass

from crossworld.filters.asking import Asked, ask, says
from crossworld.filters.base import Candidate, Filter, Verdict
from crossworld.filters.detail import viewport_of
from crossworld.models.model import Model
from crossworld.models.vlm import YES_NO, Question
from crossworld.parts.tools import Tools
from crossworld.reasons import Reason, Stop
from crossworld.records import Case, Scores

_OPENING = "The second picture is an edited copy of the first."
# Each check's question, the answer that passes, and the reason for any other.
_CHECKS = {
    "faithful": ('The order was: "{}" Was that done, with nothing else of note changed?', "yes", Reason.UNFAITHFUL),
    "real": ("Does the changed part fit in, free of smears, seams and impossible shapes?", "yes", Reason.UNREALISTIC),
    "caption": ("Did the edit lay a caption, a label or a watermark over the picture?", "no", Reason.CAPTION),
}


def fidelity_questions(case: Case) -> dict[str, Question]:
    order = case.plan.instruction
    return {name: Question(f"{_OPENING} {text.format(order)}", YES_NO) for name, (text, _, _) in _CHECKS.items()}


@dataclass
class Fidelity(Filter):
    judge: Model
    margin: float

    def check_batch(self, pairs: Sequence[Candidate], tools: Tools) -> list[Verdict]:
        asked = [
            Asked(one.case, (one.image_a, one.image_b), fidelity_questions(one.case), viewport_of(one.case), "yes")
            for one in pairs
        ]
        verdicts = []
        for beliefs in ask(self.judge, asked, tools, "fidelity"):
            if isinstance(beliefs, Stop):
                verdicts.append(Verdict(stop=beliefs))
            else:
                on_b = {self.judge.name: beliefs}
                verdicts.append(Verdict(stop=fidelity_verdict(on_b, self.margin), on_b=on_b))
        return verdicts


def fidelity_verdict(on_b: Scores, margin: float) -> Stop | None:
    for judge, beliefs in on_b.items():
        for name, (_, wanted, reason) in _CHECKS.items():
            if name in beliefs and not beliefs[name].confirms(wanted, margin):
                return Stop(reason=reason, detail=says(judge, beliefs[name]))
    return None
