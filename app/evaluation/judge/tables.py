"""Reading a benchmark's rows. A score over part of them would mislead, so a bad row stops the command."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Annotated, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError

from crossworld.errors import InputError, explain
from crossworld.imaging import images
from crossworld.run.store import Store
from crossworld.sources import places
from crossworld.sources.cells import RowError, list_in
from crossworld.sources.files import sound_records
from crossworld.sources.rows import Row, Source
from crossworld.sources.splits import refuse_mixed_shards

T = TypeVar("T")
Listed = Annotated[T, BeforeValidator(lambda cell, info: list_in(cell, info.field_name))]
Text = Annotated[str, BeforeValidator(lambda cell: "" if cell is None or cell != cell else cell)]  # only NaN is unequal


class TableRow(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True, str_strip_whitespace=True)

    place: str  # file and row
    picture: Path | None = None


Shape = TypeVar("Shape", bound=TableRow)


def read_table(path: Path, shape: type[Shape], store: Store | None = None, limit: int | None = None) -> list[Shape]:
    """Read a file's or a folder's rows as `shape`. With a store, each row must have one image."""
    path = places.local(path)
    found = places.data_files(path)
    if path.is_dir():
        refuse_mixed_shards(path, found)
    if not (rows := list(islice((row for file in found for row in _rows(file, shape, store)), limit))):
        raise InputError(f"{path} holds no rows")
    return rows


def _rows(file: Path, shape: type[Shape], store: Store | None) -> Iterator[Shape]:
    source = Source(file, (file.parent,), keep=store.keep_source_image if store else None)
    required = [name for name, field in shape.model_fields.items() if field.is_required() and name != "place"]
    for place, record in sound_records(file, *required):
        try:
            row = shape.model_validate(record | {"place": place, "picture": None})
            if store:
                pictures = source.pictures(record.get("image"), Row("", place))
                if len(pictures) != 1:
                    raise RowError(f"it has {len(pictures) or 'no'} images, and needs one")
                images.decode(images.read_bytes(pictures[0]), "its image", None, at_least=8)
                row.picture = pictures[0]
        except ValidationError as error:
            raise InputError(f"{place}: {explain(error)}") from None
        except (RowError, InputError) as error:
            raise InputError(f"{place}: {error}") from None
        yield row
