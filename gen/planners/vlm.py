"""The planner of the gpu profile: a VLM looks at world A and replies in JSON."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from crossworld.categories import category_named
from crossworld.errors import explain
from crossworld.gen.editors.windows import Windows
from crossworld.gen.kinds import kind_of_edit
from crossworld.gen.options import refers_to_others
from crossworld.gen.planners.bare import BarePhoto, Written, no_question
from crossworld.gen.planners.base import Planner, Task, declined
from crossworld.gen.planners.boxes import box_in
from crossworld.gen.planners.prompts import (
    DECLINE,
    PLAN,
    View,
    options_by_letter,
    options_prompt,
    plan_prompt,
    wanted_letters,
)
from crossworld.gen.planners.question_prompt import question_prompt
from crossworld.gen.steering import plan_of_row, targets_of
from crossworld.imaging.geometry import CANVAS, Box, Size, at_most, frame, placement
from crossworld.imaging.viewport import Viewport, with_pixels
from crossworld.models.model import Model
from crossworld.models.vlm import Prompt
from crossworld.parts.tools import Tools
from crossworld.reasons import Reason, Stop
from crossworld.records import Case, Category, EditKind, Plan
from crossworld.text.answers import json_in
from crossworld.text.keys import normalise
from crossworld.text.prompt_file import PromptFile
from crossworld.text.questions import asks_to_read, mean_the_same

_MAX_TOKENS = 240
_MAX_TOKENS_WITH_QUESTION = 340
_PIXELS = 576 * 576  # at most. They are enough to place a box, and hold a photo of 640×480.
_PADDED_SIDE = 768

_Corners = Annotated[list[Annotated[float, Field(ge=0, le=CANVAS)]], Field(min_length=4, max_length=4)]


class _Edit(BaseModel):
    target: str = Field(coerce_numbers_to_str=True)
    kind: EditKind | None = None
    edit: str = Field(min_length=5, max_length=400)
    bbox_2d: list[_Corners] = Field(min_length=1, max_length=8)
    category: Category
    result: str | None = Field(None, max_length=400)

    @field_validator("bbox_2d", mode="before")
    @classmethod
    def _as_several(cls, boxes: Any) -> Any:
        """Read any boxes as a list. Models write one with no list around it, and several as objects with labels."""
        if not isinstance(boxes, list):
            return boxes
        if boxes and not isinstance(boxes[0], list | dict):
            return [boxes]
        return [box.get("bbox_2d") if isinstance(box, dict) else box for box in boxes]

    @field_validator("kind", mode="before")
    @classmethod
    def _as_we_spell_it(cls, word: Any) -> Any:
        return word.lower().strip().replace("recolor", "recolour") if isinstance(word, str) else word

    @field_validator("category", mode="before")
    @classmethod
    def _by_any_name(cls, name: Any) -> Any:
        """A model may shorten it, or copy the prompt's remark in brackets."""
        return (isinstance(name, str) and category_named(name.partition("(")[0])) or name


class _WrongAnswers(BaseModel):
    wrong: list[Annotated[str, Field(min_length=1, max_length=100)]] = Field(min_length=1, max_length=4)


