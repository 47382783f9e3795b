"""The large models with random weights, through their real classes: tiny for tests, or at full size for timing."""

import diffusers
import tokenizers
import torch
import transformers

from crossworld.filters.fidelity import fidelity_questions
from crossworld.filters.flip import questions_on_b
from crossworld.gen.planners import prompts
from crossworld.records import Attempt, Case, Item, Plan

QWEN_TOKENS = {
    "image_token": "<|image_pad|>",
    "video_token": "<|video_pad|>",
    "vision_start_token": "<|vision_start|>",
    "vision_end_token": "<|vision_end|>",
}
_GEMMA_TOKENS = {
    "image_token": "<|image|>",
    "boi_token": "<|image>",
    "eoi_token": "<image|>",
    "audio_token": "<|audio|>",
    "boa_token": "<|audio>",
    "eoa_token": "<audio|>",
}
_TEMPLATE = (
    "{% for turn in messages %}<|im_start|>{{ turn.role }}\n{% if turn.content is string %}{{ turn.content }}"
    "{% else %}{% for part in turn.content %}{{ 'PICTURE' if part.type == 'image' else part.text }}{% endfor %}"
    "{% endif %}<|im_end|>\n{% endfor %}<|im_start|>assistant\n"
)
QWEN_TEMPLATE = _TEMPLATE.replace("PICTURE", "<|vision_start|><|image_pad|><|vision_end|>")
_GEMMA_TEMPLATE = _TEMPLATE.replace("PICTURE", "<|image|>")
_TINY_TEXT = {"hidden_size": 32, "intermediate_size": 64, "num_attention_heads": 2, "num_key_value_heads": 1}
# A fault in what the image tokens see shows only in the layers after it, so each kind of layer comes twice.
_TINY_GEMMA = _TINY_TEXT | {"num_hidden_layers": 4, "layer_types": ["sliding_attention", "full_attention"] * 2}
_TINY_GEMMA |= {"head_dim": 16, "global_head_dim": 16, "initializer_range": 0.2}
_QWEN3 = {"num_hidden_layers": 36, "num_attention_heads": 32, "num_key_value_heads": 8, "head_dim": 128}


def _prompts():
    """What the planner, the verifiers and the judge are asked about one item, and the replies that they may give."""
    item = Item(image="bus.jpg", question="What color is the bus?", answer="red", data_source="")
    attempt = Attempt(number=1, seed=0, plan=Plan(target="blue", instruction="Paint the bus blue", category="color"))
    case = Case(id="", number=1, origin="", item=item, options=("red", "blue", "green", "yellow"), attempts=[attempt])
    texts = [prompts.options_prompt(case.task), *(prompts.plan_prompt(case, view) for view in prompts.View)]
    for question in (questions_on_b(case, evidence=True) | fidelity_questions(case)).values():
        texts += question.prompts
    return [*texts, "Answer: A B C D E F Yes No yes no", "Yes", "No", "yes", "no"]


def tokenizer(special=QWEN_TOKENS, template=QWEN_TEMPLATE):
    """A tokenizer that is trained on the product's prompts, so that they come to about as many tokens as in use."""
    trained = tokenizers.ByteLevelBPETokenizer()
    controls = ["<|endoftext|>", "<|im_start|>", "<|im_end|>", *special.values()]
    trained.train_from_iterator(_prompts(), 4000, min_frequency=1, special_tokens=controls, show_progress=False)
    return tokenizer_around(trained, special, template)


def tokenizer_around(words, special, template):
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=tokenizers.Tokenizer.from_str(words.to_str()),
        pad_token="<|endoftext|>",
        eos_token="<|im_end|>",
        extra_special_tokens=special,
        chat_template=template,
    )


def _token_ids(words, names):
    return {f"{name}_id": words.convert_tokens_to_ids(token) for name, token in names.items()}


def _rope(sections):
    return {"rope_type": "default", "rope_theta": 5e6, "mrope_section": sections, "mrope_interleaved": True}


