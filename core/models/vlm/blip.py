"""BLIP, which is never shown the options: each is scored as an answer of its own, so there is no order."""

import re
import threading
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import torch
from transformers import AutoProcessor, BlipForQuestionAnswering

from crossworld.imaging.viewport import shown_of
from crossworld.models import on_cpu
from crossworld.models.memory import DEVICE, batch_size_of, memory, pretrained
from crossworld.models.model import Model
from crossworld.models.vlm.base import Question, Quiz, Vlm
from crossworld.reasons import Stop
from crossworld.records import Belief


def _load(model: Model) -> tuple[Any, Any]:
    network = pretrained(BlipForQuestionAnswering, model)
    if on_cpu.is_tuned(network):
        for layer in network.vision_model.encoder.layers:
            layer.self_attn.forward = partial(_attend_on_cpu, layer.self_attn)
    return network, AutoProcessor.from_pretrained(**model.location)


def _attend_on_cpu(layer: Any, hidden_states: torch.Tensor, **_: Any) -> tuple[torch.Tensor, None]:
    """BLIP's vision tower has an attention of its own, which no setting replaces."""
    query, key, value = layer.qkv(hidden_states).unflatten(-1, (3, layer.num_heads, -1)).permute(2, 0, 3, 1, 4)
    return layer.projection(on_cpu.attend(query, key, value, layer.scale).transpose(1, 2).flatten(2)), None


def short_answer(option: str) -> str:
    """The option as VQA annotators would have typed it, which is all that BLIP has learnt to say."""
    text = re.sub(r"^(an?|the|only|just|some) ", "", option.lower().rstrip("."))
    return "none" if re.match(r"(no|none of) \w", text) else text


class BlipVlm(Vlm):
    def __init__(self, model: Model) -> None:
        super().__init__(model)
        self.network, self.processor = memory.hold(model, _load)
        self._tokenizing = threading.Lock()

    def choose(self, quizzes: Sequence[Quiz]) -> Iterator[list[Belief] | Stop]:
        if any(len(quiz.images) != 1 for quiz in quizzes):
            raise self.model.failure("BLIP looks at exactly one image")
        if (size := batch_size_of(self.model, on_gpu=16)) == 1:
            return memory.run_singly(self.model, self._choose, quizzes, len(quizzes))
        return memory.run(self.model, self._choose, quizzes, size)

    def _choose(self, batch: list[Quiz]) -> list[list[Belief] | Stop]:
        shown = [shown_of(quiz.images[0], quiz.viewport) for quiz in batch]
        pictures = self.processor(images=shown, return_tensors="pt")
        seen = self.network.vision_model(pictures["pixel_values"].to(DEVICE, self.network.dtype))[0]
        return [self._beliefs(quiz, picture[None]) for quiz, picture in zip(batch, seen, strict=True)]

    def _beliefs(self, quiz: Quiz, picture: torch.Tensor) -> list[Belief] | Stop:
        chances = [self._chances(question, picture) for question in quiz.questions]
        if any(one.isnan().any() for one in chances):
            return self.model.error("it gave NaN")
        return [question.belief([one.tolist()]) for question, one in zip(quiz.questions, chances, strict=True)]

    def _chances(self, question: Question, picture: torch.Tensor) -> torch.Tensor:
        asked = self._tokens([question.text])
        answers = self._tokens([short_answer(option) for option in question.options])
        understood = self.network.text_encoder(input_ids=asked["input_ids"], encoder_hidden_states=picture)[0]
        answers["input_ids"][:, 0] = self.network.decoder_start_token_id
        logits = self.network.text_decoder(
            input_ids=answers["input_ids"],
            attention_mask=answers["attention_mask"],
            encoder_hidden_states=understood.expand(len(question.options), -1, -1),
        ).logits
        per_token = logits[:, :-1].float().log_softmax(-1).gather(2, answers["input_ids"][:, 1:, None])[..., 0]
        return (per_token * answers["attention_mask"][:, 1:]).sum(1).softmax(0)

    def _tokens(self, texts: list[str]) -> Any:
        options = {"padding": True, "truncation": True, "split_special_tokens": True}
        with self._tokenizing:  # a call sets these options on the tokenizer
            return self.processor.tokenizer(texts, return_tensors="pt", **options).to(DEVICE)
