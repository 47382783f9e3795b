"""A user's own prompt for the planner. The run keeps its text, so the file is read once."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Self

from pydantic import BaseModel, ConfigDict

from crossworld.errors import InputError

MAX_LENGTH = 20_000  # characters
_NEEDED = "question", "options", "answer"
_ADDED = "editor", "history", "reply"  # no plan can be made without these, so they go at the end if they are left out
_PLACEHOLDER = re.compile(r"\{\s*(\w+)\s*\}")  # other braces, such as those of JSON, are plain text


class PromptFile(BaseModel):
    model_config = ConfigDict(frozen=True)

    name: str
    text: str

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            with path.open(encoding="utf-8-sig") as file:
                text = file.read(MAX_LENGTH + 1)
        except UnicodeDecodeError:
            raise InputError(f"{path}: not UTF-8 text. Save it as UTF-8.") from None
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}") from None
        if len(text) > MAX_LENGTH:
            raise InputError(f"{path}: it is over the limit of {MAX_LENGTH:,} characters")
        for number, line in enumerate(text.splitlines(), 1):
            for name in _PLACEHOLDER.findall(line):
                if name not in (*_NEEDED, *_ADDED):
                    known = _listed(*_NEEDED, *_ADDED)
                    raise InputError(f"{path}, line {number}: {_listed(name)} is no placeholder. They are {known}")
        if missing := [name for name in _NEEDED if name not in _PLACEHOLDER.findall(text)]:
            raise InputError(f"{path}: it lacks {_listed(*missing)}, so the planner would not know its item")
        return cls(name=path.name, text=text.strip())


def fill(template: str, values: Mapping[str, str]) -> str:
    """The prompt for one item. Braces in a value stay as they are."""
    present = _PLACEHOLDER.findall(template)
    whole = "\n".join([template, *(_listed(name) for name in _ADDED if name not in present)])
    return _PLACEHOLDER.sub(lambda found: values[found[1]], whole)


def _listed(*names: str) -> str:
    return ", ".join(f"{{{name}}}" for name in names)
