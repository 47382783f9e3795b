"""Chat models behind an OpenAI-compatible server, such as vLLM."""

import math
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from openai import OpenAI
from openai.types.chat.chat_completion import Choice

from crossworld.imaging.geometry import CANVAS
from crossworld.imaging.viewport import Viewport
from crossworld.models.dialects import ChatDialect
from crossworld.models.endpoints import CutShortError, Endpoint, NonsenseError, data_url
from crossworld.models.model import Model
from crossworld.models.vlm.base import PROBE, Prompt, Question, Quiz, Vlm, as_text
from crossworld.reasons import Stop
from crossworld.records import Belief
from crossworld.text.answers import json_in, letter_in
from crossworld.text.choices import choice_in

_ANSWER_TOKENS = 8
_THINKING_TOKENS = 4096  # servers count thoughts against the limit, even those that they hide


class ServedVlm(Vlm):
    def __init__(self, model: Model) -> None:
        super().__init__(model)
        self.endpoint = Endpoint(model, _probe)
        self.dialect = ChatDialect.of(model)
        self._may_think = self.dialect.max_tokens != "exact"

    def choose(self, quizzes: Sequence[Quiz]) -> Iterator[list[Belief] | Stop]:
        return self.endpoint.each(self._choose, quizzes)

    def write(self, prompts: Sequence[Prompt]) -> Iterator[str | Stop]:
        return self.endpoint.each(self._write, prompts)

    def _ask(self, pictures: list[Any], text: str, max_tokens: int, temperature: float = 0, **request: Any) -> Choice:
        limit = "max_completion_tokens" if self.dialect.max_tokens == "renamed" else "max_tokens"
        request[limit] = max_tokens + _THINKING_TOKENS if self._may_think else max_tokens
        if self.dialect.temperature:
            request["temperature"] = temperature
        # Images come first, so that a server with a prefix cache reads them once for all option orders.
        messages: list[Any] = [{"role": "user", "content": [*pictures, {"type": "text", "text": text}]}]
        # As `messages`, the client would check them against its types, which is a quarter of its work.
        body = {"messages": messages} | self.model.settings.options
        return self.endpoint.client.chat.completions.create(
            model=self.endpoint.name, messages=[], extra_body=body, **request
        ).choices[0]

    def _write(self, prompt: Prompt) -> str:
        request: dict[str, Any] = {}
        if prompt.temperature and self.dialect.seed:
            request["seed"] = prompt.seed
        if prompt.schema and self.dialect.response_format != "none":
            request["response_format"] = {"type": self.dialect.response_format}
            if self.dialect.response_format == "json_schema":
                request["response_format"]["json_schema"] = {"name": "reply", "schema": prompt.schema}
        pictures = _parts(prompt.images, prompt.viewport, prompt.side)
        reply = self._ask(pictures, as_text(prompt.text), prompt.max_tokens, prompt.temperature, **request)
        with _blaming_the_limit(reply):
            if not (text := (reply.message.content or "").strip()):
                raise NonsenseError("it is empty")
            if prompt.schema:
                json_in(text)  # what is not even JSON is the server's fault, and says nothing about the item
        return text

    def _choose(self, quiz: Quiz) -> list[Belief]:
        pictures = _parts(quiz.images, quiz.viewport)
        beliefs = [self._belief(pictures, quiz.questions[0])]
        if quiz.goes_on_after(beliefs[0]):
            beliefs += [self._belief(pictures, question) for question in quiz.questions[1:]]
        return beliefs

    def _belief(self, pictures: list[Any], question: Question) -> Belief:
        request = {"logprobs": True, "top_logprobs": self.dialect.logprobs} if self.dialect.logprobs else {}
        said, weights = [], []
        for prompt in question.prompts:
            reply = self._ask(pictures, prompt, _ANSWER_TOKENS, **request)
            with _blaming_the_limit(reply):
                said.append(_said(reply, question))
            weights.append(_weights(reply, said[-1], question.labels, self._may_think))
        if all(any(order) for order in weights):
            return question.belief(weights)
        return question.belief([[float(label == one) for label in question.labels] for one in said], votes=True)


def _probe(client: OpenAI, name: str) -> object:
    messages: list[Any] = [{"role": "user", "content": [{"type": "text", "text": PROBE}]}]
    return client.chat.completions.with_raw_response.create(model=name, messages=messages, max_tokens=_ANSWER_TOKENS)


@contextmanager
def _blaming_the_limit(reply: Choice) -> Iterator[None]:
    """Tell a reply that is unusable because it was cut short from one that is nonsense."""
    try:
        yield
    except (NonsenseError, ValueError):
        if reply.finish_reason != "length":
            raise
        raise CutShortError(
            "its reply reached max_tokens before any answer (if the model thinks first, turn that off in `options`)"
        ) from None


def _parts(paths: Sequence[Path], viewport: Viewport | None, side: int = CANVAS) -> list[Any]:
    return [{"type": "image_url", "image_url": {"url": data_url(path, viewport, side)}} for path in paths]


def _said(reply: Choice, question: Question) -> str:
    text = reply.message.content or ""
    if question.is_yes_no:
        found = re.match(r"\W*(?:answer\W*)?(yes|no)\b", text.rpartition("</think>")[2].lower())
        label = found and found[1]
    else:
        # A label must be beyond doubt. The rule alone would read "A red bus" as A, and "3D" as D.
        label = letter_in(text, "".join(question.labels))
        is_labelled = re.match(rf"\W*{label}[.)]", text)  # whatever the option's own words are
        if not is_labelled and label != choice_in(text, dict.fromkeys(question.labels, "")):
            label = None
    if not label or text.count("<think>") > text.count("</think>"):  # an unclosed thought is no answer yet
        raise NonsenseError(f"{text[:80]!r} names no option")
    return label


def _weights(reply: Choice, said: str, labels: Sequence[str], after_thoughts: bool) -> list[float]:
    """The labels' probabilities at the place where the reply names one; zeros if the server gave none."""

    def bare(token: str) -> str:
        text = token.strip(" \n*().:▁Ġ")
        return text if len(text) == 1 else text.lower()

    places = (reply.logprobs.content or []) if reply.logprobs else []
    if after_thoughts:  # they have logprobs too, and may name any label
        places = places[::-1]
    rivals = next((place.top_logprobs or [] for place in places if bare(place.token) == said), [])
    return [sum(math.exp(rival.logprob) for rival in rivals if bare(rival.token) == label) for label in labels]
