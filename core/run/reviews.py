"""A person's verdicts on a run's pairs, and what a random sample of them says about the release."""

import os
from codecs import BOM_UTF8
from collections.abc import Iterable
from itertools import takewhile
from pathlib import Path
from typing import Literal

from filelock import FileLock
from pydantic import BaseModel, ValidationError

from crossworld.errors import InputError, explain
from crossworld.rates import Rate

Decision = Literal["accept", "reject"]
_LONGEST_LINE = 2**16  # bytes


class Review(BaseModel):
    pair: str  # `Case.pair_key`
    verdict: Decision | None  # none takes an earlier one back
    id: str = ""  # the source item's, for people who read the file
    sampled: bool = False


class ReviewRecord(BaseModel):
    rejected: int  # pairs that a review took out
    precision: Rate  # in a random sample, before they were taken out


class Reviews:
    """The verdicts in a run's reviews.jsonl. The file only grows, and the last line about a pair counts."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._latest: dict[str, Review] = {}
        self._sampled: set[str] = set()
        lines = path.read_bytes().removeprefix(BOM_UTF8).splitlines(keepends=True) if path.exists() else []
        for number, line in enumerate(lines, 1):
            try:
                self._take(Review.model_validate_json(line))
            except ValidationError as error:
                # A line without its end was cut off by a crash, and was never confirmed to the page.
                if line.strip() and line.endswith(b"\n"):
                    raise InputError(f"{path}, line {number}: {explain(error)}") from None

    def __bool__(self) -> bool:
        return bool(self._latest)

    def verdict(self, pair: str) -> Decision | None:
        return review.verdict if (review := self._latest.get(pair)) else None

    def add(self, review: Review) -> None:
        """Append a verdict, and return once it is on the disk."""
        with FileLock(self.path.with_name(".reviews.lock")), self.path.open("a+b") as file:
            size = file.seek(0, os.SEEK_END)
            file.seek(max(0, size - _LONGEST_LINE))
            unended = file.read().rpartition(b"\n")[2]
            if unended.rstrip().endswith(b"}"):
                file.write(b"\n")
            else:
                file.truncate(size - len(unended))  # what a crash left of a line
            file.write(review.model_dump_json(ensure_ascii=True).encode() + b"\n")
            file.flush()
            os.fsync(file.fileno())
        self._take(review)

    def record(self, pairs: Iterable[str]) -> ReviewRecord:
        """What a release says of its review. `pairs` are those that it would hold had none been reviewed out."""
        pairs = list(pairs)
        return ReviewRecord(
            rejected=sum(self.verdict(pair) == "reject" for pair in pairs), precision=self.precision(pairs)
        )

    def precision(self, pairs: Iterable[str]) -> Rate:
        """Give the share accepted in the random sample: the pairs in the order of their keys, which are hashes.

        Verdicts on pairs that were picked by eye count only where the sample would have reached them anyway.
        """
        reviewed = list(takewhile(self.verdict, sorted(pairs)))
        while reviewed and reviewed[-1] not in self._sampled:
            reviewed.pop()
        return Rate.of(sum(self.verdict(pair) == "accept" for pair in reviewed), len(reviewed))

    def _take(self, review: Review) -> None:
        self._latest[review.pair] = review
        if review.sampled:
            self._sampled.add(review.pair)
