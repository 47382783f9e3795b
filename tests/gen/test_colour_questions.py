"""The colour rules on bare photos and on rows that steer. The detections are made up."""

from functools import partial

import pytest
from support import scenes

from crossworld.categories import Category
from crossworld.gen.planners.bare import BarePhoto
from crossworld.gen.recolour.locating import Detection
from crossworld.gen.recolour.planner import _can_paint, plan_recolouring
from crossworld.gen.recolour.writing import write_colour_question
from crossworld.imaging.geometry import Box
from crossworld.imaging.photos import Photo
from crossworld.reasons import Reason, Stop
from crossworld.records import Attempt, Case, Item

LEFT, RIGHT = Box(20, 80, 120, 170), Box(190, 80, 280, 160)


@pytest.fixture
def case(tmp_path):
    def make(*patches, question="", answer="", options=(), regions=(), **steering):
        pixels = scenes.ground(1) // 2
        for box, rgb in patches:
            pixels[box.slices] = rgb
        photo = Photo.at(tmp_path / scenes.save(pixels, tmp_path / "photo.png"))
        item = Item(image=photo.path, question=question, answer=answer, data_source="x", **steering)
        known = {"item": item, "photo": photo.digest, "options": options, "regions": regions}
        return Case(id="1", number=1, origin="x", attempts=[Attempt(number=1, seed=1)], **known)

    return make


def seen(*things):
    return [Detection(label=label, score=0.99, box=box) for label, box in things]


def write(case, detections, seed=0):
    photo = BarePhoto(case, Category.COLOR, None, seed)
    return write_colour_question(photo, detections, partial(_can_paint, case, detections))


def test_like_things_are_told_apart_in_varied_words_and_a_failed_one_is_left(case):
    bare = case((LEFT, scenes.RGB["red"]), (RIGHT, scenes.RGB["blue"]))
    cars = seen(("car", LEFT), ("truck", RIGHT))
    written = [write(bare, cars, seed) for seed in range(12)]
    assert all("the car on the left" in one.question and one.answer == "red" for one in written)
    assert len({one.question for one in written}) > 5
    assert all({"orange", "pink"}.isdisjoint(one.options) and len(one.options) == 4 for one in written)

    bare.dropped_questions = ((written[0].question, Stop(reason=Reason.LEAKED_QUESTION)),)
    assert write(bare, cars).answer == "red" and write(bare, cars).question != written[0].question
    bare.dropped_questions = ((written[0].question, Stop(reason=Reason.WORLD_A_WRONG)),)
    assert "the truck on the right" in write(bare, cars).question and write(bare, cars).regions == (RIGHT,)


@pytest.mark.parametrize(
    ("patches", "label"),
    [
        ([(Box(0, 0, 320, 240), scenes.RGB["green"]), (LEFT.grow(-20), (20, 20, 20))], "bicycle"),  # on a lawn
        ([(LEFT, scenes.RGB["red"]), (Box(20, 80, 70, 170), scenes.RGB["blue"])], "bus"),  # of two colours
        ([(LEFT, (30, 170, 165))], "car"),  # between green and blue
        ([(LEFT, (205, 140, 95))], "person"),  # skin
        ([(LEFT, scenes.RGB["red"])], "bowl"),  # its food
    ],
)
def test_a_colour_that_is_in_doubt_is_not_asked_about(case, patches, label):
    assert write(case(*patches), seen((label, LEFT))).reason is Reason.NO_QUESTION


def test_a_thing_that_the_detector_is_torn_about_gets_the_wider_name(case):
    assert "the vehicle" in write(case((LEFT, scenes.RGB["red"])), seen(("truck", LEFT), ("bus", LEFT))).question


@pytest.mark.parametrize(
    ("steering", "expected"),
    [
        ({"edited_answer": "green"}, ("green", (LEFT, RIGHT))),
        ({"instruction": "Turn the red car purple."}, ("purple", (LEFT, RIGHT))),
        ({"edited_answer": "blue", "regions": (RIGHT.grow(9),)}, ("blue", (RIGHT,))),
        ({"instruction": "Make the sky blue"}, None),
        ({"instruction": "Make the car larger and blue"}, None),
        ({"instruction": "Make it blue", "edited_answer": "green"}, None),
    ],
)
def test_the_colour_rules_do_as_a_row_says_or_decline(case, steering, expected):
    asked = {"question": "What color is the car?", "answer": "red", "options": ("red", "green", "blue", "purple")}
    item = case((LEFT, scenes.RGB["red"]), (RIGHT, scenes.RGB["red"]), **asked, **steering)
    plan = plan_recolouring(item, seen(("car", LEFT), ("car", RIGHT)))
    assert (None if isinstance(plan, Stop) else (plan.target, plan.recolouring.boxes)) == expected
