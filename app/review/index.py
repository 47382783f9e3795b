"""A run's edited pairs, indexed so that any one of tens of thousands opens at once."""

import os
from collections import Counter
from collections.abc import Iterator
from operator import attrgetter
from typing import NamedTuple

from pydantic import ValidationError

from crossworld.errors import InputError, explain
from crossworld.reasons import Reason
from crossworld.records import Case
from crossworld.run.folder import Run
from crossworld.run.reviews import ReviewRecord, Reviews
from crossworld.system.garbage import collecting_rarely

KEPT = "kept"


class IndexEntry(NamedTuple):
    """What is kept in memory of one pair: enough to sort it, filter it and find its line in the ledger."""

    margin: float  # first, so that entries sort with the most doubtful in front
    number: int
    key: str
    reason: str  # `KEPT` also for a pair that only a review keeps out
    category: str
    offset: int  # of its line in the ledger


class PairIndex:
    def __init__(self, run: Run) -> None:
        if not run.ledger.exists():
            raise InputError(f"{run.folder} has no pairs to review yet. They come when its first build-train ends.")
        self.run = run
        self.reviews = Reviews(run.reviews)
        self._ledger = run.ledger.open("rb")  # an open file stays whole if a build replaces it
        self.images: set[str] = set()
        self._reviewed_out: set[str] = set()  # the keys of the pairs that the last build left out for a review
        with collecting_rarely():
            self.entries = sorted(self._read_entries())
        self.by_key = {entry.key: entry for entry in self.entries}
        self.by_number = {entry.number: entry for entry in self.entries}
        self.sample_order = sorted((entry for entry in self.entries if entry.reason == KEPT), key=attrgetter("key"))
        self.reasons = Counter(entry.reason for entry in self.entries)
        self.categories = sorted({entry.category for entry in self.entries})

    @property
    def is_stale(self) -> bool:
        return not os.path.samestat(os.fstat(self._ledger.fileno()), self.run.ledger.stat())

    def close(self) -> None:
        self._ledger.close()

    def case(self, entry: IndexEntry) -> Case:
        self._ledger.seek(entry.offset)
        return Case.model_validate_json(self._ledger.readline())

    def record(self) -> ReviewRecord:
        """What the next release will say of the review."""
        return self.reviews.record(entry.key for entry in self.sample_order)

    def is_applied(self, released: ReviewRecord | None) -> bool:
        """Whether a release with this record has the verdicts as they stand now."""
        rejected = {entry.key for entry in self.sample_order if self.reviews.verdict(entry.key) == "reject"}
        is_on_record = released is not None and released.model_dump() == self.record().model_dump()
        return is_on_record and rejected == self._reviewed_out

    def _read_entries(self) -> Iterator[IndexEntry]:
        for number, line in enumerate(self._ledger, 1):
            try:
                case = Case.model_validate_json(line)
            except ValidationError as error:
                raise InputError(f"{self.run.ledger}, line {number}: {explain(error)}") from None
            shown = case.shown
            if not (shown and shown.plan and shown.world_b and case.world_a):
                continue
            self.images.update((case.world_a, shown.world_b))
            leads = [own["answer"].lead(case.task.answer) for own in case.scores.values() if "answer" in own]
            leads += [own["answer"].lead(shown.plan.target) for own in shown.scores.values() if "answer" in own]
            reason = KEPT if case.is_reviewable else str(case.reason)
            if case.reason is Reason.REVIEWED_OUT:
                self._reviewed_out.add(case.pair_key)
            offset = self._ledger.tell() - len(line)
            yield IndexEntry(min(leads, default=-1), case.number, case.pair_key, reason, shown.plan.category, offset)
