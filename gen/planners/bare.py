"""What a planner is given for a bare photo, and what it gives back."""

from collections.abc import Sequence
from dataclasses import dataclass

from crossworld.categories import Category, Direction
from crossworld.gen.options import refers_to_others
from crossworld.gen.planners.shown import Shown
from crossworld.imaging.geometry import Box
from crossworld.reasons import Reason, Stop
from crossworld.records import LETTERS, Plan, Record
from crossworld.text.keys import normalise
from crossworld.text.questions import mean_the_same, sure_category_of

_LONGEST_TEXT = 200  # characters


class Written(Record):
    question: str
    options: tuple[str, ...]
    answer: str
    regions: tuple[Box, ...] = ()  # around the thing that is asked about, which then stand for a row's region
    plan: Plan | None = None  # of the first attempt, where the planner wrote it along with the question


@dataclass(frozen=True)
class BarePhoto(Shown):
    """A photo to write a question for."""

    category: Category
    direction: Direction | None  # for presence and for counts: how the edit is to change the answer
    seed: int

    @property
    def failures(self) -> list[tuple[str, str]]:
        """Each earlier question for this photo, and the reason why it was given up."""
        return [(question, str(stop.reason)) for question, stop in self.case.dropped_questions]

    def make_question(self, question: str, options: Sequence[str], answer: str) -> Written:
        """A question for this photo, with the option that is right in it. Raises a ValueError if it is unfit."""
        question, answer = _one_line(question), _one_line(answer)
        options = tuple(map(_one_line, options))
        if not 2 <= len(options) <= len(LETTERS):
            raise ValueError(f"there must be 2 to {len(LETTERS)} options")
        if not all(0 < len(text) <= _LONGEST_TEXT for text in (question, *options)):
            raise ValueError(f"the question and each option must have 1 to {_LONGEST_TEXT} characters")
        if answer not in options:
            raise ValueError("the answer must be one of the options")
        for place, option in enumerate(options):
            if refers_to_others(option) or any(mean_the_same(option, other) for other in options[:place]):
                raise ValueError("each option must name a thing of its own")
        if [option for option in options if _says(question, option)] == [answer]:
            raise ValueError("the question must not hold its answer")
        if (told := sure_category_of(question, answer)) not in (None, self.category):
            raise ValueError(f"the question must be about {self.category}, and not {told}")
        return Written(question=question, options=options, answer=answer)


def no_question(why: str) -> Stop:
    return Stop(reason=Reason.NO_QUESTION, detail=why)


def _one_line(text: str) -> str:
    return " ".join(str(text).split())


def _says(question: str, option: str) -> bool:
    return f" {normalise(option)} " in f" {normalise(question)} "
