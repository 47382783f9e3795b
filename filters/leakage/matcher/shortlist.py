"""Which pairs of views are worth a close look.

Each view is compared with each, in blocks of matrix arithmetic, unless both sets are large. Then `cells` and
`hash_orders` find nearly the same pairs, in a time that grows about as the sets do.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from crossworld.filters.leakage.matcher import cells, hash_orders
from crossworld.filters.leakage.matcher.index import (
    MAX_DISTANCE,
    MIN_SIMILARITY,
    MIN_SIMILARITY_OF_PARTS,
    Index,
    Rows,
)
from crossworld.imaging.images import Floats
from crossworld.system.parallel import batches, threaded_map

DEPTH = 48  # neighbours that may get a close look
LARGE = 20_000  # views; to compare a view with so many takes a tenth as long as its close looks
_DEPTH_OF_DRAWINGS = 2048  # an embedding cannot tell one template's pages apart, so their sketches choose from these
_BLOCK = 2**24  # similarities held at a time
_BATCH = 2048  # rows whose lists are held at a time

Shortlist = tuple[int, list[int], Rows]  # one of our rows, their rows with a close hash, and its neighbours


def shortlists(ours: Index, theirs: Index, rows: Rows) -> Iterator[list[Shortlist]]:
    """The shortlists of these rows, which must ascend, in batches."""
    if min(len(rows), len(theirs)) > LARGE:
        # A drawing keeps the full search, which costs little beside its many looks.
        photos, rows = rows[~ours.is_drawing[rows]], rows[ours.is_drawing[rows]]
        yield from batches(indexed(ours, theirs, photos), _BATCH)
    for start in range(0, len(rows), _BATCH):
        yield list(exact(ours, theirs, rows[start : start + _BATCH]))


def exact(ours: Index, theirs: Index, rows: Rows) -> Iterator[Shortlist]:
    return zip(rows.tolist(), _by_hash(ours, theirs, rows), _by_embedding(ours, theirs, rows), strict=True)


def indexed(ours: Index, theirs: Index, rows: Rows) -> Iterator[Shortlist]:
    with threadpool_limits(1, "blas"):  # the cells are searched side by side already
        neighbours = cells.neighbours(ours, theirs, rows, DEPTH)
    return zip(rows.tolist(), hash_orders.close_hashes(ours, theirs, rows, DEPTH), neighbours, strict=True)


def _by_hash(ours: Index, theirs: Index, rows: Rows) -> list[list[int]]:
    """For each of our rows, those of their wholes whose hash is close to that of one of its forms."""
    usable = np.flatnonzero(theirs.hashes[: theirs.wholes, 0])
    upright = theirs.hashes[usable, 0]

    def near(forms: NDArray[np.uint64]) -> list[int]:
        distances = np.bitwise_count(forms[:, None] ^ upright).min(axis=0)
        columns = np.flatnonzero(distances <= MAX_DISTANCE)
        nearest_first = columns[np.argsort(distances[columns], kind="stable")]
        return usable[nearest_first[:DEPTH]].tolist() if forms[0] else []

    return list(threaded_map(near, ours.hashes[rows]))


def _by_embedding(ours: Index, theirs: Index, rows: Rows) -> list[Rows]:
    """For each of our rows, its neighbours among theirs, nearest first."""
    neighbours: list[Rows] = []
    floors = np.full(len(theirs), MIN_SIMILARITY_OF_PARTS, np.float32)
    floors[: theirs.wholes] = MIN_SIMILARITY
    for row, similarities in _similarities(ours, theirs, rows):
        columns = np.flatnonzero(similarities >= (floors if row < ours.wholes else MIN_SIMILARITY_OF_PARTS))
        depth = _DEPTH_OF_DRAWINGS if ours.is_drawing[row] else DEPTH
        if len(columns) > depth:
            columns = columns[similarities[columns] >= np.partition(similarities[columns], -depth)[-depth]]
        neighbours.append(columns[np.argsort(-similarities[columns], kind="stable")[:depth]].astype(np.int32))
    return neighbours


def closeness(ours: Index, theirs: Index, rows: Rows) -> Floats:
    """For each of their rows, its similarity to the nearest of these rows of ours."""
    best = np.zeros(len(theirs), np.float32)
    for _, similarities in _similarities(ours, theirs, rows):
        np.maximum(best, similarities, out=best)
    return best


def _similarities(ours: Index, theirs: Index, rows: Rows) -> Iterator[tuple[int, Floats]]:
    """Each of these rows, which must ascend, with its similarity to all of theirs in the turn that fits best."""
    step = max(1, _BLOCK // len(theirs))
    for start in range(0, len(rows), step):
        some = rows[start : start + step]
        upright, turned = ours.upright[some], ours.turned[some[some < ours.wholes]]
        block = upright @ theirs.upright.T
        of_our_wholes, of_their_wholes = block[: len(turned)], block[:, : theirs.wholes]
        np.maximum(of_our_wholes, turned @ theirs.upright.T, out=of_our_wholes)
        np.maximum(of_their_wholes, upright @ theirs.turned.T, out=of_their_wholes)
        yield from zip(some.tolist(), block, strict=True)
