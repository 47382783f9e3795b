"""The cells by which a row steers its edit: `category`, `instruction` and `region`."""

import math
import re

from crossworld.categories import SHORT_NAMES, category_named
from crossworld.sources.cells import Record, RowError, nested_in, text_of
from crossworld.sources.instructions import is_line_of_instructions
from crossworld.sources.rows import Region, Row

_MAX_BOXES = 8
_CORNERS = "x0", "y0", "x1", "y1"
_NUMBER = r"-?(?:\d+\.?\d*|\.\d+)(?:e-?\d+)?"


def read_category(record: Record, row: Row) -> None:
    """Take the row's category if it is one of ours. Many data sets have a column of this name for their own."""
    extra = record.get("extra_info")
    cell = record.get("category") or (extra.get("category") if isinstance(extra, dict) else None)
    if not isinstance(cell, str) or not (name := text_of(cell[:100], "category")):
        return
    row.category = category_named(name)
    if not row.category:
        row.unused.append(f"a `category` that is none of {SHORT_NAMES}")


def read_instruction(cell: object, row: Row) -> None:
    """Take what the editor is to be told, unless it tells a model how to answer."""
    instruction = text_of(cell, "instruction")
    if instruction and not row.edited_image and is_line_of_instructions(instruction):
        row.unused.append("an `instruction` on how to answer, and not on what to edit")
    else:
        row.instruction = instruction or None


def read_region(cell: object, row: Row) -> None:
    """Take a box, or a list of boxes. The name or the number of a country is no region."""
    cell = nested_in(cell)
    if cell is None or cell != cell or cell == [] or (isinstance(cell, str) and not text_of(cell, "region")):
        return
    if isinstance(cell, int | float) or (isinstance(cell, str) and re.search(r"[^\W\d_]{2}|^\s*\w+\s*$", cell)):
        row.unused.append("a `region` that is no box x0, y0, x1, y1")
        return
    boxes = cell if isinstance(cell, list) and isinstance(cell[0], list | tuple | dict) else [cell]
    if len(boxes) > _MAX_BOXES:
        raise RowError(f"`region` has {len(boxes)} boxes, over the limit of {_MAX_BOXES}")
    row.regions = tuple(map(_box, boxes))


def _box(cell: object) -> Region:
    if isinstance(cell, dict) and cell.keys() == set(_CORNERS):
        cell = [cell[corner] for corner in _CORNERS]
    numbers = [float(number) for number in re.findall(_NUMBER, str(cell))]
    if len(numbers) != 4 or not all(map(math.isfinite, numbers)) or re.search(r"[^\W\d_e]|%", str(cell)):
        raise RowError(f"`region` must be four numbers x0, y0, x1, y1, or a list of such boxes, not {cell!r:.60}")
    x0, y0, x1, y1 = numbers
    if not (0 <= x0 < x1 and 0 <= y0 < y1):
        raise RowError(f"`region` {cell!r:.60} must have 0 ≤ x0 < x1 and 0 ≤ y0 < y1. It is two corners, not a size")
    return x0, y0, x1, y1
