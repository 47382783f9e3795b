"""Saving what a user has put into a release, or changed there, before the next release takes its place."""

import json
import re
from collections.abc import Iterator
from itertools import count
from pathlib import Path

from crossworld.run.departures import some_of
from crossworld.system import files
from crossworld.system.progress import note

_MANIFEST = "manifest.json"
_IMAGE_FOLDERS = "train", "test"
_WORLD = re.compile(r"idx\d+_(original|edited)\.jpg")
_TABLES_AND_ARCHIVES = {".jsonl", ".parquet", ".arrow", ".tsv", ".csv", ".zip", ".tar", ".gz", ".tgz", ".xz", ".zst"}


def save_own_files(old: Path, new: Path, shelf: Path) -> None:
    """Move the user's files out of the `old` release: into the `new` one, or to a numbered folder in `shelf`.

    What may hold pairs does not go on, since those may have changed sides or been rejected. Each move is one rename,
    so after a crash another call does the rest.
    """
    aside = next(folder for number in count(1) if not (folder := shelf / str(number)).exists())
    set_aside = []
    for name in _own_files(old, new):
        target = new / name
        if "/" in name or target.exists() or _may_hold_pairs(old / name):
            target = aside / name
            set_aside.append(name)
        target.parent.mkdir(parents=True, exist_ok=True)
        (old / name).rename(target)
    if set_aside:
        note(f"Moved to {aside}, as you changed or added them and the new release may differ: {some_of(set_aside)}.")


def _own_files(old: Path, new: Path) -> Iterator[str]:
    """The files and folders that the release was not written with, or that have changed since."""
    checksums = _checksums_in(old)
    for path in _entries(old):
        name = path.relative_to(old).as_posix()
        twin = new / name
        if not path.is_file():
            yield name
        elif name == _MANIFEST or (twin.is_file() and path.samefile(twin)):
            continue
        elif name in checksums:
            if files.checksum(path) != checksums[name]:
                yield name
        elif not (twin.is_file() and files.checksum(path) == files.checksum(twin)):
            yield name


def _entries(release: Path) -> Iterator[Path]:
    """All that is in the release's folder, with each image folder's content in place of that folder."""
    for path in sorted(release.iterdir()):
        if path.name in _IMAGE_FOLDERS and path.is_dir() and not path.is_symlink():
            yield from sorted(path.iterdir())
        else:
            yield path


def _checksums_in(release: Path) -> dict[str, str]:
    """Those of the manifest. With none to read, no file can be told from the user's, so none is deleted."""
    try:
        return dict(json.loads((release / _MANIFEST).read_bytes())["files"])
    except (OSError, ValueError, KeyError, TypeError):
        return {}


def _may_hold_pairs(path: Path) -> bool:
    if path.name.startswith("."):  # such as .git, which no reader of data looks into
        return False
    inside = [path, *path.rglob("*")] if path.is_dir() else [path]
    return any(one.suffix.lower() in _TABLES_AND_ARCHIVES or _WORLD.fullmatch(one.name) for one in inside)
