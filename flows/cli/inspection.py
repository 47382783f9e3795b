"""What a source was understood to hold, before any model time is spent on it."""

import json
import sys
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from pathlib import Path

from crossworld import images
from crossworld.answers import lettered
from crossworld.errors import ImageError
from crossworld.records import Item
from crossworld.settings import Settings
from crossworld.sources import Reading, Row, RowError

_SAMPLES = 3


def items_in(settings: Settings) -> Iterator[tuple[Row, Item | str]]:
    """Each row with its item, or with why it is unusable. Images are checked by their headers."""

    def check_embedded(data: bytes) -> None:
        try:
            images.check(data, "its embedded image")
        except ImageError as error:
            raise RowError(error) from None

    @lru_cache(maxsize=2**18)
    def problem_with(path: Path) -> str | None:
        try:
            if path.is_absolute():  # an embedded image has only a description, and was checked as it was read
                images.check(path, path)
        except ImageError as error:
            return str(error)
        return None

    for row in islice(
        Reading(settings.images, settings.columns, check_embedded).source(*settings.source), settings.limit
    ):
        try:
            item = row.item()
            yield row, problem_with(item.image) or (item.edited_image and problem_with(item.edited_image)) or item
        except RowError as error:
            yield row, str(error)


def print_jsonl(found: Iterator[tuple[Row, Item | str]]) -> None:
    """Items on standard output, and unusable rows on standard error."""
    for row, item in found:
        if isinstance(item, str):
            sys.stderr.write(f"Unusable: {row.origin} (id {row.id}): {item}\n")
            continue
        fields = {"id": row.id, "image": str(item.image), "question": item.question, "choices": item.choices}
        edit = {
            "edited_image": str(item.edited_image),
            "edited_answer": item.edited_answer,
            "instruction": item.instruction,
        }
        sys.stdout.write(json.dumps(fields | {"answer": item.answer} | (edit if item.edited_image else {})) + "\n")


def print_summary(found: Iterator[tuple[Row, Item | str]]) -> None:
    formats, counts, ids = Counter[str](), Counter[str](), set[str]()
    samples, unusable = list[str](), list[str]()
    for row, item in found:
        formats[row.format] += 1
        if isinstance(item, str):
            unusable.append(f"  {row.origin} (id {row.id}): {item}")
            continue
        counts["with options" if item.choices else "without options, which will be made"] += 1
        counts["with an edit of their own"] += bool(item.edited_image)
        counts["with an id that an earlier item has too; all are used"] += row.id in ids
        ids.add(row.id)
        if len(samples) < _SAMPLES:
            lines = [f"{row.id}: {item.image}", item.question, *lettered(item.choices or ()).splitlines()]
            samples.append("\n    ".join([*lines, f"Answer: {item.answer}"]))
    lines = [
        f"Format: {', '.join(formats)}",
        f"Rows: {formats.total():,}",
        f"Items: {formats.total() - len(unusable):,}",
    ]
    lines += [f"  {count:,} {name}" for name, count in counts.items() if count]
    lines += [
        f"Unusable rows: {len(unusable):,}",
        *unusable,
        "Samples:" * bool(samples),
        *(f"  {one}" for one in samples),
    ]
    # Control characters in a file must not reach the terminal.
    text = "\n".join(lines).rstrip()
    print(text.translate({code: "?" for code in (*range(32), *range(127, 160)) if code != ord("\n")}))
