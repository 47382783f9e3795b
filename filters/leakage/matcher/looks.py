"""The verdict on one pair of views, and the evidence for it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from crossworld.errors import ImageError, InputError
from crossworld.filters.leakage.matcher import ink, views
from crossworld.filters.leakage.matcher.fingerprints import VERSION, Photos
from crossworld.filters.leakage.matcher.geometry import Details, Overlay, details_of, overlay
from crossworld.filters.leakage.matcher.index import MAX_DISTANCE
from crossworld.filters.leakage.matcher.views import Place, View
from crossworld.imaging.images import Floats, Pixels
from crossworld.records import Record
from crossworld.run.store import Store
from crossworld.system import files


class Evidence(Record):
    method: str  # "bytes", "hash", "geometry", "question" or "question and options"; "none" for a near miss
    hash_distance: int | None = None
    similarity: float | None = None
    inliers: int | None = None
    agreement: float | None = None
    parts: tuple[Place | None, Place | None] | None = None  # left and right, where a part of either was compared

    @property
    def is_copy(self) -> bool:
        return self.method != "none"

    def swapped(self) -> "Evidence":
        """The same evidence with left and right exchanged."""
        return self.model_copy(update={"parts": self.parts[::-1]}) if self.parts else self

    def __str__(self) -> str:
        if self.agreement is None:
            return f"the same {self.method}"
        detail = "a part's detail" if self.parts else "the detail"
        agrees = "agrees, but not the ink" if not self.is_copy and self.agreement > 0.5 else "agrees"
        return f"{self.agreement:.0%} of {detail} {agrees}; similarity {self.similarity}, pHash {self.hash_distance}"


class Viewer:
    """The pixels and keypoints of a set's views, made when first needed: most of a large set is on no shortlist."""

    def __init__(self, photos: Photos, store: Store) -> None:
        self.photos, self._store = photos, store
        self.details = lru_cache(maxsize=1024)(self._details)
        self.drawing = lru_cache(maxsize=128)(self._drawing)
        self._picture = lru_cache(maxsize=4)(views.load)

    def view(self, row: int) -> View:
        return self.photos.rows[row].view

    def is_on_drawing(self, row: int) -> bool:
        return self.photos.prints[self.photos.owners[row]].view.is_drawing

    def name(self, row: int) -> str:
        """What a view is known by in any set. Its embedding is part of that, as the evidence gives a similarity."""
        owner, view = self.photos.owners[row], self.photos.rows[row]
        return files.digest(f"{VERSION} {owner} {view.view.place}".encode() + view.vectors)

    @contextmanager
    def verdicts(self, row: int) -> Iterator[dict[str, Evidence]]:
        """What earlier looks from a view have shown, by the other view's name. What is added goes to the store."""
        known = self._store.find("looks", dict[str, Evidence], self.name(row)) or {}
        count = len(known)
        yield known
        if len(known) > count:
            self._store.keep("looks", dict[str, Evidence], self.name(row), known)

    def _details(self, row: int) -> Details:
        key = VERSION, self.photos.owners[row], self.view(row).place
        return self._store.one("details", Details, key, lambda: details_of(self.view(row).small(self._whole(row))))

    def _drawing(self, row: int) -> ink.Drawing:
        return ink.Drawing.of(self.view(row).cut(self._whole(row)))

    def _whole(self, row: int) -> Pixels:
        try:
            return self._picture(self.photos.paths[self.photos.owners[row]][0])
        except ImageError as error:
            raise InputError(f"{error}, though it could be read a moment ago") from None


@dataclass
class Look:
    """One of our views laid on one of theirs."""

    ours: Viewer
    row: int
    theirs: Viewer
    column: int
    hint: Floats | None = None  # a transform that may lay ours on theirs

    def __post_init__(self) -> None:
        self._views = self.ours.view(self.row), self.theirs.view(self.column)
        our_hashes = self.ours.photos.index.hashes[self.row]
        distances = np.bitwise_count(our_hashes ^ self.theirs.photos.index.hashes[self.column, 0])
        self._distance = int(distances.min())
        form = int(distances.argmin()) if self._distance <= MAX_DISTANCE + 6 else None
        # Ink can only be compared once it lies exactly.
        good_enough = 0.97 if any(view.is_drawing for view in self._views) else 0
        self.laid: Overlay = overlay(
            self.ours.details(self.row), self.theirs.details(self.column), form, good_enough, self.hint
        )

    @property
    def is_of_drawings(self) -> bool:
        """Whether the overlap shows a drawing. A photo within a screenshot is no drawing."""
        pair = self.ours.photos.rows[self.row], self.theirs.photos.rows[self.column]
        has_plain_photo = any(not (one.view.is_drawing or one.view.is_part or one.parts) for one in pair)
        if has_plain_photo and any(view.is_frame for view in self._views):
            return False  # a copy that was brightened until its sky is blank looks like a frame
        if all(view.is_drawing for view in self._views):
            return True
        return any(view.is_drawing and share > 0.7 for view, share in zip(self._views, self.laid.covered, strict=True))

    @property
    def may_be_copy(self) -> bool:
        return self.laid.is_copy and not self._shares_only_a_frame()

    def evidence(self) -> Evidence:
        method = "none"
        if self.may_be_copy and (not self.is_of_drawings or self._has_same_ink()):
            method = "geometry" if self.laid.inliers or self.hint is not None else "hash"
        vectors = self.ours.photos.index.vectors(self.row), self.theirs.photos.index.vectors(self.column)
        our_part, their_part = (_rounded(view.place) if view.is_part else None for view in self._views)
        return Evidence(
            method=method,
            hash_distance=self._distance,
            similarity=round(float((vectors[0] @ vectors[1].T).max()), 2),
            inliers=self.laid.inliers,
            agreement=round(self.laid.agreement, 2),
            parts=(our_part, their_part) if our_part or their_part else None,
        )

    def _shares_only_a_frame(self) -> bool:
        """Whether what the two have in common is a piece of a template, such as a logo or a banner."""
        one, other = self._views
        if one.is_part and other.is_part:
            assert self.laid.transform is not None
            moved = other.to_picture @ self.laid.transform @ np.linalg.inv(one.to_picture)
            is_in_one_place = np.allclose(moved, np.eye(3), atol=0.04)
            is_small = (view.is_minor or np.linalg.det(view.to_picture) < 0.07 for view in self._views)
            is_accessory = one.is_drawing or other.is_drawing or all(is_small)
            is_on_drawing = self.ours.is_on_drawing(self.row) or self.theirs.is_on_drawing(self.column)
            return is_in_one_place and is_accessory and is_on_drawing
        if one.is_part or other.is_part:
            whole, covered = (other, self.laid.covered[1]) if one.is_part else (one, self.laid.covered[0])
            return whole.is_drawing and covered < 0.5  # a photo in it is a part of its own, and is compared as one
        return self.is_of_drawings and max(self.laid.covered) < 0.4

    def _has_same_ink(self) -> bool:
        assert self.laid.transform is not None
        # Another photo in the same frame is no edit.
        may_be_edited = not any(view.is_frame for view in self._views)
        ours, theirs = self.ours.drawing(self.row), self.theirs.drawing(self.column)
        return ink.has_same_ink(ours, theirs, self.laid.transform, may_be_edited)


def _rounded(place: Place) -> Place:
    x0, y0, x1, y1 = (round(edge, 3) for edge in place)
    return x0, y0, x1, y1
