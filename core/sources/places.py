"""From what a user names, which may be a folder, a pattern or a hub data set, to the files that hold its rows."""

import re
from pathlib import Path

from crossworld.errors import InputError
from crossworld.settings import is_on_hub
from crossworld.sources.vqa import partner_of

_SHARD = re.compile(r"-\d+(-of-\d+)?(-[0-9a-f]{8,})?\.parquet$")
_TEXT_SUFFIXES = {".jsonl", ".json", ".csv", ".tsv"}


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
    return path / "release" if (path / "release" / "manifest.json").is_file() else path


def data_files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path] if path.exists() else _matches(path)
    texts = sorted(file for file in path.iterdir() if file.suffix.lower() in _TEXT_SUFFIXES and file.name[0] != ".")
    # Annotations are read along with their questions.
    texts = [file for file in texts if not ("annotations" in file.name and partner_of(file, "questions"))]
    return texts + sorted(path.rglob("[!.]*.parquet"))


def with_other_shards(file: Path) -> list[Path]:
    """Protecting one shard of a test set would leave the rest open."""
    if not (found := re.fullmatch(r"(.*)-\d+-of-(\d+).*\.parquet", file.name)):
        return [file]
    return sorted(
        one for one in file.parent.iterdir() if re.match(rf"{re.escape(found[1])}-\d+-of-{found[2]}", one.name)
    )


def refuse_mixed_splits(folder: Path, files: list[Path]) -> None:
    """As a source, a data set's whole folder would feed its test split into training."""
    splits = sorted({_SHARD.sub("", file.name) for file in files if _SHARD.search(file.name)})
    if len(splits) > 1:
        first = next(file for file in files if file.name.startswith(splits[0])).parent.relative_to(folder)
        raise InputError(f"{folder} holds the splits {', '.join(splits)}. Name one, by adding /{first / splits[0]}-*")


def _matches(pattern: Path) -> list[Path]:
    return sorted(file for file in pattern.parent.glob(pattern.name) if file.is_file()) if "*" in pattern.name else []


def _download(name: Path) -> Path:
    from huggingface_hub import snapshot_download

    parts = name.parts[2:] if name.parts[1:2] == ("datasets",) else name.parts[1:]
    repository, _, revision = "/".join(parts[:2]).partition("@")
    inside = "/".join(parts[2:])
    # A text file names its images by path, so they must come too.
    wanted = [inside, f"{inside}/*"] if inside and Path(inside).suffix not in _TEXT_SUFFIXES else None
    try:
        return Path(
            snapshot_download(repository, repo_type="dataset", revision=revision or None, allow_patterns=wanted), inside
        )
    except Exception as error:  # the hub's client raises many unrelated kinds
        raise InputError(f"Cannot get hf://datasets/{repository}: {' '.join(str(error).split())[:300]}") from None
