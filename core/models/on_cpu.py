"""Faster ways to run the cpu profile's models in bfloat16. They change results by rounding at most."""

import copy
import ctypes
import platform
import threading
from collections.abc import Callable
from typing import Any

import torch
from cachetools import LRUCache, cached
from transformers import AttentionInterface, AttentionMaskInterface
from transformers.activations import GELUTanh
from transformers.integrations.sdpa_attention import sdpa_attention_forward
from transformers.masking_utils import sdpa_mask

from crossworld.system import files

_ARCHITECTURES = "idefics3", "smolvlm", "blip", "detr", "sam2", "sam2_video"  # another may read its weights itself
_ATTENTION = "sdpa_in_pieces"
_NARROWEST = 256  # a narrower layer is slower when packed
_HEADS = "lm_head", "decoder"  # they share their weights with the embeddings
_FEWEST_PATCHES = 64  # with fewer, the pieces gain nothing
_SCORES_AT_ONCE = 2**19  # they stay in the cache
KEPT_PICTURES = 128  # of up to 1.5 MB
_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4  # glibc's settings


def is_tuned(network: Any) -> bool:
    has_instructions = network.device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
    return has_instructions and network.dtype == torch.bfloat16 and network.config.model_type in _ARCHITECTURES


def tune(network: Any) -> None:
    """Prepare a freshly loaded model, if it is one that gains."""
    if not is_tuned(network):
        return
    _keep_freed_memory()
    if tower := getattr(network.base_model, "vision_model", None):
        tower.forward = _remembering(tower.forward)
    for module in list(network.modules()):
        for name, layer in module.named_children():
            if type(layer) is torch.nn.Linear and layer.in_features >= _NARROWEST and name not in _HEADS:
                setattr(module, name, _PackedLinear(layer))
        # torch's own GELU takes half as long as the layer before it, which can apply it on the way.
        if isinstance(getattr(module, "activation_fn", None), GELUTanh) and isinstance(module.fc1, _PackedLinear):
            module.fc1.activation, module.activation_fn = ("gelu", [], "tanh"), torch.nn.Identity()
        # With AMX, torch's attention has matrix instructions of its own.
        if getattr(module, "is_causal", None) is False and not torch.cpu._is_amx_tile_supported():
            module.config._attn_implementation_internal = _ATTENTION
    return_freed_memory()  # the weights as they were before packing


def _remembering(see: Callable[..., Any]) -> Callable[..., Any]:
    """A vision tower that reads a picture once, though several rows ask about it."""

    def key(pixel_values: torch.Tensor, **_: Any) -> object:
        return pixel_values.shape, files.digest(pixel_values.float().numpy().tobytes())

    remembered = cached(LRUCache(KEPT_PICTURES), key, lock=threading.Lock())(see)
    return lambda *given, **named: copy.copy(remembered(*given, **named))  # callers add their own fields to it


class _PackedLinear(torch.nn.Module):
    """A linear layer whose weights are laid out for oneDNN once, and not for every call."""

    def __init__(self, layer: torch.nn.Linear) -> None:
        super().__init__()
        self.packed, self.bias = torch.ops.mkldnn._reorder_linear_weight(layer.weight.data, 256), layer.bias
        self.activation: tuple[str, list[float], str] = "none", [], ""

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        return torch.ops.mkldnn._linear_pointwise(inputs, self.packed, self.bias, *self.activation)


def attend(query: torch.Tensor, key: torch.Tensor, value: torch.Tensor, scaling: float) -> torch.Tensor:
    """Attention with no mask, as plain matrix products. They use bfloat16 instructions, which torch's own does not."""
    queries, keys, values = (one.flatten(0, 1) for one in (query * scaling, key, value))
    length = keys.shape[1]
    rows = min(length, max(1, _SCORES_AT_ONCE // length))
    heads = max(1, _SCORES_AT_ONCE // (rows * length))
    results = []
    for first in range(0, len(queries), heads):
        some = slice(first, first + heads)
        turned_keys, own_values = keys[some].mT.contiguous(), values[some].contiguous()
        pieces = [(piece @ turned_keys).softmax(-1) @ own_values for piece in queries[some].split(rows, dim=1)]
        results.append(torch.cat(pieces, dim=1))
    return torch.cat(results).unflatten(0, query.shape[:2])


def _attention(
    module: Any, query: torch.Tensor, key: torch.Tensor, value: torch.Tensor, attention_mask: Any, **options: Any
) -> tuple[torch.Tensor, None]:
    is_plain = attention_mask is None and not module.is_causal and query.shape == key.shape == value.shape
    if is_plain and query.shape[2] >= _FEWEST_PATCHES and options.get("scaling"):
        return attend(query, key, value, options["scaling"]).transpose(1, 2).contiguous(), None
    return sdpa_attention_forward(module, query, key, value, attention_mask, **options)


def _keep_freed_memory() -> None:
    """Have glibc reuse large tensors' memory. Getting it from the kernel anew takes a fifth of the detector's time."""
    if _GLIBC:
        _GLIBC.mallopt(_M_MMAP_MAX, 0)
        _GLIBC.mallopt(_M_TRIM_THRESHOLD, 2**29)


def return_freed_memory() -> None:
    """Hand back to the system what glibc keeps for reuse."""
    if _GLIBC:
        _GLIBC.malloc_trim(0)


AttentionInterface.register(_ATTENTION, _attention)
AttentionMaskInterface.register(_ATTENTION, sdpa_mask)
