"""Running a planner of the user's own. Its plans are checked and stored, and whatever it does wrong costs one item."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from crossworld.categories import SHORT_NAMES, category_named
from crossworld.errors import InputError
from crossworld.gen.planners.bare import BarePhoto, Written, no_question
from crossworld.gen.planners.base import Planner, Task
from crossworld.imaging.geometry import frame
from crossworld.imaging.photos import Photo
from crossworld.parts.own import OwnPart, one_for_each
from crossworld.parts.tools import Tools
from crossworld.reasons import Stop
from crossworld.records import Plan


class OwnPlanner(Planner):
    def __init__(self, part: OwnPart) -> None:
        part.must_define(Planner, "plan", "plan_batch")
        self.part = part
        names = part.as_a(Planner).categories
        self.categories = [category for name in names if (category := category_named(name))]
        if not self.categories or len(self.categories) != len(names):
            raise InputError(f"Cannot use {part.name}: its `categories` must be a list of some of {SHORT_NAMES}.")

    def plan_batch(self, tasks: Sequence[Task], tools: Tools) -> list[Plan | Stop]:
        own_tools = Tools(tools.store, self.part)

        def plan(batch: list[Task]) -> list[Plan | Stop]:
            copies = [Task(task.case.model_copy(deep=True)) for task in batch]
            results = one_for_each(self.part.as_a(Planner).plan_batch(copies, own_tools), batch)
            return list(map(self._checked, results, batch))

        def compute(missing: list[Task]) -> Iterator[Plan | Stop]:
            return self.part.run(plan, missing, in_batches=self.part.overrides(Planner, "plan_batch"))

        work = [(task.case, task) for task in tasks]
        return tools.stored("plans", Plan, work, self._key, compute, label=f"plan: {self.part.name}")

    def write_questions(self, photos: Sequence[BarePhoto], tools: Tools) -> Sequence[Written | Stop]:
        if not self.part.overrides(Planner, "write_question"):
            return super().write_questions(photos, tools)

        def write(batch: list[BarePhoto]) -> list[Written | Stop]:
            [photo] = batch
            written = self.part.as_a(Planner).write_question(replace(photo, case=photo.case.model_copy(deep=True)))
            if isinstance(written, str):
                return [no_question(self.part.rejection(written).reason)]
            if not isinstance(written, Written):
                raise TypeError(f"it gave {written!r:.60}, and not a question from `photo.make_question` or a reason")
            return [written]

        def key(photo: BarePhoto) -> object:
            wish = photo.category, photo.direction, photo.seed, photo.failures, photo.case.item_key
            return self.part.fingerprint, Photo.of(photo.case).key, wish

        def compute(missing: list[BarePhoto]) -> Iterator[Written | Stop]:
            return self.part.run(write, missing, in_batches=False)

        work = [(photo.case, photo) for photo in photos]
        return tools.stored("questions", Written, work, key, compute, label=f"write: {self.part.name}")

    def _key(self, task: Task) -> object:
        item = task.case.task.model_dump(exclude={"image"})
        return self.part.fingerprint, Photo.of(task.case).key, item, task.targets, task.seed, task.failures

    def _checked(self, plan: object, task: Task) -> Plan | Stop:
        if isinstance(plan, str):
            return self.part.rejection(plan)
        if not isinstance(plan, Plan):
            raise TypeError(f"it gave {plan!r:.60}, and not a plan from `task.make_plan` or a reason")
        if plan.target not in task.targets:
            raise ValueError(f"its target {plan.target!r:.60} is none of {task.targets}")
        assert task.case.size
        regions = tuple(region.clip(frame(task.case.size)) for region in plan.regions)
        if not all(region.area for region in regions):
            raise ValueError("each box must have x0 < x1 and y0 < y1, and lie on the photo, in its pixels")
        return plan.model_copy(update={"regions": regions})
