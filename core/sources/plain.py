"""Tables with an image and a question per row: our own plain format, and the hub's data sets."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from pydantic_core import to_jsonable_python

from crossworld.sources import columns, steering, texts
from crossworld.sources.cells import Record, RowError, first_of, nested_in
from crossworld.sources.choices import options_in
from crossworld.sources.format import Format
from crossworld.sources.numbering import Answered, Numbering
from crossworld.sources.rows import IMAGE_SUFFIXES, Row, Source
from crossworld.sources.texts import Cells
from crossworld.text.questions import mean_the_same


class Plain(Format):
    name = "plain"
    answers_are_letters = False

    def __init__(self, source: Source, sample: Sequence[Record]) -> None:
        super().__init__(source, sample)
        self.numbering = _numbering_of(sample)

    @staticmethod
    def recognises(record: Record) -> bool:
        if not any(map(columns.is_image, record)):
            return False
        if any(name in record for name in columns.QUESTIONS):
            return True
        # A file whose questions stand under an unknown name must not pass as captions, or as a list of images.
        if any(name in record for name in columns.OTHER_QUESTIONS):
            asking = {name for name, cell in record.items() if isinstance(cell, str) and cell.endswith(("?", "？"))}
            return not asking or not asking.isdisjoint(columns.OTHER_QUESTIONS)
        return all(name in columns.BESIDE_A_BARE_PHOTO or columns.is_image(name) for name in record)

    def read(self, record: Record, row: Row) -> None:
        row.set_id(first_of(record, *columns.IDS))
        row.images = with_further_images(self.own_images(record, row), record, row, self.source)
        if edited := self.source.pictures(record.get("edited_image"), row):
            row.world, row.edited_image = "A", edited[0]
        if "extra_info" in record and isinstance(extra := nested_in(record["extra_info"]), dict):
            row.carried["private_info"] = to_jsonable_python(extra, bytes_mode="base64", inf_nan_mode="null")
        cells = cells_of(record)
        cells.is_letter = self.answers_are_letters
        cells.numbering = self.numbering
        row.set_texts(cells)
        if row.answer and not row.objection and not {"answer", "answer_index"} & self.source.columns.keys():
            row.objection = _disagreement(record, cells, row.answer)
        if row.question and not (cells.answer_column or row.objection):
            row.objection = RowError(
                f"it has no answer among its columns {', '.join(record):.200}. Name one with --column answer=NAME"
            )
        if row.edited_image or not self.source.sweep:  # a set protects any other `instruction` as a question
            self.read_steering(record, row)

    def read_steering(self, record: Record, row: Row) -> None:
        """What is wrong with these cells is an objection, so that a protected set still reads the row."""
        try:
            if _layout(tuple(record)).question != "instruction":
                steering.read_instruction(record.get("instruction"), row)
            steering.read_region(record.get("region"), row)
        except RowError as error:
            row.objection = row.objection or error

    def own_images(self, record: Record, row: Row) -> list[Path]:
        """The images of the first image column that is not empty."""
        for name in _layout(tuple(record)).images:
            if found := self.source.pictures(record[name], row):
                # MathVista has each image twice, and the hub's client fetches only the embedded one.
                if record.get("decoded_image") and not found[0].is_file():
                    return self.source.pictures(record["decoded_image"], row)
                return found
        return []


def _disagreement(record: Record, cells: Cells, answer: str) -> RowError | None:
    """An objection if two columns give different answers, as a model's and the true one do in a file of results."""
    for name in _layout(tuple(record)).true_answers:
        if name != cells.answer_column and record[name] is not None:
            is_index = name in columns.ANSWER_INDEXES
            other = texts.read(replace(cells, answer=record[name], answer_column=name, is_index=is_index))
            if other.answer and not other.objection and not mean_the_same(other.answer, answer):
                return RowError(
                    f"`{cells.answer_column}` gives {answer!r:.60} and `{name}` gives {other.answer!r:.60}. "
                    "Name the right column with --column answer=NAME"
                )
    return None


