"""Talking to an OpenAI-compatible server: concurrency, time-outs and retries, for any kind of request."""

import base64
import os
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from pathlib import Path
from typing import TypeVar

import openai

from crossworld.imaging import images
from crossworld.imaging.geometry import CANVAS
from crossworld.imaging.photos import unless_unreadable
from crossworld.imaging.viewport import Viewport
from crossworld.models.dialects import Refusal
from crossworld.models.model import Model
from crossworld.models.outages import Watch, describe, is_loading, looks_like_outage
from crossworld.reasons import Reason, Stop
from crossworld.settings import ModelSettings
from crossworld.system.parallel import threaded_map

T = TypeVar("T")
R = TypeVar("R")

_GREETING_SECONDS = 5
_OUTAGES = 4  # a request that meets this many may be what brings the server down
_answered: set[object] = set()  # the models that have answered this process; each step opens its endpoints anew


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
    """A client, kept between steps, as a new one takes 50 ms and has no open connection."""
    return openai.OpenAI(base_url=url, api_key=key, timeout=timeout, max_retries=retries)


def served_name(settings: ModelSettings) -> str:
    """The name after the # of the URL, or else that of the server's only model."""
    if name := settings.model.partition("#")[2]:
        return name
    client = connect(settings)
    Watch(settings, client.models.list, may_return=is_loading).wait_until_up()
    try:
        names = [model.id for model in client.models.list()]
    except openai.OpenAIError as error:
        raise ValueError(describe(error, settings)) from None
    if len(names) != 1:
        raise ValueError(f"it serves {len(names)} models ({', '.join(names[:5])}); name one as URL#NAME")
    return names[0]


def is_reachable(settings: ModelSettings) -> bool:
    """Whether the server answers now. It need not, as long as all its results are stored."""
    try:
        connect(settings).with_options(max_retries=0, timeout=_GREETING_SECONDS).models.with_raw_response.list()
    except openai.OpenAIError as error:  # some servers have no list of models
        return isinstance(error, openai.NotFoundError) or is_loading(error) or not looks_like_outage(error)
    return True


def data_url(path: Path, viewport: Viewport | None, side: int) -> str:
    """A picture for a request. A world that is shown whole goes as it is, so that the server gets what ships."""
    if viewport:
        data = images.to_jpeg(viewport.cut_from(path))
    else:
        data = images.read_bytes(path)
        if not images.is_canvas(data) or side < CANVAS:
            data = images.to_jpeg(images.decode(data, path, side))
    return f"data:image/jpeg;base64,{base64.b64encode(data).decode()}"


class Endpoint:
    """A served model. `probe` sends it the least request of its kind, which shows whether the server is up."""

    def __init__(self, model: Model, probe: Callable[[openai.OpenAI, str], object]) -> None:
        self.model, self.name = model, model.served_as
        self.client = connect(model.settings)
        self._route = model.lookup, probe
        hasty = self.client.with_options(max_retries=0)
        self._watch = Watch(model.settings, lambda: probe(hasty, self.name), self._may_return)

    def each(self, ask: Callable[[T], R], requests: Iterable[T]) -> Iterator[R | Stop]:
        """`ask` for each request, concurrently."""
        workers = self.model.settings.concurrency
        return threaded_map(lambda one: self._through_outages(ask, one), requests, workers, remote=True)

    def _through_outages(self, ask: Callable[[T], R], request: T) -> R | Stop:
        """Send a request again once the server is up. If it keeps failing on a server that is up, it is at fault."""
        for earlier_tries in range(_OUTAGES):
            try:
                result = self._with_retries(ask, request)
            except openai.OpenAIError as error:
                problem = describe(error, self.model.settings)
                # After the first try, the server may have come back just before it was probed.
                if not self._watch.wait_until_up() and earlier_tries:
                    break
            else:
                _answered.add(self._route)
                return result
        return self.model.error(problem)

    def _with_retries(self, ask: Callable[[T], R], request: T) -> R | Stop:
        """The result, or the item's error. An error that may be an outage is raised."""
        settings = self.model.settings
        for _ in range(settings.retries + 1):
            try:
                return unless_unreadable(ask)(request)
            except (openai.OpenAIError, CutShortError) as error:  # the client has retried what can be retried
                if looks_like_outage(error):
                    raise
                problem = describe(error, settings)
                if isinstance(error, openai.AuthenticationError):
                    raise self.model.failure(problem) from None
                if isinstance(error, _REFUSALS):
                    return Refusal(reason=Reason.MODEL_ERROR, detail=f"{self.model.name}: {problem}")
                break
            except (NonsenseError, ValueError, LookupError, AttributeError, TypeError) as error:
                # The client does not validate replies, so one of the wrong shape fails where it is read.
                problem = f"unusable reply: {describe(error, settings)}"
        return self.model.error(problem)

    def _may_return(self, error: Exception) -> bool:
        """Whether to wait. A server never reached, or a 404 from a model that never answered, is likelier a typo."""
        if self._route in _answered or is_loading(error):
            return True
        return self.model.was_reachable and not isinstance(error, openai.NotFoundError)
