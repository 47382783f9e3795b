"""Chat models through transformers, in this process."""

import tempfile
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

import torch
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoModelForImageTextToText, AutoProcessor, BatchFeature

from crossworld.imaging import images
from crossworld.imaging.viewport import Viewport, shown_of
from crossworld.models.memory import DEVICE, batch_size_of, how_many_fit, memory, pretrained
from crossworld.models.model import UNTILED, Model
from crossworld.models.vlm import gemma
from crossworld.models.vlm.base import LABELS, Prompt, Quiz, Vlm, as_text
from crossworld.models.vlm.comparing import ROUNDING, batch_like, scoring_gap
from crossworld.models.vlm.reading import Reading, Tokens, bytes_needed, shared_length
from crossworld.reasons import Stop
from crossworld.records import Belief
from crossworld.system.parallel import threaded_map

_TEXT_SLOT = "@@TEXT@@"
_LEAD_IN = "Answer:"
_MIN_LABEL_MASS = 1e-7
_WORTH_A_PASS = 12  # tokens that the orders of each question share
_TRIAL_BATCH = 4
# On a GPU with the memory for them. Each written token costs a batch the same time, whatever its size.
_MOST_QUIZZES, _MOST_PROMPTS = 32, 128


def _load(model: Model) -> tuple[Any, Any]:
    processor = AutoProcessor.from_pretrained(**model.location, trust_remote_code=False)
    if not processor.chat_template:
        raise ValueError("it has no chat template")
    return adapt(pretrained(AutoModelForImageTextToText, model), processor)


def adapt(network: Any, processor: Any) -> tuple[Any, Any]:
    """Make the changes that a freshly loaded model of its architecture needs."""
    if network.config.model_type in gemma.ARCHITECTURES:
        gemma.adapt(network, processor)
    return network, processor


@dataclass(frozen=True)
class _Prepared:
    quiz: Quiz
    opening: BatchFeature  # of the chat, with the images
    prompts: list[list[Tokens]]  # for each question, in each order of its options

    @property
    def shape(self) -> object:
        return len(self.prompts), tuple(tensor.shape for tensor in self.opening.values())


