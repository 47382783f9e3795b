"""From what a user names, which may be a folder, a pattern or a hub data set, to the files that hold its rows."""

import glob
import os
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from crossworld.errors import InputError
from crossworld.run.remembered import STATE
from crossworld.settings import is_on_hub
from crossworld.sources.formats import serves_another

_TEXT_SUFFIXES = {".jsonl", ".ndjson", ".json", ".csv", ".tsv"}
_SHARDED_SUFFIXES = {".parquet", ".arrow"}
TABLE_SUFFIXES = *_TEXT_SUFFIXES, *_SHARDED_SUFFIXES
_TOOLS_FOLDERS = {".git", ".cache", ".huggingface", ".store", ".ipynb_checkpoints", "__pycache__", "__MACOSX"}


def exists(path: Path) -> bool:
    return is_on_hub(path) or path.exists() or bool(_matches(path))


def must_exist(path: Path) -> None:
    if not exists(path):
        raise InputError(f"{path}: no such file or folder")


def local(path: Path) -> Path:
    """The place on this machine: a hub data set is downloaded, and a run stands for its release."""
    if is_on_hub(path):
        path = _download(path)
    must_exist(path)
    return _release_if_run(path)


def folder_of(path: Path) -> Path:
    """The folder itself, or the one in which a file or all of a pattern's matches lie."""
    return next(folder for folder in (path, *path.parents) if folder.is_dir())


def files_under(path: Path, left_out: Path | None = None) -> Iterator[Path]:
    """Every file that a file, a folder or a pattern stands for, through links too, and each folder once."""
    seen = {left_out.resolve()} if left_out else set()

    def walk(folder: Path) -> Iterator[Path]:
        real = folder.resolve()
        if real in seen:
            return
        seen.add(real)
        if (release := _release_if_run(folder)) != folder:
            yield from walk(release)
            return
        if folder.name.startswith("datasets--") and (folder / "snapshots").is_dir():  # in the hub's cache
            yield from walk(folder / "snapshots")
            return
        with os.scandir(folder) as listing:
            entries = sorted(listing, key=lambda entry: entry.name)
        for entry in entries:
            if entry.is_file():
                yield folder / entry.name
            elif not entry.is_dir():
                raise InputError(f"{entry.path} is no file and no folder. If it is a link, its target is gone.")
            elif entry.name not in _TOOLS_FOLDERS:
                yield from walk(folder / entry.name)

    named = [path] if path.exists() else _matches(path)
    for one in named:
        yield from walk(one) if one.is_dir() else [one]


def data_files(path: Path, is_own: Callable[[Path], bool] = lambda _: False) -> list[Path]:
    """The tables of a source, and the files that a user's reader takes by `is_own`.

    Text tables in subfolders count only if the folder has no table of its own.
    """
    if not path.exists():
        return [file for one in _matches(path) for file in data_files(one, is_own)]
    if not path.is_dir() or is_own(path):
        return [path]
    files = visible_files(path)
    own = set(filter(is_own, files))
    tables = own | {file for file in files if file.name.lower().endswith(TABLE_SUFFIXES) and not serves_another(file)}
    sure = own | {file for file in tables if file.parent == path or file.suffix.lower() in _SHARDED_SUFFIXES}
    return sorted(sure or tables)


def visible_files(path: Path) -> list[Path]:
    """The files that a file, a folder or a pattern stands for, but those in hidden folders and in runs."""
    if not path.exists():
        found = {file for one in _matches(path) for file in visible_files(one)}
        return [file for file in found if not any(map(_holds_no_source, {*file.parents} - {*path.parents}))]
    if not path.is_dir():
        return [path]
    files = []
    for top, folders, names in os.walk(path):
        folders[:] = [one for one in folders if one[0] != "." and not _holds_no_source(Path(top, one))]
        files += [Path(top, name) for name in names if name[0] != "."]
    return files


def _holds_no_source(folder: Path) -> bool:
    return folder.name == "__MACOSX" or (folder / STATE).exists()


def picture_folders(paths: Iterable[Path]) -> list[Path]:
    """The paths that are folders without a table."""
    return [path for path in paths if path.is_dir() and not data_files(path)]


def with_other_shards(file: Path) -> list[Path]:
    """All the shards of the split that a file belongs to, since protecting one would leave the rest open."""
    if not (found := re.fullmatch(r"(.*)-\d+-of-(\d+).*\.(parquet|arrow)", file.name)):
        return [file]
    return sorted(file.parent.glob(f"{glob.escape(found[1])}-*[0-9]-of-{found[2]}*.{found[3]}"))


def _release_if_run(folder: Path) -> Path:
    return folder / "release" if (folder / "release" / "manifest.json").is_file() else folder


def _matches(pattern: Path) -> list[Path]:
    if not any("*" in part for part in pattern.parts):
        return []
    # Only a star is special, since brackets and question marks occur in the names of real folders.
    escaped = "*".join(map(glob.escape, str(pattern).split("*")))
    return sorted(map(Path, glob.glob(escaped, recursive=True)))  # noqa: PTH207  (the pattern may be absolute)


def _download(name: Path) -> Path:
    from huggingface_hub import snapshot_download

    parts = name.parts[2:] if name.parts[1:2] == ("datasets",) else name.parts[1:]
    repository, _, revision = "/".join(parts[:2]).partition("@")
    inside = "/".join(parts[2:])
    # A text file names its images by path, so they must come too.
    wanted = [inside, f"{inside}/*"] if inside and Path(inside).suffix not in _TEXT_SUFFIXES else None
    try:
        folder = snapshot_download(repository, repo_type="dataset", revision=revision or None, allow_patterns=wanted)
    except Exception as error:  # the hub's client raises many unrelated kinds
        raise InputError(f"Cannot get hf://datasets/{repository}: {' '.join(str(error).split())[:300]}") from None
    return Path(folder, inside)
