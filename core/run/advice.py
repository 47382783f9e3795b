"""What to change about a run's largest losses. Flags and settings stand in backticks."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from pydantic import BaseModel

from crossworld.reasons import Reason
from crossworld.run.breakdown import UNKNOWN, Breakdown, Loss

_LOSSES_ADVISED = 3
_MOST_ATTEMPTS = 3
_FEWEST_TO_BLAME = 5

_READING = "`crossworld inspect` lists such rows with their causes."
_RIGHTLY_OUT = "Nothing to change: keeping these would leak."
_OTHER_EDITOR = "Another `--editor` may do better."
_OTHER_PLANNER = "Another `--planner` may do better."
_OTHER_PLANS = "Another `--planner`, or your own `--planner-prompt`, may do better."
_CLEANER_EDITS = "An `--editor` that takes a mask changes only the planned regions."
_UNSEEN_EDIT = (
    "Look at these edits. If they are wrong, try another `--editor`. If they are right, try a stronger `--verifier`."
)
_REFUSED_BY_JUDGE = "Look at these edits. If the judge is right, try another `--editor`, and if not, another `--judge`."

_REMEDIES: dict[Reason | str, str] = {
    Reason.BAD_ROW: f"{_READING} `--column` maps other column names.",
    Reason.BAD_IMAGE: "If the images lie elsewhere, give `--images`.",
    Reason.MODEL_ERROR: "Run the command again. A busy server needs less `concurrency` or more `timeout`.",
    Reason.PART_ERROR: "Mend the part, and run the command again.",
    Reason.UNSUITABLE: _READING,
    Reason.HELD_OUT: _RIGHTLY_OUT,
    Reason.DUPLICATE: "Nothing to change: they cost no edit.",
    Reason.LEAKED_QUESTION: (
        'If a template writes your questions, set `leakage.questions` to "question+options". '
        "A protected question can then ship with other options."
    ),
    Reason.LEAKED_PHOTO: _RIGHTLY_OUT,
    Reason.NO_OPTIONS: "Give these rows their choices, or have a VLM as `--planner` write them.",
    Reason.UNUSABLE_OPTIONS: "Reword these rows' options, so that none names another by letter or place.",
    Reason.UNSAFE_TEXT: "Take image tags and lettered options out of these rows' texts.",
    Reason.WORLD_A_WRONG: (
        "A pair needs a photo that every verifier gets right. If the source's answers are right, "
        "try a stronger `--verifier`."
    ),
    Reason.PLANNER_DECLINED: f"Many questions cannot be flipped by a local edit. {_OTHER_PLANS}",
    Reason.INVALID_PLAN: _OTHER_PLANS,
    Reason.EDITOR_DECLINED: _OTHER_EDITOR,
    Reason.BLANK_EDIT: "Set `editor.dtype` to bfloat16 or float32, and try the editor with `crossworld doctor`.",
    Reason.NOTHING_CHANGED: _OTHER_EDITOR,
    Reason.WRONG_PLACE: f"{_CLEANER_EDITS} If the regions are off, try another `--planner`.",
    Reason.TOO_MUCH_CHANGED: _CLEANER_EDITS,
    Reason.CUT_OFF: "With `windows` set to false the editor gets the whole photo, and small things get fewer pixels.",
    Reason.SMEARED: _OTHER_EDITOR,
    Reason.HALF_DONE: _OTHER_EDITOR,
    Reason.STAMPED: "Switch off the editor's watermark, which a server may take in `editor.options`.",
    Reason.NO_FLIP: _UNSEEN_EDIT,
    Reason.WRONG_FLIP: _UNSEEN_EDIT,
    Reason.WEAK_FLIP: _UNSEEN_EDIT,
    Reason.NOT_VISIBLE: _UNSEEN_EDIT,
    Reason.STILL_TRUE: _UNSEEN_EDIT,
    Reason.UNFAITHFUL: _REFUSED_BY_JUDGE,
    Reason.UNREALISTIC: _REFUSED_BY_JUDGE,
    Reason.CAPTION: _OTHER_EDITOR,
    Reason.LEAKED_EDIT: _RIGHTLY_OUT,
    Reason.OVERLAPS_TEST: "A new or smaller test split from `crossworld regenerate-splits` may tie fewer pairs to it.",
    Reason.REVIEWED_OUT: "From your verdicts, `crossworld judge pairs` finds the checks that would refuse such pairs.",
    Reason.NO_QUESTION: f"These photos may show nothing that a local edit could change. {_OTHER_PLANNER}",
    Reason.TOO_EASY: "The model of `--hard-for` gets these right. More `--variants` try other answers on these items.",
}
# The reasons that an edit is to blame for. Another attempt may do better.
_OF_THE_EDIT = list(Reason)[list(Reason).index(Reason.BLANK_EDIT) : list(Reason).index(Reason.CAPTION) + 1]
_NOT_PAINTABLE = Reason.NO_OPTIONS, Reason.NO_QUESTION, Reason.PLANNER_DECLINED, Reason.EDITOR_DECLINED
_ONLY_COLOURS = "The cpu profile only repaints things that it can outline. `--profile` gpu makes every kind of edit."
_SUPPLIED = (
    "These edits came with their rows, so no editor setting bears on them. "
    "Make the wrong ones anew, or leave out their edited images to have them edited here."
)


class Advice(BaseModel):
    reason: Reason | str
    times: int
    text: str

    def __str__(self) -> str:
        return f"{self.reason} ({self.times:,}): {self.text}"


@dataclass(frozen=True)
class Setup:
    """What the advice must know of how the run was made."""

    attempts: int = _MOST_ATTEMPTS
    checks: Mapping[str, Any] = field(default_factory=dict)
    only_recolours: bool = False  # it has the cpu profile's planner
    compares_options: bool = False  # a question leaks only along with its options


def advise(breakdown: Breakdown, setup: Setup) -> list[Advice]:
    """Advice on the largest losses, the largest first."""
    largest = list(breakdown.losses.items())[:_LOSSES_ADVISED]
    advice = []
    for reason, loss in largest:
        text = " ".join(_kind_to_blame(loss, breakdown) + _advice_on(reason, loss, setup))
        advice.append(Advice(reason=reason, times=loss.times, text=text))
    return advice


def _kind_to_blame(loss: Loss, breakdown: Breakdown) -> list[str]:
    """A sentence on the kind of edit that has most of a loss, if that is far more than its share of all edits."""
    edits = sum(kind.tried for kind in breakdown.kinds.values())
    for kind, count in loss.kinds.items():
        if kind in breakdown.kinds and kind != UNKNOWN and count >= _FEWEST_TO_BLAME:
            share = breakdown.kinds[kind].tried / edits
            if count / loss.times > max(0.5, 1.5 * share):
                return [f"{count:,} were edits of the kind {kind}, which is {share:.0%} of all edits."]
    return []


def _advice_on(reason: Reason | str, loss: Loss, setup: Setup) -> list[str]:
    is_of_the_edit = reason in _OF_THE_EDIT
    are_supplied = 2 * loss.supplied > loss.times
    sentences = [_SUPPLIED if is_of_the_edit and are_supplied else _remedy(reason, setup)]
    if is_of_the_edit and not are_supplied and setup.attempts < _MOST_ATTEMPTS:
        sentences.append(f"Raising `attempts` from {setup.attempts} to {_MOST_ATTEMPTS} tries such items again.")
    if loss.thresholds:
        name, count = max(sorted(loss.thresholds.items()), key=lambda one: one[1])
        now = f" ({setup.checks[name]:g})" if name in setup.checks else ""
        sentences.append(
            f"{count:,} missed `checks.{name}`{now}. Loosening it costs precision, which `crossworld review` measures."
        )
    return sentences


def _remedy(reason: Reason | str, setup: Setup) -> str:
    if reason is Reason.LEAKED_QUESTION and setup.compares_options:
        return _RIGHTLY_OUT
    if setup.only_recolours and reason in _NOT_PAINTABLE:
        return _ONLY_COLOURS
    if setup.only_recolours and reason in _OF_THE_EDIT:
        return "The cpu profile has a simple editor and small verifiers. `--profile` gpu has stronger ones."
    return _REMEDIES.get(reason, "This reason comes from a part of your own.")
