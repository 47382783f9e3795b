"""The flip: every verifier gives the source's answer on world A, and the intended one on world B."""

from collections.abc import Sequence

from crossworld.context import Context
from crossworld.filters import Verdict
from crossworld.filters.asking import ask, says
from crossworld.models import Model
from crossworld.reasons import Reason, Stop
from crossworld.records import Case
from crossworld.text import normalise
from crossworld.vlm import YES_NO, Question

CANNOT_TELL = "cannot tell, or something else"


def knows_world_a(cases: Sequence[Case], context: Context) -> list[Verdict]:
    verdicts: dict[int, Verdict] = {}
    for verifier in context.verifiers:
        remaining = [case for case in cases if not verdicts.get(case.number)]
        errors = _look_at_a(verifier, remaining, context)
        verdicts |= {c.number: errors.get(c.number) or _judge_a(c, context.settings.checks.margin) for c in remaining}
    return [verdicts[case.number] for case in cases]


def flips(cases: Sequence[Case], context: Context) -> list[Verdict]:
    margin = context.settings.checks.margin
    verdicts: dict[int, Verdict] = {}
    errors: dict[int, Stop] = {}
    for verifier in context.verifiers:
        # One refusal settles it. A supplied edit is still shown to all, as its maker needs the true reason.
        remaining = [case for case in cases if case.supplied or not verdicts.get(case.number)]
        errors |= _look_at_a(verifier, [case for case in remaining if verifier.name not in case.scores], context)
        errors |= _look_at_b(verifier, remaining, context)
        verdicts |= {c.number: errors.get(c.number) or _judge_b(c, margin) or _judge_a(c, margin) for c in remaining}
    return [verdicts[case.number] for case in cases]


def _question(case: Case, *extra_options: str) -> Question:
    """Sorted, so that neither the source's order nor the one that ships can sway a verifier."""
    return Question(case.task.question, (*sorted(case.options), *extra_options))


def _look_at_a(verifier: Model, cases: Sequence[Case], context: Context) -> dict[int, Stop]:
    results = ask(verifier, [(case, [case.world_a], {"answer": _question(case)}) for case in cases], context, "world A")
    for case, beliefs in zip(cases, results, strict=True):
        if not isinstance(beliefs, Stop):
            case.scores[verifier.name] = beliefs
    return {case.number: stop for case, stop in zip(cases, results, strict=True) if isinstance(stop, Stop)}


def _look_at_b(verifier: Model, cases: Sequence[Case], context: Context) -> dict[int, Stop]:
    asked = [(case, [case.attempt.world_b], questions_on_b(case, context.settings.checks.evidence)) for case in cases]
    results = ask(verifier, asked, context, "world B")
    for case, beliefs in zip(cases, results, strict=True):
        if not isinstance(beliefs, Stop):
            case.attempt.scores[verifier.name] = beliefs
    return {case.number: stop for case, stop in zip(cases, results, strict=True) if isinstance(stop, Stop)}


def questions_on_b(case: Case, evidence: bool) -> dict[str, Question]:
    questions = {"answer": _question(case)}
    if evidence:
        questions["visible"] = _question(case, CANNOT_TELL)
        if normalise(case.task.answer) not in YES_NO:  # there, the new answer is the denial of the old
            claim = f'Someone was asked "{case.task.question}" and said "{case.task.answer}".'
            questions["old_answer"] = Question(f"{claim} Is that true of this picture?", YES_NO)
    return questions


def _judge_a(case: Case, margin: float) -> Verdict:
    for verifier, beliefs in case.scores.items():
        if not beliefs["answer"].confirms(case.task.answer, margin):
            return Stop(reason=Reason.WORLD_A_WRONG, detail=says(verifier, beliefs["answer"]))
    return None


def _judge_b(case: Case, margin: float) -> Verdict:
    scores, target = case.attempt.scores, case.plan.target
    answers = {verifier: beliefs["answer"] for verifier, beliefs in scores.items()}
    if not all(belief.confirms(target, margin) for belief in answers.values()):
        return Stop(reason=_why_not(case, margin), detail="; ".join(says(*answer) for answer in answers.items()))
    for verifier, beliefs in scores.items():
        for check, wanted, reason in (("visible", target, Reason.NOT_VISIBLE), ("old_answer", "no", Reason.STILL_TRUE)):
            if check in beliefs and not beliefs[check].confirms(wanted, margin):
                return Stop(reason=reason, detail=says(verifier, beliefs[check]))
    return None


def _why_not(case: Case, margin: float) -> Reason:
    old, target = case.task.answer, case.plan.target
    moves = [(case.scores[name]["answer"], beliefs["answer"]) for name, beliefs in case.attempt.scores.items()]
    for other in set(case.options) - {old, target}:
        chosen = any(b.confirms(other, margin) and a.choice != other for a, b in moves)
        # The edit made it far likelier to all, even if they still prefer the old answer.
        favoured = all(b.chances[other] > max(0.05, 3 * a.chances[other], b.chances[target]) for a, b in moves)
        if chosen or favoured:
            return Reason.WRONG_FLIP
    return Reason.NO_FLIP if any(b.choice == old for _, b in moves) else Reason.WEAK_FLIP
