"""What all formats share: the file that is read, and a row on its way to being an item."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from crossworld.categories import Category
from crossworld.records import Item
from crossworld.sources import embedded, texts
from crossworld.sources.cells import MAX_TEXT, PartError, RowError, UnsuitableError, nested_in, text_of
from crossworld.sources.texts import Cells

IMAGE_SUFFIXES = ".jpg", ".jpeg", ".jfif", ".png", ".webp", ".avif", ".bmp", ".gif", ".tif", ".tiff", ".ppm", ".heic"
_IMAGE_KEYS = "bytes", "image", "path", "image_url", "url", "src"  # of a table that holds an image

Region = tuple[float, float, float, float]


@dataclass
class Source:
    """A file of rows, and how to read it."""

    path: Path
    roots: tuple[Path, ...]  # folders to look for images in, the likeliest first
    columns: Mapping[str, str] = field(default_factory=dict)  # the file's name for each of ours
    keep: Callable[[bytes], Path | None] | None = None  # makes a file of an embedded image; unset, they are skipped
    sweep: bool = False  # whether to search every cell for further images, as a protected set must
    # For a set: finds a name among the set's own pictures, which count before those under any later root.
    own_picture: Callable[[str], Path | None] | None = None
    _located: dict[tuple[str, ...], Path] = field(default_factory=dict)

    def locate(self, name: str, *folders: str) -> Path:
        """The image that a row names: under one of the roots, directly or in one of `folders`."""
        if known := self._located.get((name, *folders)):
            return known
        relative = name.strip().removeprefix("file://").replace("\\", "/")
        if re.match(r"\w{2,}://", relative):
            raise RowError(f"{name!r:.80} is a URL, and none is fetched; download the image and give its path")
        if "\0" in name or len(name) > embedded.LONGEST_PATH:
            raise RowError(f"{name!r:.60} is not a path")
        # A drive letter means nothing here, so the rest of such a path is looked for from its longest tail on.
        parts = relative.split("/")
        tails = ["/".join(parts[n:]) for n in range(1, len(parts))] if re.match("[A-Za-z]:/", relative) else []
        names = [f"{folder}/{relative}" for folder in folders] + [relative, *tails]
        places = [root / one for one in names for root in self.roots]
        try:
            if self.own_picture:
                under_first_root = places[:: len(self.roots)]
                if own := next(filter(Path.is_file, under_first_root), None) or self.own_picture(relative):
                    places = [own]
            found = places[0] if len(places) == 1 else next(filter(Path.is_file, places), places[0])
        except OSError as error:
            raise RowError(f"{name!r:.80}: {error.strerror}") from None
        self._located[name, *folders] = found
        return found

    def pictures(self, cell: object, row: "Row", *folders: str) -> list[Path]:
        """The images in a cell: paths, bytes, base64, the tables that hold one of those, or a list of them."""
        cell = nested_in(cell)
        if isinstance(cell, list):
            return [path for entry in cell for path in self.pictures(entry, row, *folders)]
        if isinstance(cell, dict):
            if any(cell.values()) and cell.keys().isdisjoint(_IMAGE_KEYS):
                raise RowError(f"an image needs `bytes`, `image` or `path`, and this has {', '.join(cell)}")
            return self.pictures(next(filter(None, map(cell.get, _IMAGE_KEYS)), None), row, *folders)
        if isinstance(cell, bytes) or (isinstance(cell, str) and embedded.is_base64(cell)):
            return [self._kept(cell, row)] if cell else []
        if is_blank(cell):
            return []
        return [self.locate(cell if isinstance(cell, str) else text_of(cell, "image"), *folders)]

    def _kept(self, cell: str | bytes, row: "Row") -> Path:
        """The file of an embedded image, or a description where none is made."""
        for known, path in row.embedded_images:
            if known == cell:
                return path
        number = f" (image {len(row.embedded_images) + 1})" if row.embedded_images else ""
        path = (self.keep and self.keep(embedded.bytes_of(cell))) or Path(f"embedded in {row.origin}{number}")
        row.embedded_images.append((cell, path))
        return path


def is_blank(cell: object) -> bool:
    """Whether a cell that is meant to name an image names none."""
    return text_of(cell, "image") in ("", "None", "null")


@dataclass(slots=True)
class Row:
    """A row as its file has it. A protected set needs only its images and question; a source needs `item()`."""

    id: str
    origin: str  # file and row
    source: Path | None = None
    format: str = "image"
    images: Sequence[Path] = ()
    world: Literal["A", "B"] | None = None  # of `images`, where the format says
    other_images: Sequence[Path] = ()  # protected with the row, but no part of its item
    hint: str = ""
    question: str = ""
    afterword: str = ""  # context that follows the question
    choices: Sequence[str] | None = None
    answer: str | None = None
    edited_image: Path | None = None
    edited_answer: str | None = None
    instruction: str | None = None
    category: Category | None = None
    regions: tuple[Region, ...] = ()
    unused: list[str] = field(default_factory=list)  # cells that look as if they steered the edit, and do not
    carried: dict[str, Any] = field(default_factory=dict)  # fields of `Item` that go to the release as they are
    problem: str | None = None  # why its images or its question could not be read
    objection: RowError | None = None  # why it can be protected, but is no item
    split: str = ""  # what the record itself says of its split, such as "train" or "val2014"
    is_held_out: bool = False  # its source also has rows of a split that is meant for training
    has_own_id: bool = False  # if not, `id` was made up from the file's name and the row's number
    # Each cell that held an image, with its file, so that a record's image is stored once. Emptied once it is read.
    embedded_images: list[tuple[str | bytes, Path]] = field(default_factory=list)

    @property
    def all_images(self) -> list[Path]:
        return [*self.images, *self.other_images, *filter(None, [self.edited_image])]

    @property
    def full_question(self) -> str:
        return f"{self.hint} {self.question} {self.afterword}".strip()

    @property
    def is_bare(self) -> bool:
        """Whether it is a photo alone. A row with an answer and no question is a faulty one."""
        texts = self.full_question, self.answer, self.choices, self.edited_answer, self.edited_image
        return len(self.images) == 1 and not (any(texts) or self.problem or self.objection)

    def set_id(self, cell: object) -> None:
        """Take the record's own id, if it has one."""
        if text := text_of(cell, "id"):
            self.id, self.has_own_id = text, True

    def set_texts(self, cells: Cells) -> None:
        """Take the question, its options and its answer from the cells that hold them."""
        read = texts.read(cells)
        self.hint, self.question, self.afterword = read.hint, read.question, read.afterword
        self.choices, self.answer, self.edited_answer = read.choices, read.answer, read.edited_answer
        self.objection = read.objection

    def item(self) -> Item:
        """The row as an item, or a `RowError` that says why it is none."""
        if self.problem:
            raise self.objection if isinstance(self.objection, PartError) else RowError(self.problem)
        if len(self.images) != 1:
            raise UnsuitableError(f"it has {len(self.images) or 'no'} images, and an item needs one")
        if not self.question and (self.answer or not self.objection) and not self.is_bare:
            raise RowError("it has no question")
        if self.objection:
            raise self.objection
        if not (self.answer or self.is_bare):
            raise RowError("it has no answer")
        if len(self.question) + len(self.afterword) > MAX_TEXT or len(self.hint) > MAX_TEXT:
            raise RowError(f"its question or its hint is over the limit of {MAX_TEXT:,} characters")
        if self.edited_image and not self.edited_answer:
            raise RowError("it has an `edited_image`, and no `edited_answer` to say what is right in it")
        if self.edited_answer and self.answer and self.edited_answer.casefold() == self.answer.casefold():
            raise RowError(f"`edited_answer` and `answer` are both {self.answer!r}")
        return Item(
            image=self.images[0],
            question=self.full_question,
            bare_question=self.question if self.hint or self.afterword else None,
            choices=tuple(self.choices) if self.choices else None,
            answer=self.answer or "",
            edited_image=self.edited_image,
            edited_answer=self.edited_answer or None,
            instruction=self.instruction,
            category=self.category,
            regions=self.regions,
            **self.carried,
        )
