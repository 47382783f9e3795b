"""What Gemma 4 needs beyond other chat models: more image tokens, and the attention masks that it was trained with."""

import math
from functools import partial
from typing import Any

import torch

from crossworld.imaging.geometry import Size
from crossworld.models.model import Model

ARCHITECTURES = "gemma4", "gemma4_unified"
_TOKEN_BUDGETS = 70, 140, 280, 560  # it was trained with these, and scales any picture to fill the one it is given
_PIXELS_PER_TOKEN = 48 * 48
IMAGE_TOKENS = 560  # its processor's 280 show a square picture at 768 pixels, where a small edit is lost


def adapt(network: Any, processor: Any) -> None:
    """Prepare a loaded model, once."""
    processor.image_processor.max_soft_tokens = IMAGE_TOKENS
    if network.config.model_type == "gemma4_unified":
        network.model.register_forward_pre_hook(partial(_with_masks, type(network)), with_kwargs=True)


def check_image_tokens(model: Model, network: Any, options: dict[str, Any]) -> None:
    """Refuse more image tokens than the sliding window holds, in a model whose image tokens all see each other."""
    text = network.config.get_text_config()
    wanted = _flat(options).get("max_soft_tokens", IMAGE_TOKENS)
    if text.use_bidirectional_attention == "vision" and isinstance(wanted, int) and wanted > text.sliding_window:
        raise model.failure(
            f"{wanted} image tokens overrun its sliding window of {text.sliding_window}, so one end of a picture "
            "would not see the other. Set a smaller `max_soft_tokens` in its `options`."
        )


def fitted_to(size: Size, options: dict[str, Any]) -> dict[str, Any]:
    """The processor's options, with the fewest image tokens that cover three quarters of the picture's pixels."""
    needed = 0.75 * math.prod(size) / _PIXELS_PER_TOKEN
    budget = next((budget for budget in _TOKEN_BUDGETS if budget >= needed), IMAGE_TOKENS)
    options = _flat(options)
    return options | {"max_soft_tokens": min(budget, options.get("max_soft_tokens", IMAGE_TOKENS))}


def _flat(options: dict[str, Any]) -> dict[str, Any]:
    """A processor takes its options for images among the others, or in a table of their own."""
    outer = {name: value for name, value in options.items() if name != "images_kwargs"}
    return outer | options.get("images_kwargs", {})


def _with_masks(model_class: Any, core: Any, arguments: tuple, inputs: dict[str, Any]) -> tuple[tuple, dict[str, Any]]:
    """Give a forward pass the masks that `generate` makes for a static cache.

    Image tokens may look ahead only in sliding layers. Left alone, `gemma4_unified` lets them in global layers too.
    """
    token_types = inputs.get("mm_token_type_ids")
    padding = inputs.get("attention_mask")
    if token_types is None or isinstance(padding, dict):  # only text follows, or the masks are made already
        return arguments, inputs
    tokens = inputs["input_ids"]
    embeddings = torch.empty((*tokens.shape, 0), dtype=core.dtype, device=tokens.device)  # only their shape is read
    cache = inputs.get("cache", inputs.get("past_key_values"))  # its name depends on the version of transformers
    masks = model_class.create_masks_for_generate(
        core.config, embeddings, padding, cache, inputs.get("position_ids"), mm_token_type_ids=token_types
    )
    return arguments, inputs | {"attention_mask": masks}
