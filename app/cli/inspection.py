"""What a source was understood to hold, before any model time is spent on it."""

import json
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from pathlib import Path

from crossworld.errors import ImageError, InputError
from crossworld.imaging import images
from crossworld.imaging.geometry import Size
from crossworld.reasons import Reason
from crossworld.records import Item
from crossworld.settings import Settings
from crossworld.sources import Reading, Row, RowError
from crossworld.system import files
from crossworld.text.answers import lettered
from crossworld.text.counting import counted

_SAMPLES = 3
_CAUSES = 5  # that are named when no row is usable
_SMALL = 2 * images.MIN_SIDE  # a JPEG that is decoded at this size shows the same faults, in a fraction of the time

Checked = tuple[Row, Item | str]  # a row with its item, or with why it is unusable


class _ImageChecks:
    """Decodes each image once as a build would, since a header does not show that a file is cut short."""

    def __init__(self) -> None:
        self._sizes: dict[str, Size] = {}  # by content, since many rows may embed one photo
        self._problems: dict[tuple[Path, bool], str | None] = {}

    def check_embedded(self, data: bytes) -> None:
        try:
            images.check_size(self._size_of(data, "its embedded image"), "its embedded image")
        except ImageError as error:
            raise RowError(error) from None

    def problem_with(self, path: Path | None, is_photo: bool) -> str | None:
        # An embedded image has only a description, and was checked as it was read.
        if not (path and path.is_absolute()):
            return None
        if (path, is_photo) not in self._problems:
            try:
                size = self._size_of(images.read_bytes(path), path)
                if is_photo:
                    images.check_size(size, path)
                self._problems[path, is_photo] = None
            except ImageError as error:
                self._problems[path, is_photo] = str(error)
        return self._problems[path, is_photo]

    def _size_of(self, data: bytes, name: Path | str) -> Size:
        digest = files.digest(data)
        if digest not in self._sizes:
            self._sizes[digest] = images.size_of(images.decode(data, name, None, at_least=_SMALL))
        return self._sizes[digest]


def items_in(settings: Settings) -> Iterator[Checked]:
    """Each row with its item, or with why it is unusable. A source with no usable row is an error."""
    checked = _checked_rows(settings)
    first: list[Checked] = []
    for row, item in checked:
        first.append((row, item))
        if isinstance(item, Item):
            return chain(first, checked)
    raise InputError(_no_usable_row(first, settings))


def _checked_rows(settings: Settings) -> Iterator[Checked]:
    checks = _ImageChecks()
    reading = Reading(settings.images, settings.columns, checks.check_embedded, readers=settings.readers)
    for row in islice(reading.source(*settings.source), settings.limit):
        if row.is_held_out:
            yield row, Reason.HELD_OUT.meaning
            continue
        try:
            item = row.item()
        except RowError as error:
            yield row, str(error)
            continue
        problem = checks.problem_with(item.image, is_photo=True)
        yield row, problem or checks.problem_with(item.edited_image, is_photo=False) or item


def _no_usable_row(checked: Sequence[Checked], settings: Settings) -> str:
    """One message, with the commonest causes and the first row of each."""
    counts = Counter(cause for _, cause in checked)
    first_rows = {cause: row for row, cause in reversed(checked)}
    causes = []
    for cause, count in counts.most_common(_CAUSES):
        others = f" and {count - 1:,} more" if count > 1 else ""
        causes.append(f"{first_rows[cause].origin}{others}: {cause}")
    if len(counts) > _CAUSES:
        causes.append(f"and {counted(len(counts) - _CAUSES, 'other cause')}")
    among = f" among its first {len(checked):,}" if len(checked) == settings.limit else ""
    return f"{settings.source[0]} has no usable row{among}. {'; '.join(causes)}"


def print_jsonl(found: Iterator[Checked]) -> None:
    """Print items on standard output, and unusable rows on standard error."""
    for row, item in found:
        if isinstance(item, str):
            sys.stderr.write(f"Unusable: {row.origin} (id {row.id}): {item}\n")
            continue
        fields: dict[str, object] = {"id": row.id, "image": str(item.image), "question": item.question}
        fields |= {"choices": item.choices, "answer": item.answer}
        if item.edited_image:
            fields["edited_image"] = str(item.edited_image)
            fields |= {"edited_answer": item.edited_answer, "instruction": item.instruction}
        fields |= _steering_of(item)
        sys.stdout.write(json.dumps(fields) + "\n")


def _steering_of(item: Item) -> dict[str, object]:
    """The cells that steer its edit, as far as the row has them."""
    cells = {
        "edited_answer": item.edited_answer,
        "instruction": item.instruction,
        "category": item.category,
        "region": item.regions,
    }
    return {name: cell for name, cell in cells.items() if cell}


def print_summary(found: Iterator[Checked]) -> None:
    formats, counts = Counter[str](), Counter[str]()
    ids: set[str] = set()
    samples: list[str] = []
    unusable: list[str] = []
    for row, item in found:
        formats[row.format] += 1
        if isinstance(item, str):
            unusable.append(f"  {row.origin} (id {row.id}): {item}")
            continue
        if item.is_bare:
            counts["bare photos, whose questions the planner will write"] += 1
        else:
            counts["with options" if item.choices else "without options, which will be made"] += 1
        counts["with an edit of their own"] += bool(item.edited_image)
        if not item.edited_image:
            counts.update(f"steered by `{name}`" for name in _steering_of(item))
        counts.update(f"with {cell}, which is not used" for cell in row.unused)
        counts["with an id that an earlier item has too; all are used"] += row.id in ids
        ids.add(row.id)
        if len(samples) < _SAMPLES:
            lines = [f"{row.id}: {item.image}"]
            if not item.is_bare:
                lines += [item.question, *lettered(item.choices or ()).splitlines(), f"Answer: {item.answer}"]
            samples.append("\n    ".join(lines))
    lines = [
        f"Format: {', '.join(formats)}",
        f"Rows: {formats.total():,}",
        f"Items: {formats.total() - len(unusable):,}",
    ]
    lines += [f"  {count:,} {name}" for name, count in counts.items() if count]
    lines += [f"Unusable rows: {len(unusable):,}", *unusable, "Samples:", *(f"  {one}" for one in samples)]
    print("\n".join(lines))
