"""Undoing the shift and zoom that editors add."""

from dataclasses import dataclass

import cv2
import numpy as np

from crossworld.geometry import Size, fit
from crossworld.images import Floats, Mask, Pixels, size_of

_WORK_SIDE = 512
_MIN_POINTS = 12
_NEGLIGIBLE = 0.15  # pixels; warping by less would only blur
_IDENTITY = np.eye(2, 3)


@dataclass(frozen=True)
class Aligned:
    pixels: Pixels
    covered: Mask  # False where the editor's picture had slid off the frame, and `pixels` are mirrored in
    shift: float = 0
    zoom: float = 1


def scaled(pixels: Pixels, size: Size) -> Pixels:
    if size_of(pixels) == size:
        return pixels
    return cv2.resize(pixels, size, interpolation=cv2.INTER_AREA if size.width < pixels.shape[1] else cv2.INTER_CUBIC)


def align(original: Pixels, edited: Pixels, settled: Mask) -> Aligned:
    """`edited`, of the same size, moved onto `original`. `settled` is where no edit was asked for."""
    size = size_of(original)
    work = fit(size, min(_WORK_SIDE, max(size)))
    before, after = (cv2.cvtColor(scaled(pixels, work), cv2.COLOR_RGB2GRAY) for pixels in (original, edited))
    usable = cv2.resize(settled.view(np.uint8), work, interpolation=cv2.INTER_NEAREST)
    after = _same_exposure(after, before, usable)

    tracked, agreement = _track(before, after, usable, _IDENTITY)
    guesses = [_IDENTITY, tracked]
    if agreement < 0.5 and (rough := _match_keypoints(before, after, usable)) is not None:
        guesses.append(_track(before, after, usable, rough)[0])
    best = min(guesses, key=lambda guess: _mismatch(before, _warp(after, guess), usable))

    # The transform acts on pixel centres, which move by half a pixel between the two scales.
    sx, sy = work.width / size.width, work.height / size.height
    to_work = np.array([[sx, 0, (sx - 1) / 2], [0, sy, (sy - 1) / 2], [0, 0, 1]])
    transform = (np.linalg.inv(to_work) @ np.vstack([best, [0, 0, 1]]) @ to_work)[:2]
    corners = np.array([[0, size.width, 0, size.width], [0, 0, size.height, size.height], [1, 1, 1, 1]])
    moves = (transform - _IDENTITY) @ corners
    if np.abs(moves).max() < _NEGLIGIBLE:
        return Aligned(edited, np.ones_like(settled))
    return Aligned(
        pixels=_warp(edited, transform, cv2.INTER_CUBIC),
        covered=_warp(np.ones(settled.shape, np.uint8), transform, cv2.INTER_NEAREST, cv2.BORDER_CONSTANT).view(bool),
        shift=float(np.linalg.norm(moves.mean(axis=1))),
        zoom=float(np.sqrt(abs(np.linalg.det(transform[:, :2])))),
    )


def _warp(pixels: Pixels, transform: Floats, how: int = cv2.INTER_LINEAR, border: int = cv2.BORDER_REFLECT) -> Pixels:
    return cv2.warpAffine(pixels, transform, size_of(pixels), flags=how | cv2.WARP_INVERSE_MAP, borderMode=border)


def _same_exposure(grey: Pixels, reference: Pixels, usable: Pixels) -> Pixels:
    (mean, spread), (wanted_mean, wanted_spread) = (cv2.meanStdDev(one, mask=usable) for one in (grey, reference))
    gain = (wanted_spread.item() + 1) / (spread.item() + 1)
    return cv2.addWeighted(grey, gain, grey, 0, wanted_mean.item() - gain * mean.item())


def _track(before: Pixels, after: Pixels, usable: Pixels, start: Floats) -> tuple[Floats, float]:
    """`start` refined by optical flow, and the share of the tracked corners that agree with the result."""
    corners = cv2.goodFeaturesToTrack(before, 300, qualityLevel=0.005, minDistance=14, mask=usable)
    if corners is None:
        return start, 1
    found, _, _ = cv2.calcOpticalFlowPyrLK(before, _warp(after, start), corners, None, winSize=(15, 15), maxLevel=3)
    transform, inliers = _fit(corners, cv2.transform(found, start), tolerance=0.6)
    return (start, 0) if transform is None else (transform, inliers / len(corners))


def _match_keypoints(before: Pixels, after: Pixels, usable: Pixels) -> Floats | None:
    """For moves too large to track, as when a service crops or pads the photo."""
    sift = cv2.SIFT_create(1000)
    (ours, our_looks), (theirs, their_looks) = sift.detectAndCompute(before, usable), sift.detectAndCompute(after, None)
    if min(len(ours), len(theirs)) < _MIN_POINTS:
        return None
    neighbours = cv2.BFMatcher().knnMatch(our_looks, their_looks, k=2)
    pairs = [
        (ours[m.queryIdx].pt, theirs[m.trainIdx].pt) for m, rival in neighbours if m.distance < 0.8 * rival.distance
    ]
    points = np.array(pairs, np.float32).reshape(-1, 2, 2)
    return _fit(points[:, 0].copy(), points[:, 1].copy(), tolerance=2)[0]


def _fit(ours: Floats, theirs: Floats, tolerance: float) -> tuple[Floats | None, int]:
    if len(ours) < _MIN_POINTS:
        return None, 0
    transform, inliers = cv2.estimateAffine2D(ours, theirs, ransacReprojThreshold=tolerance)
    # No editor mirrors its output by accident, so a mirrored fit is an edit and must not be undone.
    if transform is None or inliers.sum() < _MIN_POINTS or min(transform[0, 0], transform[1, 1]) < 0.25:
        return None, 0
    return transform, int(inliers.sum())


def _mismatch(before: Pixels, after: Pixels, usable: Pixels) -> float:
    """Capped, so that the edit itself weighs little."""
    return cv2.mean(np.minimum(cv2.absdiff(before, after), 24), mask=usable)[0]
