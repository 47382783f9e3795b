"""The one interface behind which every vision-language model stands."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from crossworld.answers import lettered
from crossworld.geometry import CANVAS
from crossworld.models import Model
from crossworld.reasons import Stop
from crossworld.records import Belief


@dataclass(frozen=True)
class Question:
    text: str
    options: tuple[str, ...]

    @property
    def prompts(self) -> list[str]:
        """One prompt per rotation of the options, so that each option stands behind each letter once."""
        orders = (self.options[turn:] + self.options[:turn] for turn in range(len(self.options)))
        # With these headings a small model's answer depends far less on the letters.
        return [as_text(f"Question: {self.text}\nChoices:\n{lettered(o)}\nAnswer with the letter.") for o in orders]

    def belief(self, by_letter: Sequence[Sequence[float]], votes: bool = False) -> Belief:
        """From each prompt's weights for its letters to probabilities for the options."""
        count = len(self.options)
        orders = tuple(
            tuple(round(weights[(option - turn) % count] / sum(weights[:count]), 6) for option in range(count))
            for turn, weights in enumerate(by_letter)
        )
        return Belief(options=self.options, orders=orders, votes=votes)


@dataclass(frozen=True)
class Quiz:
    """Questions that are each asked on their own about the same images."""

    images: tuple[Path, ...]
    questions: tuple[Question, ...]

    @property
    def prompts(self) -> list[str]:
        return [prompt for question in self.questions for prompt in question.prompts]


@dataclass(frozen=True)
class Prompt:
    images: tuple[Path, ...]
    text: str
    max_tokens: int
    schema: dict[str, Any] | None = None  # of the JSON that is wanted, for servers that can enforce it
    side: int = CANVAS  # larger pictures are scaled down to this


class Vlm(ABC):
    """Both methods load the model when called, then give one result per request, lazily and in order."""

    def __init__(self, model: Model) -> None:
        self.model = model

    @abstractmethod
    def choose(self, quizzes: Sequence[Quiz]) -> Iterator[list[Belief] | Stop]: ...

    def write(self, prompts: Sequence[Prompt]) -> Iterator[str | Stop]:
        raise self.model.failure("it can choose among options but cannot write, which this role needs")


def as_text(text: str) -> str:
    """Break up what a tokenizer would take for a control token, such as <image> or <|im_end|>."""
    return re.sub(r"<(?=[^\s<>]+>)", "< ", text)
