import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import scenes

from crossworld.gen.planners.prompts import View, plan_prompt
from crossworld.gen.planners.vlm import parse_plan
from crossworld.gen.recolour.locating import Detection
from crossworld.gen.recolour.planner import plan_recolouring
from crossworld.gen.recolour.questions import subject_of
from crossworld.imaging.geometry import Box
from crossworld.imaging.photos import Photo
from crossworld.models.model import Model
from crossworld.models.vlm.base import as_text
from crossworld.reasons import Stop
from crossworld.records import Attempt, Case, Category, Item, Plan


def case(question="What color is it?", answer="red", options=("red", "none of these", "blue"), image=Path("x")):
    item = Item(image=image, question=question, answer=answer, data_source="")
    first = Attempt(number=1, seed=0)
    photo = Photo.at(image).digest if image.exists() else None
    return Case(id="1", number=1, origin="", item=item, photo=photo, options=options, size=(640, 320), attempts=[first])


def parsed(reply, asked=None, view=View.CROP):
    planner = Model(setting="planner", settings={"model": "x"}, name="x", revision="", architecture="x")
    return parse_plan(reply, asked or case(), planner, view)


GOOD = {"target": "A", "edit": "Paint it blue", "bbox_2d": [250, 250, 500, 500], "category": "color"}


@pytest.mark.parametrize(("is_padded", "top"), [(False, 80), (True, 0)])
def test_a_plans_box_is_taken_from_what_the_planner_saw_to_the_photo(is_padded, top):
    asked = case().model_copy(update={"is_shown_padded": is_padded})
    plan = parsed(f"Here you are:\n```json\n{json.dumps(GOOD)}\n``` {{done}}", asked)
    assert (plan.target, plan.region) == ("blue", Box(160, top, 320, 160))


@pytest.mark.parametrize(
    "change",
    [
        {"target": "B"},  # right already
        {"target": "C"},  # refers to the others
        {"target": "E"},
        {"bbox_2d": [500, 300, 400, 600]},
        {"bbox_2d": [0, 1000, 900, 1020]},  # below the photo
        {"bbox_2d": [1, 2, 3]},
        {"category": "magic"},
        {"edit": ""},
    ],
)
def test_a_plan_that_cannot_be_carried_out_is_invalid(change):
    assert parsed(json.dumps(GOOD | change)).reason == "invalid_plan"


def test_a_plan_names_its_kind_and_may_have_several_regions():
    plan = parsed(json.dumps(GOOD | {"kind": "Move", "bbox_2d": [[0, 250, 250, 500], [750, 500, 1000, 750]]}))
    assert (plan.kind, plan.regions) == ("move", (Box(0, 80, 160, 160), Box(480, 160, 640, 240)))
    assert parsed(json.dumps(GOOD | {"kind": "recolor"})).kind == parsed(json.dumps(GOOD)).kind == "recolour"


@pytest.mark.parametrize(
    "sloppy",
    [{"target": "a. blue"}, {"category": "Colour (of it)"}, {"bbox_2d": [{"bbox_2d": GOOD["bbox_2d"], "label": "it"}]}],
)
def test_a_sloppy_plan_that_is_clear_is_read(sloppy):
    assert parsed(json.dumps(GOOD | sloppy)) == parsed(json.dumps(GOOD))


def test_a_planner_declines_within_the_one_schema():
    stop = parsed(json.dumps(GOOD | {"target": "none", "edit": "too dark", "bbox_2d": []}))
    assert (stop.reason, stop.detail) == ("planner_declined", "too dark")


def test_another_spelling_of_the_answer_is_no_target():
    assert parsed(json.dumps(GOOD), case(answer="violet", options=("purple", "violet"))).reason == "invalid_plan"


def test_an_inpainter_needs_a_description():
    assert parsed(json.dumps(GOOD), view=View.MASK).reason == "invalid_plan"
    assert parsed(json.dumps(GOOD | {"result": "a blue ball"}), view=View.MASK).description == "a blue ball"


@pytest.mark.parametrize("view", View)
def test_the_prompt_reaches_the_model_whole_and_names_every_category(view):
    prompt = plan_prompt(case(), view)
    assert as_text(prompt) == prompt and all(category in prompt for category in Category)


