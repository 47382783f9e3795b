"""How large the verifiers see a pair, and what they are spared."""

import base64
import io
import math
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from support import scenes, stand_in
from support.scenes import item

from crossworld.filters.asking import Asked, ask
from crossworld.filters.detail import size_to_show
from crossworld.imaging import images
from crossworld.imaging.geometry import CANVAS, Box, Size, fit
from crossworld.imaging.viewport import Viewport, without_padding
from crossworld.models.model import Model
from crossworld.records import Attempt, Case, Change, Plan

pytestmark = pytest.mark.usefixtures("borrowing")


def planned(photo, side, pasted=None, **plan):
    fields = {"target": "blue", "instruction": "Paint it", "category": "color", "regions": [Box(0, 0, side, side)]}
    change = pasted and Change(region=Box(0, 0, 8, 8), changed=pasted, pasted=pasted, stray=0, overreach=0)
    attempt = Attempt(number=1, seed=0, plan=Plan(**fields | plan), change=change)
    return Case(id="1", number=1, origin="", size=photo, attempts=[attempt])


@pytest.mark.parametrize(
    ("case", "size"),
    [
        (planned((640, 480), 200), (640, 480)),
        (planned((1024, 1024), 300), (640, 640)),
        (planned((200, 200), 100), (384, 384)),
        (planned((640, 480), 80), (768, 576)),
        (planned((640, 480), 20), (1024, 768)),
        (planned((640, 480), 200, pasted=0.002), (1024, 768)),  # less changed than was planned
        (planned((1024, 1024), 300, category="count"), (896, 896)),
        (planned((1024, 1024), 300, target="No"), (896, 896)),
        (planned((1024, 1024), 300, kind="remove"), (896, 896)),
        (planned((1024, 1024), 0, regions=[]), (640, 640)),
    ],
)
def test_the_size_follows_the_photo_and_the_region(case, size):
    assert size_to_show(case, full_detail=False) == size


def test_full_detail_never_scales_a_photo_down():
    assert size_to_show(planned((1024, 768), 300), full_detail=True) == (1024, 768)


@given(st.integers(32, CANVAS), st.integers(32, CANVAS), st.integers(1, 32) | st.integers(1, CANVAS))
def test_a_region_is_large_enough_to_be_seen_or_as_large_as_it_ships(width, height, side):
    side, photo = min(side, width, height), Size(width, height)
    size = size_to_show(planned(photo, side), full_detail=False)
    assert max(size) <= CANVAS and size.width % 32 == size.height % 32 == 0
    rounded_up = math.prod(length + 16 for length in size)
    assert side**2 * rounded_up / math.prod(photo) >= 96**2 or max(size) == max(fit(photo, CANVAS))


@pytest.mark.parametrize("photo", [(320, 240), (97, 1000), (1024, 1024), (1024, 1000)])
@pytest.mark.parametrize("lay", [images.to_canvas, np.array])
def test_a_viewport_shows_all_of_the_photo_and_no_padding(tmp_path, photo, lay):
    pixels = np.zeros((photo[1], photo[0], 3), np.uint8)
    pixels[: photo[1] // 2, : photo[0] // 2] = 255
    scenes.save(lay(pixels), path := tmp_path / "world.bmp")
    shown = Viewport(Size(*photo), Size(64, 32)).cut_from(path)
    assert shown[:13, :29].min() > 250 and max(shown[19:].max(), shown[:, 35:].max()) < 5


@pytest.mark.parametrize(
    ("architecture", "options", "is_scaled"),
    [
        ("blip", {}, False),
        ("idefics3", {}, False),
        ("idefics3", {"do_image_splitting": True}, True),
        ("qwen3_vl", {}, True),
    ],
)
def test_a_model_with_one_input_size_gets_the_canvas(architecture, options, is_scaled):
    model = Model(
        setting="", settings={"model": "x", "options": options}, name="", revision="", architecture=architecture
    )
    tools = SimpleNamespace(call=lambda _, work, label: [[quiz.viewport] for _, quiz in work])
    viewport = Viewport(Size(640, 480), Size(640, 480))
    [given] = ask(model, [Asked(planned((640, 480), 200), (), {"answer": None}, viewport)], tools, "")
    assert given["answer"] == (viewport if is_scaled else None)


@pytest.mark.parametrize("photo", [(320, 240), (333, 500), (1000, 97), (640, 427), (1024, 1017), (500, 500)])
def test_a_shipped_photo_is_found_on_its_canvas(photo):
    pixels = scenes.scene(1, size=photo)
    shipped = images.decode(images.to_jpeg(images.to_canvas(pixels)), "")
    found, size = images.size_of(without_padding(shipped)), fit(Size(*photo), CANVAS)
    assert np.abs(np.subtract(found, size)).max() <= 1


def sizes_in(request):
    *pictures, _ = request.body["messages"][0]["content"]
    files = (base64.b64decode(picture["image_url"]["url"].partition(",")[2]) for picture in pictures)
    return {Image.open(io.BytesIO(data)).size for data in files}


def test_both_worlds_are_seen_at_one_size_also_if_less_changed_than_was_planned(build, ledger, server, tmp_path):
    def loosely(request):
        return stand_in.plan(request, box=(200, 200, 800, 800)) if "You plan" in request.text else None

    server.behave = lambda request: loosely(request) or stand_in.sensible(request)
    assert build([item(tmp_path, 1)], test_pairs=0, checks={"closer_look": False}).kept == 1
    size = tuple(ledger()["item-1"]["shown_size"])
    for colour, sizes in (("red", {(448, 320), size}), ("blue", {size})):
        asked = [one for one in server.requests if one.text.startswith("Question:")]
        assert set().union(*(sizes_in(one) for one in asked if scenes.disc_colour(one.pictures[0]) == colour)) == sizes
    assert size != (448, 320)
    assert all(sizes_in(one) == {size} for one in server.requests if len(one.pictures) == 2)


def test_an_item_ends_once_its_photo_is_misread_at_a_larger_size(build, ledger, server, tmp_path):
    def behave(request):
        if "You plan" in request.text:
            return stand_in.plan(request, box=(200, 200, 800, 800))
        is_large = "red" in request.options and sizes_in(request) != {(448, 320)}
        return {"green": 0.97} if is_large else stand_in.sensible(request)

    server.behave = behave
    assert build([item(tmp_path, 1)], test_pairs=0, checks={"full_detail": True}).lost == {"world_a_wrong": 1}
    assert [attempt["stop"]["reason"] for attempt in ledger()["item-1"]["attempts"]] == ["world_a_wrong"]


def test_nothing_more_is_asked_about_an_item_that_is_lost(build, ledger, server, tmp_path):
    def behave(request):
        if "You plan" in request.text:
            return '{"target":"none","edit":"too dark"}' if "number 1?" in request.text else stand_in.plan(request)
        return {"red": 0.97} if "red" in request.options else stand_in.sensible(request)

    def asked_about(number):
        return [request.model for request in server.requests if f"number {number}?" in request.text]

    server.behave = behave
    build([item(tmp_path, 1), item(tmp_path, 2, answer="green"), item(tmp_path, 3)], test_pairs=0, attempts=1)
    endings = [(row["reason"], len(row["attempts"])) for row in ledger().values()]
    assert endings == [("planner_declined", 1), ("world_a_wrong", 0), ("no_flip", 1)]
    assert asked_about(1) == ["alpha"]
    assert asked_about(2) == ["alpha"] * 5
    assert asked_about(3) == ["alpha"] * 5 + ["beta"] * 4 + ["alpha"] * 4
