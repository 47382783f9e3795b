"""Reading any source or set as rows."""

import os
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from itertools import islice
from pathlib import Path
from typing import Any

from crossworld.errors import InputError
from crossworld.parts.own import OwnPart
from crossworld.sources import photos, places, sets, splits
from crossworld.sources.cells import PartError, RowError
from crossworld.sources.files import UnknownFormatError
from crossworld.sources.items import save_image, write_items
from crossworld.sources.own import OwnReader
from crossworld.sources.reader import BuiltInFormats, Reader
from crossworld.sources.rows import Row, Source, UnsuitableError
from crossworld.sources.snapshot import Snapshot
from crossworld.sources.splits import DataSplit

__all__ = ["PartError", "Reader", "Reading", "Row", "RowError", "UnsuitableError"]

_SAMPLE = 50  # rows from which a file is told to hold a train split


@dataclass(frozen=True)
class Reading:
    """The settings that sources and sets are read with, and the ways to read them."""

    images: Path | None = None
    columns: Mapping[Any, str] = field(default_factory=dict)
    keep: Callable[[bytes], Path | None] | None = None  # see `Source`
    out: Path | None = None  # the command's own folder, which is no part of a set that it lies in
    beside_train: Collection[Path] = ()  # sources that are named along with a file of train rows in their folder
    readers: Sequence[OwnPart] = ()  # the user's, which are asked in this order, before the built-in one

    def source(self, path: Path) -> Iterator[Row]:
        """Every row of a file, a folder of files or a release, in order. An unreadable one has its `problem`.

        Where the rows belong to several splits, all but those of the least held-out one are marked `is_held_out`.
        """
        return self._marked_rows(path, sweep=False)

    def along_with(self, sources: Sequence[Path]) -> "Reading":
        """A reading that takes the sources of one folder for one data set, as when the shell expands `data/*`."""

        def holds_train(file: Path) -> bool:
            return DataSplit.TRAIN in map(splits.of_row, islice(self._glance_at(file), _SAMPLE))

        files = [path for path in sources if path.is_file()] if len(sources) > 1 else []
        with_train = {file.parent for file in files if holds_train(file)}
        return replace(self, beside_train={file for file in files if file.parent in with_train})

    def tables(self, path: Path) -> tuple[list[Path], list[Path]]:
        """The files that hold a source's rows, and those in its folder that are of no known format.

        A folder or a pattern that has only photos stands for a table itself.
        """
        path = places.local(path)
        if path.is_file():
            return [path], []
        tables, unknown = [], []
        for file in places.data_files(path, partial(self._is_own, named=path)):
            if photos.is_photo(file) and not self._own_reader(file):  # a pattern has matched it
                continue
            try:
                if not self._own_reader(file):
                    next(self._glance_at(file), None)
                tables.append(file)
            except UnknownFormatError:
                is_surely_data = file.suffix == ".parquet" or file.stem in ("train", "test") or not path.is_dir()
                if is_surely_data and file.stat().st_size:
                    raise
                unknown.append(file)
        if not tables:
            _check_bare_photos(path, unknown)
            return [path], unknown
        folder = path if path.is_dir() else Path(os.path.commonpath([table.parent for table in tables]))
        splits.refuse_mixed_files(path, folder, tables)
        return tables, unknown

    def set(self, path: Path, others: Sequence[Path] = ()) -> Iterator[Row]:
        """All that a file, a folder or a release holds: every row with all its images, and the images of no row.

        `others` are the folders of pictures that are named along with it, where its images may lie too.
        """

        def rows_of(file: Path, own_picture: sets.Finder) -> Iterator[Row]:
            # `images` was given for the sources, and may hold other photos under the same names, so it comes later.
            roots = places.folder_of(file), *filter(None, [self.images]), *others
            return self._rows(Source(file, roots, self.columns, self.keep, sweep=True, own_picture=own_picture))

        path = places.local(path)
        return sets.rows_of_set(path, rows_of, self.out, partial(self._is_own, named=path))

    def snapshot(self, path: Path, target: Path, others: Sequence[Path] = (), held_out_only: bool = False) -> bool:
        """If a user's reader reads any of a set, write the set as a jsonl file that needs none, and return True.

        `Reading().set(target)` then gives the rows of `set(path, others)`, or those of `held_out(path)`.
        """
        if not self.readers:
            return False
        place = places.local(path)
        files = self.tables(path)[0] if held_out_only else [place, *sets.files_of(place, self.out)]
        if not any(self._is_own(file, named=place) for file in files):
            return False
        reading = replace(self, keep=partial(save_image, target.parent))
        rows = reading.held_out(path) if held_out_only else reading.set(path, others)
        write_items(map(Snapshot.record_of, rows), target, target.parent)
        return True

    def held_out(self, path: Path) -> Iterator[Row]:
        """The rows that are set aside from a source, as a set."""
        return (row for row in self._marked_rows(path, sweep=True) if row.is_held_out)

    def _marked_rows(self, path: Path, sweep: bool) -> Iterator[Row]:
        """A source's rows, with `is_held_out` set."""
        tables, _ = self.tables(path)

        @cache
        def lowest_split() -> DataSplit:
            if path in self.beside_train:
                return DataSplit.TRAIN
            lowest = DataSplit.TEST
            for row in (row for table in tables for row in self._glance_at(table) if not row.problem):
                lowest = min(lowest, splits.of_row(row))
                if lowest <= DataSplit.TRAIN:
                    break
            return lowest

        is_empty = True
        for table in tables:
            # A shard is named for its one split, which spares reading a large data set twice.
            surely_used = max(DataSplit.TRAIN, splits.of_shard(table))
            for row in self._rows_in(table, sweep):
                split = splits.of_row(row)
                row.is_held_out = split > surely_used and split > lowest_split()
                is_empty = False
                yield row
        if is_empty:
            raise InputError(f"{path}: its reader gave no rows")

    def _glance_at(self, file: Path) -> Iterator[Row]:
        """A file's rows, without making files of their embedded images."""
        return replace(self, keep=None)._rows_in(file)

    def _rows_in(self, file: Path, sweep: bool = False) -> Iterator[Row]:
        if (photos.is_photo(file) or not file.is_file()) and not self._is_own(file, named=file):
            return photos.rows_of_photos(file)
        roots = *filter(None, [self.images]), places.folder_of(file)
        return self._rows(Source(file, roots, self.columns, self.keep, sweep=sweep))

    def _rows(self, source: Source) -> Iterator[Row]:
        reader: Reader = self._own_reader(source.path) or BuiltInFormats()
        return reader.rows(source)

    def _own_reader(self, path: Path) -> OwnReader | None:
        """The first of the user's readers that takes a file or a folder."""
        return next((one for one in map(OwnReader.of, self.readers) if one.takes(path, self.columns)), None)

    def _is_own(self, path: Path, named: Path) -> bool:
        """Whether a user's reader takes a path. It is the one that the user has `named`, or was found under that."""
        if not self.readers or not path.exists():
            return False
        if path == named:
            return bool(self._own_reader(path))
        if sets.is_paperwork(path) or not (reader := self._own_reader(path)):
            return False
        # One that takes whatever is unknown does not mean a folder's scripts and settings. YAML may be either.
        return reader.chooses_its_files or path.suffix in (".yaml", ".yml") or not sets.is_no_data(path)


def _check_bare_photos(path: Path, unknown: Sequence[Path]) -> None:
    """Refuse a table that may hold the photos' questions, or say which are for testing. A photo's side file is none."""
    if not (found := photos.photos_in(path)):
        raise InputError(f"{path} holds no rows of a known format, and no photos")
    names = {*found, *(photo.with_suffix("") for photo in found)}
    for file in unknown:
        if file.with_suffix("") not in names:
            raise InputError(
                f"{file}: format not recognised. If it holds the photos' questions, map its columns with --column. "
                "To have their questions written, move it out of the folder."
            )
