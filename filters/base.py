"""What a filter does, what it is shown, and what it may say."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from crossworld.pairs import Pair
from crossworld.parts.base import Part
from crossworld.parts.tools import Tools
from crossworld.reasons import Stop
from crossworld.records import LETTERS, Case, Scores, StudentAnswers
from crossworld.run.store import Blob, Store
from crossworld.text.answers import query


@dataclass(frozen=True)
class Candidate(Pair):
    """A pair that is being built. What is not known of it yet is None."""

    case: Case = field(repr=False, compare=False, kw_only=True)  # its whole record, which a filter only reads
    scores: Mapping[str, Mapping[str, Any]] = field(default_factory=dict, kw_only=True)  # of the filters in `needs`

    @classmethod
    def of(cls, case: Case, store: Store, **more: Any) -> Self:
        return cls(**fields_of_pair(case, store), case=case, **more)

    @property
    def instruction(self) -> str | None:
        """What the editor was told."""
        return self.case.plan.instruction if self.case.attempts else None

    @property
    def box(self) -> tuple[int, int, int, int] | None:
        """The part of the two pictures in which they differ."""
        change = self.case.attempt.change if self.case.attempts else None
        return change.region if change else None

    @property
    def extra_info(self) -> Mapping[str, Any]:
        """What the source's row had under this name."""
        return self.case.task.extra_info or self.case.task.private_info

    @property
    def photo(self) -> Path:
        """The source's own file, where `image_a` is on the canvas."""
        return self.case.task.image


@dataclass
class Verdict:
    """All that a filter can say of a pair. With no reason, the pair is kept."""

    reason: str | None = None
    detail: str = ""
    scores: Mapping[str, Any] = field(default_factory=dict)  # for the ledger, and for later filters
    # From the built-in filters: what each model believes of the two worlds, and the close-up that they were shown.
    on_a: Scores = field(default_factory=dict)
    on_b: Scores = field(default_factory=dict)
    crop: Blob | None = None
    student: StudentAnswers | None = None
    stop: Stop | None = None  # the reason and the detail, as the ledger has them


class Filter(Part):
    """Override `check`, or `check_batch` for batches and stored calls of a model."""

    before_edit: bool = False  # whether it needs only the question and world A, and so can save the edit
    needs: Sequence[str] = ()  # the class names of the earlier filters whose scores it reads

    def check(self, pair: Candidate) -> str | Verdict | None:
        """None keeps the pair, and a reason rejects it."""
        raise NotImplementedError

    def check_batch(self, pairs: Sequence[Candidate], tools: Tools) -> Sequence[str | Verdict | None]:
        """One result for each pair, in their order."""
        return [self.check(pair) for pair in pairs]

    def scores_of(self, case: Case) -> Mapping[str, Any]:
        """For later filters: the scores that it gave, read back from the record."""
        return {}


def fields_of_pair(case: Case, store: Store) -> dict[str, Any]:
    """A case as a `Pair`. Its split and its number in the release come later, so its id is the source's."""
    item = case.task
    attempt = case.attempt if case.attempts else None
    plan = attempt.plan if attempt else None
    letters = dict(zip(case.options, LETTERS, strict=False))
    return {
        "id": case.id,
        "split": None,
        "query": query(item.question, case.options),
        "question": item.question,
        "options": case.options,
        "image_a": store.path(case.world_a),
        "image_b": store.path(attempt.world_b) if attempt and attempt.world_b else None,
        "answer_a": letters.get(item.answer),
        "answer_b": letters[plan.target] if plan else None,
        "category": str(plan.category) if plan else None,
        "source_id": case.id,
    }
