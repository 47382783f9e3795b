"""Counting what a source or a set holds, for the list that each command opens with."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from crossworld.sources.rows import Row
from crossworld.text.counting import counted

_LISTED = 20  # a shell's pattern can name thousands of files


@dataclass
class Tally:
    name: Path | str
    questions: int = 0
    photos: set[Path] = field(default_factory=set)
    without_image: int = 0
    held_out: int = 0
    bare: int = 0  # only a source's are counted
    unused: Counter[str] = field(default_factory=Counter)  # likewise
    remarks: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, name: Path | str, rows: Iterable[Row]) -> "Tally":
        tally = cls(name)
        for row in rows:
            tally.add(row)
        return tally

    def add(self, row: Row) -> None:
        self.questions += bool(row.question)
        pictures = row.all_images
        self.photos.update(pictures)
        self.without_image += not pictures

    def add_item(self, row: Row) -> None:
        """Count a row of a source."""
        self.add(row)
        self.bare += row.is_bare
        self.unused.update(row.unused)

    def __str__(self) -> str:
        parts = [f"{self.name}: {counted(len(self.photos), 'photo')}, {counted(self.questions, 'question')}"]
        if self.without_image:
            parts.append(f"{counted(self.without_image, 'row')} without an image")
        if self.held_out:
            parts.append(f"{counted(self.held_out, 'row')} of a test or validation split set aside")
        if self.bare:
            parts.append(f"the planner writes the question for {counted(self.bare, 'bare photo')}")
        parts += [f"not used, in {counted(rows, 'row')}: {cell}" for cell, rows in self.unused.items()]
        return "; ".join([*parts, *self.remarks])


def listing(heading: str, tallies: Sequence[Tally]) -> list[str]:
    if not tallies:
        return [f"{heading}: none"]
    shown, rest = list(tallies[:_LISTED]), tallies[_LISTED:]
    if rest:
        photos = set[Path]().union(*(one.photos for one in rest))
        shown.append(Tally(f"and {len(rest):,} more", sum(one.questions for one in rest), photos))
    return [f"{heading}:", *(f"  {tally}" for tally in shown)]
