"""A person's verdicts on a run's pairs, and what a random sample of them says about the release."""

import os
from codecs import BOM_UTF8
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import takewhile
from pathlib import Path
from typing import Literal, NamedTuple

from filelock import FileLock
from pydantic import BaseModel, Field, ValidationError, field_serializer

from crossworld.errors import InputError, explain
from crossworld.rates import Rate, percent
from crossworld.reasons import is_empty
from crossworld.run.sampling import rate_in_sample

Decision = Literal["accept", "reject"]
_LONGEST_LINE = 2**16  # bytes


class Review(BaseModel):
    pair: str  # `Case.pair_key`
    verdict: Decision | None  # none takes an earlier one back
    id: str = ""  # the source item's, for people who read the file
    sampled: bool = False  # the random sample put the pair forward


class Figure(NamedTuple):
    """The precision as it is told to people, in percent."""

    value: float
    low: float
    high: float
    qualifier: Literal["", "at most ", "at least "]  # set where the verdicts rule out the sample's own share

    @property
    def text(self) -> str:
        return f"{self.qualifier}{_one_decimal(self.value)}%"

    @property
    def interval_text(self) -> str:
        return f"{_one_decimal(self.low)} to {_one_decimal(self.high)}"


class ReviewRecord(BaseModel):
    rejected: int  # pairs that a review took out
    precision: Rate  # in a random sample, before they were taken out
    # The next two count pairs in the release. Manifests up to version 0.5.0 lack them.
    accepted: int | None = None
    unseen: int | None = None
    sample_is_behind: bool = Field(False, exclude_if=is_empty)  # it has gaps, so it gives no precision

    @field_serializer("precision")
    def _as_told(self, sample: Rate) -> dict[str, object]:
        """Write the sample's counts with the figure, so that a script reads what the card says."""
        written = sample.model_dump()
        if figure := self.figure:
            written |= {"percent": figure.value, "interval": (figure.low, figure.high)}
            if figure.qualifier:
                written["qualifier"] = figure.qualifier.strip()
        return written

    @property
    def figure(self) -> Figure | None:
        """The sample's share and interval, cut back to what all verdicts together leave possible."""
        sample = self.precision
        if not sample.total:
            return None
        share, (low, high) = percent(sample.count / sample.total), sample.interval
        least, most = 0.0, 100.0
        if self.accepted is not None and self.unseen is not None:
            size = self.accepted + self.rejected + self.unseen
            least, most = percent(self.accepted / size), percent((self.accepted + self.unseen) / size)
        low, high = max(low, least), min(high, most)
        if low > high:  # the one sample in twenty that misleads
            low, high = least, most
        if share > most:
            return Figure(most, low, high, "at most ")
        if share < least:
            return Figure(least, low, high, "at least ")
        return Figure(share, low, high, "")


class Verdicts:
    """The verdicts that stand after some reviews, of which the last about a pair counts."""

    def __init__(self) -> None:
        self._forget()

    def __bool__(self) -> bool:
        return bool(self._taken)

    def verdict(self, pair: str) -> Decision | None:
        return self._verdicts.get(pair)

    def take(self, review: Review) -> None:
        self._taken += 1
        if review.verdict is None:
            for known in (self._verdicts, self._first_judged, self._drawn):
                known.pop(review.pair, None)
            return
        if review.pair not in self._verdicts:
            self._first_judged[review.pair] = self._taken
            if review.sampled:
                self._drawn[review.pair] = self._taken
        self._verdicts[review.pair] = review.verdict

    def record(self, pairs: Iterable[str]) -> ReviewRecord:
        """What a release says of its review. `pairs` are those that it would hold had none been reviewed out."""
        order = sorted(pairs)
        tally, sample = Counter(map(self._verdicts.get, order)), self.sample(order)
        good = sum(self._verdicts[pair] == "accept" for pair in sample)
        return ReviewRecord(
            rejected=tally["reject"],
            precision=rate_in_sample(good, len(sample), len(order)),
            accepted=tally["accept"],
            unseen=tally[None],
            sample_is_behind=not sample and not self._drawn.keys().isdisjoint(order),
        )

    def sample(self, order: Sequence[str]) -> list[str]:
        """The pairs of the random sample. `order` holds all pairs by their keys, which are hashes and so shuffle them.

        The sample is that order up to the first pair with no verdict. It thus holds a pair that was picked by eye
        only if it has come to that pair by itself.
        """
        judged = list(takewhile(self._verdicts.__contains__, order))
        if len(judged) == len(order):
            return judged
        last_drawn = max(self._drawn.keys() & order, key=self._drawn.__getitem__, default=None)
        if last_drawn not in judged:  # no sample was begun, or it has passed by pairs that were added since
            return []
        # Pairs that were picked after the sample ended must not lengthen it: they are likelier than others to be bad.
        end = judged.index(last_drawn) + 1
        while end < len(judged) and self._first_judged[judged[end]] < self._drawn[last_drawn]:
            end += 1
        return judged[:end]

    def _forget(self) -> None:
        self._taken = 0  # reviews so far, which serves as a clock
        self._verdicts: dict[str, Decision] = {}
        self._first_judged: dict[str, int] = {}
        self._drawn: dict[str, int] = {}  # the same times, for the pairs that the random sample put forward


class Reviews(Verdicts):
    """The verdicts in a run's reviews.jsonl, a file that only grows."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        self.path = path
        self._size_read = 0
        self.refresh()

    def refresh(self) -> None:
        """Read the file again if another process has written to it."""
        size = self.path.stat().st_size if self.path.exists() else 0
        if size == self._size_read:
            return
        reviews = self._read() if size else []
        self._forget()
        for review in reviews:
            self.take(review)
        self._size_read = size

    def add(self, *reviews: Review) -> None:
        """Append verdicts, and return once they are on the disk."""
        with FileLock(self.path.with_name(".reviews.lock")), self.path.open("a+b") as file:
            self.refresh()
            size = file.seek(0, os.SEEK_END)
            file.seek(max(0, size - _LONGEST_LINE))
            unended = file.read().rpartition(b"\n")[2]
            if unended.rstrip().endswith(b"}"):
                file.write(b"\n")
            else:
                file.truncate(size - len(unended))  # what a crash left of a line
            file.writelines(review.model_dump_json(ensure_ascii=True).encode() + b"\n" for review in reviews)
            file.flush()
            os.fsync(file.fileno())
            self._size_read = os.fstat(file.fileno()).st_size
        for review in reviews:
            self.take(review)

    def _read(self) -> list[Review]:
        reviews = []
        for number, line in enumerate(self.path.read_bytes().removeprefix(BOM_UTF8).splitlines(keepends=True), 1):
            try:
                reviews.append(Review.model_validate_json(line))
            except ValidationError as error:
                # A line without its end was cut off by a crash, and was never confirmed to the page.
                if line.strip() and line.endswith(b"\n"):
                    raise InputError(f"{self.path}, line {number}: {explain(error)}") from None
        return reviews


def _one_decimal(value: float) -> str:
    """A percentage as text. One under 100 is not rounded up to it."""
    return f"{value if value == 100 else min(value, 99.9):.1f}"
