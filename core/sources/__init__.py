"""Reading any source or set as rows. To add a format, write a `Reader` in a file of its own and list it in FORMATS."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path
from typing import Any

from crossworld.errors import InputError
from crossworld.sources import places
from crossworld.sources.aokvqa import AOkVqa
from crossworld.sources.cells import RowError
from crossworld.sources.cwbench import CwBenchTest
from crossworld.sources.files import UnknownFormatError, records_in, unknown_format
from crossworld.sources.gqa import Gqa
from crossworld.sources.llava import Llava
from crossworld.sources.plain import Plain
from crossworld.sources.reader import Reader
from crossworld.sources.rows import Row, Source, UnsuitableError
from crossworld.sources.verl import Verl
from crossworld.sources.vlmevalkit import VlmEvalKit
from crossworld.sources.vqa import Vqa

__all__ = ["Reading", "Row", "RowError", "UnsuitableError"]

FORMATS: tuple[type[Reader], ...] = (CwBenchTest, Verl, Llava, AOkVqa, Vqa, Gqa, VlmEvalKit, Plain)
IMAGE_SUFFIXES = {".jpg", ".jpeg", ".jfif", ".png", ".webp", ".avif", ".bmp", ".gif", ".tif", ".tiff", ".ppm", ".heic"}
_SAMPLE = 50  # records that a format is recognised from, so that a damaged first row does not hide it


@dataclass(frozen=True)
class Reading:
    images: Path | None = None
    columns: Mapping[Any, str] = field(default_factory=dict)
    keep: Callable[[bytes], Path | None] | None = None  # see `Source`

    def source(self, path: Path) -> Iterator[Row]:
        """Every row of a file, a folder of files or a release, in order. An unreadable one has its `problem`."""
        files = places.data_files(path := places.local(path))
        if path.is_dir():
            places.refuse_mixed_splits(path, files)
        rows = self._rows_in(path, files, images_first=True)
        if not (first := next(rows, None)):
            raise InputError(f"{path} holds no rows of a known format")
        yield from chain([first], rows)

    def set(self, path: Path) -> Iterator[Row]:
        """As `source`, and also the images in a folder that no row names."""
        path = places.local(path)
        files = list(dict.fromkeys(chain.from_iterable(map(places.with_other_shards, places.data_files(path)))))
        named = set()
        # `images` was given for the sources, and may hold other photos under the same names, so it comes last.
        for row in self._rows_in(path, files, images_first=False):
            named.update(row.all_images)
            yield row
        for file in sorted(path.rglob("[!.]*")) if path.is_dir() else []:
            if file.suffix.lower() in IMAGE_SUFFIXES and file not in named:
                name = file.relative_to(path).as_posix()
                yield Row(id=name, origin=f"{path.name}/{name}", images=[file])

    def _rows_in(self, named: Path, files: list[Path], images_first: bool) -> Iterator[Row]:
        for file in files:
            roots = [file.parent, *filter(None, [self.images])][:: -1 if images_first else 1]
            is_side_file = named.is_dir() and file.suffix != ".parquet" and file.stem not in ("train", "test")
            is_empty_split = named.is_dir() and not file.stat().st_size
            with suppress(*[UnknownFormatError] * (is_side_file or is_empty_split)):
                yield from _rows(Source(file, tuple(roots), self.columns, self.keep))


def _rows(source: Source) -> Iterator[Row]:
    path, name, stem = source.path, source.path.name, source.path.stem
    records = records_in(path, source.columns)
    sample = list(islice(records, _SAMPLE))
    readable = [record for _, record in sample if isinstance(record, dict)]
    kind = next((kind for record in readable for kind in FORMATS if kind.recognises(record)), None)
    if not kind:
        place, first = sample[0] if sample else ("it", RowError("it has no rows"))
        raise unknown_format(path, f"{place} has {', '.join(first):.300}" if isinstance(first, dict) else str(first))
    reader = kind(source, [record for record in readable if kind.recognises(record)])

    def blank(number: int, place: str) -> Row:
        return Row(f"{stem}-{number}", f"{name}, {place}", path, reader.name, carried={"data_source": stem})

    for number, (place, record) in enumerate(chain(sample, records), 1):
        rows = [blank(number, place)]
        try:
            if isinstance(record, RowError):
                raise record
            for turn, part in enumerate(reader.split(record)):
                rows += [blank(number, place)] if turn else []
                reader.read(part, rows[-1])
        except RowError as error:
            rows[-1].problem = str(error)
        except KeyError as error:
            rows[-1].problem = f"it has no {error}, which {reader.name} rows need"
        except (LookupError, TypeError, AttributeError, ValueError) as error:
            rows[-1].problem = f"it does not have the shape of {reader.name} rows ({error})"
        yield from rows
