"""Finding the nearest embeddings between two large sets, without comparing each with each.

k-means cuts the space into cells, and two embeddings are compared if they share one. Each belongs to every cell that
is nearly as close as its closest. So a common scene is in a few cells, and an odd one, which fits none, in many.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from crossworld.filters.leakage.matcher.index import (
    GRID,
    MIN_SIMILARITY,
    MIN_SIMILARITY_OF_PARTS,
    Index,
    Rows,
    on_grid,
)
from crossworld.imaging.images import Floats
from crossworld.system.parallel import threaded_map

_CELL = 256  # embeddings for each cell
_SAMPLE = 24  # of those, from which the cell is learnt
_ROUNDS = 4  # of k-means
_REACH = 1.3  # an embedding is in the cells up to this many times its squared distance from the closest
_FEWEST, _MOST = 4, 32  # cells that it is in
_BLOCK = 2**19  # similarities that a thread holds at a time

# A hit has the negated similarity in the upper half of a number and the column in the lower, so the best sorts first.
_Hits = NDArray[np.int64]
_NO_HIT = 0


def neighbours(ours: Index, theirs: Index, rows: Rows, depth: int) -> Iterator[Rows]:
    """For each of our rows, which must ascend, up to `depth` of its neighbours among theirs, nearest first."""
    centres = _centres(theirs.forms)
    their_cells = _members(theirs.forms, centres)
    our_cells = their_cells if ours is theirs else _members(ours.forms, centres)
    is_asked = np.isin(np.arange(len(ours.forms)) % len(ours), rows)

    def search(cell: int) -> tuple[Rows, _Hits]:
        forms = our_cells[cell][is_asked[our_cells[cell]]]
        return forms, _hits_in_cell(ours, forms, theirs, their_cells[cell], depth)

    best = np.full((len(ours.forms), depth), _NO_HIT)
    for forms, hits in threaded_map(search, range(len(centres))):
        both = np.sort(np.hstack([best[forms], hits]))
        both[:, 1:][both[:, 1:] == both[:, :-1]] = _NO_HIT  # found in an earlier cell too
        best[forms] = np.sort(both)[:, :depth]
    return (_columns(best[row :: len(ours)], depth) for row in rows.tolist())


def _centres(vectors: Floats) -> Floats:
    """The cells' centres, by k-means on a sample."""
    count = max(1, len(vectors) // _CELL)
    sample = vectors[np.random.default_rng(0).permutation(len(vectors))[: count * _SAMPLE]]
    centres = sample[:count]
    for _ in range(_ROUNDS):
        closest = np.concatenate([similarities.argmax(axis=1) for similarities in _blocks(sample, centres)])
        members = _by_cell(np.arange(len(sample)), closest, len(centres))
        sums = np.array([sample[own].sum(axis=0, dtype=float) for own in members if len(own)])
        centres = on_grid((sums / np.linalg.norm(sums, axis=1, keepdims=True)).astype(np.float32))
    return centres


def _members(vectors: Floats, centres: Floats) -> list[Rows]:
    """For each cell, the vectors that belong to it."""
    members, cells, start = [], [], 0
    for similarities in _blocks(vectors, centres):
        closest_first = np.sort(similarities)[:, ::-1][:, :_MOST]
        in_reach = 1 - _REACH * (1 - closest_first[:, 0])
        floors = in_reach.clip(closest_first[:, -1], closest_first[:, :_FEWEST].min(axis=1))
        rows, own_cells = _at_least(similarities, floors)
        members.append(start + rows)
        cells.append(own_cells)
        start += len(similarities)
    return _by_cell(np.concatenate(members), np.concatenate(cells), len(centres))


def _blocks(vectors: Floats, centres: Floats) -> Iterator[Floats]:
    """The vectors' similarities to the centres, some rows at a time."""
    step = max(64, _BLOCK // len(centres))
    return threaded_map(lambda start: vectors[start : start + step] @ centres.T, range(0, len(vectors), step))


def _by_cell(members: Rows, cells: Rows, count: int) -> list[Rows]:
    return np.split(members[np.argsort(cells, kind="stable")], np.bincount(cells, minlength=count).cumsum()[:-1])


def _hits_in_cell(ours: Index, forms: Rows, theirs: Index, listed: Rows, depth: int) -> _Hits:
    """For each of these forms of ours, its best hits among the listed forms of theirs. Both must ascend."""
    hits = np.full((len(forms), depth), _NO_HIT)
    vectors, columns = theirs.forms[listed], listed % len(theirs)
    their_parts, their_turned = np.searchsorted(listed, (theirs.wholes, len(theirs)))
    our_turned = int(np.searchsorted(forms, len(ours)))
    floors = np.where(forms % len(ours) < ours.wholes, MIN_SIMILARITY, MIN_SIMILARITY_OF_PARTS).astype(np.float32)
    step = max(64, _BLOCK // max(1, len(listed)))
    # Two turned forms say no more than the two upright ones.
    for first, stop, others in ((0, our_turned, vectors), (our_turned, len(forms), vectors[:their_turned])):
        for start in range(first, stop, step):
            some = slice(start, min(start + step, stop))
            similarities = ours.forms[forms[some]] @ others.T
            to_parts = similarities[:, their_parts:their_turned]
            to_parts *= to_parts >= MIN_SIMILARITY_OF_PARTS
            hits[some] = _best(similarities, floors[some], columns, depth)
    return hits


def _best(similarities: Floats, floors: Floats, columns: Rows, depth: int) -> _Hits:
    """Each row's best hits, of those that reach its floor."""
    count, width = similarities.shape
    if width > depth:
        floors = np.maximum(floors, np.partition(similarities, -depth)[:, -depth])
    rows, places = _at_least(similarities, floors)
    ranks = np.arange(len(rows)) - np.searchsorted(rows, np.arange(count))[rows]
    hits = np.full((count, max(depth, ranks.max(initial=0) + 1)), _NO_HIT)  # equal similarities may make it wider
    hits[rows, ranks] = (-(similarities[rows, places] * GRID**2).astype(np.int64) << 32) + columns[places]
    return np.sort(hits)[:, :depth]


def _at_least(similarities: Floats, floors: Floats) -> tuple[Rows, Rows]:
    """The rows and the columns of all that reach their row's floor. This is several times as fast as `nonzero`."""
    return np.divmod(np.flatnonzero(similarities >= floors[:, None]), max(1, similarities.shape[1]))


def _columns(hits: _Hits, depth: int) -> Rows:
    """The columns of a view's hits, upright and turned: the best first, and each once."""
    columns = np.sort(hits[hits != _NO_HIT]) & 0xFFFFFFFF
    return np.array(list(dict.fromkeys(columns.tolist()))[:depth], np.int32)
