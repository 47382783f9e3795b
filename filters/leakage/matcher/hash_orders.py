"""Finding the close hashes between two large sets, without comparing each with each.

Their hashes are sorted many times, each time with the bits in another order. A hash that differs from one of ours in
few bits has, in some order, none of those among its first bits, and so stands next to it.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np
from numpy.typing import NDArray

from crossworld.filters.leakage.matcher.index import MAX_DISTANCE, MIN_SIMILARITY, Index, Rows
from crossworld.imaging.images import Floats
from crossworld.system.parallel import threaded_map

_ORDERS = 24
_REACH = 4  # hashes that are compared on each side of where ours would stand
# Among very many photos, hashes further apart meet by chance, and a close look at each would be quadratic work.
# So their embeddings must be similar too, as those of copies are.
_SURE_DISTANCE = 6

_Hashes = NDArray[np.uint64]


def close_hashes(ours: Index, theirs: Index, rows: Rows, depth: int) -> Iterator[list[int]]:
    """For each of our rows, up to `depth` of their wholes whose hash is close to that of one of its forms."""
    usable = np.flatnonzero(theirs.hashes[: theirs.wholes, 0])
    usable = usable[np.argsort(theirs.hashes[usable, 0], kind="stable")]
    # Each distinct hash stands once, or the saves of one picture would be all that is in reach.
    distinct, starts = np.unique(theirs.hashes[usable, 0], return_index=True)
    starts = np.append(starts, len(usable))
    asked = rows[ours.hashes[rows, 0] != 0]
    forms = ours.hashes[asked].ravel()

    pairs: set[int] = set()
    if len(distinct):
        for found in threaded_map(partial(_close_in_order, forms, distinct), range(_ORDERS)):
            pairs.update(found.tolist())
    form, near = np.divmod(np.sort(np.fromiter(pairs, np.int64)), max(1, len(distinct)))
    owners, distances = asked[form // ours.hashes.shape[1]], np.bitwise_count(forms[form] ^ distinct[near])
    order = np.lexsort((distances, owners))
    near, distances = near[order], distances[order]
    spans = np.searchsorted(owners, rows), np.searchsorted(owners, rows, "right")
    for row, first, stop in zip(rows.tolist(), *spans, strict=True):
        columns: dict[int, None] = {}
        for place in range(first, min(stop, first + depth)):
            same = usable[starts[near[place]] : starts[near[place] + 1]][:depth]
            if distances[place] > _SURE_DISTANCE:
                same = same[_similarities(ours, row, theirs, same) >= MIN_SIMILARITY]
            columns |= dict.fromkeys(same.tolist())
        yield list(columns)[:depth]


def _similarities(ours: Index, row: int, theirs: Index, wholes: Rows) -> Floats:
    """How similar a view is to each of these wholes, in the turn that fits best."""
    vectors = ours.vectors(row).T
    return np.maximum(theirs.upright[wholes] @ vectors, theirs.turned[wholes] @ vectors).max(axis=1)


def _close_in_order(ours: _Hashes, theirs: _Hashes, seed: int) -> NDArray[np.int64]:
    """The close pairs that one order of the bits brings together, each as its place in the table of all pairs."""
    order = np.random.default_rng(seed).permutation(64)
    ours, theirs = _reordered(ours, order), _reordered(theirs, order)
    our_places, their_places = np.argsort(ours), np.argsort(theirs)
    ours, theirs = ours[our_places], theirs[their_places]
    middles, found = np.searchsorted(theirs, ours), []
    for offset in range(-_REACH, _REACH):
        close = np.flatnonzero(np.bitwise_count(ours ^ theirs.take(middles + offset, mode="clip")) <= MAX_DISTANCE)
        found.append(our_places[close] * len(theirs) + their_places.take(middles[close] + offset, mode="clip"))
    return np.concatenate(found)


def _reordered(hashes: _Hashes, order: Rows) -> _Hashes:
    """The hashes with their bits in this order. A table says where each 16 bits go."""
    moved = np.zeros_like(hashes)
    for quarter, places in zip(hashes.view(np.uint16).reshape(-1, 4).T, order.reshape(4, 16), strict=True):
        table = np.zeros(1, np.uint64)
        for place in places.tolist():
            table = np.concatenate([table, table | np.uint64(1 << place)])
        moved |= table[quarter]
    return moved
