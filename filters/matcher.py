"""Finding copies of a photo: by its bytes, then by perceptual hashes of its mirrored, turned and unpadded forms."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import imagehash
import numpy as np
from PIL import Image

from crossworld import files, images
from crossworld.errors import ImageError
from crossworld.parallel import threaded_map
from crossworld.reasons import Reason, Stop
from crossworld.records import Record
from crossworld.store import Store

_VERSION = 1
_MAX_DISTANCE = 10


class Fingerprint(Record):
    digest: str
    hashes: tuple[int, ...]  # upright first


@dataclass(frozen=True)
class Match:
    left: int
    right: int
    evidence: str


def fingerprints(paths: Sequence[Path], store: Store) -> list[Fingerprint | Stop]:
    def identify(path: Path) -> tuple[Path, str]:
        return path, files.digest(path.read_bytes()) if path.is_file() else str(path)

    entries = store.remember(
        "fingerprints",
        Fingerprint,
        list(threaded_map(identify, paths)),
        key=lambda known: (_VERSION, known[1]),
        compute=lambda missing: threaded_map(lambda known: _fingerprint(*known), missing),
    )
    return [entry.result for entry in entries]


def _fingerprint(path: Path, digest: str) -> Fingerprint | Stop:
    try:
        grey = np.asarray(Image.fromarray(images.load(path, 512)).convert("L"))
    except ImageError as error:
        return Stop(reason=Reason.BAD_IMAGE, detail=str(error))
    rows, columns = (np.flatnonzero(grey.std(axis) > 3) for axis in (1, 0))
    if len(rows) and len(columns):
        grey = grey[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
    forms = (np.rot90(side, turns) for side in (grey, grey[:, ::-1]) for turns in range(4))
    return Fingerprint(digest=digest, hashes=tuple(int(str(imagehash.phash(Image.fromarray(f))), 16) for f in forms))


def matches(left: Sequence[Fingerprint], right: Sequence[Fingerprint]) -> Iterator[Match]:
    upright = np.array([one.hashes[0] for one in right], np.uint64)
    for place, one in enumerate(left):
        distances = np.bitwise_count(np.array(one.hashes, np.uint64)[:, None] ^ upright).min(axis=0)
        for other in np.flatnonzero(distances <= _MAX_DISTANCE).tolist():
            same = one.digest == right[other].digest
            yield Match(place, int(other), "the same bytes" if same else f"pHash distance {distances[other]}")
