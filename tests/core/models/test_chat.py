"""Chat models in this process. Every fast path is compared with the plain one."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import torch
from support import scenes
from transformers import AutoModelForImageTextToText, Cache

from crossworld.errors import ModelError
from crossworld.imaging import images
from crossworld.imaging.geometry import Size
from crossworld.imaging.viewport import Viewport, shown_of
from crossworld.models import memory
from crossworld.models.finding import resolve
from crossworld.models.memory import Memory
from crossworld.models.vlm import Prompt, Question, Quiz, open_vlm
from crossworld.models.vlm.base import LABELS
from crossworld.settings import ModelSettings

COLOUR = Question("What color is the disc?", tuple(sorted(scenes.RGB)))
ROUND = Question("Is the thing in the middle of the picture round?", ("no", "yes"))
LONG = Question("Look at the whole picture, from one corner to the other, and say if it is calm.", ("no", "yes"))
SMALL = Viewport(Size(*scenes.SIZE), Size(128, 96))
# With its default, E4B's vision tower would take most of these tests' time.
CHAT_MODELS = [("qwen3_vl", {}), ("gemma4", {}), ("gemma4_e4b", {"max_soft_tokens": 70})]


@pytest.fixture
def worlds(tmp_path):
    canvases = (images.to_canvas(scenes.scene(n, colour)) for n, colour in enumerate(scenes.RGB))
    return [tmp_path / scenes.save(canvas, tmp_path / f"{n}.png") for n, canvas in enumerate(canvases)]


@cache
def untouched(folder):
    return AutoModelForImageTextToText.from_pretrained(folder, dtype=torch.float32)


def gemma_masks(is_image, window):
    """Global layers are causal. In sliding layers, the tokens of one picture also see each other."""
    place, stretch = torch.arange(len(is_image)), (~is_image).cumsum(0)
    back = place[:, None] - place
    same_picture = is_image[:, None] & is_image & (stretch[:, None] == stretch)
    masks = {"full_attention": back >= 0, "sliding_attention": ((back >= 0) | same_picture) & (back.abs() < window)}
    return {name: mask[None, None] for name, mask in masks.items()}


@torch.inference_mode()
def next_logits(vlm, inputs):
    """From a copy of the model that the product has not seen, with no cache."""
    network = untouched(vlm.model.settings.model)
    if vlm.model.architecture == "gemma4_unified":
        is_image = inputs["input_ids"][0] == network.config.image_token_id
        inputs = {**inputs, "attention_mask": gemma_masks(is_image, network.config.text_config.sliding_window)}
    return network(**inputs, use_cache=False).logits[0, -1]


def plain(vlm, quiz, question):
    """One whole forward pass for each order and each way of starting the reply."""
    pictures, weights = [shown_of(path, quiz.viewport) for path in quiz.images], []
    for prompt in question.prompts:
        text = vlm.template(len(quiz.images), prompt)
        starts = text, text + " " * text.endswith(":") + "Answer:"
        logits = [next_logits(vlm, vlm.encode(start, pictures, quiz.viewport)) for start in starts]
        weights.append(
            vlm.label_weights(torch.stack(logits)[None])[0, list(map(LABELS.index, question.labels))].tolist()
        )
    return question.belief(weights)


@pytest.mark.parametrize(("name", "options"), CHAT_MODELS)
def test_fast_scoring_equals_plain_scoring_whatever_the_batch(tiny, worlds, name, options):
    quizzes = [Quiz((world,), (COLOUR, ROUND), SMALL) for world in worlds[:2]]
    # As many tokens in another shape, which gives Qwen's words other positions.
    quizzes += [Quiz((worlds[2],), (ROUND, COLOUR), SMALL._replace(size=Size(192, 64)))]
    quizzes += [Quiz((worlds[0], worlds[1]), (ROUND, LONG), SMALL), Quiz((worlds[1], worlds[0]), (LONG, LONG), SMALL)]
    quizzes += [Quiz((worlds[3],), (ROUND,)), Quiz((), (COLOUR,))]
    vlm = open_vlm(tiny(name, batch_size=3, options=options))
    results = list(vlm.choose(quizzes))
    for quiz, *scorings in zip(quizzes, results, vlm.choose_plainly(quizzes), strict=True):
        for question, fast, slow in zip(quiz.questions, *scorings, strict=True):
            expected = plain(vlm, quiz, question).orders
            np.testing.assert_allclose(fast.orders, expected, atol=1e-3)
            np.testing.assert_allclose(slow.orders, expected, atol=1e-3)
    assert not np.allclose(results[0][0].orders, results[1][0].orders, atol=1e-2), "the picture must matter"


@pytest.mark.parametrize("name", ["qwen3_vl", "gemma4"])
def test_only_the_quizzes_with_the_answer_that_was_hoped_for_go_on(tiny, worlds, name):
    vlm = open_vlm(tiny(name, batch_size=3))
    quizzes = [Quiz((world,), (ROUND, COLOUR), SMALL) for world in worlds[:3]]
    whole = list(vlm.choose(quizzes))
    hopes = [min(whole[0][0].options, key=whole[0][0].chances.get), whole[1][0].choice, whole[2][0].choice]
    found = list(vlm.choose([replace(quiz, hoped_for=hope) for quiz, hope in zip(quizzes, hopes, strict=True)]))
    assert list(map(len, found)) == [1, 2, 2]
    for row in (1, 2):
        np.testing.assert_allclose(found[row][1].orders, whole[row][1].orders, atol=1e-3)


@pytest.mark.parametrize(("free", "sizes"), [(0, [1] * 5), (2**40, [5])])
def test_a_gpus_batches_are_as_large_as_its_free_memory_allows(tiny, worlds, monkeypatch, free, sizes):
    vlm, seen = open_vlm(tiny("qwen3_vl")), []
    monkeypatch.setattr(memory, "DEVICE", "cuda")
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda: (free, 2**40))
    monkeypatch.setattr(vlm, "_write", lambda batch: seen.append(len(batch)) or [""] * len(batch))
    list(vlm.write([Prompt((worlds[0],), "Plan one edit.", 4, viewport=SMALL)] * 5))
    assert seen == sizes


@pytest.mark.parametrize("name", ["qwen3_vl", "gemma4"])
def test_a_sound_fast_path_is_kept(tiny, worlds, name):
    found = open_vlm(tiny(name, batch_size=2)).compare_scoring(Quiz((worlds[0],), (ROUND,)))
    assert found["plain_scoring"] is False and found["scoring_gap"] < 1e-3


def mix_up_batch_mates(reorder):
    return lambda cache, rows: reorder(cache, rows * 0)


def break_down(_):
    return lambda *_: 1 / 0


@pytest.mark.parametrize("fault", [mix_up_batch_mates, break_down])
def test_a_faulty_fast_path_is_found_and_plain_scoring_takes_over(tiny, worlds, monkeypatch, fault):
    monkeypatch.setattr(Cache, "reorder_cache", fault(Cache.reorder_cache))
    model, quizzes = tiny("qwen3_vl", batch_size=2), [Quiz((world,), (ROUND,)) for world in worlds[:2]]
    found = open_vlm(model).compare_scoring(quizzes[0])
    assert found["plain_scoring"] is True and found["scoring_gap"] > 0.01
    vlm = open_vlm(model.model_copy(update={"found": found}))
    for quiz, [belief] in zip(quizzes, vlm.choose(quizzes), strict=True):
        np.testing.assert_allclose(belief.orders, plain(vlm, quiz, ROUND).orders, atol=1e-3)


def test_a_model_that_cannot_score_plainly_is_refused(tiny, worlds, monkeypatch):
    vlm = open_vlm(tiny("qwen3_vl"))
    monkeypatch.setattr(vlm.network.lm_head, "forward", lambda _: 1 / 0)
    with pytest.raises(ModelError, match="ZeroDivisionError"):
        vlm.compare_scoring(Quiz((worlds[0],), (ROUND,)))


@pytest.mark.models
def test_real_smolvlm_sees_the_colour_and_scores_as_the_plain_path_does(worlds):
    vlm = open_vlm(resolve("verifiers[0]", ModelSettings(model="HuggingFaceTB/SmolVLM-256M-Instruct", dtype="float32")))
    quiz = Quiz((worlds[0],), (Question(COLOUR.text, ("blue", "red")),))
    [[belief]] = vlm.choose([quiz])
    assert belief.choice == "red"
    np.testing.assert_allclose(belief.orders, plain(vlm, quiz, quiz.questions[0]).orders, atol=1e-3)


def plain_reply(vlm, prompt):
    """Token by token, each from a whole forward pass."""
    pictures = [images.load(path, prompt.side) for path in prompt.images]
    inputs, reply = vlm.encode(vlm.template(len(pictures), prompt.text), pictures), []
    while len(reply) < prompt.max_tokens and vlm.tokenizer.eos_token_id not in reply:
        reply.append(int(next_logits(vlm, inputs).argmax()))
        for name, value in {"input_ids": reply[-1], "attention_mask": 1, "mm_token_type_ids": 0}.items():
            inputs[name] = torch.nn.functional.pad(inputs[name], (0, 1), value=value)
    return vlm.tokenizer.decode(reply, skip_special_tokens=True).strip()


@pytest.mark.parametrize(("name", "options"), CHAT_MODELS)
def test_a_reply_is_the_plain_one_whatever_its_batch_mates(tiny, worlds, name, options):
    shown = (worlds[0],), (worlds[1], worlds[2]), (worlds[2],)
    prompts = [Prompt(paths, "Plan one edit. " * (1 + 6 * n), max_tokens=6) for n, paths in enumerate(shown)]
    batched, single = (open_vlm(tiny(name, batch_size=size, options=options)) for size in (3, 1))
    expected = [plain_reply(single, prompt) for prompt in prompts]
    assert list(batched.write(prompts)) == list(single.write(prompts)) == expected
    assert len(set(expected)) > 1


@pytest.mark.parametrize("name", ["gemma4", "gemma4_e4b"])
def test_gemma_sees_a_picture_as_529_tokens_unless_told_otherwise(tiny, worlds, name):
    def image_tokens(**options):
        vlm = open_vlm(tiny(name, options=options))
        return vlm.encode(vlm.template(1, "Look."), [images.load(worlds[0])])["mm_token_type_ids"].sum()

    assert (image_tokens(), image_tokens(max_soft_tokens=280)) == (23 * 23, 16 * 16)


@pytest.mark.parametrize(
    ("size", "options", "tokens"),
    [
        ((640, 480), {}, 130),
        ((1024, 768), {}, 266),
        ((1024, 1024), {}, 529),
        ((1024, 1024), {"images_kwargs": {"max_soft_tokens": 280}}, 256),
    ],
)
def test_gemma_gets_the_tokens_that_a_viewport_needs(tiny, worlds, size, options, tokens):
    vlm, viewport = open_vlm(tiny("gemma4", options=options)), SMALL._replace(size=Size(*size))
    inputs = vlm.encode(vlm.template(1, "Look."), [viewport.cut_from(worlds[0])], viewport)
    assert inputs["mm_token_type_ids"].sum() == tokens


@pytest.mark.parametrize("options", [{"max_soft_tokens": 1120}, {"images_kwargs": {"max_soft_tokens": 1120}}])
def test_more_image_tokens_than_gemmas_window_holds_are_refused(tiny, options):
    with pytest.raises(ModelError, match="1120 image tokens overrun its sliding window of 560"):
        open_vlm(tiny("gemma4", options=options))


def test_control_tokens_in_a_question_stay_text(tiny, worlds):
    vlm = open_vlm(tiny("qwen3_vl"))
    question = Question("Is <|image_pad|> or <|im_end|> here?", ("no", "yes"))
    assert not set(vlm.tokenizer.encode(question.prompts[0])) & set(vlm.tokenizer.all_special_ids)
    [reply] = vlm.write([Prompt((worlds[0],), question.text, max_tokens=2)])
    assert isinstance(reply, str)


def test_running_out_of_memory_halves_the_batch_and_goes_on(tiny):
    sizes = []

    def work(batch):
        sizes.append(len(batch))
        if len(batch) > 2:
            raise torch.OutOfMemoryError
        return [number * 10 for number in batch]

    assert list(Memory().run(tiny("qwen3_vl"), work, range(11), size=8)) == list(range(0, 110, 10))
    assert sizes == [8, 4, 2, 2, 2, 2, 2, 1]


def test_an_item_that_breaks_its_batch_is_the_only_one_lost(tiny):
    results = list(Memory().run(tiny("qwen3_vl"), lambda batch: [6 // n for n in batch], [1, 0, 2, 3], size=3))
    assert results[1].reason == "model_error" and results[:1] + results[2:] == [6, 3, 2]


def test_a_small_gpu_holds_one_model_at_a_time(tiny):
    memory, held, loads = Memory(), [], []

    class Weights:
        def __init__(self, model):
            if held or model.architecture == "Flux2KleinPipeline":
                raise torch.OutOfMemoryError
            held.append(model.name)
            loads.append(model.name)

        def __del__(self):
            if vars(self).get("loaded"):
                held.clear()

    for name in ("qwen3_vl", "qwen3_vl", "gemma4", "qwen3_vl"):
        memory.hold(tiny(name), Weights).loaded = True
    assert loads == ["qwen3_vl", "gemma4", "qwen3_vl"]
    with pytest.raises(ModelError, match="does not fit"):
        memory.hold(tiny("klein"), Weights)
