"""What a planner does, and what it is given."""

from collections.abc import Sequence
from dataclasses import dataclass

from crossworld.gen.kinds import kind_of_edit
from crossworld.gen.planners.bare import BarePhoto, Written, no_question
from crossworld.gen.planners.shown import Shown
from crossworld.gen.steering import targets_of
from crossworld.imaging.geometry import Box
from crossworld.parts.base import Part
from crossworld.parts.tools import Tools
from crossworld.reasons import Reason, Stop
from crossworld.records import Attempt, Case, Category, EditKind, Plan
from crossworld.text.questions import category_of


@dataclass(frozen=True)
class Task(Shown):
    """An item to plan an edit for."""

    @property
    def question(self) -> str:
        return self.case.task.question

    @property
    def answer(self) -> str:
        """The option that is right in the photo."""
        return self.case.task.answer

    @property
    def targets(self) -> list[str]:
        """The options that an edit may make right, in sorted order."""
        return targets_of(self.case)

    @property
    def instruction(self) -> str | None:
        """The row's own, which the editor gets whatever the plan says."""
        return self.case.task.instruction

    @property
    def boxes(self) -> tuple[Box, ...]:
        """The row's own region, likewise."""
        return self.case.regions

    @property
    def seed(self) -> int:
        return self.case.attempt.seed

    @property
    def failures(self) -> list[tuple[Plan | None, str]]:
        """The plan of each earlier attempt at this item, and the reason why it failed."""
        return [(one.plan, str(one.stop.reason)) for one in self.case.attempts if one.stop]

    def make_plan(
        self,
        target: str,
        instruction: str,
        boxes: Sequence[Sequence[float]] = (),
        kind: str | None = None,
        category: str | None = None,
        description: str | None = None,
    ) -> Plan:
        """A plan for this item. With no boxes, the editor gets the whole photo. The rest is told from the words."""
        if any(not hasattr(box, "__len__") or len(box) != 4 for box in boxes):
            raise ValueError("`boxes` must be a list of boxes, as in [(x0, y0, x1, y1)]")
        if any(max(box) <= 1 for box in boxes):
            raise ValueError("a box must be in the pixels of `task.image`, and not in fractions of it")
        return Plan(
            target=target,
            instruction=" ".join(instruction.split()),
            regions=tuple(Box.around(*map(float, box)) for box in boxes),
            kind=EditKind(kind) if kind else kind_of_edit(self.case.task, target, instruction),
            category=Category(category) if category else category_of(self.question, (self.answer, target)),
            description=description,
        )


class Planner(Part):
    """Override `plan`, or `plan_batch` for batches. For bare photos, override `write_question` too."""

    categories: Sequence[str] = tuple(Category)  # that it can write a question in

    def plan(self, task: Task) -> Plan | str:
        """A plan from `task.make_plan`. Or, as text, a reason to decline the item."""
        raise NotImplementedError

    def plan_batch(self, tasks: Sequence[Task], tools: Tools) -> Sequence[Plan | str | Stop]:
        """One result for each task, in their order."""
        return [self.plan(task) for task in tasks]

    def write_question(self, photo: BarePhoto) -> Written | str:
        """A question from `photo.make_question`. Or, as text, why the photo has none of this category."""
        raise NotImplementedError

    def write_questions(self, photos: Sequence[BarePhoto], tools: Tools) -> Sequence[Written | Stop]:
        """One result for each photo, in their order."""
        return [no_question("this planner has no method `write_question`")] * len(photos)

    def screen(self, case: Case) -> Stop | None:
        """Decline from the text alone, before any model looks at the photo."""
        return None

    def invent_options(self, cases: Sequence[Case], tools: Tools) -> list[list[str] | Stop]:
        """Wrong answers for items that have no options and whose answer is of no kind that has a rule."""
        return [Stop(reason=Reason.NO_OPTIONS, detail="its answer is not yes, no, a count or a colour")] * len(cases)


def declined(why: str) -> Stop:
    return Stop(reason=Reason.PLANNER_DECLINED, detail=why)


def earlier_attempts(case: Case) -> list[Attempt]:
    return [attempt for attempt in case.attempts if attempt.stop]
