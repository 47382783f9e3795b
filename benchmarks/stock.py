"""The baselines: what a plain script does with the stock libraries, one call at a time."""

import torch
from PIL import Image

from crossworld.device import DEVICE


def edit(pipeline, photo, prompt, seed=0):
    noise = torch.Generator().manual_seed(seed)
    picture = Image.open(photo).convert("RGB")
    return pipeline(image=picture, prompt=prompt, num_inference_steps=4, guidance_scale=1.0, generator=noise).images[0]


@torch.inference_mode()
def generate(vlm, pictures, text, tokens=1, lead_in=""):
    """The logits for the first new token. It reads the pictures anew, as every `generate` call does."""
    content = [*[{"type": "image"}] * len(pictures), {"type": "text", "text": text}]
    chat = vlm.processor.apply_chat_template([{"role": "user", "content": content}], add_generation_prompt=True)
    chat += " " * (bool(lead_in) and chat.endswith(":")) + lead_in
    inputs = vlm.processor(text=[chat], images=[pictures], return_tensors="pt", add_special_tokens=False, **vlm.options)
    lengths = {"min_new_tokens": tokens, "max_new_tokens": tokens}
    inputs = inputs.to(DEVICE, dtype=vlm.network.dtype)
    return vlm.network.generate(
        **inputs, **lengths, do_sample=False, output_logits=True, return_dict_in_generate=True
    ).logits[0][0]
