"""The faster ways to run a model on a CPU, against the library's own."""

import copy
import threading

import pytest
import torch
import transformers

from crossworld.models import on_cpu
from crossworld.models.memory import Memory


@pytest.mark.parametrize("shape", [(1, 2, 1100, 8), (2, 5, 400, 8), (300, 1, 64, 8)])
def test_attention_in_pieces_is_attention(shape):
    query, key, value = torch.randn(3, *shape, generator=torch.Generator().manual_seed(0))
    expected = torch.nn.functional.scaled_dot_product_attention(query, key, value, scale=0.7)
    torch.testing.assert_close(on_cpu.attend(query, key, value, 0.7), expected, atol=1e-5, rtol=1e-4)


@pytest.mark.parametrize("width", [256, 128])
@torch.inference_mode()
def test_a_tuned_model_sees_what_the_stock_one_sees(width):
    torch.manual_seed(0)
    layers = {"hidden_size": width, "intermediate_size": 256, "num_hidden_layers": 2, "num_attention_heads": 4}
    vision, text = layers | {"image_size": 64, "patch_size": 8}, layers | {"vocab_size": 8, "num_key_value_heads": 4}
    config = transformers.Idefics3Config(vision_config=vision, text_config=text | {"pad_token_id": 0}, pad_token_id=0)
    stock = transformers.Idefics3Model(config).eval().bfloat16()
    if not on_cpu.is_tuned(stock):
        pytest.skip("this CPU has no bfloat16 instructions")
    on_cpu.tune(tuned := copy.deepcopy(stock))
    pixels, tokens = torch.randn(2, 3, 64, 64).bfloat16(), torch.randint(8, (1, 70))
    for part, inputs in (("vision_model", pixels), ("text_model", tokens)):
        expected, found = (getattr(network, part)(inputs).last_hidden_state.float() for network in (stock, tuned))
        assert (found - expected).abs().mean() < 0.02 * expected.abs().mean()
    again, other = (tuned.vision_model(one).last_hidden_state for one in (pixels.clone(), pixels.flip(0)))
    assert again is tuned.vision_model(pixels).last_hidden_state and not torch.equal(again, other)
    assert any(isinstance(module, torch.nn.Linear) for module in tuned.modules()) == (width < 256)


def test_a_cpu_takes_two_items_at_once_and_keeps_their_order(tiny):
    usual, both_have_begun = torch.get_num_threads(), threading.Barrier(2, timeout=60)

    def work(batch):
        both_have_begun.wait()
        return [(12 // batch[0], torch.get_num_threads())]

    torch.set_num_threads(2)
    try:
        results = list(Memory().run_singly(tiny("qwen3_vl"), work, [1, 0, 2, 3], count=4))
        assert torch.get_num_threads() == 2
    finally:
        torch.set_num_threads(usual)
    assert results.pop(1).reason == "model_error" and results == [(12, 1), (6, 1), (4, 1)]