class _Question(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    question: str
    options: list[str]
    answer: str


_TEXT: dict[str, Any] = {"type": "string"}
_TEXTS = {"type": "array", "items": _TEXT}
_EDIT_FIELDS = {
    "target": _TEXT,
    "kind": _TEXT | {"enum": list(EditKind)},
    "edit": _TEXT,
    "bbox_2d": {"type": "array", "items": {"type": "array", "items": {"type": "number"}}},
}


def _object_of(**fields: dict[str, Any]) -> dict[str, Any]:
    """A schema in the subset that every server takes: one object, all of its fields required, and no limits."""
    return {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}


def _plan_schema(view: View) -> dict[str, Any]:
    return _object_of(**_EDIT_FIELDS, category=_TEXT | {"enum": list(Category)}, **_result_field(view))


def _question_schema(view: View) -> dict[str, Any]:
    return _object_of(question=_TEXT, options=_TEXTS, answer=_TEXT, **_EDIT_FIELDS, **_result_field(view))


def _result_field(view: View) -> dict[str, Any]:
    return {"result": _TEXT} if view is View.MASK else {}


@dataclass
class VlmPlanner(Planner):
    model: Model
    windows: Windows
    editor_inpaints: bool
    prompt: PromptFile | None = None

    def plan_batch(self, tasks: Sequence[Task], tools: Tools) -> list[Plan | Stop]:
        template = self.prompt.text if self.prompt else PLAN
        views = [(task.case, self._view(task.case)) for task in tasks if not self._is_settled(task)]
        work = [(c, _prompt(c, plan_prompt(c, view, template), _plan_schema(view), tools)) for c, view in views]
        planned = (
            reply if isinstance(reply, Stop) else parse_plan(reply, case, self.model, view)
            for (case, view), reply in zip(views, tools.call(self.model, work, "plan"), strict=True)
        )
        return [plan_of_row(task.case, *task.targets) if self._is_settled(task) else next(planned) for task in tasks]

    def write_questions(self, photos: Sequence[BarePhoto], tools: Tools) -> list[Written | Stop]:
        views = [self._view(photo.case) for photo in photos]
        work = []
        for photo, view in zip(photos, views, strict=True):
            prompt = _prompt(photo.case, question_prompt(photo, view), _question_schema(view), tools)
            work.append((photo.case, replace(prompt, max_tokens=_MAX_TOKENS_WITH_QUESTION)))
        return [
            reply if isinstance(reply, Stop) else parse_question(reply, photo, self.model, view)
            for photo, view, reply in zip(photos, views, tools.call(self.model, work, "write"), strict=True)
        ]

    def invent_options(self, cases: Sequence[Case], tools: Tools) -> list[list[str] | Stop]:
        schema = _object_of(wrong=_TEXTS)
        texts = [options_prompt(case.task) for case in cases]
        work = [(case, _prompt(case, text, schema, tools)) for case, text in zip(cases, texts, strict=True)]
        replies = tools.call(self.model, work, "options")
        return [reply if isinstance(reply, Stop) else _parse_options(reply) for reply in replies]

    def _is_settled(self, task: Task) -> bool:
        """Whether the row has said all that the planner would."""
        return bool(task.instruction and task.boxes and len(task.targets) == 1 and not self.editor_inpaints)

    def _view(self, case: Case) -> View:
        if self.editor_inpaints:
            return View.MASK
        return View.CROP if self.windows.gets_crop(case) else View.WHOLE


def _prompt(case: Case, text: str, schema: dict[str, Any], tools: Tools) -> Prompt:
    return Prompt(
        (tools.store.path(case.world_a),), text, _MAX_TOKENS, schema, _PADDED_SIDE, viewport=planners_viewport(case)
    )


def planners_viewport(case: Case) -> Viewport | None:
    assert case.size
    return (
        None
        if case.is_shown_padded
        else Viewport(case.size, with_pixels(case.size, min(math.prod(case.size), _PIXELS)))
    )


def parse_plan(reply: str, case: Case, planner: Model, view: View = View.CROP) -> Plan | Stop:
    try:
        fields = json_in(reply)
        if fields.get("decline") or str(fields.get("target", "")).lower() == DECLINE:
            return declined(str(fields.get("decline") or fields.get("edit") or "")[:200])
        return _plan_in(fields, case, planner, view)
    except ValueError as error:
        return Stop(reason=Reason.INVALID_PLAN, detail=_cause(error))


def parse_question(reply: str, photo: BarePhoto, planner: Model, view: View = View.CROP) -> Written | Stop:
    try:
        fields = json_in(reply)
        if normalise(str(fields.get("question"))) in (DECLINE, ""):
            return no_question(str(fields.get("edit") or "")[:200])
        said = _Question.model_validate(fields)
        answer = next((option for option in said.options if mean_the_same(option, said.answer)), said.answer)
        written = photo.make_question(said.question, said.options, answer)
    except ValueError as error:
        return no_question(f"its reply cannot be used: {_cause(error)}")
    item = photo.case.task.model_copy(update={"question": written.question, "answer": written.answer})
    case = photo.case.model_copy(update={"item": item, "options": written.options})
    target = next((one for one in written.options if mean_the_same(one, str(fields.get("target")))), None)
    try:
        plan = _plan_in(fields | {"target": target, "category": photo.category}, case, planner, view)
    except ValueError:
        return written  # the question is sound, and its edit is planned as any item's is
    return written.model_copy(update={"plan": plan})


def _plan_in(fields: dict[str, Any], case: Case, planner: Model, view: View) -> Plan:
    edit = _Edit.model_validate(fields)
    target = _target(edit.target, case)
    regions = tuple(region_of(corners, case, planner) for corners in edit.bbox_2d)
    if view is View.MASK and not edit.result:
        raise ValueError("result must describe what the boxes show afterwards")
    is_read = edit.category is Category.COUNT and asks_to_read(case.task.question)
    return Plan(
        target=target,
        instruction=" ".join(edit.edit.split()),
        category=Category.KNOWLEDGE if is_read else edit.category,
        kind=edit.kind or kind_of_edit(case.task, target, edit.edit),
        regions=regions,
        description=edit.result if view is View.MASK else None,
    )


def _target(said: str, case: Case) -> str:
    """The option that a reply names by its text, its letter, or both."""
    options = options_by_letter(case)
    spellings = {f"{letter}. {text}".casefold(): text for letter, text in options.items()}
    spellings |= {letter.casefold(): text for letter, text in options.items()}
    target = said if said in options.values() else spellings.get(said.strip(" .").casefold(), said)
    if target not in options.values() or mean_the_same(target, case.task.answer) or refers_to_others(target):
        raise ValueError("target must be the letter of an option that is wrong now and that names a thing itself")
    if target not in targets_of(case):
        raise ValueError(f"target must be {wanted_letters(case)}")
    return target


def region_of(corners: Sequence[float], case: Case, planner: Model) -> Box:
    """A box on world A as the planner saw it, in the photo's own pixels."""
    assert case.size
    if viewport := planners_viewport(case):
        shown, photo = viewport.size, frame(viewport.size)
    elif case.is_native:
        shown = at_most(case.size, _PADDED_SIDE)
        photo = frame(shown)
    else:
        shown = Size(_PADDED_SIDE, _PADDED_SIDE)
        photo = placement(case.size).project(Box(0, 0, CANVAS, CANVAS), frame(shown))
    box = box_in(corners, shown, planner)
    region = box.project(photo, frame(case.size))
    if not (box.area and region.area):
        raise ValueError("each box must have x0 < x1 and y0 < y1, and lie on the photo")
    return region


def _parse_options(reply: str) -> list[str] | Stop:
    try:
        return [" ".join(option.split()) for option in _WrongAnswers.model_validate(json_in(reply)).wrong]
    except ValueError as error:
        return Stop(reason=Reason.NO_OPTIONS, detail=f"the planner's reply cannot be used: {_cause(error)}")


def _cause(error: ValueError) -> str:
    return explain(error) if isinstance(error, ValidationError) else str(error)
