"""Finding copies of a photo, for the build, the splits and the audit alike.

Equal bytes are a match. Perceptual hashes and embeddings each propose others, and `geometry` confirms them.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import tee
from pathlib import Path

import cv2
import imagehash
import numpy as np
from PIL import Image
from threadpoolctl import threadpool_limits

from crossworld import files, images
from crossworld.errors import ImageError, InputError
from crossworld.filters.matcher import shortlist
from crossworld.filters.matcher.geometry import Details, details_of, overlay
from crossworld.filters.matcher.views import view_of
from crossworld.images import Floats, Pixels
from crossworld.models import Model
from crossworld.parallel import threaded_in_bulk, threaded_map
from crossworld.progress import track
from crossworld.reasons import Reason, Stop
from crossworld.records import Record
from crossworld.release.split import groups_of
from crossworld.store import Store

VERSION = 1  # part of the store's keys: raise it when a view, a hash, an embedding or the details would differ
_LOOKS = 16_000  # close looks at unrelated photos that one search may spend
_PATIENCE = 2, 8  # the least and the most unrelated neighbours to look at, for each photo
_NEAR_MISS = 0.8


class Fingerprint(Record):
    hashes: tuple[int, ...]
    vectors: bytes


class Evidence(Record):
    method: str  # "bytes", "hash", "geometry", "question" or "question and options"; "none" for a near miss
    hash_distance: int | None = None
    similarity: float | None = None
    inliers: int | None = None
    agreement: float | None = None

    def __str__(self) -> str:
        if self.agreement is None:
            return f"the same {self.method}"
        return f"{self.agreement:.0%} of the detail agrees; similarity {self.similarity}, pHash {self.hash_distance}"


_Found = tuple[tuple[str, str], Evidence]


@dataclass(frozen=True)
class Match:
    left: Path
    right: Path
    evidence: Evidence

    @property
    def is_copy(self) -> bool:
        return self.evidence.method != "none"


@dataclass(frozen=True)
class Photos:
    """Photos that are ready to be searched. Files with equal bytes are one photo."""

    paths: dict[str, list[Path]]  # by content
    prints: dict[str, Fingerprint]
    unreadable: dict[Path, Stop]

    @cached_property
    def digests(self) -> list[str]:
        return sorted(self.prints)  # so that no result depends on the order of the input

    @cached_property
    def index(self) -> shortlist.Index:
        prints = [self.prints[digest] for digest in self.digests]
        vectors = np.frombuffer(b"".join(one.vectors for one in prints), np.float16).reshape(len(prints), 2, -1)
        hashes = np.array([one.hashes for one in prints], np.uint64)
        return shortlist.Index(hashes, np.ascontiguousarray(vectors.swapaxes(0, 1), np.float32))


class Matcher:
    def __init__(self, model: Model, store: Store) -> None:
        self.model, self.store = model, store

    def photos(self, paths: Sequence[Path]) -> Photos:
        by_content: dict[str, list[Path]] = {}
        unreadable: dict[Path, Stop] = {}
        distinct = list(dict.fromkeys(paths))
        for path, digest in zip(distinct, threaded_in_bulk(_digest, distinct), strict=True):
            if isinstance(digest, Stop):
                unreadable[path] = digest
            else:
                by_content.setdefault(digest, []).append(path)
        entries = self.store.remember(
            "fingerprints",
            Fingerprint,
            list(by_content),
            key=lambda digest: (VERSION, self.model.identity, digest),
            compute=lambda missing: self._fingerprints([by_content[digest][0] for digest in missing]),
        )
        prints = {}
        for digest, entry in zip(by_content, entries, strict=True):
            if isinstance(entry.result, Stop):
                unreadable |= dict.fromkeys(by_content[digest], entry.result)
            else:
                prints[digest] = entry.result
        return Photos(by_content, prints, unreadable)

    def search(self, left: Photos, right: Photos) -> list[Match]:
        """The copies between two sets, and the near misses. Give one set twice for the copies within it."""
        if not (left.prints and right.prints):
            return []
        is_swapped = len(left.prints) > len(right.prints)
        few, many = (right, left) if is_swapped else (left, right)
        found = {(digest, digest): Evidence(method="bytes") for digest in few.prints.keys() & many.prints.keys()}
        key = VERSION, self.model.identity, few.digests, many.digests
        compared = self.store.one("matches", list[_Found], key, lambda: list(self._compare(few, many)))
        found |= {pair[::-1] if is_swapped else pair: evidence for pair, evidence in compared}
        return [
            Match(one, other, evidence)
            for (ours, theirs), evidence in sorted(found.items())
            for one in left.paths[ours]
            for other in right.paths[theirs]
        ]

    def copies_among(self, paths: Sequence[Path]) -> dict[Path, int]:
        """For each photo a number that it shares with its copies, and with theirs."""
        places = {path: n for n, path in enumerate(dict.fromkeys(paths))}
        matches = self.search(*[self.photos(list(places))] * 2) if len(places) > 1 else []
        links = ((places[match.left], places[match.right]) for match in matches if match.is_copy)
        return dict(zip(places, groups_of(len(places), links), strict=True))

    def _fingerprints(self, paths: list[Path]) -> Iterator[Fingerprint | Stop]:
        from crossworld.filters.matcher.embedding import embed

        seen, to_embed = tee(threaded_map(_view_and_hashes, paths, ahead=32))
        vectors = embed(self.model, (one[0] for one in to_embed if not isinstance(one, Stop)))

        def fingerprint(hashes: tuple[int, ...], found: Floats | Stop) -> Fingerprint | Stop:
            return (
                found
                if isinstance(found, Stop)
                else Fingerprint(hashes=hashes, vectors=found.astype(np.float16).tobytes())
            )

        return (one if isinstance(one, Stop) else fingerprint(one[1], next(vectors)) for one in seen)

    def _compare(self, few: Photos, many: Photos) -> Iterator[_Found]:
        neighbours = shortlist.by_embedding(few.index, many.index)
        close_hashes = shortlist.by_hash(few.index, many.index)
        patience = int(np.clip(_LOOKS // len(neighbours), *_PATIENCE))

        def look_around(row: int) -> list[_Found]:
            """Down the list of neighbours, for as long as copies keep turning up."""
            results, misses, ours = [], 0, None
            for column in dict.fromkeys([*close_hashes[row], *neighbours[row]]):
                if misses >= patience and column not in close_hashes[row]:
                    break
                if (pair := (few.digests[row], many.digests[column]))[0] != pair[1]:
                    ours = ours or self._details(few, pair[0])
                    evidence = _weigh(few.index, row, many.index, column, ours, self._details(many, pair[1]))
                    misses += evidence.method == "none" and column not in close_hashes[row]
                    if evidence.method != "none" or (evidence.similarity or 0) >= _NEAR_MISS:
                        results.append((pair, evidence))
            return results

        rows = threaded_map(look_around, range(len(neighbours)))
        with threadpool_limits(1, "blas"):  # the looks are small and run side by side already
            for results in track(rows, "compare photos", len(neighbours)):
                yield from results

    def _details(self, photos: Photos, digest: str) -> Details:
        """Made when first needed: most photos of a large set are never on a shortlist."""

        def make() -> Details:
            try:
                return details_of(view_of(photos.paths[digest][0]))
            except ImageError as error:
                raise InputError(f"{error}, though it could be read a moment ago") from None

        return self.store.one("details", Details, (VERSION, digest), make)


def _digest(path: Path) -> str | Stop:
    try:
        return files.digest(images.read_bytes(path))
    except ImageError as error:
        return Stop(reason=Reason.BAD_IMAGE, detail=str(error))


def _view_and_hashes(path: Path) -> tuple[Pixels, tuple[int, ...]] | Stop:
    try:
        view = view_of(path)
    except ImageError as error:
        return Stop(reason=Reason.BAD_IMAGE, detail=str(error))
    grey = cv2.resize(cv2.cvtColor(view, cv2.COLOR_RGB2GRAY), (32, 32), interpolation=cv2.INTER_AREA)
    if grey.std() < 1:  # its hash would be noise
        return view, (0,) * 8
    forms = (np.rot90(side, turns) for side in (grey, grey[:, ::-1]) for turns in range(4))
    return view, tuple(int.from_bytes(np.packbits(imagehash.phash(Image.fromarray(f)).hash).tobytes()) for f in forms)


def _weigh(
    few: shortlist.Index, row: int, many: shortlist.Index, column: int, ours: Details, theirs: Details
) -> Evidence:
    distances = np.bitwise_count(few.hashes[row] ^ many.hashes[column, 0])
    is_close = distances.min() <= shortlist.MAX_DISTANCE + 6
    laid = overlay(ours, theirs, int(distances.argmin()) if is_close else None)
    return Evidence(
        method="none" if not laid.is_copy else "geometry" if laid.inliers else "hash",
        hash_distance=int(distances.min()),
        similarity=round(float((few.vectors[:, row] @ many.vectors[:, column].T).max()), 2),
        inliers=laid.inliers,
        agreement=round(laid.agreement, 2),
    )
