"""A release's pairs as rows of parquet, for the tables in its image folders and for its exports."""

import json
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet

from crossworld.imaging import images
from crossworld.pairs import Pair
from crossworld.release.reader import ReleaseReader
from crossworld.release.rows import Json
from crossworld.system.parallel import batches

SPLITS = "train", "test"
IMAGE = pa.struct({"bytes": pa.binary(), "path": pa.string()})
TEXTS = pa.list_(pa.string())

_PAIR_TEXTS = "id", "query", "question", "answer_a", "answer_b", "category", "source_id"
_ROWS_WITH_IMAGES = 100  # in a row group, which a reader holds in memory whole


@dataclass(frozen=True)
class World:
    """One picture of a pair, with the letter that is right for it."""

    pair: Pair
    member: str  # A or B
    image: Path
    answer: str

    @property
    def id(self) -> str:
        return f"{self.pair.id}_{self.member}"


def worlds_of(release: ReleaseReader, split: str) -> Iterator[World]:
    """Both worlds of each pair of a split. A pair whose second answer is not known is left out whole."""
    for pair in release.pairs_in(split):
        if pair.answer_b:
            yield World(pair, "A", pair.image_a, pair.answer_a)
            yield World(pair, "B", pair.image_b, pair.answer_b)


def write_image_folder_tables(folder: Path) -> list[str]:
    """Write the table by which `datasets` reads each image folder of a release as pairs, and return their names.

    It is parquet, because from JSON Arrow would take options such as "2020-01-01" for times. The card must not
    name the files in `configs`: `datasets` would then serve its cached split for any other folder called `release`.
    """
    release = ReleaseReader(folder)
    image_columns = dict.fromkeys(("image_a_file_name", "image_b_file_name"), pa.string())
    names = []
    for split in SPLITS:
        if pairs := release.pairs_in(split):  # `datasets` refuses a split with no rows
            names.append(f"{split}/metadata.parquet")
            rows = list(_pair_rows(release, pairs, image_columns, lambda image: image.name))
            schema = pa.schema(_pair_columns(release, image_columns))
            pyarrow.parquet.write_table(pa.Table.from_pylist(rows, schema), folder / names[-1])
    return names


def write_pairs_with_images(path: Path, release: ReleaseReader, pairs: Iterable[Pair]) -> None:
    image_columns = dict.fromkeys(("image_a", "image_b"), IMAGE)
    write_with_images(path, _pair_columns(release, image_columns), _pair_rows(release, pairs, image_columns, embedded))


def _pair_columns(release: ReleaseReader, image_columns: dict[str, Any]) -> dict[str, Any]:
    return dict.fromkeys(_PAIR_TEXTS, pa.string()) | {"options": TEXTS} | image_columns | author_column(release)


def _pair_rows(
    release: ReleaseReader, pairs: Iterable[Pair], image_columns: Iterable[str], cell: Callable[[Path], object]
) -> Iterator[Json]:
    column_a, column_b = image_columns
    for pair in pairs:
        yield vars(pair) | {column_a: cell(pair.image_a), column_b: cell(pair.image_b)} | release.author_of(pair)


def author_column(release: ReleaseReader) -> dict[str, Any]:
    """The column `question_by`, if the release says who wrote its questions."""
    return {"question_by": pa.string()} if release.authors else {}


def embedded(image: Path) -> Json:
    return {"bytes": images.read_bytes(image), "path": image.name}


def write_with_images(path: Path, columns: dict[str, Any], rows: Iterable[Json]) -> None:
    """Write rows with the metadata that tells `datasets` which columns are images."""
    features = {name: {"_type": "Image"} for name, kind in columns.items() if kind == IMAGE}
    schema = pa.schema(columns, metadata={"huggingface": json.dumps({"info": {"features": features}})})
    path.parent.mkdir(exist_ok=True)
    with pyarrow.parquet.ParquetWriter(path, schema) as writer:
        for batch in batches(rows, _ROWS_WITH_IMAGES):
            writer.write_table(pa.Table.from_pylist(batch, schema))


def write_plain(path: Path, rows: list[Json]) -> None:
    """Write rows whose types speak for themselves, if there are any."""
    if rows:
        pyarrow.parquet.write_table(pa.Table.from_pylist(rows), path)
