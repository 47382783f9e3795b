"""Having a model write or choose through a store, for pictures that lie anywhere."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from crossworld import files, images
from crossworld.models import Model
from crossworld.reasons import Stop
from crossworld.records import Belief
from crossworld.store import Store
from crossworld.vlm import Prompt, Quiz, open_vlm

_VERSION = 1  # part of the store's keys: raise it when a back end would reply otherwise


def written(model: Model, prompts: Sequence[Prompt], store: Store, label: str) -> list[str | Stop]:
    keys = _keys(model, prompts)
    entries = store.remember(
        "replies",
        str,
        prompts,
        lambda one: keys[id(one)],
        lambda new: open_vlm(model).write(new),
        f"{label}: {model.name}",
    )
    return [entry.result for entry in entries]


def chosen(model: Model, quizzes: Sequence[Quiz], store: Store, label: str) -> list[list[Belief] | Stop]:
    keys = _keys(model, quizzes)
    entries = store.remember(
        "choices",
        list[Belief],
        quizzes,
        lambda one: keys[id(one)],
        lambda new: open_vlm(model).choose(new),
        f"{label}: {model.name}",
    )
    return [entry.result for entry in entries]


def _keys(model: Model, requests: Sequence[Prompt | Quiz]) -> dict[int, object]:
    """By the pictures' content. One that cannot be used stops the command before any model has run."""

    @cache
    def digest(path: Path) -> str:
        images.decode(data := images.read_bytes(path), path, None, at_least=8)
        return files.digest(data)

    return {
        id(one): (_VERSION, model.identity, list(map(digest, one.images)), replace(one, images=())) for one in requests
    }
