"""Putting named questions to a model, for the built-in filters."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from crossworld.imaging.viewport import Viewport
from crossworld.models.model import Model
from crossworld.models.vlm import Question, Quiz
from crossworld.parts.tools import Tools
from crossworld.reasons import Stop
from crossworld.records import Belief, Case


class Asked(NamedTuple):
    case: Case
    pictures: tuple[Path, ...]
    questions: dict[str, Question]  # by the name of the check
    viewport: Viewport | None = None
    hoped_for: str | None = None  # the answer to the first question, without which the others do not matter


def ask(model: Model, asked: Sequence[Asked], tools: Tools, label: str) -> list[dict[str, Belief] | Stop]:
    """For each entry, the model's beliefs under the names of the questions that it was asked."""
    work = []
    for one in asked:
        viewport = None if model.has_one_input_size else one.viewport
        hoped_for = None if one.case.is_shown_padded else one.hoped_for  # its stored scores answer every question
        work.append((one.case, Quiz(one.pictures, tuple(one.questions.values()), viewport, hoped_for)))
    return [
        beliefs if isinstance(beliefs, Stop) else dict(zip(one.questions, beliefs, strict=False))
        for one, beliefs in zip(asked, tools.call(model, work, label), strict=True)
    ]


def says(verifier: str, belief: Belief) -> str:
    return f"{verifier} says {belief.choice!r} ({belief.chances[belief.choice]:.0%})"