JSON = st.recursive(st.none() | st.floats() | st.text(), lambda inner: st.lists(inner, max_size=4), max_leaves=5)


@given(
    st.text()
    | st.dictionaries(st.sampled_from([*GOOD, "decline", "kind", "result"]), JSON).map(lambda d: json.dumps(GOOD | d))
)
def test_no_reply_crashes_the_planner(reply):
    assert isinstance(parsed(reply), Plan | Stop)


@pytest.mark.parametrize(
    ("question", "thing"),
    [
        ("What color is the bus parked outside?", "bus"),
        ("Which colour best describes the fire hydrant?", "fire hydrant"),
        ("The body of the kite is what color?", "kite"),
        ("What is the main color of the woman's umbrella?", "umbrella"),
        ("What color shirt is the boy wearing?", "shirt"),
        ("The man is wearing a hat of which color?", "hat"),
        ("In what shade is the door of the house painted?", "door"),
        ("Name the color of the cup next to the laptop.", "cup"),
        ("The couch is ____.", "couch"),
        ("What color is the frisbee the dog is holding?", "frisbee"),
        ("What color is the skier wearing?", "clothes"),
    ],
)
def test_the_thing_is_found_however_the_question_is_worded(question, thing):
    assert subject_of(question, is_yes_no=False).name == thing


@pytest.mark.parametrize(
    ("question", "thing", "colour"),
    [
        ("Is the bus yellow?", "bus", "yellow"),
        ("Is the color of the man's tie grey?", "tie", "gray"),
        ("Is there a red truck in the picture?", "truck", "red"),
        ("Is this a blue train?", "train", "blue"),
        ("Does the dog have a blue frisbee?", "frisbee", "blue"),
        ("Is the girl wearing a pink coat?", "coat", "pink"),
        ("Can you see any green boats?", "boats", "green"),
        ("Does the couch look red?", "couch", "red"),
    ],
)
def test_yes_no_questions_about_a_colour_are_understood(question, thing, colour):
    subject = subject_of(question, is_yes_no=True)
    assert (subject.name, subject.colour) == (thing, colour)


@pytest.mark.parametrize(
    "question",
    [
        "Is the red bus moving?",
        "Is the man in red smiling?",
        "Is there a dog beside a red car?",
        "Is there a red car behind the bus?",
        "Is there an orange on the table?",
        "Is the bus red and white?",
        "Isn't the bus red?",
        "Are all the cars blue?",
        "Is it raining?",
    ],
)
def test_yes_no_questions_that_a_colour_does_not_settle_are_declined(question):
    assert subject_of(question, is_yes_no=True) is None


@pytest.fixture
def two_balls(tmp_path):
    photo = scenes.ground(0, (640, 320))
    photo[:, :320], photo[:, 320:] = scenes.with_disc(photo[:, :320], "red"), scenes.with_disc(photo[:, 320:], "red")
    found = [Detection(label="sports ball", score=0.9, box=Box(x - 48, 112, x + 48, 208)) for x in (160, 480)]
    return tmp_path / scenes.save(photo, tmp_path / "balls.png"), found


def test_the_rules_repaint_every_thing_that_the_question_may_mean(two_balls):
    path, found = two_balls
    anywhere = plan_recolouring(case("Is there a red ball?", "yes", ("yes", "no"), path), found)
    assert (anywhere.target, len(anywhere.recolouring.boxes)) == ("no", 2)
    on_the_right = plan_recolouring(case("What color is the ball on the right?", image=path), found)
    assert (on_the_right.target, on_the_right.recolouring.boxes) == ("blue", (found[1].box,))
    turned = plan_recolouring(case("Is the left ball green?", "no", ("yes", "no"), path), found)
    assert (turned.target, turned.recolouring.old, turned.recolouring.new) == ("yes", "red", "green")


@pytest.mark.parametrize("question", ["What color is the sign?", "What color is the bus?", "What color is the dog?"])
def test_the_rules_decline_what_they_cannot_single_out_or_should_not_paint(two_balls, question):
    path, found = two_balls
    assert plan_recolouring(case(question, image=path), found).reason == "planner_declined"
