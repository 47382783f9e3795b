"""The close look: keypoints say how one photo would lie on the other, and the pixels say whether it does."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from crossworld.geometry import fit
from crossworld.images import Floats, Pixels, size_of
from crossworld.records import Record

_KEYPOINTS = 400
_THUMBNAIL = 128
_CELL = 12  # thumbnail pixels
_MIN_INLIERS = 4
# A SIFT descriptor is 4×4 cells of 8 directions. Mirroring the picture only reorders it.
_MIRRORED = np.arange(128).reshape(4, 4, 8)[::-1, :, -np.arange(8)].ravel()


class Details(Record):
    """Places are in the thumbnail's pixels."""

    width: int
    thumbnail: bytes
    places: bytes
    descriptors: bytes
    ground: tuple[int, int, int] | None  # the colour that fills much of a drawing or a blank, exactly

    @property
    def grey(self) -> Pixels:
        return np.frombuffer(self.thumbnail, np.uint8).reshape(-1, self.width)

    @property
    def points(self) -> Floats:
        return np.frombuffer(self.places, np.float32).reshape(-1, 2)

    @property
    def looks(self) -> Floats:
        return np.frombuffer(self.descriptors, np.uint8).reshape(-1, 128).astype(np.float32)


@dataclass(frozen=True)
class Overlay:
    inliers: int
    agreement: float  # the share of the overlap's textured cells in which both show the same

    @property
    def is_copy(self) -> bool:
        return self.agreement >= 0.5


def details_of(view: Pixels) -> Details:
    grey = cv2.normalize(cv2.cvtColor(view, cv2.COLOR_RGB2GRAY), None, 0, 255, cv2.NORM_MINMAX)
    keypoints, descriptors = cv2.SIFT_create(_KEYPOINTS, contrastThreshold=0.01).detectAndCompute(grey, None)
    size = [max(8, side) for side in fit(size_of(grey), _THUMBNAIL)]
    places = (np.array([point.pt for point in keypoints]).reshape(-1, 2) + 0.25) * np.divide(size, size_of(grey)) - 0.5
    descriptors = np.zeros((0, 128)) if descriptors is None else descriptors
    # The square root makes distances fairer (RootSIFT), and every descriptor equally long.
    rooted = 512 * np.sqrt(descriptors / np.maximum(descriptors.sum(axis=1, keepdims=True), 1))
    return Details(
        width=size[0],
        thumbnail=cv2.resize(cv2.cvtColor(view, cv2.COLOR_RGB2GRAY), size, interpolation=cv2.INTER_AREA).tobytes(),
        places=places.astype(np.float32).tobytes(),
        descriptors=rooted.clip(0, 255).round().astype(np.uint8).tobytes(),
        ground=_ground(view),
    )


def _ground(view: Pixels) -> tuple[int, int, int] | None:
    sample = view[::4, ::4].reshape(-1, 3)
    red, green, blue = usual = np.median(sample, axis=0)
    return (int(red), int(green), int(blue)) if (np.abs(sample - usual).max(axis=1) <= 1).mean() > 0.5 else None


def _grounds_differ(one: Details, other: Details) -> bool:
    """Two blanks of different colours share nothing but a mark. White or grey may be a copy's doing, though."""
    if not (one.ground and other.ground) or max(min(one.ground), min(other.ground)) > 245:
        return False
    gap = np.subtract(one.ground, other.ground)
    is_grey = min(np.ptp(one.ground), np.ptp(other.ground)) <= 2
    return bool((abs(gap @ (0.299, 0.587, 0.114)) if is_grey else np.abs(gap).max()) > 6)


def overlay(one: Details, other: Details, form: int | None) -> Overlay:
    """The best way to lay `one` on `other`. `form` is the turn and mirroring in which their hashes are close."""
    best = Overlay(0, 0)
    if _grounds_differ(one, other):
        return best
    for transform, inliers in _transforms(one, other, form):
        best = max(best, Overlay(inliers, _agreement(one.grey, other.grey, transform)), key=lambda o: o.agreement)
        if best.is_copy:
            break
    return best


