"""What the VLM planner is told of a bare photo, for which it writes the question and the edit together."""

import random

from crossworld.categories import Category, Direction
from crossworld.gen.planners.bare import BarePhoto
from crossworld.gen.planners.prompts import DECLINE, EDIT_FIELDS, View, result_field, settled_by_row

_WRITE = """\
You write one question about this photo, and plan one small edit after which another answer is right.

{topic}

The question:
- {wording}
- Anyone who looks must be sure of the answer, and nobody can guess it without looking. Both answers must be \
believable for such a scene.
- It must leave no doubt what it is about, before and after the edit, and must not name that by what the edit changes.
- Ask about something large enough to see at a glance. Ignore any plain bands at the picture's edges.
- Do not ask who a person is, or about their body, age or origin. Do not mention an edit.

The edit:
- It changes less than a third of the photo.
- Afterwards nothing may still point to the old answer: no reflection, no second such thing, and not the setting.
- Never put the answer into the picture as a caption or label.
{editor}
{history}
Reply with one line of JSON and nothing else:
{{"question": "...", "options": ["...", "..."], "answer": "...", "target": "...", "kind": "...", "edit": "...", \
"bbox_2d": [[x0, y0, x1, y1]]{more}}}
options: {options}
answer: the option that is right now, word for word.
target: the option that is right after the edit, word for word.
{edit_fields}
If the photo has nothing that suits, give "{decline}" as the question, say why in edit, and anything for the rest. \
That is better than a doubtful question."""

_TOPICS: dict[Category | Direction, str] = {
    Direction.MORE: "Ask how many there are of a thing. There must be one to four, each whole and apart from the "
    "others, with none half hidden or far off. The edit adds one in a free place.",
    Direction.FEWER: "Ask how many there are of a thing. There must be two to five, each whole and apart from the "
    "others, with none half hidden or far off. The edit removes one.",
    Direction.YES_TO_NO: "Ask whether a thing is in the scene. It must be there exactly once, and the scene must make "
    "sense without it. The answer is yes, and the edit removes it.",
    Direction.NO_TO_YES: "Ask whether a thing is in the scene. It must be missing, and yet would fit in. The answer is "
    "no, and the edit adds it where it would belong.",
    Category.COLOR: "Ask what colour a thing has. It must have one main colour, and could as well have another, "
    "as a shirt or a car could and a banana could not. The edit recolours it.",
    Category.SHAPE: "Ask what shape a thing has. It must have a plain shape that its name does not tell and the "
    "camera's angle does not hide, as a plate, a sign, a window or a clock can. The edit gives it another shape.",
    Category.SPATIAL: "Ask where a thing is in relation to another, or which way it faces. Left and right are the "
    "viewer's: say so in the question. The edit moves or turns that one thing.",
    Category.KNOWLEDGE: "Ask what takes everyday knowledge of a thing that is seen: what it is for, what it is made "
    "of, where it comes from or what state it is in. The edit replaces that one thing, or changes its state.",
}
_OTHER_OPTIONS = (
    "two to four short answers of one kind, which exclude each other. Only one may be even partly true. "
    'No "yes", "no" or "none of these".'
)
# A model that decodes greedily words every question alike, and like questions cannot be on both sides of the split.
_WORDINGS = (
    "Word it in a few plain words, with one detail of this scene.",
    "Word it as one person would ask another who is looking at the scene.",
    "Word it with the thing's place in the scene, unless that is what you ask.",
    "Open it with a few words on where to look.",
    "Word it with something that is near the thing.",
    "Word it as an exam would, in one full sentence.",
)


def question_prompt(photo: BarePhoto, view: View) -> str:
    dropped = photo.case.dropped_questions
    failures = "".join(f'- "{question}": {stop.meaning}.\n' for question, stop in dropped)
    return _WRITE.format(
        topic=_TOPICS[photo.direction or photo.category],
        wording=_WORDINGS[photo.seed % len(_WORDINGS)],
        editor="\n".join(f"- {line}" for line in (view.value, *settled_by_row(photo.case))),
        history=f"\nThese questions failed, so ask about another thing:\n{failures}" if failures else "",
        more=result_field(view),
        options=_options_for(photo),
        edit_fields=EDIT_FIELDS,
        decline=DECLINE,
    )


def _options_for(photo: BarePhoto) -> str:
    if photo.category is Category.COUNT:  # left to itself, a model gives the answer the same rank among them each time
        below = random.Random(photo.seed).choice(("one", "two"))
        return f"four numbers in a row, in digits. They start {below} below the answer, or at 0."
    return '"yes" and "no".' if photo.category is Category.PRESENCE else _OTHER_OPTIONS
