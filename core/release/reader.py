"""Reading a release as pairs, ours or the published one."""

import json
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from crossworld.errors import InputError, explain
from crossworld.geometry import Box
from crossworld.release.manifest import FORMAT_VERSION, NAME, Manifest
from crossworld.release.rows import shape_of
from crossworld.release.schema import QcRow, TestRow, TrainRow

Row = TypeVar("Row", bound=BaseModel)


@dataclass(frozen=True)
class Pair:
    split: str
    place: str  # file and line
    number: int | None
    query: str
    images: tuple[str, str]
    answers: tuple[str, str | None]  # a published train row does not hold world B's
    on_canvas: tuple[bool, bool]  # which worlds must be 1024×1024
    region: Box | None = None


class ReleaseReader:
    """Reads a release's pairs, and collects in `problems` what breaks a rule."""

    def __init__(self, folder: Path) -> None:
        if not (found := find_release(folder)):
            raise InputError(f"{folder} is not a release: it has neither train.jsonl nor test.jsonl")
        self.folder = found
        self.problems: list[str] = []
        self.manifest = self._manifest()
        self.pairs = list(self._with_qc([*self._train(), *self._test()]))

    def _rows(self, name: str, shape: type[Row], uniform: bool = False) -> Iterator[tuple[str, Row]]:
        if not (path := self.folder / name).is_file():
            return
        first_shape = None
        with path.open("rb") as file:
            for number, line in enumerate(file, 1):
                place = f"{name}, line {number}"
                try:
                    row = shape.model_validate_json(line)
                except ValidationError as error:
                    self.problems += [f"{place}: {explain(error)}"] * bool(line.strip())
                    continue
                if not line.isascii() and (self.manifest or len(line.decode().splitlines()) > 1):
                    self.problems.append(f"{place}: write it with ASCII escapes, as CWAD splits at Unicode line breaks")
                if uniform and (found := shape_of(json.loads(line))) != (first_shape := first_shape or found):
                    self.problems.append(f"{place}: its keys or types differ from those of the first row")
                yield place, row

    def _manifest(self) -> Manifest | None:
        if not (self.folder / NAME).is_file():
            return None
        try:
            manifest = Manifest.read(self.folder)
        except ValidationError as error:
            self.problems.append(f"{NAME}: {explain(error)}")
            return None
        if manifest.format_version > FORMAT_VERSION:
            raise InputError(
                f"{self.folder} has format version {manifest.format_version}; upgrade Crossworld to open it"
            )
        return manifest

    def _train(self) -> Iterator[Pair]:
        for count, (place, row) in enumerate(self._rows("train.jsonl", TrainRow, uniform=True)):
            number = count if row.extra_info.psr_ordinal is None else row.extra_info.psr_ordinal
            names = row.images[0].image, row.teacher_images[0].image
            if PurePosixPath(names[1]).name != f"idx{number}_edited.jpg":
                self.problems.append(f"{place}: CWAD would take idx{number}_edited.jpg for world B, not {names[1]}")
            answers = row.reward_model.ground_truth, row.extra_info.world_b_answer
            yield Pair("train", place, number, row.query, names, answers, (bool(self.manifest), True))

    def _test(self) -> Iterator[Pair]:
        members = defaultdict(list)
        question_ids: set[object] = set()
        for place, row in self._rows("test.jsonl", TestRow):
            if (self.manifest and not row.question_id) or (row.question_id and row.question_id in question_ids):
                self.problems.append(f"{place}: question_id {row.question_id!r} is missing or not unique")
            question_ids.add(row.question_id)
            members[row.pair_id].append((row, place))
        for pair_id, found in members.items():
            place, rows = found[0][1], sorted((row for row, _ in found), key=lambda row: row.member)
            if [row.member for row in rows] != ["A", "B"]:
                self.problems.append(f"{place}: pair {pair_id!r} needs one member A and one member B")
                continue
            a, b = rows
            if a.query != b.query or a.category != b.category or a.response == b.response:
                self.problems.append(f"{place}: the members of {pair_id!r} must share a query and differ in response")
            matched = a.world_a_resolution == "matched"
            number = a.source_idx if self.manifest else None  # elsewhere it is no pair's number
            yield Pair("test", place, number, a.query, (*a.images, *b.images), (a.response, b.response), (matched,) * 2)

    def _with_qc(self, pairs: list[Pair]) -> Iterator[Pair]:
        qc = {row.idx: row for _, row in self._rows("qc.jsonl", QcRow)}
        seen: set[int] = set()
        for pair in pairs:
            if pair.number is not None:
                if pair.number in seen:
                    self.problems.append(f"{pair.place}: an earlier pair also has the number {pair.number}")
                seen.add(pair.number)
                if row := qc.get(pair.number):
                    if row.chosen_option == pair.answers[0] or pair.answers[1] not in (None, row.chosen_option):
                        self.problems.append(f"{pair.place}: qc.jsonl gives {row.chosen_option} as world B's answer")
                    pair = replace(pair, answers=(pair.answers[0], row.chosen_option), region=row.region)
                elif self.manifest:
                    self.problems.append(f"{pair.place}: qc.jsonl has no row with idx {pair.number}")
            yield pair


def find_release(folder: Path) -> Path | None:
    """The folder itself, or the release inside it if it is a run's."""
    places = folder, folder / "release"
    return next((place for place in places if any((place / f"{s}.jsonl").is_file() for s in ("train", "test"))), None)
