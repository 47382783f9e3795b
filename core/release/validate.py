"""Checking a release against every rule of the format."""

import hashlib
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from crossworld.errors import ImageError
from crossworld.imaging import images
from crossworld.imaging.geometry import CANVAS, JPEG_BLOCK, Box, Size
from crossworld.imaging.photos import DECODING
from crossworld.pairs import Pair
from crossworld.records import Record
from crossworld.release.manifest import NAME, Manifest
from crossworld.release.reader import Listing, ReleaseReader, is_inside
from crossworld.run.store import Store
from crossworld.system import files
from crossworld.system.parallel import threaded_in_bulk, threaded_map
from crossworld.text.keys import question_key


class Worlds(Record):
    """What decoding a pair's two images shows."""

    sizes: tuple[Size, Size]
    changed: Box | None  # around all pixels that differ, if they have one size


def validate(release: Path | str) -> list[str]:
    """Every rule that the release breaks, each with its file and row."""
    return problems_of(ReleaseReader(Path(release)))


def problems_of(reader: ReleaseReader, store: Store | None = None) -> list[str]:
    """As `validate`. Each image is read and hashed, but not decoded if the store knows what its bytes show."""
    problems = reader.problems
    with_options = bool(reader.manifest and reader.manifest.settings.get("questions") == "question+options")
    first_seen: dict[str, tuple[str | None, str]] = {}  # the split and the place of each image's hash and question
    checksums: dict[str, str] = {}  # by file name
    listings = (listing for _, listing in reader.listings)
    checked = threaded_map(partial(_check_images, reader.folder, store), listings)
    for (pair, listing), (image_problems, own_checksums) in zip(reader.listings, checked, strict=True):
        problems += [f"{listing.place}: {problem}" for problem in image_problems]
        checksums |= own_checksums
        texts = [pair.question, *sorted(pair.options)] if with_options else [pair.question]
        marks = [("an image", checksum) for checksum in own_checksums.values()]
        marks.append(("its question", "\n".join(map(question_key, texts))))
        for kind, mark in marks:
            split, place = first_seen.setdefault(mark, (pair.split, listing.place))
            if split != pair.split:
                problems.append(f"{listing.place}: {kind} is also in {place}")
    if reader.manifest:
        problems += _against_manifest(reader.folder, reader.manifest, reader.listings, checksums)
    return problems


def examine(paths: Sequence[Path], names: Sequence[Path | str], store: Store | None) -> tuple[Worlds, list[str]]:
    """What a pair's two files show, and their checksums. One that cannot be decoded raises an error with its name."""
    contents = list(map(images.read_bytes, paths))
    checksums = [hashlib.sha256(data).hexdigest() for data in contents]

    def decoded() -> Worlds:
        a, b = (images.decode(data, name, images.MAX_NATIVE) for data, name in zip(contents, names, strict=True))
        changed = images.bounding_box(images.differs(a, b)) if a.shape == b.shape else None
        return Worlds(sizes=(images.size_of(a), images.size_of(b)), changed=changed)

    worlds = store.one("worlds", Worlds, (DECODING, checksums), decoded) if store else decoded()
    return worlds, checksums


def _check_images(folder: Path, store: Store | None, listing: Listing) -> tuple[list[str], dict[str, str]]:
    """The problems with a pair's images, and the checksums of their files."""
    names, region = listing.image_names, listing.region
    try:
        worlds, checksums = examine([folder / name for name in names], names, store)
    except ImageError as error:
        return [str(error)], {}
    problems = [
        f"{name} must be {CANVAS}×{CANVAS}"
        for name, size, needed in zip(names, worlds.sizes, listing.on_canvas, strict=True)
        if needed and size != (CANVAS, CANVAS)
    ]
    if (changed := worlds.changed) is not None:
        if not changed.area:
            problems.append("its two worlds are the same picture")
        elif region and changed.clip(region.snap(JPEG_BLOCK)) != changed:
            problems.append(f"its worlds differ outside the edited region {list(region)}")
    return problems, dict(zip(names, checksums, strict=True))


def _against_manifest(
    folder: Path, manifest: Manifest, listings: list[tuple[Pair, Listing]], checksums: dict[str, str]
) -> Iterator[str]:
    """`checksums` are those of the files that have been read already."""

    def problem(name: str) -> str | None:
        if name not in manifest.files:
            return f"{name}: not listed in {NAME}"
        if name not in checksums and not (is_inside(name) and (folder / name).is_file()):
            return f"{name}: listed in {NAME}, but missing"
        checksum = checksums.get(name) or files.checksum(folder / name)
        return None if checksum == manifest.files[name] else f"{name}: its checksum has changed"

    needed = {"train.jsonl", "test.jsonl", "qc.jsonl", "README.md"}
    needed |= {name for _, listing in listings for name in listing.image_names}
    yield from filter(None, threaded_in_bulk(problem, sorted(needed | manifest.files.keys())))
    for split, count in manifest.pairs.items():
        found = sum(pair.split == split for pair, _ in listings)
        if found != count:
            yield f"{split}.jsonl: it has {found} sound pairs, and {NAME} says {count}"
