"""`--hard-for`: a pair is kept only if the user's own model gets one of its worlds wrong."""

from collections.abc import Sequence
from dataclasses import dataclass

from crossworld.filters.asking import Asked, ask
from crossworld.filters.base import Candidate, Filter, Verdict
from crossworld.filters.flip import question_of
from crossworld.models.model import Model
from crossworld.parts.tools import Tools
from crossworld.reasons import Reason, Stop
from crossworld.records import Belief, Case, StudentAnswers

_NAME = "--hard-for"  # as a stop's part, it makes this a verdict on the finished pair, so no other edit is tried


@dataclass
class HardFor(Filter):
    """The model is asked in every order of the options, as a test pair's order is not known yet."""

    student: Model

    def check_batch(self, pairs: Sequence[Candidate], tools: Tools) -> list[Verdict]:
        asked = [
            Asked(pair.case, (world,), {"answer": question_of(pair.case)})
            for pair in pairs
            for world in (pair.image_a, pair.image_b)
        ]
        replies = ask(self.student, asked, tools, "hard for")
        return [
            self._verdict(*one) for one in zip((pair.case for pair in pairs), replies[::2], replies[1::2], strict=True)
        ]

    def _verdict(self, case: Case, reply_a: dict[str, Belief] | Stop, reply_b: dict[str, Belief] | Stop) -> Verdict:
        if isinstance(reply_a, Stop) or isinstance(reply_b, Stop):
            error = next(reply for reply in (reply_a, reply_b) if isinstance(reply, Stop))
            return Verdict(stop=error.model_copy(update={"part": _NAME}))
        on_a, on_b = reply_a["answer"], reply_b["answer"]
        is_right = on_a.choice == case.task.answer and on_b.choice == case.plan.target
        answers = StudentAnswers(model=self.student.name, on_a=on_a, on_b=on_b, is_right=is_right)
        return Verdict(stop=Stop(reason=Reason.TOO_EASY, part=_NAME) if is_right else None, student=answers)
