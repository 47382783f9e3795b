"""A set's hashes and embeddings as arrays, and what makes two of them close."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from crossworld.imaging.images import Floats, Mask

MAX_DISTANCE = 10  # of 64 bits
MIN_SIMILARITY = 0.45
MIN_SIMILARITY_OF_PARTS = 0.6  # a part that shows a photo shows nearly all of it
GRID = 2**11

Rows = NDArray[np.integer]


@dataclass(frozen=True)
class Index:
    """A row for each view: the wholes, and then the parts."""

    hashes: NDArray[np.uint64]  # views × 8 forms, upright first; all 0 for a view too flat to hash
    forms: Floats  # an embedding of each view, and then one of each whole turned; all `on_grid`
    is_drawing: Mask

    def __len__(self) -> int:
        return len(self.hashes)

    @property
    def upright(self) -> Floats:
        return self.forms[: len(self)]

    @property
    def turned(self) -> Floats:
        return self.forms[len(self) :]

    @property
    def wholes(self) -> int:
        return len(self.turned)

    def vectors(self, row: int) -> Floats:
        return np.vstack([self.upright[row], self.turned[row : row + 1]])


def on_grid(vectors: Floats) -> Floats:
    """Round unit vectors of float32, in place, so that every sum in their dot products is exact.

    A similarity is then the same in whatever order it is added up: on any processor, with any number of threads.
    """
    vectors *= GRID
    vectors.round(out=vectors)
    vectors /= GRID
    return vectors
