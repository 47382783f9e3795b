"""The rule on worked numbers, and the checks that catch what verifiers miss."""

import random

import numpy as np
import pytest
from support import scenes, stand_in
from support.scenes import item

from crossworld.app.evaluation.judge import negatives
from crossworld.config import load_settings
from crossworld.filters.flip import flip_verdict
from crossworld.gen.compose import compose
from crossworld.records import Attempt, Belief, Case, Category, Item, Plan
from crossworld.settings import Checks


def verdict(answer, checks=None, **chances_of_yes):
    def scores(world):
        beliefs = {
            name: Belief(options=("no", "yes"), orders=[(1 - p[world], p[world])]) for name, p in chances_of_yes.items()
        }
        return {name: {"answer": belief} for name, belief in beliefs.items()}

    plan = Plan(target="yes" if answer == "no" else "no", instruction="", category=Category.PRESENCE)
    asked = Item(image="a.jpg", question="Is there a kite?", answer=answer, data_source="")
    attempt = Attempt(number=1, seed=0, plan=plan, scores=scores(1))
    case = Case(id="", number=1, origin="", item=asked, options=("yes", "no"), scores=scores(0), attempts=[attempt])
    stop = flip_verdict(case, checks or load_settings(profile="cpu").checks)
    return stop and stop.reason


@pytest.mark.parametrize(
    ("answer", "one", "other", "reason"),
    [
        ("no", (0.1, 0.9), (0.1, 0.9), None),
        ("no", (0.1, 0.9), (0.8, 0.99), None),  # one leans to yes, and its belief moved far
        ("no", (0.1, 0.9), (0.8, 0.85), "world_a_wrong"),  # it hardly moved
        ("no", (0.1, 0.9), (0.99, 0.9999), "world_a_wrong"),  # too sure to be a lean
        ("no", (0.8, 0.99), (0.8, 0.99), "world_a_wrong"),  # all see the thing in the photo
        ("yes", (0.9, 0.1), (0.99, 0.8), "no_flip"),  # world B is never helped
        ("yes", (0.9, 0.1), (0.2, 0.01), "world_a_wrong"),  # nor is a lean to no
        ("no", (0.1, 0.9), (0.35, 0.65), "weak_flip"),  # across the fence, and no further
    ],
)
def test_the_rule_on_worked_cases(answer, one, other, reason):
    assert verdict(answer, one=one, other=other) == reason


def test_only_the_small_verifiers_have_their_lean_corrected():
    assert verdict("no", load_settings(profile="gpu").checks, one=(0.1, 0.9), other=(0.8, 0.99)) == "world_a_wrong"


def test_a_closer_look_can_refuse(build, server, tmp_path):
    def sees_red_up_close(request):
        is_close = request.pictures[0].shape[:2] == (128, 128)  # only a crop is square
        return {"red": 0.9} if is_close and "red" in request.options else stand_in.sensible(request)

    server.behave = sees_red_up_close
    rows = [item(tmp_path, 1, "blue")]
    assert build(rows).lost == {"old_answer_still_true": 1}
    assert build(rows, checks={"closer_look": False}).kept == 1


@pytest.mark.parametrize(("up_close", "lost"), [("yes", {}), ("no", {"old_answer_still_true": 1})])
def test_an_added_thing_must_be_one_of_those_that_are_counted(build, server, tmp_path, up_close, lost):
    def behave(request):
        if "Are any discs on the rug?" in request.text:
            return {up_close: 0.9}
        if "0" in request.options:
            return {"1" if np.ptp(request.pictures[0][48, 64]) > 50 else "0": 0.97}
        return stand_in.sensible(request)

    server.behave = behave
    empty = scenes.save(scenes.ground(1), tmp_path / "empty.png")
    asked = {"question": "How many discs are on the rug?", "choices": None, "answer": "0", "edited_answer": "1"}
    assert build([item(tmp_path, 1, "blue", image=empty, **asked)]).lost == lost


def test_half_a_recolouring_is_rejected(build, tmp_path):
    half = scenes.scene(1)
    half[:, 160:] = scenes.scene(1, "blue")[:, 160:]
    rows = [item(tmp_path, 1, "blue", edited_image=scenes.save(half, tmp_path / "half.png"))]
    assert build(rows).lost == {"half_done": 1}


@pytest.mark.parametrize("seed", range(3))
def test_a_ghost_shows_the_old_edges_and_a_solid_thing_does_not(seed):
    before = scenes.ground(seed)
    before[::6] //= 2
    good = negatives.GoodEdit(before, scenes.with_disc(before, "blue"), "Is there a disc?", "yes", Category.PRESENCE)
    ghost = negatives.half_done(good, good, random.Random(seed))
    solid, faint = (compose(before, edit).change.see_through for edit in (good.after, ghost))
    assert solid < Checks().max_see_through < faint


def test_a_smeared_colour_is_rejected_even_against_a_flat_ground(build, tmp_path):
    flat = np.full_like(scenes.ground(0), 128)
    flat[:40] = scenes.ground(0)[:40]
    before, after = scenes.with_disc(flat, "red"), scenes.with_disc(flat, "blue")
    disc = (after != flat).any(axis=2)
    before[disc & (np.arange(320) % 4 < 2)], after[disc] = (90, 10, 10), scenes.RGB["blue"]
    pictures = {
        "image": scenes.save(before, tmp_path / "a.png"),
        "edited_image": scenes.save(after, tmp_path / "b.png"),
    }
    assert build([item(tmp_path, 1, "blue", **pictures)]).lost == {"smeared": 1}
