"""Chat models in this process. Every fast path is compared with the plain one."""

import numpy as np
import pytest
import scenes
import torch
from transformers import Cache

from crossworld import images
from crossworld.device import Memory
from crossworld.errors import ModelError
from crossworld.models import resolve
from crossworld.settings import ModelSettings
from crossworld.vlm import Prompt, Question, Quiz, open_vlm
from crossworld.vlm.base import LABELS

COLOUR = Question("What color is the disc?", tuple(sorted(scenes.RGB)))
ROUND = Question("Is the thing in the middle of the picture round?", ("no", "yes"))


@pytest.fixture
def worlds(tmp_path):
    canvases = (images.to_canvas(scenes.scene(n, colour)) for n, colour in enumerate(scenes.RGB))
    return [tmp_path / scenes.save(canvas, tmp_path / f"{n}.png") for n, canvas in enumerate(canvases)]


@torch.inference_mode()
def plain(vlm, quiz, question):
    """One whole forward pass for each order and each way of starting the reply."""
    pictures, weights = [images.load(path) for path in quiz.images], []
    for prompt in question.prompts:
        text = vlm.template(len(quiz.images), prompt)
        starts = text, text + " " * text.endswith(":") + "Answer:"
        logits = [vlm.network(**vlm.encode(start, pictures), logits_to_keep=1).logits[0, -1] for start in starts]
        weights.append(
            vlm.label_weights(torch.stack(logits)[None])[0, list(map(LABELS.index, question.labels))].tolist()
        )
    return question.belief(weights)


@pytest.mark.parametrize("name", ["qwen3_vl", "gemma4"])
def test_fast_scoring_equals_plain_scoring_whatever_the_batch(tiny, worlds, name):
    quizzes = [Quiz((world,), (COLOUR, ROUND)) for world in worlds[:2]] + [Quiz((worlds[2],), (ROUND, COLOUR))]
    quizzes += [Quiz((worlds[0], worlds[1]), (ROUND,)), Quiz((worlds[1], worlds[0]), (ROUND,)), Quiz((), (COLOUR,))]
    vlm = open_vlm(tiny(name, batch_size=3))
    results = list(vlm.choose(quizzes))
    for quiz, *scorings in zip(quizzes, results, vlm.choose_plainly(quizzes), strict=True):
        for question, fast, slow in zip(quiz.questions, *scorings, strict=True):
            expected = plain(vlm, quiz, question).orders
            np.testing.assert_allclose(fast.orders, expected, atol=1e-3)
            np.testing.assert_allclose(slow.orders, expected, atol=1e-3)
    assert not np.allclose(results[0][0].orders, results[1][0].orders, atol=1e-2), "the picture must matter"


@pytest.mark.parametrize("name", ["qwen3_vl", "gemma4"])
def test_a_sound_fast_path_is_kept(tiny, worlds, name):
    found = open_vlm(tiny(name, batch_size=2)).compare_scoring(Quiz((worlds[0],), (ROUND,)))
    assert found["plain_scoring"] is False and found["scoring_gap"] < 1e-3


def swap_batch_mates(reorder):
    return lambda cache, rows: reorder(cache, rows.flip(0))


def break_down(_):
    return lambda *_: 1 / 0


@pytest.mark.parametrize("fault", [swap_batch_mates, break_down])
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


@pytest.mark.parametrize("name", ["qwen3_vl", "gemma4"])
def test_a_reply_does_not_depend_on_its_batch_mates(tiny, worlds, name):
    prompts = [Prompt((world,), "Plan one edit. " * (n + 1), max_tokens=6) for n, world in enumerate(worlds[:3])]
    together, alone = (list(open_vlm(tiny(name, batch_size=size)).write(prompts)) for size in (3, 1))
    assert together == alone and len(set(alone)) > 1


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
