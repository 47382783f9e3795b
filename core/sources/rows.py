"""What all formats share: a row on its way to being an item, and the reading of JSON records."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from crossworld.errors import InputError
from crossworld.records import LETTERS, Item
from crossworld.sources.inline import split_options

MAX_TEXT = 10_000  # characters in a question, an option or an instruction


class RowError(Exception):
    """One row cannot be used. The rest of its file can."""


@dataclass(frozen=True)
class Source:
    """A file of rows, and where its images are."""

    path: Path
    roots: tuple[Path, ...]  # folders to look for images in, the likeliest first

    def locate(self, name: object, *folders: str) -> Path:
        """The image that a row names: under one of the roots, directly or in one of `folders`."""
        if not isinstance(name, str) or not name.strip() or "\0" in name:
            raise RowError(f"the image must be a path, not {name!r:.60}")
        if re.match(r"\w{2,}://", name):
            raise RowError(f"{name!r:.80} is a URL; download the image and give its path")
        relative = name.strip().replace("\\", "/")
        places = [root / folder / relative for root in self.roots for folder in (*folders, "")]
        try:
            return next((place for place in places if len(places) == 1 or place.is_file()), places[0])
        except OSError as error:
            raise RowError(f"{name!r:.80}: {error.strerror}") from None

    def locate_all(self, names: object) -> list[Path]:
        return [self.locate(name) for name in (names if isinstance(names, list) else [names] if names else [])]


@dataclass
class Row:
    """A row as its file has it. A protected set needs only `images` and `question`; a source needs `item()`."""

    id: str
    origin: str  # file and row
    source: Path | None = None
    images: Sequence[Path] = ()
    world: Literal["A", "B"] | None = None  # of `images`, where the format says
    other_images: Sequence[Path] = ()  # protected with the row, but no part of its item
    question: str = ""
    choices: Sequence[str] | None = None
    answer: str | None = None
    edited_image: Path | None = None
    edited_answer: str | None = None
    instruction: str | None = None
    carried: dict[str, Any] = field(default_factory=dict)  # fields of `Item` that go to the release as they are
    problem: str | None = None  # why the row could not be read at all

    @property
    def all_images(self) -> list[Path]:
        return [*self.images, *self.other_images, *filter(None, [self.edited_image])]

    def set_question(self, cell: object, column: str) -> None:
        """Take the question from a cell, and the options too if they stand in it and the row has no others."""
        question, choices = split_options(str(cell)) if text_of(cell, column) else ("", None)
        self.question = text_of(question, column)
        self.choices = self.choices or texts_of(choices, column)

    def item(self) -> Item:
        if self.problem:
            raise RowError(self.problem)
        if len(self.images) != 1:
            raise RowError(f"it has {len(self.images)} images, and an item needs one")
        if not self.question:
            raise RowError("it has no question")
        if not self.answer:
            raise RowError("it has no answer")
        if bool(self.edited_image) != bool(self.edited_answer):
            raise RowError("`edited_image` and `edited_answer` go together, and it has only one of them")
        answer = self._option(self.answer, "answer")
        edited_answer = self._option(self.edited_answer, "edited_answer") if self.edited_answer else None
        if edited_answer and edited_answer.casefold() == answer.casefold():
            raise RowError(f"`edited_answer` and `answer` are both {answer!r}")
        return Item(
            image=self.images[0],
            question=self.question,
            choices=self._distinct_choices(),
            answer=answer,
            edited_image=self.edited_image,
            edited_answer=edited_answer,
            instruction=self.instruction,
            **self.carried,
        )

    def _distinct_choices(self) -> tuple[str, ...] | None:
        if not self.choices:
            return None
        first_spellings = {choice.casefold(): choice for choice in reversed(self.choices)}
        distinct = tuple(dict.fromkeys(first_spellings[choice.casefold()] for choice in self.choices if choice))
        if not 2 <= len(distinct) <= len(LETTERS):
            raise RowError(f"it has {len(distinct)} different options, and an item needs 2 to {len(LETTERS)}")
        return distinct

    def _option(self, answer: str, column: str) -> str:
        """The option that an answer names by its text or its letter."""
        if not self.choices:
            return answer
        by_text = next((choice for choice in self.choices if choice.casefold() == answer.casefold()), None)
        by_letter = None
        if letter := re.fullmatch(r"\(?([A-Za-z])[.)]?", answer):
            by_letter = dict(enumerate(self.choices)).get(ord(letter[1].upper()) - ord("A"))
        if by_text and by_letter and by_text != by_letter and not isinstance(answer, OptionText):
            raise RowError(f"`{column}` {answer!r} is both an option's text and the letter of {by_letter!r}")
        if not (option := by_text or by_letter):
            raise RowError(f"`{column}` {answer!r:.80} is neither the text nor the letter of one of {self.choices}")
        return option


class OptionText(str):
    """An answer that its format gave by index, so it is an option's text even where it looks like a letter."""


def text_of(value: object, column: str) -> str:
    """A cell as one line of text; empty if the cell is."""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if value is None or value != value:  # pandas writes an empty cell as NaN
        return ""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if not isinstance(value, str | int | float):
        raise RowError(f"`{column}` must be text, not {value!r:.60}")
    if len(text := str(value)) > MAX_TEXT:
        raise RowError(f"`{column}` is over the limit of {MAX_TEXT:,} characters")
    if re.search("[\ud800-\udfff]", text):
        raise RowError(f"`{column}` holds half of a Unicode surrogate pair")
    return " ".join(text.split())


def texts_of(value: object, column: str) -> list[str] | None:
    if not isinstance(value, list | tuple):
        if isinstance(value, dict) or text_of(value, column):
            raise RowError(f"`{column}` must be a list, not {value!r:.60}")
        return None
    return [text_of(entry, column) for entry in value]


def option_at(choices: Sequence[str] | None, index: object, column: str) -> OptionText:
    if type(index) is not int or not 0 <= index < len(choices or ()):
        raise RowError(f"`{column}` {index!r:.60} is not the index of an option")
    return OptionText((choices or ())[index])


def json_records(path: Path) -> Iterator[tuple[str, dict[str, Any] | RowError]]:
    """Each record of a jsonl file or a JSON list, with its place in the file. Keys come out in lower case."""

    def record(value: object) -> dict[str, Any] | RowError:
        if not isinstance(value, dict):
            return RowError(f"it is {value!r:.40}, not a JSON object")
        return {key.strip().lower(): cell for key, cell in value.items()}

    try:
        with path.open(encoding="utf-8-sig") as file:
            is_list = file.read(4096).lstrip().startswith("[")
            file.seek(0)
            if is_list:
                yield from ((f"row {n}", record(value)) for n, value in enumerate(json.load(file), 1))
                return
            for number, line in enumerate(file, 1):
                if line.strip():
                    try:
                        yield f"line {number}", record(json.loads(line))
                    except json.JSONDecodeError as error:
                        yield f"line {number}", RowError(f"it is not valid JSON ({error.msg}, column {error.colno})")
    except UnicodeDecodeError:
        raise InputError(f"{path}: not UTF-8 text; save it as UTF-8") from None
    except (OSError, json.JSONDecodeError) as error:
        raise InputError(f"{path}: {error}") from None
