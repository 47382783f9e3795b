"""What an editor does."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from crossworld import images
from crossworld.gen.editors.windows import render_size
from crossworld.geometry import Box, Size
from crossworld.images import Pixels
from crossworld.models import Model
from crossworld.reasons import Stop
from crossworld.records import Plan
from crossworld.vlm.base import as_text


@dataclass(frozen=True)
class Job:
    photo: Path
    window: Box
    plan: Plan
    seed: int

    @property
    def prompt(self) -> str:
        order = as_text(self.plan.instruction).rstrip(".")
        return f"{order}. Leave everything else as it is, with the same framing and light."

    @property
    def size(self) -> Size:
        return render_size(self.window.size)

    def picture(self, size: Size | None = None) -> Pixels:
        return images.resize(images.load(self.photo)[self.window.slices], size or self.size)


class Editor(ABC):
    """Making one loads its model."""

    def __init__(self, model: Model) -> None:
        self.model = model

    @abstractmethod
    def edit(self, jobs: Sequence[Job]) -> Iterator[Pixels | Stop]:
        """Each job's window, edited, at any size. Jobs come sorted by size, and results go lazily and in order."""
