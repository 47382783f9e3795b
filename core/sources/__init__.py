"""Reading any source or set as rows. To add a format, write a module like `plain` and list it in FORMATS."""

from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

from crossworld.errors import InputError
from crossworld.sources import aokvqa, cwbench, plain, verl
from crossworld.sources.rows import Row, RowError, Source, json_records

__all__ = ["Row", "RowError", "read_set", "read_source"]

FORMATS = (aokvqa, cwbench, verl, plain)
IMAGE_SUFFIXES = {".jpg", ".jpeg", ".jfif", ".png", ".webp", ".avif", ".bmp", ".gif", ".tif", ".tiff", ".ppm"}
_SAMPLE = 20  # rows looked at to recognise a format, so that a damaged first row does not hide it


class UnknownFormatError(InputError):
    pass


def read_source(path: Path, images: Path | None = None) -> Iterator[Row]:
    """Every row of a file, in order. One that cannot be read comes with its `problem`."""
    return _rows(Source(path, (images, path.parent) if images else (path.parent,)))


def _rows(source: Source) -> Iterator[Row]:
    path = source.path
    if not path.is_file():
        raise InputError(f"{path}: {'a folder, not a source file' if path.is_dir() else 'no such file'}")
    records = json_records(path)
    sample = list(islice(records, _SAMPLE))
    readable = [record for _, record in sample if isinstance(record, dict)]
    reader = next((reader for record in readable for reader in FORMATS if reader.recognises(record)), None)
    if not reader:
        place, first = sample[0] if sample else ("", None)
        found = f"{place} has {', '.join(first)}" if isinstance(first, dict) else f"{place}: {first}"
        needs = "Rows need `image`, `question` and `answer`; docs/sources.md lists the formats."
        raise UnknownFormatError(f"{path}: format not recognised ({found if sample else 'it has no rows'}). {needs}")
    for number, (place, record) in enumerate(chain(sample, records), 1):
        row = Row(
            id=f"{path.stem}-{number}", origin=f"{path.name}, {place}", source=path, carried={"data_source": path.stem}
        )
        try:
            if isinstance(record, RowError):
                raise record
            reader.read(record, row, source)
        except RowError as error:
            row.problem = str(error)
        except (LookupError, TypeError, AttributeError) as error:
            row.problem = f"it does not have the shape of {reader.NAME} rows ({error!r})"
        yield row


def read_set(path: Path, images: Path | None = None) -> Iterator[Row]:
    """Every row of a release, a run's release, a source file, or a folder of images and source files."""

    def rows_of(file: Path) -> Iterator[Row]:
        # `images` was given for the sources, and may hold other photos under the same names, so it comes last.
        return _rows(Source(file, (file.parent, images) if images else (file.parent,)))

    if (path / "release" / "manifest.json").is_file():
        path = path / "release"
    if not path.is_dir():
        yield from rows_of(path)
        return
    listed: set[Path] = set()
    for file in sorted([*path.glob("*.jsonl"), *path.glob("*.json")]):
        try:
            for row in rows_of(file):
                listed.update(row.all_images)
                yield row
        except UnknownFormatError:  # a manifest or another side file
            if file.stem in ("train", "test") and file.stat().st_size:
                raise
    for file in sorted(path.rglob("*")):
        if file.suffix.lower() in IMAGE_SUFFIXES and not file.name.startswith("._") and file not in listed:
            name = file.relative_to(path).as_posix()
            yield Row(id=name, origin=f"{path.name}/{name}", images=[file])