def _transforms(one: Details, other: Details, form: int | None) -> Iterator[tuple[Floats, int]]:
    if form is not None:
        yield _corner_to_corner(one.grey, other.grey, form), 0
    ours, theirs = one.looks, other.looks
    if min(len(ours), len(theirs)) < _MIN_INLIERS:
        return
    for looks in (ours, ours[:, _MIRRORED]):
        likeness = looks @ theirs.T
        rows, nearest = np.arange(len(looks)), likeness.argmax(axis=1)
        best = likeness[rows, nearest]
        likeness[rows, nearest] = 0
        is_clear = (512**2 - best < 0.8**2 * (512**2 - likeness.max(axis=1))) & (best > 0.9 * 512**2)
        nearest, first = np.unique(nearest[is_clear], return_index=True)
        sources, targets = one.points[rows[is_clear][first]], other.points[nearest]
        # A watermark that both carry may win the first fit, so what it leaves over gets a second.
        for _ in range(2):
            if len(sources) < _MIN_INLIERS:
                break
            transform, fits = cv2.estimateAffine2D(sources, targets, ransacReprojThreshold=1.5, maxIters=300)
            if transform is None or fits.sum() < _MIN_INLIERS:
                break
            stretches = np.linalg.svd(transform[:, :2], compute_uv=False)
            if stretches[0] < min(5, 3 * stretches[1]) and stretches[1] > 0.2:
                yield transform, int(fits.sum())
            sources, targets = sources[fits.ravel() == 0], targets[fits.ravel() == 0]


def _corner_to_corner(one: Pixels, other: Pixels, form: int) -> Floats:
    def corners(grey: Pixels) -> Floats:
        height, width = grey.shape
        return np.array([[[0, 0], [width, 0]], [[0, height], [width, height]]], np.float32) - 0.5

    moved = np.rot90(corners(one)[:, :: -1 if form >= 4 else 1], form % 4)
    return cv2.getAffineTransform(moved.reshape(4, 2)[:3].copy(), corners(other).reshape(4, 2)[:3].copy())


def _agreement(one: Pixels, other: Pixels, transform: Floats) -> float:
    if abs(np.linalg.det(transform[:, :2])) > 1:  # compare at the coarser of the two scales
        one, other, transform = other, one, cv2.invertAffineTransform(transform)
    size, scale = size_of(other), np.sqrt(abs(np.linalg.det(transform[:, :2])))
    smooth = cv2.GaussianBlur(one.astype(np.float32), (0, 0), 1 / scale)
    laid = cv2.warpAffine(smooth, transform, size, borderMode=cv2.BORDER_REPLICATE)
    covered = cv2.warpAffine(np.ones(one.shape, np.float32), transform, size)
    if covered.sum() < 0.2 * min(other.size, one.size * scale**2):
        return 0
    under = cv2.GaussianBlur(other.astype(np.float32), (0, 0), 1)

    def per_cell(values: Floats) -> Floats:
        return cv2.resize(values, [max(1, side // _CELL) for side in size], interpolation=cv2.INTER_AREA)

    # Without their slopes, which any two skies share.
    a, b = (picture - cv2.GaussianBlur(picture, (0, 0), 4) for picture in (laid, under))
    inside = per_cell(covered) > 0.9
    energy_a, energy_b = per_cell(a * a)[inside], per_cell(b * b)[inside]
    alike = per_cell(a * b)[inside] / np.sqrt((energy_a + 0.05) * (energy_b + 0.05)) > 0.7
    textured = np.maximum(energy_a, energy_b) > 1
    if textured.sum() < 3:
        return 0
    share = float(alike[textured].mean())
    if textured.mean() < 0.35:  # so little texture may be a watermark's, so the plain parts must agree as well
        plain_a, plain_b = (per_cell(picture)[inside][~textured] for picture in (laid, under))
        spreads = plain_a.std(), plain_b.std()
        if max(spreads) > 1 and (min(spreads) < 0.2 or np.corrcoef(plain_a, plain_b)[0, 1] < 0.9):
            return 0
    return share
