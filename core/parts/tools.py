"""What a part's batch method is given beside its batch: calls whose results the run's store keeps."""

import os
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, TypeVar

from pydantic import JsonValue
from pydantic_core import to_jsonable_python

from crossworld.config import model_settings
from crossworld.errors import CrossworldError
from crossworld.models.finding import resolve
from crossworld.models.model import Model
from crossworld.models.vlm import Prompt, Question, Quiz, asking
from crossworld.pairs import Pair
from crossworld.parts.own import OwnPart
from crossworld.reasons import Stop
from crossworld.records import Case
from crossworld.run.store import Entry, Store

Request = TypeVar("Request")
Result = TypeVar("Result")
AnyPair = TypeVar("AnyPair", bound=Pair)

# The step that a progress bar's label is counted under, where that is not the label itself.
_STEPS = {"world A": "verify A", "world B": "verify B", "detect": "plan", "crop": "closer look"}


class Tools:
    """`ask` and `remember` are for users' parts. The built-in ones call the rest, which charge each case its time."""

    def __init__(self, store: Store, owner: OwnPart | None = None) -> None:
        self.store, self._owner = store, owner
        self._models: dict[str, Model] = {}

    def ask(self, model: str | Path, questions: Iterable[tuple[Any, str, Sequence[str]]]) -> list[dict[str, float]]:
        """For each picture (or list of them), question and options: the probability that a VLM gives each option."""
        if str(model) not in self._models:
            self._models[str(model)] = resolve("the part's model", model_settings(model))
        quizzes = []
        for pictures, text, options in questions:
            paths = [pictures] if isinstance(pictures, str | os.PathLike) else pictures
            quizzes.append(Quiz(tuple(map(Path, paths)), (Question(text, tuple(options)),)))
        answers = []
        for result in asking.chosen(self._models[str(model)], quizzes, self.store, "ask"):
            if isinstance(result, Stop):
                raise CrossworldError(result.detail)
            answers.append(result[0].chances)
        return answers

    def remember(
        self, name: str, compute: Callable[[list[AnyPair]], Iterable[Any]], pairs: Sequence[AnyPair]
    ) -> list[Any]:
        """A JSON value for each pair. `compute` gets only those that lack one of this name from this very part."""
        assert self._owner
        maker = self._owner.fingerprint, name

        def key(pair: Pair) -> object:
            pictures = [image and image.name for image in (pair.image_a, pair.image_b)]
            texts = "query", "answer_a", "answer_b", "category", "source_id", "instruction", "extra_info"
            return maker, pictures, [getattr(pair, name, None) for name in texts]

        def compute_all(missing: list[AnyPair]) -> list[list[JsonValue]]:
            # Each in a list, so that no value can be mistaken for a stop.
            values = [[as_json(value)] for value in compute(missing)]
            if len(values) != len(missing):
                raise ValueError(f"it gave {len(values)} values for {len(missing)} pairs")
            return values

        entries = self.store.remember("parts", list[JsonValue], pairs, key, compute_all, label=name)
        return [entry.result[0] for entry in entries if not isinstance(entry.result, Stop)]

    def stored(
        self,
        kind: str,
        shape: type[Result],
        work: Sequence[tuple[Case, Request]],
        key: Callable[[Request], object],
        compute: Callable[[list[Request]], Iterable[Result | Stop]],
        **options: Any,
    ) -> list[Result | Stop]:
        """`Store.remember`, for each case's request."""
        requests = [request for _, request in work]
        entries = self.store.remember(kind, shape, requests, key, compute, **options)
        return _charged(work, entries, options.get("label") or kind)

    def call(self, model: Model, work: Sequence[tuple[Case, Quiz | Prompt]], label: str) -> list[Any]:
        """`asking.ask`, for each case's request."""
        return _charged(work, asking.ask(model, [request for _, request in work], self.store, label), label)


def as_json(value: object) -> Any:
    """A value from a user's part as JSON has it. It may hold NumPy's or torch's numbers."""

    def as_plain(other: Any) -> Any:
        if not hasattr(other, "tolist"):
            raise TypeError(f"{other!r:.60} cannot be stored as JSON")
        return other.tolist()

    return to_jsonable_python(value, fallback=as_plain, inf_nan_mode="null")


def _charged(work: Sequence[tuple[Case, object]], entries: Sequence[Entry[Result]], label: str) -> list[Result | Stop]:
    """Add each result's time to its case, under the step that the label names before its model."""
    name = label.partition(":")[0]
    step = _STEPS.get(name, name)
    for (case, _), entry in zip(work, entries, strict=True):
        case.seconds = round(case.seconds + entry.seconds, 3)
        case.seconds_by_step[step] = round(case.seconds_by_step.get(step, 0) + entry.seconds, 3)
    return [entry.result for entry in entries]
