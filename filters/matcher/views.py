"""A photo as the matcher sees it: small, upright, and without the bars that padding added."""

from pathlib import Path

import cv2
import numpy as np

from crossworld import images
from crossworld.geometry import fit
from crossworld.images import Pixels

SIDE = 320
_FLAT = 12  # how far a bar's pixels may stray from its colour, for JPEG's ringing


def view_of(path: Path) -> Pixels:
    photo = images.decode(images.read_bytes(path), path, longest=None, at_least=SIDE)
    for _ in range(2):  # a padded photo may have been padded again, in another colour
        photo = _unpadded(photo)
    size = fit(images.size_of(photo), SIDE)
    return cv2.resize(photo, [max(16, side) for side in size], interpolation=cv2.INTER_AREA)


def _unpadded(photo: Pixels) -> Pixels:
    grey = cv2.cvtColor(photo, cv2.COLOR_RGB2GRAY)
    rows, columns = _span(grey), _span(grey.T)
    # Otherwise it is a small mark on a flat ground, and cutting to it would make all pictures with that mark alike.
    is_photo = max((rows.stop - rows.start) / grey.shape[0], (columns.stop - columns.start) / grey.shape[1]) > 0.6
    return photo[rows, columns] if is_photo and min(grey[rows, columns].shape) >= 16 else photo


def _span(grey: Pixels) -> slice:
    """The rows between bars of one exact colour. A clear sky is not that even, and stays."""

    def bar(lines: Pixels) -> int:
        if np.ptp(lines[0]) > 2:
            return 0
        colour = int(lines[0, 0])
        is_bar = (lines.max(axis=1) <= min(255, colour + _FLAT)) & (lines.min(axis=1) >= max(0, colour - _FLAT))
        return int(np.argmin(is_bar & (np.abs(lines.mean(axis=1) - colour) < 2)))

    return slice(bar(grey), len(grey) - bar(grey[::-1]))
