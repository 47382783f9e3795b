"""Chat models through transformers, in this process."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoModelForImageTextToText, AutoProcessor, BatchFeature, Cache

from crossworld import images
from crossworld.device import DEVICE, batch_size_of, memory, pretrained
from crossworld.models import Model
from crossworld.parallel import threaded_map
from crossworld.reasons import Stop
from crossworld.records import Belief
from crossworld.vlm.base import LABELS, Prompt, Quiz, Vlm, as_text

_TEXT_SLOT = "@@TEXT@@"
_LEAD_IN = "Answer:"
_MIN_LABEL_MASS = 1e-7
# By default these models cut an image into 17 tiles, which takes 17 times as long.
_PROCESSOR_OPTIONS = {architecture: {"do_image_splitting": False} for architecture in ("idefics3", "smolvlm")}


def _load(model: Model) -> tuple[Any, Any]:
    processor = AutoProcessor.from_pretrained(**model.location, trust_remote_code=False)
    if not processor.chat_template:
        raise ValueError("it has no chat template")
    return pretrained(AutoModelForImageTextToText, model), processor


@dataclass(frozen=True)
class _Prepared:
    quiz: Quiz
    prefix: BatchFeature  # the chat's opening and the images, which all of the quiz's prompts share
    suffixes: list[list[int]]

    @property
    def shape(self) -> object:
        return len(self.suffixes), tuple(tensor.shape for tensor in self.prefix.values())


class ChatVlm(Vlm):
    def __init__(self, model: Model) -> None:
        super().__init__(model)
        self.network, self.processor = memory.hold(model, _load)
        self.tokenizer = self.processor.tokenizer
        self.options = _PROCESSOR_OPTIONS.get(model.architecture, {}) | model.settings.options
        # A template that ends in "Assistant:" is followed by a space; one that ends in a line break is not.
        self._lead_in = self._tokens(" " * self.template(0, "").endswith(":") + _LEAD_IN)
        self._labels = [self._label_tokens(label) for label in LABELS]

    def template(self, image_count: int, text: str) -> str:
        content = [*[{"type": "image"}] * image_count, {"type": "text", "text": text}]
        return self.processor.apply_chat_template(
            [{"role": "user", "content": content}], add_generation_prompt=True, tokenize=False, enable_thinking=False
        )

    def encode(self, text: str, pictures: list[images.Pixels]) -> BatchFeature:
        shown = [pictures] if pictures else None
        # Templates write their own opening token.
        return self.processor(text=[text], images=shown, return_tensors="pt", add_special_tokens=False, **self.options)

    def choose(self, quizzes: Sequence[Quiz]) -> Iterator[list[Belief] | Stop]:
        size = batch_size_of(self.model, on_gpu=4)
        prepared = threaded_map(self._prepare, quizzes, ahead=2 * size)
        return memory.run(self.model, self._choose, prepared, size, alike=lambda one: one.shape)

    def write(self, prompts: Sequence[Prompt]) -> Iterator[str | Stop]:
        size = batch_size_of(self.model, on_gpu=32)

        def prepare(prompt: Prompt) -> tuple[BatchFeature, Prompt]:
            text = self.template(len(prompt.images), as_text(prompt.text))
            return self.encode(text, [images.load(path, prompt.side) for path in prompt.images]), prompt

        def alike(one: tuple[BatchFeature, Prompt]) -> Hashable:
            return tuple(one[0]), one[1].max_tokens, one[1].temperature

        return memory.run(self.model, self._write, threaded_map(prepare, prompts, ahead=size), size, alike)

    def _batch(self, encoded: list[BatchFeature]) -> BatchFeature:
        """What has a value per token is padded on the left, and what describes the pictures is joined."""

        def join(name: str) -> torch.Tensor:
            parts = [one[name].to(DEVICE) for one in encoded]
            if parts[0].shape != encoded[0]["input_ids"].shape:
                return torch.cat(parts)
            filler = self.tokenizer.pad_token_id if name == "input_ids" else 0
            return pad_sequence([part[0] for part in parts], True, filler or 0, padding_side="left")

        return BatchFeature({name: join(name) for name in encoded[0]}).to(self.network.dtype)

    def _tokens(self, text: str) -> list[int]:
        return self.tokenizer.encode(text, add_special_tokens=False)

    def _label_tokens(self, label: str) -> list[int]:
        """With and without a capital, and a space before it."""
        spellings = (self._tokens(space + text) for text in {label, label.capitalize()} for space in ("", " "))
        return sorted({tokens[0] for tokens in spellings if len(tokens) == 1})

    def _prepare(self, quiz: Quiz) -> _Prepared:
        opening, closing = self.template(len(quiz.images), _TEXT_SLOT).split(_TEXT_SLOT)
        shared = opening.rstrip(" ")  # a space belongs to the word after it
        suffixes = [self._tokens(opening[len(shared) :] + prompt + closing) + self._lead_in for prompt in quiz.prompts]
        return _Prepared(quiz, self.encode(shared, [images.load(path) for path in quiz.images]), suffixes)

    def _choose(self, batch: list[_Prepared]) -> list[list[Belief] | Stop]:
        """Run each quiz's images once, then all of its prompts from the cached keys and values.

        Prefixes in a batch are equally long and suffixes are padded on the right, where a causal model never looks,
        so no padding can move a logit.
        """
        if hasattr(self.network.base_model, "rope_deltas"):
            self.network.base_model.rope_deltas = None  # Qwen keeps the last picture's offset, even for plain text
        opened = self.network(**self._batch([one.prefix for one in batch]), use_cache=True, logits_to_keep=1)
        # Versions of transformers differ in what they call the cache, but each takes it back by the name it gave.
        cache_name, cache = next((name, value) for name, value in opened.items() if isinstance(value, Cache))
        per_quiz = len(batch[0].suffixes)
        cache.reorder_cache(torch.arange(len(batch), device=DEVICE).repeat_interleave(per_quiz))

        suffixes = [torch.tensor(suffix) for one in batch for suffix in one.suffixes]
        tokens = pad_sequence(suffixes, batch_first=True, padding_value=self._lead_in[-1])
        ends = torch.tensor([[len(suffix) - 1 - len(self._lead_in), len(suffix) - 1] for suffix in suffixes])
        places, wanted = ends.to(DEVICE).unique(return_inverse=True)
        logits = self.network(input_ids=tokens.to(DEVICE), logits_to_keep=places, **{cache_name: cache}).logits
        weights = self.label_weights(logits[torch.arange(len(suffixes), device=DEVICE)[:, None], wanted])
        return [self._beliefs(one.quiz, rows) for one, rows in zip(batch, weights.split(per_quiz), strict=True)]

    def label_weights(self, logits: torch.Tensor) -> torch.Tensor:
        """From logits at a reply's start and after "Answer:" to the chance of each label, said either way."""
        chances = logits.float().softmax(-1)
        outright, led_in = torch.stack([chances[..., ids].sum(-1) for ids in self._labels], -1).cpu().unbind(1)
        return outright + (1 - outright.sum(-1, keepdim=True)).clamp(min=0) * led_in

    def _beliefs(self, quiz: Quiz, weights: torch.Tensor) -> list[Belief] | Stop:
        beliefs = []
        for question, rows in zip(quiz.questions, weights.split([len(q.options) for q in quiz.questions]), strict=True):
            offered = rows[:, [LABELS.index(label) for label in question.labels]]
            if not (offered.sum(-1) >= _MIN_LABEL_MASS).all():  # NaN fails this too
                return self.model.error("it does not answer with an option")
            beliefs.append(question.belief(offered.tolist()))
        return beliefs

    def _write(self, batch: list[tuple[BatchFeature, Prompt]]) -> list[str | Stop]:
        inputs, first = self._batch([encoded for encoded, _ in batch]), batch[0][1]
        sampling = {"do_sample": True, "temperature": first.temperature} if first.temperature else {"do_sample": False}
        torch.manual_seed(first.seed)
        tokens = self.network.generate(**inputs, max_new_tokens=first.max_tokens, **sampling)
        replies = self.tokenizer.batch_decode(tokens[:, inputs["input_ids"].shape[1] :], skip_special_tokens=True)
        return [reply.strip() for reply in replies]
