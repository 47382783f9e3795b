"""The flip: every verifier gives the source's answer on world A, and the intended one on world B."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from crossworld.filters.asking import Asked, ask
from crossworld.filters.base import Candidate, Filter, Verdict
from crossworld.filters.detail import viewport_of
from crossworld.filters.flip_rule import WRONG_OPTION, Testimony
from crossworld.models.model import Model
from crossworld.models.vlm import YES_NO, Question
from crossworld.parts.tools import Tools
from crossworld.reasons import Stop
from crossworld.records import Belief, Case, Scores
from crossworld.settings import Checks
from crossworld.text.keys import normalise

CANNOT_TELL = "cannot tell, or something else"


@dataclass
class _Hearing:
    """One pair, while the verifiers are asked about it in turn."""

    pair: Candidate
    testimony: Testimony
    error: Stop | None = None
    refusal: Stop | None = None

    @property
    def stop(self) -> Stop | None:
        return self.error or self.refusal

    def add(self, verifier: Model, beliefs: dict[str, Belief] | Stop, scores: Scores) -> None:
        if isinstance(beliefs, Stop):
            self.error = beliefs
        else:
            scores[verifier.name] = beliefs

    def verdict(self, stop: Stop | None) -> Verdict:
        return Verdict(stop=stop, on_a=self.testimony.on_a, on_b=self.testimony.on_b)


@dataclass
class _Examiner(Filter):
    """Shows the verifiers a world, and adds what they believe to its pair's testimony."""

    verifiers: Sequence[Model]
    checks: Checks
    # A later filter's questions about both worlds. Asked now, they spare reading the pictures again.
    later_questions: Callable[[Case], dict[str, Question]]

    def show_world_a(self, verifier: Model, hearings: list[_Hearing], tools: Tools) -> None:
        """Ask about each world A that the verifier has not seen at this size."""
        unseen = [one for one in hearings if verifier.name not in one.testimony.on_a]
        asked = [self._asked(one.pair.case, one.pair.image_a, questions_on_a, one.testimony.answer) for one in unseen]
        for one, beliefs in zip(unseen, ask(verifier, asked, tools, "world A"), strict=True):
            one.add(verifier, beliefs, one.testimony.on_a)

    def show_world_b(self, verifier: Model, hearings: list[_Hearing], tools: Tools) -> None:
        asked = [self._asked(one.pair.case, one.pair.image_b, questions_on_b, one.testimony.target) for one in hearings]
        for one, beliefs in zip(hearings, ask(verifier, asked, tools, "world B"), strict=True):
            one.add(verifier, beliefs, one.testimony.on_b)

    def _asked(
        self, case: Case, world: Path, questions_on: Callable[[Case, bool], dict[str, Question]], answer: str
    ) -> Asked:
        questions = questions_on(case, self.checks.evidence)
        if not case.is_shown_padded:
            questions |= self.later_questions(case)
        return Asked(case, (world,), questions, viewport_of(case), hoped_for=answer)


class KnowsWorldA(_Examiner):
    """Rejects an item before it costs an edit, if a verifier gets the photo itself wrong."""

    def check_batch(self, pairs: Sequence[Candidate], tools: Tools) -> list[Verdict]:
        hearings = [_Hearing(pair, Testimony.of(pair.case, self.checks)) for pair in pairs]
        for verifier in self.verifiers:
            remaining = [one for one in hearings if not one.stop]
            self.show_world_a(verifier, remaining, tools)
            for one in remaining:
                one.refusal = one.testimony.against_world_a()
        return [one.verdict(one.stop or one.testimony.against_the_source()) for one in hearings]


class Flip(_Examiner):
    needs = ("KnowsWorldA",)  # which a supplied edit skips, so its world A is shown here

    def check_batch(self, pairs: Sequence[Candidate], tools: Tools) -> list[Verdict]:
        hearings = [_Hearing(pair, Testimony.of(pair.case, self.checks)) for pair in pairs]
        for verifier in self.verifiers:
            # One refusal settles it. A supplied edit is still shown to all, as its maker needs the true reason.
            remaining = [one for one in hearings if one.pair.case.supplied or not one.stop]
            self.show_world_a(verifier, remaining, tools)
            self.show_world_b(verifier, remaining, tools)
            for one in remaining:
                if not one.error:
                    one.refusal = one.testimony.against_world_b()
        return [one.verdict(one.stop or one.testimony.against_the_flip()) for one in hearings]

    def scores_of(self, case: Case) -> dict[str, float]:
        """By how much the right option leads in each world, for the verifier that is least sure."""
        on_a = [beliefs["answer"] for beliefs in case.scores.values()]
        on_b = [beliefs["answer"] for beliefs in case.attempt.scores.values() if "answer" in beliefs]
        return {
            "margin_a": min(belief.lead(case.task.answer) for belief in on_a),
            "margin_b": min(belief.lead(case.plan.target) for belief in on_b),
        }


def flip_verdict(case: Case, checks: Checks) -> Stop | None:
    """Judge the flip by the scores that the case holds."""
    return Testimony.of(case, checks).against_the_flip()


def question_of(case: Case, *extra_options: str) -> Question:
    """The item's question. Its options are sorted, so that neither the source's order nor ours can sway a verifier."""
    return Question(case.task.question, (*sorted(case.options), *extra_options))


def questions_on_a(case: Case, evidence: bool) -> dict[str, Question]:
    """No person stands behind the answer to a written question, so it needs the evidence that world B's does."""
    questions = {"answer": question_of(case)}
    if evidence and case.task.written_by:
        questions["visible"] = question_of(case, CANNOT_TELL)
        if normalise(case.task.answer) not in YES_NO:
            wrong = (option for option in sorted(case.options) if option != case.task.answer)
            questions |= {f"{WRONG_OPTION}{option}": _is_it_true(case, option) for option in wrong}
    return questions


def questions_on_b(case: Case, evidence: bool) -> dict[str, Question]:
    questions = {"answer": question_of(case)}
    if evidence:
        questions["visible"] = question_of(case, CANNOT_TELL)
        if normalise(case.task.answer) not in YES_NO:  # there, the new answer is the denial of the old
            questions["old_answer"] = _is_it_true(case, case.task.answer)
    return questions


def _is_it_true(case: Case, option: str) -> Question:
    # It opens as the other questions do, so that a model reads that once. Scores for the canvas have other words.
    opening = f"Question: {case.task.question}\nSomeone was asked this"
    if case.is_shown_padded:
        opening = f'Someone was asked "{case.task.question}"'
    return Question(f'{opening} and said "{option}". Is that true of this picture?', YES_NO)
