"""The one interface behind which every vision-language model stands."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from crossworld.imaging.geometry import CANVAS
from crossworld.imaging.viewport import Viewport
from crossworld.models.model import Model
from crossworld.parts.base import Part
from crossworld.reasons import Stop
from crossworld.records import Belief
from crossworld.text.answers import lettered, letters_for
from crossworld.text.keys import normalise

YES_NO = ("no", "yes")
LABELS = (*letters_for(6), *YES_NO)
FAST_SCORING = 2  # part of the keys of trials: raise it when the fast way to score changes, so that it is compared anew
PROBE = "Reply with the one word: ready"  # a prompt that any model takes


@dataclass(frozen=True)
class Question:
    text: str
    options: tuple[str, ...]

    @cached_property
    def is_yes_no(self) -> bool:
        return sorted(map(normalise, self.options)) == list(YES_NO)

    @property
    def labels(self) -> tuple[str, ...]:
        """What a reply may say: one of LABELS for each option."""
        return tuple(map(normalise, self.options)) if self.is_yes_no else tuple(letters_for(len(self.options)))

    @cached_property
    def prompts(self) -> list[str]:
        """One prompt per rotation of the options, so that each option stands in each place once."""
        if self.is_yes_no:  # behind letters, a small model tells yes from no hardly better than chance
            return [as_text(f"{self.text}\nAnswer {order}.") for order in ("yes or no", "no or yes")]
        orders = (self.options[turn:] + self.options[:turn] for turn in range(len(self.options)))
        # With these headings a small model's answer depends far less on the letters.
        return [as_text(f"Question: {self.text}\nChoices:\n{lettered(o)}\nAnswer with the letter.") for o in orders]

    def belief(self, by_label: Sequence[Sequence[float]], votes: bool = False) -> Belief:
        """From each prompt's weights for the labels to probabilities for the options."""
        count, orders = len(self.options), []
        for place, weights in enumerate(by_label[:count]):
            turn = 0 if self.is_yes_no else place  # by how far the options were rotated behind their labels
            orders.append(tuple(round(weights[(option - turn) % count] / sum(weights), 6) for option in range(count)))
        return Belief(options=self.options, orders=tuple(orders), votes=votes)


@dataclass(frozen=True)
class Quiz:
    """Questions that are each asked on their own about the same images."""

    images: tuple[Path, ...]
    questions: tuple[Question, ...]
    viewport: Viewport | None = None  # without one, the images are shown whole
    hoped_for: str | None = None  # if the first question gets another answer, the others need not be asked

    @property
    def prompts(self) -> list[str]:
        return [prompt for question in self.questions for prompt in question.prompts]

    def goes_on_after(self, first: Belief) -> bool:
        """Whether any further questions are to be asked, given the belief about the first."""
        return self.hoped_for is None or first.lead(self.hoped_for) > 0


@dataclass(frozen=True)
class Prompt:
    images: tuple[Path, ...]
    text: str
    max_tokens: int
    schema: dict[str, Any] | None = None  # of the JSON that is wanted, for servers that can enforce it
    side: int = CANVAS  # larger pictures are scaled down to this
    temperature: float = 0
    seed: int = 0  # for sampling
    viewport: Viewport | None = None  # takes the place of `side`


class Vlm(Part):
    """`choose` and `write` load the model when called, then give one result per request, lazily and in order."""

    def __init__(self, model: Model) -> None:
        self.model = model

    def choose(self, quizzes: Sequence[Quiz]) -> Iterator[list[Belief] | Stop]:
        raise NotImplementedError

    def compare_scoring(self, quiz: Quiz) -> dict[str, Any]:
        """For `Model.found`: how its fast way to choose agrees with its plain way. Empty if it has only one way."""
        return {}

    def write(self, prompts: Sequence[Prompt]) -> Iterator[str | Stop]:
        raise self.model.failure("it can choose among options but cannot write, which this role needs")


def as_text(text: str) -> str:
    """Break up what a tokenizer would take for a control token, such as <image> or <|im_end|>."""
    return re.sub(r"<(?=[^\s<>]+>)", "< ", text)
