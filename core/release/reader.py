"""Reading a release as pairs, ours or the published one."""

import json
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import Self, TypeVar

from pydantic import BaseModel, ValidationError

from crossworld.errors import InputError, explain
from crossworld.imaging.geometry import Box
from crossworld.pairs import Pair
from crossworld.release.manifest import NAME, Manifest
from crossworld.release.rows import shape_of
from crossworld.release.schema import ExtraInfo, QcRow, TestRow, TrainRow
from crossworld.sources.inline import split_options

Row = TypeVar("Row", bound=BaseModel)


@dataclass(frozen=True)
class Listing:
    """Where a release's files list a pair, and what they promise of its images."""

    place: str  # file and line
    number: int | None  # its `idx` in qc.jsonl
    image_names: tuple[str, str]  # from the release's folder
    on_canvas: tuple[bool, bool]  # which worlds must be 1024×1024
    region: Box | None = None


class ReleaseReader:
    """Reads a release's pairs, and collects in `problems` what breaks a rule."""

    def __init__(self, folder: Path) -> None:
        if not (found := find_release(folder)):
            raise InputError(f"{folder} is not a release: it has neither train.jsonl nor test.jsonl")
        self.folder = found
        self._absolute_folder = found.resolve()
        self.problems: list[str] = []
        self.question_ids: dict[str, tuple[str, str]] = {}  # to pair id and member
        self.authors: dict[tuple[str | None, str], str] = {}  # `question_by`, by split and pair id
        self.manifest = self._manifest()
        self.listings = list(self._with_qc([*self._train(), *self._test()]))
        self.pairs = [pair for pair, _ in self.listings]

    def sound(self) -> Self:
        """Return the reader, or raise an error if any pair is missing or misread."""
        if self.problems:
            raise InputError(f"{self.folder}: {self.problems[0]}. `crossworld validate` lists all its problems.")
        return self

    def pairs_in(self, split: str) -> list[Pair]:
        return [pair for pair in self.pairs if pair.split == split]

    def author_of(self, pair: Pair) -> dict[str, str]:
        """The pair's `question_by` field. Every pair has one if any has, as Arrow needs the same keys in all rows."""
        return {"question_by": self.authors.get((pair.split, pair.id), "source")} if self.authors else {}

    def _rows(self, name: str, model: type[Row], uniform: bool = False) -> Iterator[tuple[str, Row]]:
        """A file's valid rows, each with its place. With `uniform`, all must have the keys and types of the first."""
        if not (path := self.folder / name).is_file():
            return
        first_shape = None
        with path.open("rb") as file:
            for number, line in enumerate(file, 1):
                place = f"{name}, line {number}"
                try:
                    row = model.model_validate_json(line)
                except ValidationError as error:
                    if line.strip():
                        self.problems.append(f"{place}: {explain(error)}")
                    continue
                if not line.isascii() and (self.manifest or len(line.decode().splitlines()) > 1):
                    self.problems.append(f"{place}: write it with ASCII escapes, as CWAD splits at Unicode line breaks")
                if uniform:
                    shape = shape_of(json.loads(line))
                    first_shape = first_shape or shape
                    if shape != first_shape:
                        self.problems.append(f"{place}: its keys or types differ from those of the first row")
                yield place, row

    def _manifest(self) -> Manifest | None:
        if not (self.folder / NAME).is_file():
            return None
        try:
            return Manifest.read(self.folder)
        except ValidationError as error:
            self.problems.append(f"{NAME}: {explain(error)}")
            return None

    def _train(self) -> Iterator[tuple[Pair, Listing]]:
        is_matched = bool(self.manifest and self.manifest.is_matched)
        for count, (place, row) in enumerate(self._rows("train.jsonl", TrainRow, uniform=True)):
            number = count if row.extra_info.psr_ordinal is None else row.extra_info.psr_ordinal
            names = row.images[0].image, row.teacher_images[0].image
            if PurePosixPath(names[1]).name != f"idx{number}_edited.jpg":
                self.problems.append(f"{place}: CWAD would take idx{number}_edited.jpg for world B, not {names[1]}")
            answers = row.reward_model.ground_truth, row.extra_info.world_b_answer
            listing = Listing(place, number, names, on_canvas=(is_matched, True))
            yield self._pair(f"p{number}", "train", row.query, names, answers, row.extra_info), listing

    def _test(self) -> Iterator[tuple[Pair, Listing]]:
        members = defaultdict(list)
        for place, row in self._rows("test.jsonl", TestRow):
            if (self.manifest and not row.question_id) or str(row.question_id) in self.question_ids:
                self.problems.append(f"{place}: question_id {row.question_id!r} is missing or not unique")
            if row.question_id:
                self.question_ids[str(row.question_id)] = str(row.pair_id), row.member
            members[row.pair_id].append((row, place))
        for pair_id, found in members.items():
            _, place = found[0]
            rows = sorted((row for row, _ in found), key=lambda row: row.member)
            if [row.member for row in rows] != ["A", "B"]:
                self.problems.append(f"{place}: pair {pair_id!r} needs one member A and one member B")
                continue
            a, b = rows
            if a.query != b.query or a.category != b.category or a.response == b.response:
                self.problems.append(f"{place}: the members of {pair_id!r} must share a query and differ in response")
            is_matched = a.world_a_resolution == "matched"
            number = a.source_idx if self.manifest else None  # elsewhere it is no pair's number
            names = a.images[0], b.images[0]
            listing = Listing(place, number, names, on_canvas=(is_matched, is_matched))
            yield self._pair(str(pair_id), "test", a.query, names, (a.response, b.response), a), listing

    def _pair(
        self,
        id: str,
        split: str,
        query: str,
        image_names: tuple[str, str],
        answers: tuple[str, str | None],
        about: ExtraInfo | TestRow,
    ) -> Pair:
        question, options = split_options(query)
        if about.question_by and isinstance(about.question_by, str):
            self.authors[split, id] = about.question_by
        return Pair(
            id=id,
            split=split,
            query=query,
            question=question,
            options=tuple(options or ()),
            image_a=self._absolute_folder / image_names[0],
            image_b=self._absolute_folder / image_names[1],
            answer_a=answers[0],
            answer_b=answers[1],
            category=about.category,
            source_id=None if about.source_id is None else str(about.source_id),
        )

    def _with_qc(self, listings: list[tuple[Pair, Listing]]) -> Iterator[tuple[Pair, Listing]]:
        """Add world B's answer and the edited region from qc.jsonl. A pair with an image outside is left out."""
        qc = {row.idx: row for _, row in self._rows("qc.jsonl", QcRow)}
        seen: set[int] = set()
        for pair, listing in listings:
            place, number = listing.place, listing.number
            if outside := [name for name in listing.image_names if not is_inside(name)]:
                self.problems.append(f"{place}: {outside[0]} must be a path inside the release")
                continue
            if number is not None:
                if number in seen:
                    self.problems.append(f"{place}: an earlier pair also has the number {number}")
                seen.add(number)
                if row := qc.get(number):
                    if row.chosen_option == pair.answer_a or pair.answer_b not in (None, row.chosen_option):
                        self.problems.append(f"{place}: qc.jsonl gives {row.chosen_option} as world B's answer")
                    pair = replace(pair, answer_b=row.chosen_option)
                    listing = replace(listing, region=row.region)
                elif self.manifest:
                    self.problems.append(f"{place}: qc.jsonl has no row with idx {number}")
            yield pair, listing


def is_inside(name: str) -> bool:
    """Whether a path stays within the folder that it starts from, on any system."""
    path = PureWindowsPath(name)
    return not path.anchor and ".." not in path.parts


def find_release(folder: Path) -> Path | None:
    """The folder itself, or the release inside it if it is a run's."""
    for place in (folder, folder / "release"):
        if (place / "train.jsonl").is_file() or (place / "test.jsonl").is_file():
            return place
    return None