def qwen3_vl(tiny=True):
    """Qwen3-VL-8B: the model and its processor."""
    torch.manual_seed(0)
    words = tokenizer()
    text = _QWEN3 | {"hidden_size": 4096, "intermediate_size": 12288, "rope_parameters": _rope([24, 20, 20])}
    vision = {"out_hidden_size": 4096}
    if tiny:
        text = _TINY_TEXT | {"num_hidden_layers": 4, "head_dim": 16, "rope_parameters": _rope([4, 2, 2])}
        text |= {"vocab_size": len(words), "initializer_range": 0.2}
        vision = {"depth": 4, "hidden_size": 32, "intermediate_size": 32, "num_heads": 2, "out_hidden_size": 32}
        vision |= {"deepstack_visual_indexes": [0, 1, 2]}
    config = transformers.Qwen3VLConfig(text_config=text, vision_config=vision, **_token_ids(words, QWEN_TOKENS))
    size = {"shortest_edge": 64**2, "longest_edge": (256 if tiny else 4096) ** 2}
    pictures = transformers.Qwen2VLImageProcessor(patch_size=16, size=size)
    processor = transformers.Qwen3VLProcessor(pictures, words, transformers.Qwen3VLVideoProcessor(), QWEN_TEMPLATE)
    return _finished(transformers.Qwen3VLForConditionalGeneration(config), words), processor


def _gemma_words():
    """A tokenizer, and the ids of its image tokens for the config."""
    words = tokenizer(_GEMMA_TOKENS, _GEMMA_TEMPLATE)
    ids = _token_ids(words, {name: _GEMMA_TOKENS[name] for name in ("image_token", "boi_token", "eoi_token")})
    return words, ids


def gemma4(tiny=True):
    """A Gemma 4 of about 12B parameters: the model and its processor."""
    torch.manual_seed(5)
    words, ids = _gemma_words()
    processor = transformers.Gemma4UnifiedProcessor(
        transformers.Gemma4UnifiedAudioFeatureExtractor(),
        transformers.Gemma4UnifiedImageProcessor(),
        words,
        transformers.Gemma4UnifiedVideoProcessor(),
        _GEMMA_TEMPLATE,
    )
    text = {"hidden_size": 3840, "intermediate_size": 15360, "num_hidden_layers": 48}
    text |= {"num_attention_heads": 16, "num_key_value_heads": 8}
    vision = {}
    if tiny:  # its window holds a picture but not the prompt after it, so that tests cover the sliding cache
        text = _TINY_GEMMA | {"vocab_size": len(words), "sliding_window": 560}
        vision = {"mm_embed_dim": 32, "output_proj_dims": 32}
    config = transformers.Gemma4UnifiedConfig(text_config=text, vision_config=vision, **ids)
    model = transformers.Gemma4UnifiedForConditionalGeneration(config)
    if not tiny:
        _tame(model.model.language_model)
    return _finished(model, words), processor


def _tame(gemma):
    """Make a large random Gemma answer as steadily as a trained one."""
    # Gemma leaves the scale of its attention to these weights. At 1, many layers blow rounding up into other answers.
    for layer in gemma.layers:
        layer.self_attn.q_norm.weight.data /= layer.self_attn.head_dim**0.5
    # Its head is tied to its embeddings, so it would put all probability on repeating the last token.
    gemma.norm.weight.data[::2] *= -1


def gemma4_e4b():
    """Gemma 4 E4B, tiny only. Its image tokens are causal, and its last layers share the keys of earlier ones."""
    torch.manual_seed(4)
    words, ids = _gemma_words()
    processor = transformers.Gemma4Processor(
        transformers.Gemma4AudioFeatureExtractor(),
        transformers.Gemma4ImageProcessor(),
        words,
        transformers.Gemma4VideoProcessor(),
        _GEMMA_TEMPLATE,
    )
    text = _TINY_GEMMA | {"num_hidden_layers": 6, "layer_types": ["sliding_attention", "full_attention"] * 3}
    text |= {"num_kv_shared_layers": 2, "sliding_window": 48, "hidden_size_per_layer_input": 8}
    text |= {"vocab_size": len(words), "vocab_size_per_layer_input": len(words)}
    vision = _TINY_TEXT | {"num_hidden_layers": 2, "head_dim": 16}
    config = transformers.Gemma4Config(text_config=text, vision_config=vision, **ids)
    return _finished(transformers.Gemma4ForConditionalGeneration(config), words), processor


