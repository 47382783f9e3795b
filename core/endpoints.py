"""Talking to an OpenAI-compatible server: concurrency, time-outs and retries, for any kind of request."""

import base64
import os
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from pathlib import Path
from typing import TypeVar

import openai

from crossworld import images
from crossworld.dialects import Refusal
from crossworld.geometry import CANVAS
from crossworld.models import Model
from crossworld.parallel import threaded_map
from crossworld.reasons import Reason, Stop
from crossworld.settings import ModelSettings

T = TypeVar("T")
R = TypeVar("R")


class NonsenseError(Exception):
    """The server answered, but not with what was asked for."""


class CutShortError(Exception):
    """The reply reached its limit of tokens before it held an answer."""


# OpenAI answers 403 to a request for logprobs from a model that has none.
_REFUSALS = openai.BadRequestError, openai.PermissionDeniedError, openai.UnprocessableEntityError, CutShortError


def connect(settings: ModelSettings) -> openai.OpenAI:
    key = os.environ.get(settings.api_key_env) or "none"
    return _client(settings.model.partition("#")[0], key, settings.timeout, settings.retries)


@lru_cache(maxsize=8)
def _client(url: str, key: str, timeout: float, retries: int) -> openai.OpenAI:
    """Cached, as each step opens its models anew, and a new client takes 50 ms and has no open connection."""
    return openai.OpenAI(base_url=url, api_key=key, timeout=timeout, max_retries=retries)


def served_name(settings: ModelSettings) -> str:
    if name := settings.model.partition("#")[2]:
        return name
    try:
        names = [model.id for model in connect(settings).models.list()]
    except openai.OpenAIError as error:
        raise ValueError(_describe(error, settings)) from None
    if len(names) != 1:
        raise ValueError(f"it serves {len(names)} models ({', '.join(names[:5])}); name one as URL#NAME")
    return names[0]


def data_url(path: Path, side: int) -> str:
    """A world goes as it is, so that the server judges the very pixels that ship."""
    data = images.read_bytes(path)
    if not images.is_canvas(data) or side < CANVAS:
        data = images.to_jpeg(images.decode(data, path, side))
    return f"data:image/jpeg;base64,{base64.b64encode(data).decode()}"


class Endpoint:
    def __init__(self, model: Model) -> None:
        self.model = model
        self.client = connect(model.settings)
        self.name = served_name(model.settings)

    def each(self, ask: Callable[[T], R], requests: Iterable[T]) -> Iterator[R | Stop]:
        """`ask` for each request, concurrently."""
        results = threaded_map(
            lambda one: self._patiently(ask, one), requests, self.model.settings.concurrency, remote=True
        )
        return self.model.unless_all_fail(results)

    def _patiently(self, ask: Callable[[T], R], request: T) -> R | Stop:
        settings = self.model.settings
        for _ in range(settings.retries + 1):
            try:
                return ask(request)
            except (openai.AuthenticationError, openai.NotFoundError) as error:
                raise self.model.failure(_describe(error, settings)) from None
            except _REFUSALS as error:
                return Refusal(reason=Reason.MODEL_ERROR, detail=f"{self.model.name}: {_describe(error, settings)}")
            except openai.OpenAIError as error:  # the client has retried what can be retried
                problem = _describe(error, settings)
                break
            except (NonsenseError, ValueError, LookupError, AttributeError, TypeError) as error:
                # The client does not validate replies, so one of the wrong shape fails where it is read.
                problem = f"unusable reply: {_describe(error, settings)}"
        return self.model.error(problem)


def _describe(error: Exception, settings: ModelSettings) -> str:
    """Some servers quote the key they refuse."""
    key = os.environ.get(settings.api_key_env)
    return (str(error).replace(key, "***") if key else str(error))[:300]
