"""leakage.html: what an audit found, with the pictures."""

import base64
from functools import cache
from pathlib import Path

import cv2
import numpy as np

from crossworld.app.reports.clues import CLUES
from crossworld.app.reports.pages import pages
from crossworld.errors import ImageError
from crossworld.filters.leakage.audit import Audit
from crossworld.filters.leakage.matcher.views import Place
from crossworld.imaging import images
from crossworld.system import files

_GROUPS_SHOWN = 200  # of each kind; the JSON has all
_ROWS_LISTED = 20  # of each side of a group
_AMBER = 255, 191, 0


def write_audit(folder: Path, audit: Audit) -> None:
    """Write leakage.json and leakage.html."""
    files.write(folder / "leakage.json", audit.model_dump_json(indent=1) + "\n")
    template = pages.get_template("leakage.html")
    page = template.render(
        audit=audit, clues=CLUES, shown=_GROUPS_SHOWN, listed=_ROWS_LISTED, thumbnail=cache(_thumbnail)
    )
    files.write(folder / "leakage.html", page)


def _thumbnail(path: Path, part: Place | None) -> str:
    """Give a picture as a data URL, with an outline around the part that matched."""
    try:
        pixels = images.decode(images.read_bytes(path), path, longest=360, at_least=360)
    except ImageError:
        return ""
    if part:
        x0, y0, x1, y1 = np.multiply(part, images.size_of(pixels) * 2).astype(int).tolist()
        cv2.rectangle(pixels, (x0, y0), (x1, y1), _AMBER, thickness=3)
    return f"data:image/jpeg;base64,{base64.b64encode(images.to_jpeg(pixels, 65)).decode()}"
