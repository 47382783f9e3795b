"""What a planner is shown of any item, with or without a question."""

from dataclasses import dataclass
from pathlib import Path

from PIL import Image

from crossworld.imaging.photos import Photo
from crossworld.records import Case


@dataclass(frozen=True)
class Shown:
    case: Case  # its whole record, which a planner only reads

    @property
    def image(self) -> Image.Image:
        """The photo, in whose pixels a plan's boxes are."""
        return Image.fromarray(Photo.of(self.case).load())

    @property
    def image_path(self) -> Path:
        return self.case.task.image
