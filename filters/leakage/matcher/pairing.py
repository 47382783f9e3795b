"""Finding the pairs of copies between two sets, with close looks that grow only as fast as the sets do."""

from collections.abc import Iterator

import numpy as np
from threadpoolctl import threadpool_limits

from crossworld.filters.leakage.matcher import shortlist
from crossworld.filters.leakage.matcher.fingerprints import Photos
from crossworld.filters.leakage.matcher.index import MIN_SIMILARITY, Rows
from crossworld.filters.leakage.matcher.looks import Evidence, Viewer
from crossworld.filters.leakage.matcher.walks import Effort, Walk
from crossworld.release.split import groups_sharing
from crossworld.run.store import Store
from crossworld.system.parallel import threaded_map
from crossworld.system.progress import track

_LOOKS = 16_000  # close looks at unrelated photos that one search may spend
_PATIENCE = 2, 8  # the least and the most unrelated neighbours to look at, for each view
_GLANCES = 16_000  # comparisons of two views' keypoints that one search may spend
_KIN = shortlist.DEPTH, 512  # the least and the most of those, for each drawing
_WALKS_BACK = 400  # from drawings of the larger set, at the least

Pairs = dict[tuple[str, str], Evidence]  # by the digests of the two photos


def pairs_between(few: Photos, many: Photos, store: Store) -> Pairs:
    """Find copies and near misses. Every photo that has a copy is in a pair, but a crowd is not paired off."""
    ours, theirs = Viewer(few, store), Viewer(many, store)
    drawings = np.flatnonzero(few.index.is_drawing)
    effort = effort_for(few)
    pairs: Pairs = {}
    crowded: list[int] = []  # our rows
    matched: set[int] = set()  # their rows

    def keep(row: int, column: int, evidence: Evidence) -> None:
        pair = few.owners[row], many.owners[column]
        if pair not in pairs or (evidence.is_copy and not pairs[pair].is_copy):
            pairs[pair] = evidence

    for walk in _walks(ours, theirs, np.arange(len(few.rows)), effort):
        for column, evidence in walk.found.items():
            keep(walk.row, column, evidence)
        matched.update(walk.copies)
        if walk.is_crowded:
            crowded.append(walk.row)
    if few.digests != many.digests:
        passed_over = sorted(_passed_over(few, many, crowded, drawings) - matched)
        for walk in _walks(theirs, ours, np.array(passed_over, int), effort._replace(patience=_PATIENCE[0], glances=0)):
            for row in walk.copies:
                keep(row, walk.row, walk.found[row].swapped())
    return _joining_crowds(few, many, pairs, {few.owners[row] for row in crowded}, store) | pairs


def effort_for(photos: Photos) -> Effort:
    """What a walk from one of these photos may spend."""
    return Effort(
        patience=int(np.clip(_LOOKS // len(photos.prints), *_PATIENCE)),
        glances=min(_GLANCES // len(photos.prints), shortlist.DEPTH),
        kin=int(np.clip(_GLANCES // max(1, photos.index.is_drawing.sum()), *_KIN)),
    )


def _walks(ours: Viewer, theirs: Viewer, rows: Rows, effort: Effort) -> Iterator[Walk]:
    def walked() -> Iterator[Walk]:
        for lists in shortlist.shortlists(ours.photos.index, theirs.photos.index, rows):
            walks = [Walk(ours, row, theirs, hashes, neighbours) for row, hashes, neighbours in lists]
            with threadpool_limits(1, "blas"):  # the looks are small and run side by side already
                yield from threaded_map(lambda walk: walk.run(effort), walks)

    if len(rows):
        yield from track(walked(), "compare photos", len(rows))


def _passed_over(few: Photos, many: Photos, crowded: list[int], drawings: Rows) -> set[int]:
    """The views of the many that a walk may not have got to, and that so need a walk of their own."""
    in_crowd = shortlist.closeness(few.index, many.index, np.array(crowded, int)) >= MIN_SIMILARITY
    # A sketch picks the page that a crop comes from, but not a crop for its page.
    # One of the very size of ours is seldom a crop.
    sizes = {row.sketch.size for row in few.rows if row.sketch}
    may_be_crop = [row.sketch is not None and row.sketch.size not in sizes for row in many.rows]
    to_kin = shortlist.closeness(few.index, many.index, drawings) * may_be_crop
    nearest = np.argsort(-to_kin, kind="stable")[: max(_WALKS_BACK, len(drawings))]
    return {*np.flatnonzero(in_crowd).tolist(), *nearest[to_kin[nearest] >= MIN_SIMILARITY].tolist()}


def _joining_crowds(few: Photos, many: Photos, pairs: Pairs, crowded: set[str], store: Store) -> Pairs:
    """Search one pair from each piece of a crowd again, as walks that stop early can leave it in pieces."""
    if not crowded:
        return {}
    copies = sorted(pair for pair, evidence in pairs.items() if evidence.is_copy)
    pieces = {piece: pair for pair, piece in zip(copies, groups_sharing(copies), strict=True) if pair[0] in crowded}
    if not 1 < len(pieces) < len(few.prints):
        return {}
    ours, theirs = zip(*pieces.values(), strict=True)
    joined = pairs_between(few.only(ours), many.only(theirs), store)
    return {pair: evidence for pair, evidence in joined.items() if evidence.is_copy}
