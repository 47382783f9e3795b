"""Reading one file as rows. To add a format, write a `Format` in a file of its own and list it in FORMATS."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path

from crossworld.errors import InputError
from crossworld.sources import gqa, scienceqa, steering, sweep, vqa
from crossworld.sources.aokvqa import AOkVqa
from crossworld.sources.cells import Record, RowError, split_of
from crossworld.sources.conversations import Cauldron, Llava, Messages
from crossworld.sources.cwbench import CwBenchTest, repeats_a_split
from crossworld.sources.files import Placed, records_in, unknown_format
from crossworld.sources.format import Format
from crossworld.sources.mmvp import Mmvp
from crossworld.sources.plain import Plain
from crossworld.sources.rows import Row, Source
from crossworld.sources.snapshot import Snapshot
from crossworld.sources.texts import Cells
from crossworld.sources.verl import Verl
from crossworld.sources.vlmevalkit import VlmEvalKit

# The first that recognises a record reads its file.
FORMATS: tuple[type[Format], ...] = (
    Snapshot, CwBenchTest, Verl, Llava, Messages, Cauldron,
    AOkVqa, vqa.Vqa, gqa.Gqa, scienceqa.ScienceQa, Mmvp, VlmEvalKit, Plain,
)  # fmt: skip
_SAMPLE = 50  # records that a format is recognised from, so that a damaged first row does not hide it
_MISREADINGS = RowError, LookupError, TypeError, AttributeError, ValueError  # what a record of another shape raises


def serves_another(path: Path) -> bool:
    """Whether a file is read along with another one near it, and so gives no rows of its own in a folder."""
    return (
        vqa.holds_annotations(path) or gqa.holds_images(path) or scienceqa.lists_splits(path) or repeats_a_split(path)
    )


def knows(path: Path, columns: Mapping[str, str]) -> bool:
    """Whether a file is of a built-in format."""
    with suppress(InputError):
        if _format_of(list(islice(records_in(path, columns), _SAMPLE))):
            return True
    return serves_another(path)


def rows_in(source: Source) -> Iterator[Row]:
    """The rows of a file of a built-in format."""
    records = records_in(source.path, source.columns)
    sample = list(islice(records, _SAMPLE))
    if not (kind := _format_of(sample)):
        place, first = sample[0] if sample else ("it", RowError("it has no rows"))
        found = f"{place} has {', '.join(first):.300}" if isinstance(first, dict) else str(first)
        raise unknown_format(source.path, found)
    yield from _rows_as(kind, source, sample, records)


def rows_of_items(source: Source, records: Iterator[Placed]) -> Iterator[Row]:
    """The rows of the records that a reader gives. Where these are of no format, that costs them and not the file."""
    sample = list(islice(records, _SAMPLE))
    if kind := _format_of(sample):
        return _rows_as(kind, source, sample, records)
    return _rows_as(Plain, source, [], ((place, _plain_or_error(one)) for place, one in chain(sample, records)))


def _plain_or_error(record: Record | RowError) -> Record | RowError:
    if isinstance(record, RowError) or Plain.recognises(record):
        return record
    return RowError(f"it needs `image` and `question`, and has {', '.join(record) or 'no keys':.300}")


def _format_of(sample: Sequence[Placed]) -> type[Format] | None:
    readable = (record for _, record in sample if isinstance(record, dict))
    return next((kind for record in readable for kind in FORMATS if kind.recognises(record)), None)


def _rows_as(kind: type[Format], source: Source, sample: Sequence[Placed], rest: Iterable[Placed]) -> Iterator[Row]:
    name, stem = source.path.name, source.path.stem
    file_format = kind(source, [record for _, record in sample if isinstance(record, dict) and kind.recognises(record)])
    for number, (place, record) in enumerate(chain(sample, rest), 1):
        first_row = Row(
            f"{stem}-{number}", f"{name}, {place}", source.path, file_format.name, carried={"data_source": stem}
        )
        if isinstance(record, RowError):
            first_row.problem, first_row.objection = str(record), record
            yield first_row
        else:
            yield from _rows_of(record, first_row, file_format)
    if source.sweep:
        yield from file_format.leftovers()


def _rows_of(record: Record, first_row: Row, file_format: Format) -> list[Row]:
    """A row for each question of a record. `first_row` is blank but for its place."""
    rows = [first_row]
    try:
        parts = file_format.split(record)
        while len(rows) < len(parts):
            rows.append(replace(first_row, carried=dict(first_row.carried), unused=[]))
    except _MISREADINGS as error:
        parts = []
        first_row.problem = _explain(error, file_format)
    for part, row in zip(parts, rows, strict=False):
        try:
            file_format.read(part, row)
            steering.read_category(part, row)
        except _MISREADINGS as error:
            row.problem = _explain(error, file_format)
    if file_format.source.sweep:
        _add_further_images(record, rows, file_format.source)
        rows += _further_questions(record, rows)
    for row in rows:
        row.split = split_of(record)
    first_row.embedded_images.clear()  # the rows share this list
    return rows


def _add_further_images(record: Record, rows: list[Row], source: Source) -> None:
    try:
        found = sweep.images_in(record, rows[0], source)
    except RowError as error:
        found = []
        rows[0].problem = rows[0].problem or str(error)
    for row in rows:
        known = row.all_images
        row.other_images = [*row.other_images, *(path for path in found if path not in known)]
        if not (row.all_images or row.problem) and (column := sweep.empty_image_column(record)):
            row.problem = f"its `{column}` is empty. Give the image, or write null if the question has none"


def _further_questions(record: Record, rows: list[Row]) -> list[Row]:
    """A row for each question in a cell that the format did not read, since it may have taken the wrong one."""
    first = rows[0]
    if first.problem:
        return []
    read = {text for row in rows for text in (row.question, row.full_question, row.instruction)}
    more = []
    for text in (record.get("text"), *sweep.questions_in(record)):
        if not isinstance(text, str) or text in read:
            continue
        row = replace(first, edited_image=None)
        try:
            row.set_texts(Cells(text))
        except RowError as error:
            row.problem = str(error)
        row.choices = row.choices or first.choices
        if row.problem or (row.question and row.question not in read):
            read.add(row.question)
            more.append(row)
    return more


def _explain(error: Exception, file_format: Format) -> str:
    if isinstance(error, RowError):
        return str(error)
    if isinstance(error, KeyError):
        return f"it has no {error}, which {file_format.name} rows need"
    return f"it does not have the shape of {file_format.name} rows ({error})"
