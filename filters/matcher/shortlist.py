"""Which pairs of photos are worth a close look. All the quadratic work is here, in blocks of matrix arithmetic."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from crossworld.images import Floats
from crossworld.parallel import threaded_map

MAX_DISTANCE = 10  # of 64 bits
_MIN_SIMILARITY = 0.45
_DEPTH = 48  # neighbours kept for each photo of the smaller side
_BLOCK = 2**24  # similarities held at a time


@dataclass(frozen=True)
class Index:
    hashes: NDArray[np.uint64]  # photos × 8 forms, upright first; all 0 for a photo too flat to hash
    vectors: Floats  # 2 views × photos × width


def by_hash(few: Index, many: Index) -> list[list[int]]:
    """For each of the few, those of the many whose hash is close to that of one of its forms."""
    usable = np.flatnonzero(many.hashes[:, 0])
    upright = many.hashes[usable, 0]

    def near(forms: NDArray[np.uint64]) -> list[int]:
        distances = np.bitwise_count(forms[:, None] ^ upright).min(axis=0)
        columns = np.flatnonzero(distances <= MAX_DISTANCE)
        return usable[columns[np.argsort(distances[columns], kind="stable")[:_DEPTH]]].tolist() if forms[0] else []

    return list(threaded_map(near, few.hashes))


def by_embedding(few: Index, many: Index) -> list[list[int]]:
    """For each of the few, its neighbours among the many, nearest first."""
    (upright, turned), (their_upright, their_turned) = few.vectors, many.vectors
    step = max(1, _BLOCK // len(their_upright))
    neighbours = []
    for start in range(0, len(upright), step):
        rows = slice(start, start + step)
        block = upright[rows] @ their_upright.T
        np.maximum(block, turned[rows] @ their_upright.T, out=block)
        np.maximum(block, upright[rows] @ their_turned.T, out=block)
        for similarities in block:
            columns = np.flatnonzero(similarities >= _MIN_SIMILARITY)
            if len(columns) > _DEPTH:
                columns = columns[np.argpartition(similarities[columns], -_DEPTH)[-_DEPTH:]]
            neighbours.append(columns[np.argsort(-similarities[columns], kind="stable")].tolist())
    return neighbours
