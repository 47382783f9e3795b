"""The rule for a flip, applied to what the verifiers believe of the two worlds. Nothing here calls a model."""

import math
from dataclasses import dataclass
from typing import Self

from crossworld.filters.asking import says
from crossworld.reasons import Reason, Stop
from crossworld.records import Belief, Case, Scores
from crossworld.settings import Checks
from crossworld.text.keys import normalise

WRONG_OPTION = "wrong option: "  # opens the name of the check that an option is false in world A


@dataclass
class Testimony:
    """What the verifiers that have been asked so far believe."""

    answer: str  # in world A
    target: str  # in world B; empty until there is a plan
    on_a: Scores
    on_b: Scores
    checks: Checks

    @classmethod
    def of(cls, case: Case, checks: Checks) -> Self:
        """With copies of the case's scores, to which more can be added."""
        if case.task.written_by:  # nobody vouches for its answer, so it gets no help that world B's does not
            checks = checks.model_copy(update={"max_yes_lean": 1})
        if not case.attempts:
            return cls(case.task.answer, "", dict(case.scores), {}, checks)
        return cls(case.task.answer, case.plan.target, dict(case.scores), dict(case.attempt.scores), checks)

    def against_the_flip(self) -> Stop | None:
        return (
            self.against_world_b() or self.against_world_a() or self.against_the_source() or self._too_small_a_shift()
        )

    def against_world_a(self) -> Stop | None:
        """Stop if any verifier does not give the source's answer."""
        for verifier, belief in _answers(self.on_a).items():
            if not self._without_yes_lean(verifier, belief).confirms(self.answer, self.checks.margin):
                return Stop(reason=Reason.WORLD_A_WRONG, detail=says(verifier, belief))
        for verifier, beliefs in self.on_a.items():
            for check, belief in beliefs.items():
                wanted = self.answer if check == "visible" else "no"
                is_evidence = check == "visible" or check.startswith(WRONG_OPTION)
                if is_evidence and not belief.confirms(wanted, self.checks.margin):
                    return Stop(reason=Reason.WORLD_A_WRONG, detail=f"{check}: {says(verifier, belief)}")
        return None

    def against_the_source(self) -> Stop | None:
        """Stop if no verifier gives that answer uncorrected. When all lean one way, the answer itself is in doubt."""
        answers = _answers(self.on_a)
        if any(belief.confirms(self.answer, self.checks.margin) for belief in answers.values()):
            return None
        return Stop(reason=Reason.WORLD_A_WRONG, detail=_all_say(answers))

    def against_world_b(self) -> Stop | None:
        """Stop if any verifier does not give the intended answer, or finds no evidence for it."""
        answers, margin = _answers(self.on_b), self.checks.margin
        if not all(belief.confirms(self.target, margin) for belief in answers.values()):
            return Stop(reason=self._why_no_flip(), detail=_all_say(answers))
        evidence = ("visible", self.target, Reason.NOT_VISIBLE), ("old_answer", "no", Reason.STILL_TRUE)
        for verifier, beliefs in self.on_b.items():
            for check, wanted, reason in evidence:
                if check in beliefs and not beliefs[check].confirms(wanted, margin):
                    return Stop(reason=reason, detail=says(verifier, beliefs[check]))
        return None

    def _without_yes_lean(self, verifier: str, on_a: Belief) -> Belief:
        """A belief about world A, less the verifier's lean to yes.

        Small models say yes to whatever would suit the scene. One world is a yes and one a no, so what a verifier
        believes on average over both is its lean on this question. Only a photo's "no" is helped by taking it out.
        """
        others = [option for option in on_a.options if option != self.answer]
        if on_a.votes or normalise(self.answer) != "no" or list(map(normalise, others)) != ["yes"]:
            return on_a
        yes, no, limit = others[0], self.answer, self.checks.max_yes_lean
        on_b = _answers(self.on_b).get(verifier)
        lean = math.sqrt(on_a.odds(yes, no) * on_b.odds(yes, no)) if on_b else limit
        return on_a.discounting(yes, min(max(lean, 1), limit))

    def _too_small_a_shift(self) -> Stop | None:
        """Stop if the edit hardly moved a belief. One near the fence crosses it on any change to the picture."""
        for verifier, on_b in _answers(self.on_b).items():
            on_a = self.on_a[verifier]["answer"]
            shift = on_b.odds(self.target, self.answer) / on_a.odds(self.target, self.answer)
            if shift < self.checks.min_shift:
                return Stop(reason=Reason.WEAK_FLIP, detail=f"{verifier}'s odds rose only {shift:.1f}-fold")
        return None

    def _why_no_flip(self) -> Reason:
        moves = [(self.on_a[verifier]["answer"], on_b) for verifier, on_b in _answers(self.on_b).items()]
        for other in set(moves[0][1].options) - {self.answer, self.target}:
            chosen = any(b.confirms(other, self.checks.margin) and a.choice != other for a, b in moves)
            # The edit made it far likelier to all, even if they still prefer the old answer.
            favoured = all(b.chances[other] > max(0.05, 3 * a.chances[other], b.chances[self.target]) for a, b in moves)
            if chosen or favoured:
                return Reason.WRONG_FLIP
        return Reason.NO_FLIP if any(b.choice == self.answer for _, b in moves) else Reason.WEAK_FLIP


def _answers(scores: Scores) -> dict[str, Belief]:
    """Each verifier's belief about the item's own question."""
    return {verifier: beliefs["answer"] for verifier, beliefs in scores.items() if "answer" in beliefs}


def _all_say(answers: dict[str, Belief]) -> str:
    return "; ".join(says(verifier, belief) for verifier, belief in answers.items())
