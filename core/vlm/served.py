"""Chat models behind an OpenAI-compatible server, such as vLLM."""

import math
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from openai.types.chat.chat_completion import Choice

from crossworld.answers import json_in, letter_in
from crossworld.endpoints import Endpoint, NonsenseError, data_url
from crossworld.geometry import CANVAS
from crossworld.models import Model
from crossworld.reasons import Stop
from crossworld.records import Belief
from crossworld.vlm.base import Prompt, Question, Quiz, Vlm, as_text

_TOP_LOGPROBS = 20  # the most that vLLM and OpenAI give by default
_ANSWER_TOKENS = 8


class ServedVlm(Vlm):
    def __init__(self, model: Model) -> None:
        super().__init__(model)
        self.endpoint = Endpoint(model)

    def choose(self, quizzes: Sequence[Quiz]) -> Iterator[list[Belief] | Stop]:
        return self.endpoint.each(self._choose, quizzes)

    def write(self, prompts: Sequence[Prompt]) -> Iterator[str | Stop]:
        return self.endpoint.each(self._write, prompts)

    def _ask(self, pictures: list[Any], text: str, temperature: float = 0, **request: Any) -> Choice:
        # Images come first, so that a server with a prefix cache reads them once for all option orders.
        messages: list[Any] = [{"role": "user", "content": [*pictures, {"type": "text", "text": text}]}]
        return self.endpoint.client.chat.completions.create(
            model=self.endpoint.name,
            messages=messages,
            extra_body=self.model.settings.options,
            temperature=temperature,
            **request,
        ).choices[0]

    def _write(self, prompt: Prompt) -> str:
        request: dict[str, Any] = {"max_tokens": prompt.max_tokens}
        if prompt.temperature:
            request |= {"temperature": prompt.temperature, "seed": prompt.seed}
        if prompt.schema:
            schema = {"name": "reply", "schema": prompt.schema}
            request["response_format"] = {"type": "json_schema", "json_schema": schema}
        reply = self._ask(_parts(prompt.images, prompt.side), as_text(prompt.text), **request).message.content
        if not reply:
            raise NonsenseError("it is empty (a model that thinks first needs more tokens)")
        if prompt.schema:
            json_in(reply)  # what is not even JSON is the server's fault, and says nothing about the item
        return reply.strip()

    def _choose(self, quiz: Quiz) -> list[Belief]:
        pictures = _parts(quiz.images)
        return [self._belief(pictures, question) for question in quiz.questions]

    def _belief(self, pictures: list[Any], question: Question) -> Belief:
        labels = question.labels
        request = {"max_tokens": _ANSWER_TOKENS, "logprobs": True, "top_logprobs": _TOP_LOGPROBS}
        replies = [self._ask(pictures, prompt, **request) for prompt in question.prompts]
        said = [_said(reply, question) for reply in replies]
        weights = [_weights(reply, label, labels) for reply, label in zip(replies, said, strict=True)]
        if all(any(order) for order in weights):
            return question.belief(weights)
        return question.belief([[float(label == one) for label in labels] for one in said], votes=True)


def _parts(paths: Sequence[Path], side: int = CANVAS) -> list[Any]:
    return [{"type": "image_url", "image_url": {"url": data_url(path, side)}} for path in paths]


def _said(reply: Choice, question: Question) -> str:
    text = reply.message.content or ""
    if question.is_yes_no:
        found = re.match(r"\W*(?:answer\W*)?(yes|no)\b", text.rpartition("</think>")[2].lower())
        label = found and found[1]
    else:
        label = letter_in(text, "".join(question.labels))
    # "A red bus" opens with an article, and an unclosed thought is no answer yet.
    is_article = label == "A" and text.partition("A ")[2][:1].islower()
    if not label or is_article or text.count("<think>") > text.count("</think>"):
        raise NonsenseError(f"{text!r} names no option (if the model thinks first, turn that off in `options`)")
    return label


def _weights(reply: Choice, said: str, labels: Sequence[str]) -> list[float]:
    """The labels' probabilities at the place where the reply names one; zeros if the server gave none."""

    def bare(token: str) -> str:
        text = token.strip(" \n*().:▁Ġ")
        return text if len(text) == 1 else text.lower()

    places = reply.logprobs.content or [] if reply.logprobs else []
    rivals = next((place.top_logprobs or [] for place in places if bare(place.token) == said), [])
    return [sum(math.exp(rival.logprob) for rival in rivals if bare(rival.token) == label) for label in labels]