class ChatVlm(Vlm):
    def __init__(self, model: Model) -> None:
        super().__init__(model)
        self.network, self.processor = memory.hold(model, _load)
        self.tokenizer = self.processor.tokenizer
        defaults: dict[str, Any] = {"do_image_splitting": False} if model.architecture in UNTILED else {}
        self.options = defaults | model.settings.options
        if model.architecture in gemma.ARCHITECTURES:
            gemma.check_image_tokens(model, self.network, self.options)
        # A template that ends in "Assistant:" is followed by a space; one that ends in a line break is not.
        self._lead_in_text = f" {_LEAD_IN}" if self.template(0, "").endswith(":") else _LEAD_IN
        self._lead_in = self._tokens(self._lead_in_text)
        self._labels = [self._label_tokens(label) for label in LABELS]

    def template(self, image_count: int, text: str) -> str:
        content = [*[{"type": "image"}] * image_count, {"type": "text", "text": text}]
        return self.processor.apply_chat_template(
            [{"role": "user", "content": content}], add_generation_prompt=True, tokenize=False, enable_thinking=False
        )

    def encode(self, text: str, pictures: list[images.Pixels], viewport: Viewport | None = None) -> BatchFeature:
        shown, options = [pictures] if pictures else None, self.options
        if viewport and self.model.architecture in gemma.ARCHITECTURES:
            options = gemma.fitted_to(viewport.size, options)
        # Templates write their own opening token.
        return self.processor(text=[text], images=shown, return_tensors="pt", add_special_tokens=False, **options)

    def choose(self, quizzes: Sequence[Quiz]) -> Iterator[list[Belief] | Stop]:
        return self.choose_plainly(quizzes) if self.model.found.get("plain_scoring") else self.choose_fast(quizzes)

    def choose_fast(self, quizzes: Sequence[Quiz]) -> Iterator[list[Belief] | Stop]:
        """Score in batches, reading each quiz's images once, and each question's words once for all its orders."""
        most = batch_size_of(self.model, on_gpu=_MOST_QUIZZES)

        def size(one: _Prepared) -> int:
            prompts = [prompt for question in one.prompts for prompt in question]
            length = one.opening["input_ids"].shape[1] + max(map(len, prompts))
            # Each prompt of a pass gets a copy of what has been read, which is itself kept.
            at_once = max(len(one.prompts[0]), len(prompts) - len(one.prompts[0]))
            return self._batch_size(most, read=length, cached=length * (at_once + 1))

        prepared = threaded_map(self._prepare, quizzes, ahead=2 * most)
        if most == 1 and self.model.architecture in UNTILED:  # others, such as Qwen, keep state between passes
            return memory.run_singly(self.model, self._choose, prepared, len(quizzes))
        return memory.run(self.model, self._choose, prepared, size, alike=lambda one: one.shape)

    def choose_plainly(self, quizzes: Sequence[Quiz]) -> Iterator[list[Belief] | Stop]:
        """Score each prompt in a whole forward pass of its own, with no cache, batch or padding."""
        return memory.run(self.model, self._choose_plainly, quizzes, size=1)

    def compare_scoring(self, quiz: Quiz) -> dict[str, Any]:
        """Find out whether fast scoring agrees with plain scoring on these weights. The result is for `Model.found`.

        The gap is the largest difference in a probability, and 1 if the fast path fails. If the plain path fails, the
        model is of no use, and this raises.
        """
        count = min(batch_size_of(self.model, on_gpu=_TRIAL_BATCH), _TRIAL_BATCH)
        with tempfile.TemporaryDirectory() as folder:
            quizzes = batch_like(quiz, count, Path(folder))
            plain = list(self.choose_plainly(quizzes))
            for result in plain:
                if isinstance(result, Stop):
                    raise self.model.failure(result.detail)
            try:
                gap = max(map(scoring_gap, self.choose_fast(quizzes), plain))
            except Exception:  # such as a template that cannot be cut in two, or a batch that never fits
                gap = 1.0
        return {"plain_scoring": gap > ROUNDING[self.network.dtype], "scoring_gap": round(gap, 6)}

    def write(self, prompts: Sequence[Prompt]) -> Iterator[str | Stop]:
        most = batch_size_of(self.model, on_gpu=_MOST_PROMPTS)

        def prepare(prompt: Prompt) -> tuple[BatchFeature, Prompt]:
            text = self.template(len(prompt.images), as_text(prompt.text))
            pictures = [shown_of(path, prompt.viewport, prompt.side) for path in prompt.images]
            return self.encode(text, pictures, prompt.viewport), prompt

        def size(one: tuple[BatchFeature, Prompt]) -> int:
            length = one[0]["input_ids"].shape[1]
            return self._batch_size(most, read=length, cached=length + one[1].max_tokens)

        def alike(one: tuple[BatchFeature, Prompt]) -> Hashable:
            inputs, prompt = one
            # Those with a value for each token are padded. The others must agree in all but their first axis.
            shapes = {name: part.shape[1:] for name, part in inputs.items() if part.shape != inputs["input_ids"].shape}
            return tuple(inputs), tuple(shapes.items()), prompt.max_tokens, prompt.temperature

        return memory.run(self.model, self._write, threaded_map(prepare, prompts, ahead=most), size, alike)

    def _batch_size(self, most: int, read: int, cached: int) -> int:
        """How many requests fit in memory, if each reads so many tokens at once and keeps so many in its cache."""
        if self.model.settings.batch_size or most == 1:
            return most
        return min(most, how_many_fit(bytes_needed(self.network, read, cached)))

    def _batch(self, encoded: list[BatchFeature]) -> BatchFeature:
        """Join inputs into one batch, padding on the left whatever has a value for each token."""

        def join(name: str) -> torch.Tensor:
            parts = [one[name].to(DEVICE) for one in encoded]
            if parts[0].shape != encoded[0]["input_ids"].shape:
                return torch.cat(parts)
            rows = [part[0] for part in parts]
            filler = self.tokenizer.pad_token_id if name == "input_ids" else 0
            return pad_sequence(rows, batch_first=True, padding_value=filler or 0, padding_side="left")

        return BatchFeature({name: join(name) for name in encoded[0]}).to(self.network.dtype)

    def _tokens(self, text: str) -> list[int]:
        return self.tokenizer.encode(text, add_special_tokens=False)

    def _label_tokens(self, label: str) -> list[int]:
        """The single tokens that spell a label, with or without a capital and a space before it."""
        spellings = (self._tokens(space + text) for text in {label, label.capitalize()} for space in ("", " "))
        return sorted({tokens[0] for tokens in spellings if len(tokens) == 1})

    def _prepare(self, quiz: Quiz) -> _Prepared:
        opening, closing = self.template(len(quiz.images), _TEXT_SLOT).split(_TEXT_SLOT)
        shared = opening.rstrip(" ")  # a space belongs to the word after it
        prompts = [
            [self._tokens(opening[len(shared) :] + prompt + closing) + self._lead_in for prompt in question.prompts]
            for question in quiz.questions
        ]
        pictures = [shown_of(path, quiz.viewport) for path in quiz.images]
        return _Prepared(quiz, self.encode(shared, pictures, quiz.viewport), prompts)

    def _choose(self, batch: list[_Prepared]) -> list[list[Belief] | Stop]:
        """Read the images, then each quiz's first question, and then the others of the quizzes that go on."""
        start = shared_length((list(chain(*one.prompts)) for one in batch), spared=len(self._lead_in) + 1)
        opening = self._batch([one.opening for one in batch])
        reading = Reading(self.network, opening, [one.prompts[0][0][:start] for one in batch])
        weights: list[list[torch.Tensor]] = [[] for _ in batch]

        def ask(asked: list[tuple[int, int]]) -> list[list[Belief] | Stop]:
            questions = [[prompt[start:] for prompt in batch[row].prompts[place]] for row, place in asked]
            rows = [row for row, _ in asked]
            for row, by_order in zip(rows, self._weigh(reading, rows, questions), strict=True):
                weights[row].append(by_order)
            return [self._beliefs(one.quiz, own) for one, own in zip(batch, weights, strict=True)]

        results = ask([(row, 0) for row in range(len(batch))])
        others = [
            (row, place)
            for row, (one, first) in enumerate(zip(batch, results, strict=True))
            if not isinstance(first, Stop) and one.quiz.goes_on_after(first[0])
            for place in range(1, len(one.prompts))
        ]
        return ask(others) if others else results

    def _weigh(self, reading: Reading, rows: list[int], questions: list[list[Tokens]]) -> Sequence[torch.Tensor]:
        """Put each question to its row of the reading. Gives the labels' weights for each of its prompts."""
        shared = shared_length(questions, spared=len(self._lead_in) + 1)
        start = shared if shared >= _WORTH_A_PASS else 0
        if start:
            reading, rows = reading.branch(rows), list(range(len(rows)))
            reading.read([prompts[0][:start] for prompts in questions])
        reading = reading.branch([row for row, prompts in zip(rows, questions, strict=True) for _ in prompts])
        logits = reading.finish([prompt[start:] for prompt in chain(*questions)], from_end=(len(self._lead_in), 0))
        return self.label_weights(logits).split(list(map(len, questions)))

    def _choose_plainly(self, batch: list[Quiz]) -> list[list[Belief] | Stop]:
        [quiz] = batch
        pictures = [shown_of(path, quiz.viewport) for path in quiz.images]
        logits = []
        for prompt in quiz.prompts:
            chat = self.template(len(pictures), prompt)
            lead_in_length = len(self._tokens(chat + self._lead_in_text)) - len(self._tokens(chat))
            inputs = self._batch([self.encode(chat + self._lead_in_text, pictures, quiz.viewport)])
            reply = self.network(**inputs, use_cache=False, logits_to_keep=lead_in_length + 1).logits[0]
            logits.append(reply[[-lead_in_length - 1, -1]])
        weights = self.label_weights(torch.stack(logits))
        return [self._beliefs(quiz, weights.split([len(question.prompts) for question in quiz.questions]))]

    def label_weights(self, logits: torch.Tensor) -> torch.Tensor:
        """Turn the logits at a reply's start and after "Answer:" into the chance of each label, said either way."""
        chances = logits.float().softmax(-1)
        outright, led_in = torch.stack([chances[..., ids].sum(-1) for ids in self._labels], -1).cpu().unbind(1)
        return outright + (1 - outright.sum(-1, keepdim=True)).clamp(min=0) * led_in

    def _beliefs(self, quiz: Quiz, weights: Sequence[torch.Tensor]) -> list[Belief] | Stop:
        """A belief for each of the first questions, as far as there are weights."""
        beliefs = []
        for question, rows in zip(quiz.questions, weights, strict=False):
            offered = rows[:, [LABELS.index(label) for label in question.labels]]
            if not (offered.sum(-1) >= _MIN_LABEL_MASS).all():  # NaN fails this too
                return self.model.error("it does not answer with an option")
            beliefs.append(question.belief(offered.tolist()))
        return beliefs

    def _write(self, batch: list[tuple[BatchFeature, Prompt]]) -> list[str | Stop]:
        inputs = self._batch([encoded for encoded, _ in batch])
        _, first = batch[0]  # all have its length and its temperature
        sampling = {"do_sample": True, "temperature": first.temperature} if first.temperature else {"do_sample": False}
        torch.manual_seed(first.seed)
        tokens = self.network.generate(**inputs, max_new_tokens=first.max_tokens, **sampling)
        replies = self.tokenizer.batch_decode(tokens[:, inputs["input_ids"].shape[1] :], skip_special_tokens=True)
        return [reply.strip() for reply in replies]
