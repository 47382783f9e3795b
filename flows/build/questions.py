"""Getting a bare photo its question: which category to ask in, and when to give a question up for another."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from crossworld.categories import DIRECTIONS_OF, Category
from crossworld.flows.build.recording import Recorder
from crossworld.gen.planners.bare import BarePhoto, no_question
from crossworld.gen.planners.base import Planner
from crossworld.reasons import Reason, Stop
from crossworld.records import Aim, Case
from crossworld.run.folder import read_cases, write_cases
from crossworld.system import files

# What another question about the same photo could mend, and what shows before the edits have used up their attempts.
_FAULTS_OF_THE_QUESTION = (
    Reason.LEAKED_QUESTION,
    Reason.OVERLAPS_TEST,
    Reason.UNSAFE_TEXT,
    Reason.UNUSABLE_OPTIONS,
    Reason.WORLD_A_WRONG,
    Reason.PLANNER_DECLINED,
    Reason.EDITOR_DECLINED,
)


@dataclass
class Questions:
    planner: Planner
    writer: str  # the planner's name
    record: Recorder
    seed: int
    has_quotas: bool  # then they choose the category, also after the planner has declined one

    def write(self, cases: Sequence[Case]) -> None:
        """Give each photo a question, or a stop."""
        photos = []
        for case in cases:
            aim = case.aim = case.aim or self._spread(case, declined=())
            if aim.category in self.planner.categories:
                seed = files.seed_of(self.seed, case.photo, len(case.dropped_questions))
                photos.append(BarePhoto(case, aim.category, aim.direction, seed))
            else:
                self.record.stop(case, no_question(f"this planner writes no question about {aim.category}"))
        results = self.planner.write_questions(photos, self.record.tools)
        for case, written in self.record.successes([photo.case for photo in photos], results):
            texts = {"question": written.question, "choices": written.options, "answer": written.answer}
            case.item = case.task.model_copy(update=texts | {"written_by": self.writer})
            case.first_plan, case.regions = written.plan, case.regions or written.regions

    def start_over(self, shard: Path) -> bool:
        """Make the shard's stopped photos ready for another question, where one could do better. Whether any is."""
        cases = list(read_cases(shard))
        reopened = [case for case in cases if case.stop and self._starts_over(case, case.stop)]
        if reopened:
            write_cases(shard, cases)
        return bool(reopened)

    def _starts_over(self, case: Case, stop: Stop) -> bool:
        aim = case.aim
        if not (aim and case.task.is_bare) or case.variant > 1:
            return False
        if len(case.dropped_questions) + len(aim.declined) + 1 >= self.record.attempts:
            return False
        if stop.reason is Reason.NO_QUESTION:
            declined = (*aim.declined, aim.category)
            if self.has_quotas or case.task.category or set(self.planner.categories) <= set(declined):
                return False
            case.aim = self._spread(case, declined)
        elif case.task.question and stop.reason in _FAULTS_OF_THE_QUESTION:
            case.dropped_questions += ((case.task.question, stop),)
        else:
            return False
        case.seconds_of_dropped = dict(case.seconds_by_step)
        case.item, case.stop, case.first_plan, case.shown_size = case.task.as_read, None, None, None
        case.options, case.regions, case.scores, case.attempts = (), (), {}, []
        return True

    def _spread(self, case: Case, declined: tuple[Category, ...]) -> Aim:
        """With no quota, photos are spread evenly by their hash, so that adding one changes no other."""

        def rank(name: str) -> int:
            return files.seed_of(self.seed, case.photo, name)

        category = case.task.category or Category(min(set(self.planner.categories) - set(declined), key=rank))
        direction = min(DIRECTIONS_OF.get(category, ()), key=rank, default=None)
        return Aim(category=category, direction=direction, declined=declined)
