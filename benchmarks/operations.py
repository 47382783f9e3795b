"""The floating-point operations of the gpu profile's models at full size, for inputs of given shapes.

The models are built on the meta device, where they take no memory. A multiplication and its addition count as two.
"""

from functools import cache

import torch
from support import random_models
from torch.utils.flop_counter import FlopCounterMode

_STEPS, _PROMPT_TOKENS = 4, 512  # of FLUX.2-klein


def _weights(module):
    """How many weights multiply each token that passes through the module."""
    layers = (one for one in module.modules() if isinstance(one, torch.nn.Linear | torch.nn.Conv3d))
    return sum(layer.weight.numel() for layer in layers)


class VlmOperations:
    """Counts as torch's flop counter does, which cannot run a VLM on the meta device, as that reads its own tensors."""

    def __init__(self, network):
        self._network, text = network, network.model.language_model
        self._per_token = _weights(text)
        self._attention_width = sum(layer.self_attn.q_proj.out_features for layer in text.layers)

    def text(self, rows, tokens, before=0):
        return rows * tokens * (2 * self._per_token + 4 * self._attention_width * (before + tokens))

    def head(self, places):
        return 2 * places * _weights(self._network.lm_head)

    def vision(self, patches):
        """For pictures with so many patches each."""
        if not hasattr(self._network.model, "visual"):  # Gemma only projects its patches
            return 2 * sum(patches) * _weights(self._network.model.embed_vision)
        tower = self._network.model.visual
        per_patch = _weights(tower.patch_embed) + _weights(tower.blocks)
        per_patch += (_weights(tower) - per_patch) / tower.spatial_merge_size**2
        width = len(tower.blocks) * tower.config.hidden_size
        return sum(count * (2 * per_patch + 4 * width * count) for count in patches)


@cache
def of_vlm(model_type):
    with torch.device("meta"):
        network, _ = {"qwen3_vl": random_models.qwen3_vl, "gemma4_unified": random_models.gemma4}[model_type](
            tiny=False
        )
    return VlmOperations(network)


@cache
def _klein():
    with torch.device("meta"):
        return random_models.klein(tiny=False)


@cache
@torch.inference_mode()
def of_edit(width, height, text_layers):
    """One edit by FLUX.2-klein: the prompt through so many layers, the VAE both ways, and every step."""
    pipeline, tokens = _klein(), 2 * (width // 16) * (height // 16)  # the noise's and the picture's
    shapes = pipeline.transformer.config
    with torch.device("meta"):
        with FlopCounterMode(display=False) as vae:
            pipeline.vae.decode(pipeline.vae.encode(torch.empty(1, 3, height, width)).latent_dist.mode())
        with FlopCounterMode(display=False) as step:
            pipeline.transformer(
                hidden_states=torch.empty(1, tokens, shapes.in_channels),
                encoder_hidden_states=torch.empty(1, _PROMPT_TOKENS, shapes.joint_attention_dim),
                timestep=torch.empty(1),
                img_ids=torch.empty(tokens, 4),
                txt_ids=torch.empty(_PROMPT_TOKENS, 4),
            )
    prompt = 2 * _PROMPT_TOKENS * _weights(pipeline.text_encoder.model.layers[:text_layers])
    return prompt + vae.get_total_flops() + _STEPS * step.get_total_flops()
