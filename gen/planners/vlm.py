"""The planner of the gpu profile: a VLM looks at world A and replies in JSON."""

from collections.abc import Sequence
from typing import Annotated, Any

from pydantic import BaseModel, Field, ValidationError

from crossworld.answers import json_in, lettered, letters_for
from crossworld.errors import explain
from crossworld.gen.options import refers_to_others
from crossworld.gen.planners.base import Planner, declined, earlier_attempts
from crossworld.geometry import CANVAS, Box, frame, placement
from crossworld.reasons import Reason, Stop
from crossworld.records import Attempt, Case, Category, Plan
from crossworld.vlm import Prompt, open_vlm

_GRID = 1000  # the scale on which Qwen3-VL has learnt to give boxes
_MAX_TOKENS = 160
_SIDE = 768  # enough to place a box, at 56% of the canvas's tokens

_PLAN = """\
You plan one edit to this photo. After it, the question must have another right answer.

Question: {question}
{options}
Right now: {answer}

Choose the option that the smallest believable edit makes plainly true, while the present answer becomes plainly false.
You may add, remove, replace, recolour, reshape or move one thing.
Never put the answer into the picture as a caption or label.
The editor sees only a crop around your box and never the question. So name things by their looks, not by their place \
in the whole photo, and say what the result looks like.
The box must hold all that changes: the thing as it is and as it will be.
For a change to the whole scene, box everything.
{history}
Reply with one line of JSON and nothing else:
{{"target": "<letter>", "edit": "<a command, 25 words at most>", "bbox_2d": [x0, y0, x1, y1], "category": "..."}}
Coordinates run from 0 to 1000. The category is the skill that the question tests: {categories}.
If the answer cannot be seen in the photo, or no such edit exists, reply: {{"decline": "<why, in a few words>"}}"""

_OPTIONS = """\
Question about this photo: {question}
Right answer: {answer}

Give three other answers of the same kind and length. Each must be plainly wrong for this photo, mean something \
different from the right answer, and be something that a small edit to the photo could make right.
Reply with one line of JSON and nothing else: {{"wrong": ["...", "...", "..."]}}"""


class _Edit(BaseModel):
    target: str
    edit: str = Field(min_length=5, max_length=400)
    bbox_2d: list[Annotated[float, Field(ge=0, le=CANVAS)]] = Field(min_length=4, max_length=4)
    category: Category


class _Decline(BaseModel):
    decline: str = Field(min_length=1)


class _WrongAnswers(BaseModel):
    wrong: list[Annotated[str, Field(min_length=1, max_length=100)]] = Field(min_length=1, max_length=4)


def _schema() -> dict[str, Any]:
    edit = _Edit.model_json_schema()
    return {"$defs": edit.pop("$defs"), "anyOf": [edit, _Decline.model_json_schema()]}


class VlmPlanner(Planner):
    def load(self) -> None:
        open_vlm(self.model).write([])

    def plan(self, cases: Sequence[Case]) -> list[Plan | Stop]:
        replies = self._ask("plan", cases, [plan_prompt(case) for case in cases], _schema())
        return [r if isinstance(r, Stop) else parse_plan(r, case) for case, r in zip(cases, replies, strict=True)]

    def invent_options(self, cases: Sequence[Case]) -> list[list[str] | Stop]:
        texts = [_OPTIONS.format(question=case.task.question, answer=case.task.answer) for case in cases]
        replies = self._ask("options", cases, texts, _WrongAnswers.model_json_schema())
        return [reply if isinstance(reply, Stop) else _parse_options(reply) for reply in replies]

    def _ask(self, label: str, cases: Sequence[Case], texts: list[str], schema: dict[str, Any]) -> list[str | Stop]:
        store = self.context.store
        prompts = [
            Prompt((store.path(c.world_a),), t, _MAX_TOKENS, schema, _SIDE) for c, t in zip(cases, texts, strict=True)
        ]
        return self.context.remember(
            "replies",
            str,
            list(zip(cases, prompts, strict=True)),
            key=lambda p: (self.model.identity, p.images[0].name, p.text, p.max_tokens, p.schema, p.side),
            compute=lambda missing: open_vlm(self.model).write(missing),
            label=f"{label}: {self.model.name}",
        )


def _by_letter(case: Case) -> dict[str, str]:
    """Not the order that ships, so that the planner's liking for a letter cannot show in world B's."""
    options = sorted(case.options, key=lambda option: (refers_to_others(option), option))
    return dict(zip(letters_for(len(options)), options, strict=True))


def plan_prompt(case: Case) -> str:
    failures = "".join(f"- {_failure(attempt)}\n" for attempt in earlier_attempts(case))
    return _PLAN.format(
        question=case.task.question,
        options=lettered(list(_by_letter(case).values())),
        answer=case.task.answer,
        history=f"\nThese tries failed, so do something different:\n{failures}" if failures else "",
        categories=", ".join(Category),
    )


def _failure(attempt: Attempt) -> str:
    assert attempt.stop
    if not attempt.plan:
        return f"Your reply could not be used: {attempt.stop.detail}"
    # The meaning, not the detail: that holds scores, and a changed threshold would then redo every later plan.
    return f'"{attempt.plan.instruction}", to make "{attempt.plan.target}" right: {attempt.stop.reason.meaning}.'


def parse_plan(reply: str, case: Case) -> Plan | Stop:
    assert case.size
    try:
        fields = json_in(reply)
        if fields.get("decline"):
            return declined(_Decline.model_validate(fields).decline[:200])
        edit = _Edit.model_validate(fields)
        options = _by_letter(case)
        target = options.get(edit.target.strip(" ."), edit.target)
        if target not in options.values() or target == case.task.answer or refers_to_others(target):
            raise ValueError("target must be the letter of an option that is wrong now and that names a thing itself")
        on_canvas = Box.around(*(edge * CANVAS / _GRID for edge in edit.bbox_2d))
        region = on_canvas.project(
            Box(0, 0, CANVAS, CANVAS) if case.is_native else placement(case.size), frame(case.size)
        )
        if not (on_canvas.area and region.area):
            raise ValueError("bbox_2d must have x0 < x1 and y0 < y1, and lie on the photo")
    except ValueError as error:
        return Stop(reason=Reason.INVALID_PLAN, detail=_cause(error))
    return Plan(target=target, instruction=" ".join(edit.edit.split()), category=edit.category, regions=(region,))


def _parse_options(reply: str) -> list[str] | Stop:
    try:
        return [" ".join(option.split()) for option in _WrongAnswers.model_validate(json_in(reply)).wrong]
    except ValueError as error:
        return Stop(reason=Reason.NO_OPTIONS, detail=f"the planner's reply cannot be used: {_cause(error)}")


def _cause(error: ValueError) -> str:
    return explain(error) if isinstance(error, ValidationError) else str(error)
