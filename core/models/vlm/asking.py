"""The one cached call of a VLM. A result is stored under the model, the pictures' content and the request."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from crossworld.errors import ImageError
from crossworld.imaging import images
from crossworld.imaging.geometry import CANVAS
from crossworld.imaging.photos import Photo, unreadable
from crossworld.models.dialects import ChatDialect, negotiate
from crossworld.models.model import Findings, Model
from crossworld.models.precision import at_precision, find_precision
from crossworld.models.vlm import YES_NO, Prompt, Question, Quiz, open_vlm
from crossworld.models.vlm.base import FAST_SCORING, PROBE
from crossworld.reasons import Stop
from crossworld.records import Belief
from crossworld.run.store import Entry, Store
from crossworld.system.progress import note

_VERSION = 1  # part of the store's keys: raise it when a back end would give other probabilities


def ask(model: Model, requests: Sequence[Quiz | Prompt], store: Store, label: str) -> list[Entry[Any]]:
    """Beliefs for each quiz, or a reply to each prompt. The model is opened only for what the store lacks."""
    if not requests:
        return []
    pictures = _Pictures(requests, store)
    is_quiz = isinstance(requests[0], Quiz)

    def key(request: Quiz | Prompt) -> object:
        names: list[object] = [*pictures.names_of(request)]
        if request.viewport:
            names.append(request.viewport)
        if isinstance(request, Quiz):
            hope = (request.hoped_for,) if request.hoped_for and len(request.questions) > 1 else ()
            return _VERSION, model.identity, names, request.questions, request.prompts, *hope
        sampling = (request.temperature, request.seed) if request.temperature else ()
        return model.identity, *names, request.text, request.max_tokens, request.schema, request.side, *sampling

    return store.remember(
        "beliefs" if is_quiz else "replies",
        list[Belief] if is_quiz else str,
        requests,
        key,
        compute=lambda missing: map(pictures.unless_changed, missing, _call(model, missing)),
        label=f"{label}: {model.name}",
        order=_likeness,
    )


def written(model: Model, prompts: Sequence[Prompt], store: Store, label: str) -> list[str | Stop]:
    """`ask` for replies, from a model that has had no trial."""
    return [entry.result for entry in ask(_ready_for(prompts, model, store), prompts, store, label)]


def chosen(model: Model, quizzes: Sequence[Quiz], store: Store, label: str) -> list[list[Belief] | Stop]:
    """`ask` for beliefs, from a model that has had no trial."""
    return [entry.result for entry in ask(_ready_for(quizzes, model, store), quizzes, store, label)]


def _likeness(request: Quiz | Prompt) -> object:
    """Sorted by this, neighbours fit into one batch with little padding."""
    size = request.viewport.size if request.viewport else (CANVAS, CANVAS)
    texts = request.prompts if isinstance(request, Quiz) else [request.text]
    return math.prod(size), size, len(texts), len(texts[0])


def _call(model: Model, requests: Sequence[Any]) -> Iterator[Any]:
    vlm = open_vlm(model)
    return vlm.choose(requests) if isinstance(requests[0], Quiz) else vlm.write(requests)


def _ready_for(requests: Sequence[Quiz | Prompt], model: Model, store: Store) -> Model:
    """The model with its precision here, and with how it must be sent such requests. That is found once per store."""
    find_precision([model], store)
    model = at_precision(model, store)
    if requests and (model.is_served or isinstance(requests[0], Quiz)):
        probe = _probe_like(requests[0])
        key = _VERSION, FAST_SCORING, model.identity, probe
        model = model.knowing(store.one("trials", Findings, key, lambda: _try(model, probe, requests[0], store)))
    for line in model.notes:
        if line not in store.told:  # a part asks once for each batch
            store.told.add(line)
            note(line)
    return model


def _probe_like(request: Quiz | Prompt) -> Quiz | Prompt:
    """A request of the same form that no item shapes."""
    if isinstance(request, Quiz):
        return Quiz((), (Question("Is the picture grey?", YES_NO),))
    return replace(request, images=(), text=PROBE, seed=0)


def _try(model: Model, probe: Quiz | Prompt, like: Quiz | Prompt, store: Store) -> Findings:
    if like.images:
        probe = replace(probe, images=(store.path(store.put(images.blank_canvas(), ".jpg")),))
    if isinstance(like, Quiz) and not model.is_served:
        return model.with_found(**open_vlm(model).compare_scoring(like)).findings
    ways = ChatDialect.TO_CHOOSE if isinstance(like, Quiz) else ChatDialect.TO_WRITE
    return negotiate(model, ChatDialect, ways, lambda candidate: next(_call(candidate, [probe])))[0].findings


class _Pictures:
    """The pictures of some requests. One in the store is named for its content. Any other is read and hashed now."""

    def __init__(self, requests: Sequence[Prompt | Quiz], store: Store) -> None:
        self._outside: dict[Path, Photo] = {}
        for path in dict.fromkeys(path for request in requests for path in request.images):
            if store.path(path.name) != path:
                self._outside[path] = photo = Photo.at(path)
                images.decode(photo.read(), path, None, at_least=8)  # so that a bad one is found before a model runs

    def names_of(self, request: Prompt | Quiz) -> list[str | None]:
        return [self._outside[path].digest if path in self._outside else path.name for path in request.images]

    def unless_changed(self, request: Prompt | Quiz, result: Any) -> Any:
        """A release may be built anew while it is scored, and the result would be stored under the old picture."""
        try:
            for path in self._outside.keys() & request.images:
                self._outside[path].read()
        except ImageError as error:
            return unreadable(error)
        return result