def with_further_images(own: list[Path], record: Record, row: Row, source: Source) -> list[Path]:
    """Add the images of columns such as `image_2` and `choice_image`, which the question is about as well."""
    if not (names := _layout(tuple(record)).further_images):
        return own
    cells = [record[name] for name in names if not _is_remark(record[name])]
    return list(dict.fromkeys([*own, *source.pictures(cells, row)]))


def cells_of(record: Record) -> Cells:
    """A record's question, options and answer, by the names of their columns."""
    layout = _layout(tuple(record))
    is_index = bool(layout.answer_index and (layout.answer not in columns.ANSWERS or not record[layout.answer]))
    column = layout.answer_index if is_index else layout.answer
    return Cells(
        question=record.get(layout.question),
        answer=record.get(column),
        answer_column=column,
        choices=_choices_cell(record, layout),
        hint=record.get("hint"),
        edited_answer=record.get("edited_answer"),
        is_index=is_index,
    )


class _Layout(NamedTuple):
    """Which of a record's columns have which role. A name is empty where there is no such column."""

    images: list[str]
    further_images: list[str]
    question: str
    other_choices: list[str]
    single_choices: list[str]
    answer: str
    answer_index: str
    true_answers: list[str]


@lru_cache(maxsize=64)
def _layout(names: tuple[str, ...]) -> _Layout:
    def present(*wanted: str) -> list[str]:
        return [name for name in wanted if name in names]

    def first(*wanted: str) -> str:
        return next(iter(present(*wanted)), "")

    further = list(filter(columns.FURTHER_IMAGE.fullmatch, names))
    has_numbered_images = any(re.fullmatch(r"(image|img)_?[01]", name) for name in further)
    return _Layout(
        images=present(*columns.IMAGES) or ([] if has_numbered_images else present(*columns.OTHER_IMAGES)),
        further_images=further,
        question=first(*columns.QUESTIONS, *columns.OTHER_QUESTIONS),
        other_choices=present(*columns.OTHER_CHOICES),
        single_choices=sorted(filter(columns.ONE_CHOICE.fullmatch, names)),
        # ms-swift pairs `query` with `response`. Elsewhere a response is a model's, and no label.
        answer=first(*columns.ANSWERS, *columns.OTHER_ANSWERS) or (first("response") if "query" in names else ""),
        answer_index=first(*columns.ANSWER_INDEXES),
        true_answers=present(*columns.ANSWER_INDEXES, *columns.TRUE_ANSWERS),
    )


def _choices_cell(record: Record, layout: _Layout) -> object:
    if (cell := first_of(record, *columns.CHOICES)) is not None:
        return cell
    if layout.single_choices:
        return [record[name] for name in layout.single_choices]
    for name in layout.other_choices:
        with suppress(RowError):
            if len(options_in(record[name], str(record.get(layout.answer) or ""))) > 1:
                return record[name]
    return None


def _is_remark(cell: object) -> bool:
    """Whether a cell under a name such as `image_2` holds a flag or a few words, and no image."""
    if isinstance(cell, str):
        return " " in cell and not any(suffix in cell.lower() for suffix in IMAGE_SUFFIXES)
    return isinstance(cell, int | float)


def _numbering_of(sample: Sequence[Record]) -> Numbering:
    answered = []
    for cells in map(cells_of, sample):
        with suppress(RowError):
            options = options_in(cells.choices, str(cells.answer))
            is_among_options = isinstance(cells.choices, list) and cells.answer in cells.choices
            is_typed_so = isinstance(cells.answer, str) or is_among_options
            if not cells.is_index:
                answered.append(Answered(str(cells.question), options, cells.answer, is_typed_so))
    numbering = Numbering.of(answered)
    is_scienceqa = bool(sample) and {"lecture", "solution"} <= sample[0].keys()
    return replace(numbering, ways=[0]) if is_scienceqa else numbering