def _finished(model, words):
    model.generation_config.update(pad_token_id=words.pad_token_id, eos_token_id=words.eos_token_id)
    return model.eval()


def klein(tiny=True):
    """FLUX.2-klein-4B."""
    torch.manual_seed(2)
    words = tokenizer()
    blocks = {"num_layers": 5, "num_single_layers": 20, "num_attention_heads": 24, "joint_attention_dim": 7680}
    text, vae = _QWEN3 | {"hidden_size": 2560, "intermediate_size": 9728, "tie_word_embeddings": True}, {}
    if tiny:
        blocks = {"num_layers": 2, "num_single_layers": 2, "num_attention_heads": 1, "joint_attention_dim": 96}
        blocks |= {"attention_head_dim": 16, "axes_dims_rope": (4, 4, 4, 4), "in_channels": 32}
        text = _TINY_TEXT | {"num_hidden_layers": 30, "head_dim": 16, "vocab_size": len(words)}
        vae = {"block_out_channels": (4, 4, 8, 8), "layers_per_block": 1, "latent_channels": 8, "norm_num_groups": 2}
        vae |= {"mid_block_add_attention": False}
    transformer = diffusers.Flux2Transformer2DModel(guidance_embeds=False, **blocks).eval()
    for name, weight in transformer.named_parameters():
        if tiny and ("norm_" in name or "modulation" in name):  # or the prompt would hardly show in the picture
            weight.data *= 3
    return diffusers.Flux2KleinPipeline(
        scheduler=diffusers.FlowMatchEulerDiscreteScheduler(use_dynamic_shifting=True),
        vae=diffusers.AutoencoderKLFlux2(**vae).eval(),
        text_encoder=transformers.Qwen3ForCausalLM(transformers.Qwen3Config(**text)).eval(),
        tokenizer=words,
        transformer=transformer,
        is_distilled=True,
    )


def qwen_image_edit():
    """Qwen-Image-Edit-2511, tiny only."""
    torch.manual_seed(3)
    words = tokenizer()
    text = _TINY_TEXT | {"num_hidden_layers": 4, "vocab_size": len(words), "bos_token_id": 0, "eos_token_id": 2}
    text |= {"rope_parameters": {"rope_type": "default", "rope_theta": 1e6, "mrope_section": [4, 2, 2]}}
    vision = {"depth": 1, "hidden_size": 16, "intermediate_size": 16, "num_heads": 2, "out_hidden_size": 32}
    config = transformers.Qwen2_5_VLConfig(text_config=text, vision_config=vision, **_token_ids(words, QWEN_TOKENS))
    blocks = {"num_layers": 2, "attention_head_dim": 16, "num_attention_heads": 1, "joint_attention_dim": 32}
    blocks |= {"in_channels": 16, "out_channels": 4, "axes_dims_rope": (8, 4, 4), "zero_cond_t": True}
    latents = {"z_dim": 4, "latents_mean": [0.0] * 4, "latents_std": [1.0] * 4}
    return diffusers.QwenImageEditPlusPipeline(
        scheduler=diffusers.FlowMatchEulerDiscreteScheduler(use_dynamic_shifting=True),
        vae=diffusers.AutoencoderKLQwenImage(base_dim=4, dim_mult=[1, 1, 1, 1], num_res_blocks=1, **latents),
        text_encoder=transformers.Qwen2_5_VLForConditionalGeneration(config),
        tokenizer=words,
        processor=transformers.Qwen2VLProcessor(
            transformers.Qwen2VLImageProcessor(), words, transformers.Qwen2VLVideoProcessor()
        ),
        transformer=diffusers.QwenImageTransformer2DModel(**blocks),
    )


def save(built, folder):
    for part in built if isinstance(built, tuple) else [built]:
        part.save_pretrained(folder)
    return folder
