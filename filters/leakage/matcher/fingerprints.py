"""What is kept of each picture for finding its likely copies: hashes and embeddings of each of its views."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, tee
from pathlib import Path

import cv2
import imagehash
import numpy as np
from PIL import Image

from crossworld.filters.leakage.matcher import views
from crossworld.filters.leakage.matcher.index import Index, on_grid
from crossworld.filters.leakage.matcher.sketches import Sketch, sketch_of
from crossworld.filters.leakage.matcher.views import View
from crossworld.imaging.images import Pixels
from crossworld.imaging.photos import unless_unreadable
from crossworld.models.model import Model
from crossworld.reasons import Stop
from crossworld.records import Record
from crossworld.system.parallel import threaded_map

VERSION = 4  # part of the store's keys: raise it when a view, a fingerprint, the details or a verdict would differ


class Fingerprint(Record):
    hashes: tuple[int, ...]
    vectors: bytes
    view: View = View()
    sketch: Sketch | None = None  # of a drawing
    parts: tuple["Fingerprint", ...] = ()


@dataclass(frozen=True)
class Photos:
    """Photos that are ready to be searched. Files with equal bytes are one photo.

    Their views are numbered in rows: first the wholes in the order of `digests`, and then the parts.
    """

    paths: dict[str, list[Path]]  # by content
    prints: dict[str, Fingerprint]
    unreadable: dict[Path, Stop]

    @cached_property
    def digests(self) -> list[str]:
        return sorted(self.prints)  # so that no result depends on the order of the input

    @cached_property
    def rows(self) -> list[Fingerprint]:
        wholes = [self.prints[digest] for digest in self.digests]
        return wholes + [part for whole in wholes for part in whole.parts]

    @cached_property
    def owners(self) -> list[str]:
        """The photo that each row is a view of."""
        return self.digests + [digest for digest in self.digests for _ in self.prints[digest].parts]

    @cached_property
    def index(self) -> Index:
        width = len(self.rows[0].vectors) // 4  # a whole has two vectors of float16
        vectors = np.frombuffer(b"".join(row.vectors for row in self.rows), np.float16).reshape(-1, width)
        wholes, parts = np.split(vectors, [2 * len(self.prints)])
        return Index(
            hashes=np.array([row.hashes for row in self.rows], np.uint64),
            forms=on_grid(np.concatenate([wholes[::2], parts, wholes[1::2]], dtype=np.float32)),
            is_drawing=np.array([row.view.is_drawing for row in self.rows]),
        )

    def only(self, digests: Iterable[str]) -> "Photos":
        return Photos(self.paths, {digest: self.prints[digest] for digest in digests}, {})


_Draft = tuple[Fingerprint, list[Pixels]]  # a view's fingerprint without vectors, and the pictures to embed for it


def fingerprints_of(paths: Sequence[Path], model: Model) -> Iterator[Fingerprint | Stop]:
    from crossworld.filters.leakage.matcher.embedding import embed

    drafts, to_embed = tee(threaded_map(_drafts_of, paths, ahead=32))
    vectors = embed(model, (form for one in to_embed if not isinstance(one, Stop) for _, own in one for form in own))

    def finish(photo: list[_Draft]) -> Fingerprint | Stop:
        vectors_of_each = [list(islice(vectors, len(forms))) for _, forms in photo]
        prints = []
        for (draft, _), own in zip(photo, vectors_of_each, strict=True):
            if failures := [vector for vector in own if isinstance(vector, Stop)]:
                return failures[0]
            prints.append(draft.model_copy(update={"vectors": np.array(own, np.float16).tobytes()}))
        return prints[0].model_copy(update={"parts": tuple(prints[1:])})

    return (one if isinstance(one, Stop) else finish(one) for one in drafts)


@unless_unreadable
def _drafts_of(path: Path) -> list[_Draft]:
    picture = views.load(path)
    drafts = []
    for view in views.views_of(picture):
        small = view.small(picture)
        # A mirror image embeds much as its original does. A turned part is found by the turned whole that it shows.
        forms = [small] if view.is_part else [small, cv2.rotate(small, cv2.ROTATE_90_COUNTERCLOCKWISE)]
        sketch = sketch_of(picture, view) if view.is_drawing else None
        drafts.append((Fingerprint(hashes=_hashes(small), vectors=b"", view=view, sketch=sketch), forms))
    return drafts


def _hashes(small: Pixels) -> tuple[int, ...]:
    """The perceptual hash in each of the four turns, and then in each of the mirror image's."""
    grey = cv2.resize(cv2.cvtColor(small, cv2.COLOR_RGB2GRAY), (32, 32), interpolation=cv2.INTER_AREA)
    if grey.std() < 1:  # its hash would be noise
        return (0,) * 8
    forms = (np.rot90(side, turns) for side in (grey, grey[:, ::-1]) for turns in range(4))
    return tuple(int.from_bytes(np.packbits(imagehash.phash(Image.fromarray(form)).hash).tobytes()) for form in forms)
