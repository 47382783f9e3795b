"""Reading prompts that begin alike, so that a model works through each shared part only once."""

import copy
from collections.abc import Iterable, Sequence
from itertools import takewhile
from typing import Any, Self

import torch
from torch.nn.utils.rnn import pad_sequence
from transformers import BatchFeature, Cache

from crossworld.models.memory import DEVICE

Tokens = list[int]


class Reading:
    """What a model has read so far, as its cached keys and values: a row for each of some equally long texts.

    Only a text's last part is padded, on the right, where a causal model never looks. So no padding can move a logit.
    """

    def __init__(self, network: Any, opening: BatchFeature, words: Sequence[Tokens]) -> None:
        """Read a batch of pictures, each with the words that follow it."""
        self._network = network
        self._set_offsets(None)  # Qwen keeps the last picture's offset, even for plain text
        opened = network(**_followed_by(opening, words), use_cache=True, logits_to_keep=1)
        # Versions of transformers differ in what they call the cache, but each takes it back by the name it gave.
        self._name, self._cache = next((name, value) for name, value in opened.items() if isinstance(value, Cache))
        self._offsets = getattr(network.base_model, "rope_deltas", None)

    def branch(self, rows: Sequence[int]) -> Self:
        """A copy with these rows, of which each may occur several times or not at all."""
        branch, chosen = copy.copy(self), torch.tensor(rows, device=DEVICE)
        branch._cache = copy.deepcopy(self._cache)
        branch._cache.reorder_cache(chosen)
        branch._offsets = None if self._offsets is None else self._offsets[chosen]
        return branch

    def read(self, words: Sequence[Tokens]) -> None:
        """Go on with equally many tokens in each row."""
        self._forward(torch.tensor(words, device=DEVICE), logits_to_keep=1)

    def finish(self, endings: Sequence[Tokens], from_end: Sequence[int]) -> torch.Tensor:
        """Read each row's ending. Gives the logits at some places, which count back from its last token."""
        tokens = pad_sequence(list(map(torch.tensor, endings)), batch_first=True, padding_value=endings[0][-1])
        ends = torch.tensor([[len(ending) - 1 - back for back in from_end] for ending in endings])
        places, wanted = (one.to(DEVICE) for one in ends.unique(return_inverse=True))
        logits = self._forward(tokens.to(DEVICE), logits_to_keep=places)
        return logits[torch.arange(len(endings), device=DEVICE)[:, None], wanted]

    def _forward(self, tokens: torch.Tensor, logits_to_keep: int | torch.Tensor) -> torch.Tensor:
        self._set_offsets(self._offsets)
        return self._network(input_ids=tokens, logits_to_keep=logits_to_keep, **{self._name: self._cache}).logits

    def _set_offsets(self, offsets: torch.Tensor | None) -> None:
        if hasattr(self._network.base_model, "rope_deltas"):
            self._network.base_model.rope_deltas = offsets


def shared_length(groups: Iterable[Sequence[Tokens]], spared: int) -> int:
    """How many first tokens the texts within every group share, leaving each at least `spared` of its own."""
    lengths = []
    for group in groups:
        places = zip(*(text[:-spared] for text in group), strict=False)
        lengths.append(len(list(takewhile(lambda tokens: len(set(tokens)) == 1, places))))
    return min(lengths)


def bytes_needed(network: Any, read: int, cached: int) -> int:
    """The memory for reading so many tokens in one pass, and for keeping so many in the cache."""
    text = network.config.get_text_config()
    heads = getattr(text, "num_key_value_heads", None) or text.num_attention_heads
    width = getattr(text, "head_dim", None) or text.hidden_size // text.num_attention_heads
    for_each_cached = 2 * text.num_hidden_layers * heads * width
    for_each_read = 20 * text.hidden_size  # what one layer holds at once, most of it in its MLP
    return (read * for_each_read + cached * for_each_cached) * network.dtype.itemsize


def _followed_by(opening: BatchFeature, words: Sequence[Tokens]) -> dict[str, torch.Tensor]:
    tokens = torch.tensor(words, dtype=torch.long, device=DEVICE)
    added = {"input_ids": tokens, "attention_mask": torch.ones_like(tokens)}
    inputs = dict(opening)
    for name, values in opening.items():
        if values.shape == opening["input_ids"].shape:  # any other such input marks the picture's tokens
            inputs[name] = torch.cat([values, added.get(name, torch.zeros_like(tokens))], dim=1)
    return inputs
