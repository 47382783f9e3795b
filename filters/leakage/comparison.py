"""Comparing two sets of VQA rows for shared photos and shared questions."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Literal

from pydantic import Field, SkipValidation

from crossworld.filters.leakage.matcher import Evidence, Matcher, Photos
from crossworld.filters.leakage.questions import QuestionIndex, options_key
from crossworld.records import Record
from crossworld.settings import QuestionRule
from crossworld.sources import Row


class Entry(Record):
    """One image of one row, or a row that has none."""

    id: str
    image: str | None  # as the reader of a report would find it
    row: str
    world: Literal["A", "B"] | None = None
    question: str = ""
    options: Sequence[str] | None = None
    path: Path | None = Field(default=None, exclude=True)
    key: str = Field(default="", exclude=True)  # for the caller to know it again by

    @property
    def unit(self) -> str:
        """What it is counted as: its row, or its pair where each world has a row, as in a test split."""
        pair = self.id.removesuffix(f"_{self.world}")
        return pair if self.world and pair != self.id else self.row


class Finding(Record):
    kind: Literal["image", "question"]
    left: Entry
    right: Entry
    evidence: Evidence
    # Every entry on the right with the same picture as `right`. Thousands of findings may share one list.
    saves: SkipValidation[Sequence[Entry]] = Field((), exclude=True, repr=False)

    def __str__(self) -> str:
        if self.kind == "question":
            return f"it is in {self.right.row}"
        return f"it matches {self.right.row} ({self.evidence})"


@dataclass
class Side:
    """A set that is compared. Its photos are fingerprinted when first needed, and once."""

    name: str
    entries: list[Entry]
    matcher: Callable[[], Matcher]
    problems: list[str] = field(default_factory=list)  # rows that could not be read

    @classmethod
    def of_rows(cls, name: str, rows: Iterable[Row], matcher: Callable[[], Matcher]) -> "Side":
        side = cls(name, [], matcher)
        for row in rows:
            if row.problem:
                side.problems.append(f"{row.origin}: {row.problem}")
            entry = Entry(id=row.id, image=None, row=row.origin, question=row.question, options=row.choices)
            for number, path in enumerate(row.all_images):
                is_edit = row.world and number >= len(row.images)
                world = "B" if is_edit else row.world
                side.entries.append(entry.model_copy(update={"image": str(path), "world": world, "path": path}))
            if not row.all_images:
                side.entries.append(entry)
            if row.full_question != row.question:  # a release made of this row asks it with its hint
                side.entries.append(side.entries[-1].model_copy(update={"question": row.full_question, "path": None}))
        return side

    @cached_property
    def by_image(self) -> dict[Path, list[Entry]]:
        found = defaultdict(list)
        for entry in self.entries:
            if entry.path:
                found[entry.path].append(entry)
        return found

    @cached_property
    def questions(self) -> QuestionIndex[Entry]:
        return QuestionIndex(self.entries)

    @cached_property
    def photos(self) -> Photos:
        return self.matcher().photos(list(self.by_image)) if self.by_image else Photos({}, {}, {})

    @property
    def unreadable(self) -> list[str]:
        images = (f"{self.by_image[path][0].row}: {stop.detail}" for path, stop in self.photos.unreadable.items())
        return [*self.problems, *images]


def shared_questions(left: Side, right: Side, rule: QuestionRule) -> Iterator[Finding]:
    """Find the questions on the left that the right has too, with one finding for each row."""
    found = set()
    for entry in left.entries:
        if (entry.row, entry.key) not in found and (twin := right.questions.twin(entry, rule)):
            found.add((entry.row, entry.key))
            same_options = entry.options and options_key(entry.options) == options_key(twin.options)
            method = "question and options" if same_options else "question"
            yield Finding(kind="question", left=entry, right=twin, evidence=Evidence(method=method))


def shared_photos(left: Side, right: Side) -> tuple[list[Finding], list[Finding]]:
    """Find the copies, and the near misses. Every entry on the left that has a copy gets a finding."""
    copies: list[Finding] = []
    near_misses: list[Finding] = []
    if not (left.by_image and right.by_image):
        return copies, near_misses
    entries_of: dict[Path, list[Entry]] = {}  # by the first of a picture's saves
    for match in left.matcher().search(left.photos, right.photos):
        ours, theirs = left.by_image[match.left], right.by_image[match.right][0]
        if not match.is_copy:
            near_misses.append(Finding(kind="image", left=ours[0], right=theirs, evidence=match.evidence))
            continue
        first = match.saves[0]
        if first not in entries_of:
            entries_of[first] = [entry for path in match.saves for entry in right.by_image[path]]
        saves = entries_of[first]
        copies += [Finding(kind="image", left=one, right=theirs, evidence=match.evidence, saves=saves) for one in ours]
    return copies, near_misses
