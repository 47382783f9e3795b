"""What the VLM planner is told."""

from enum import Enum

from crossworld.gen.options import refers_to_others
from crossworld.gen.planners.base import earlier_attempts
from crossworld.gen.planners.padded_prompt import PADDED_REPLY
from crossworld.gen.steering import possible_targets, targets_of
from crossworld.imaging.geometry import CANVAS, Size, frame, placement
from crossworld.records import Attempt, Case, EditKind, Item
from crossworld.text.answers import lettered, letters_for
from crossworld.text.prompt_file import fill

DECLINE = "none"
_THOUSANDTHS = frame(Size(1000, 1000))

# Angle brackets must not occur here: what looks like a control token is broken up before a model sees it.
PLAN = """\
You plan one edit to this photo. After it, the question must have another right answer.

Question: {question}
{options}
Right now: {answer}

Choose the option that the smallest believable edit makes plainly true, while the present answer becomes plainly false.
Never put the answer into the picture as a caption or label.
{editor}
{history}
{reply}"""

# Every token of this is read for each plan, and every token of the reply takes a batch a step.
_REPLY = """\
Reply with compact JSON and nothing else:
{{"target":"...","kind":"...","edit":"...","bbox_2d":[[x0,y0,x1,y1]],"category":"..."{more}}}
target: the option's letter.
kind: add, remove, replace, recolour (colour only), reshape (form, pose or state), move, text (existing writing) or \
scene (weather, light or setting).
edit: a command of 20 words at most.
bbox_2d: one to four tight boxes, from 0 to 1000, around all that changes: the thing before and after, and its shadow \
or reflection. For a scene, everything.
category: the skill that the question tests: count (not reading a number), color, shape, presence/absence (whether or \
which thing is there), spatial relation (place or direction) or common-sense/knowledge (all else).
If the photo does not show the answer, or no such edit exists, give "{decline}" as the target and a few words on why \
in edit."""

_OPTIONS = """\
Question about this photo: {question}
Right answer: {answer}

Give three other answers of the same kind and length. Each must be plainly wrong for this photo, mean something \
different from the right answer, and be something that a small edit to the photo could make right.{ordered}
Reply with one line of JSON and nothing else: {{"wrong": ["...", "...", "..."]}}"""

_KINDS = {
    EditKind.ADD: "",
    EditKind.REMOVE: "",
    EditKind.REPLACE: " (by another thing)",
    EditKind.RECOLOUR: " (nothing but its colour changes)",
    EditKind.RESHAPE: " (its form, pose or state)",
    EditKind.MOVE: "",
    EditKind.TEXT: " (writing that is already on a thing)",
    EditKind.SCENE: " (weather, light or setting)",
}
EDIT_FIELDS = f"""\
kind: {", ".join(kind + gloss for kind, gloss in _KINDS.items())}.
edit: a command of 25 words at most.
bbox_2d: one to four tight boxes, from 0 to 1000, that hold all that changes: the thing as it is, as it will be, and \
its shadow or reflection. For a scene, box everything."""


class View(Enum):
    """What the editor will be given, and so how its instruction must be written."""

    CROP = (
        "The editor never sees the question, and sees only a close-up with your boxes in its middle. So name the thing "
        "by its looks, not by its place in the photo or by how many there are, and say what the result looks like. "
        "Only for a move or a scene does it see the whole photo: then say from where to where."
    )
    WHOLE = (
        "The editor sees the whole photo, and neither the question nor your boxes. So say exactly which thing you "
        "mean, by its looks and its place in the photo, and what the result looks like."
    )
    MASK = (
        "The editor follows no command: it paints your boxes anew from a description. So in result describe all that "
        "they show afterwards, and do not name what is gone."
    )


def options_by_letter(case: Case) -> dict[str, str]:
    """The options as the planner sees them. In the order that ships, its liking for a letter would show in B's."""
    options = sorted(case.options, key=lambda option: (refers_to_others(option), option))
    return dict(zip(letters_for(len(options)), options, strict=True))


def plan_prompt(case: Case, view: View = View.CROP, template: str = PLAN) -> str:
    failures = "".join(f"- {_failure(attempt)}\n" for attempt in earlier_attempts(case))
    history = f"\nThese tries failed, so do something different:\n{failures}" if failures else ""
    reply = PADDED_REPLY if case.is_shown_padded else _REPLY
    values = {
        "question": case.task.question,
        "options": lettered(list(options_by_letter(case).values())),
        "answer": case.task.answer,
        "editor": "\n".join([view.value, *_wanted_targets(case), *settled_by_row(case)]),
        "history": history,
        "reply": reply.format(more=result_field(view), edit_fields=EDIT_FIELDS, decline=DECLINE),
    }
    return fill(template, values)


def options_prompt(item: Item) -> str:
    ordered = f' The first must be right after this edit: "{item.instruction}"' if item.instruction else ""
    return _OPTIONS.format(question=item.question, answer=item.answer, ordered=ordered)


def result_field(view: View) -> str:
    return ', "result": "..."' if view is View.MASK else ""


def wanted_letters(case: Case) -> str:
    """The letters that a plan's target may have, as in "B or D"."""
    targets = targets_of(case)
    return " or ".join(letter for letter, option in options_by_letter(case).items() if option in targets)


def _wanted_targets(case: Case) -> list[str]:
    return [] if targets_of(case) == possible_targets(case) else [f"The target must be {wanted_letters(case)}."]


def settled_by_row(case: Case) -> list[str]:
    """A sentence for the row's own instruction, and one for its region."""
    lines = []
    if instruction := case.task.instruction:
        lines.append(f'The edit is already chosen: "{instruction}" Fit the rest to it, and write "as chosen" in edit.')
    if case.regions:
        assert case.size
        photo, world = frame(case.size), frame(Size(CANVAS, CANVAS))
        if case.is_native or not case.is_shown_padded:
            boxes = [region.project(photo, _THOUSANDTHS) for region in case.regions]
        else:
            boxes = [
                region.project(photo, placement(case.size)).project(world, _THOUSANDTHS) for region in case.regions
            ]
        lines.append(f"Change only what lies in these boxes (x first, from 0 to 1000): {list(map(list, boxes))}.")
    return lines


def _failure(attempt: Attempt) -> str:
    assert attempt.stop
    if not attempt.plan:
        return f"Your reply could not be used: {attempt.stop.detail}"
    # The meaning, not the detail: that holds scores, and a changed threshold would then redo every later plan.
    return f'"{attempt.plan.instruction}", to make "{attempt.plan.target}" right: {attempt.stop.meaning}.'
