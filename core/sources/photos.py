"""A source of bare photos: an image file, or a folder of them. The planner writes their questions."""

from collections.abc import Iterator
from pathlib import Path

from crossworld.sources import places
from crossworld.sources.rows import IMAGE_SUFFIXES, Row
from crossworld.sources.splits import split_named


def is_photo(file: Path) -> bool:
    return file.suffix.lower() in IMAGE_SUFFIXES and not file.is_dir()


def photos_in(path: Path) -> list[Path]:
    """The image files that a file, a folder or a pattern stands for."""
    return sorted(filter(is_photo, places.visible_files(path)))


def rows_of_photos(path: Path) -> Iterator[Row]:
    """A row for each photo. A folder on the way to it, such as `test` in `test/cats/1.jpg`, may name its split."""
    folder = places.folder_of(path)
    for photo in photos_in(path):
        name = photo.relative_to(folder)
        row = Row(name.as_posix(), f"{folder.name}/{name.as_posix()}", path, "photos", [photo], has_own_id=True)
        row.carried["data_source"] = folder.name
        row.split = str(name.parent) if split_named(str(name.parent)) else ""
        yield row
