"""Each reason comes out of a real build. A row is named for the reason that it must end with."""

import re

import cv2
import numpy as np
import pytest
from skimage import data
from support import scenes, stand_in

import crossworld
from crossworld.imaging.geometry import Box
from crossworld.reasons import Reason
from crossworld.run.folder import Run
from crossworld.run.reviews import Review, Reviews

pytestmark = pytest.mark.usefixtures("borrowing")

NAMES = [*Reason, "kept"]


def row(folder, name, edit=None, **fields):
    """Its photo and its question carry the number of its name."""
    return scenes.item(folder, NAMES.index(name), edit, id=name, **fields)


def name_in(request):
    number = re.search(r"number (\d+)", request.text)
    return number and NAMES[int(number[1])]


def behave(request):
    """Sensibly, with plans that tell the editor and the judge which row they are about."""
    reply = stand_in.sensible(request)
    if "You plan" in request.text:
        return reply.replace("the disc", f"disc number {NAMES.index(name_in(request))}")
    return reply


def endings(ledger):
    return {name: line["reason"] or line["outcome"] for name, line in ledger().items()}


def as_named(names):
    return {name: name for name in ("kept", *names)}


def shipped(folder):
    return {pair.question for pair in crossworld.load_release(folder / "run")}


BAD_ROWS = {
    Reason.BAD_ROW: {"answer": None},
    Reason.BAD_IMAGE: {"image": "gone.png"},
    Reason.UNSUITABLE: {"choices": ["red", *(f"shade {n}" for n in range(30))]},
    Reason.HELD_OUT: {"split": "test"},
    Reason.NO_OPTIONS: {"answer": "enamel", "choices": None},
    Reason.UNUSABLE_OPTIONS: {"choices": ["red", "blue", "A and B"]},
    Reason.UNSAFE_TEXT: {"choices": ["red", "blue", "the <video> kind"]},
}
REPEATED = (Reason.DUPLICATE,)


def test_rows_that_cannot_be_used_reach_no_editor(build, server, ledger, tmp_path):
    server.behave = lambda request: '{"wrong": []}' if "enamel" in request.text else behave(request)
    kept = row(tmp_path, "kept", split="train")
    rows = [row(tmp_path, reason, **{"split": "train"} | fields) for reason, fields in BAD_ROWS.items()]
    build([kept, *rows, kept | {"id": Reason.DUPLICATE}], test_pairs=0)
    assert endings(ledger) == as_named([*BAD_ROWS, *REPEATED])
    assert [name_in(request) for request in server.requests if request.model == "painter"] == ["kept"]


# Words of a request, and what a model says to it.
BAD_REPLIES = {
    Reason.MODEL_ERROR: ("You plan", 400),
    Reason.PLANNER_DECLINED: ("You plan", '{"decline": "no edit would do"}'),
    Reason.INVALID_PLAN: ("You plan", '{"target": "mauve"}'),
    Reason.WORLD_A_WRONG: ("Choices", {"green": 0.97}),
    Reason.NOT_VISIBLE: ("cannot tell", {"cannot tell, or something else": 0.97}),
    Reason.STILL_TRUE: ("Someone was asked", {"yes": 0.97}),
    Reason.UNFAITHFUL: ("The order was", {"no": 0.97}),
}
# What the verifiers see in a disc that was painted blue.
BAD_FLIPS = {
    Reason.NO_FLIP: {"red": 0.97},
    Reason.WRONG_FLIP: {"green": 0.97},
    Reason.WEAK_FLIP: {"blue": 0.55, "red": 0.44},
}
# These requests name no row, so the colour of the edit tells which it is.
BAD_LOOKS = {
    Reason.UNREALISTIC: ("green", "fit in", {"no": 0.97}),
    Reason.CAPTION: ("yellow", "a caption", {"yes": 0.97}),
}


def test_what_the_models_say(build, server, ledger, tmp_path):
    def misbehave(request):
        name, seen = name_in(request), scenes.disc_colour(request.pictures[-1])
        if name in BAD_REPLIES and BAD_REPLIES[name][0] in request.text:
            return BAD_REPLIES[name][1]
        if name in BAD_FLIPS and seen == "blue" and "blue" in request.options:
            return BAD_FLIPS[name]
        for colour, words, reply in BAD_LOOKS.values():
            if seen == colour and words in request.text:
                return reply
        return behave(request)

    server.behave = misbehave
    rows = [row(tmp_path, name) for name in ("kept", *BAD_REPLIES, *BAD_FLIPS)]
    rows += [row(tmp_path, reason, colour) for reason, (colour, _, _) in BAD_LOOKS.items()]
    build(rows, test_pairs=0, attempts=1)
    assert endings(ledger) == as_named([*BAD_REPLIES, *BAD_FLIPS, *BAD_LOOKS])
    assert shipped(tmp_path) == {rows[0]["question"]}


def painted(picture):
    return scenes.repainted(picture, "blue")


def covered(picture, *box):
    """With a blue, textured patch on a box that is given in hundredths of the picture."""
    height, width, _ = picture.shape
    place = Box(*(np.multiply(box, (width, height) * 2) // 100).tolist()).slices
    edited = picture.copy()
    edited[place] = (scenes.ground(77, (width, height)) * (0.2, 0.4, 1))[place]
    return edited


def smeared(picture):
    is_disc = picture[..., :1] > picture[..., 1:2].astype(int) + 20
    return np.where(is_disc, scenes.RGB["blue"], picture).astype(np.uint8)


def half_painted(picture):
    middle = len(picture) // 2
    return np.vstack([painted(picture)[:middle], picture[middle:]])


def run_off(picture):
    return covered(painted(picture), 50, 42, 100, 58)


# What the editor returns for its window.
BAD_EDITS = {
    Reason.BLANK_EDIT: np.zeros_like,
    Reason.NOTHING_CHANGED: np.copy,
    Reason.WRONG_PLACE: lambda picture: covered(picture, 40, 4, 60, 16),
    Reason.TOO_MUCH_CHANGED: lambda picture: (painted(picture) * (0.5, 1, 0.5)).astype(np.uint8),
    Reason.CUT_OFF: run_off,
    Reason.SMEARED: smeared,
    Reason.HALF_DONE: half_painted,
}


def test_what_the_editor_returns(build, server, ledger, tmp_path):
    def misbehave(request):
        if request.model == "painter" and name_in(request) in BAD_EDITS:
            return BAD_EDITS[name_in(request)](request.pictures[0])
        return behave(request)

    server.behave = misbehave
    rows = [row(tmp_path, name) for name in ("kept", *BAD_EDITS)]
    build(rows, test_pairs=0, attempts=1)
    assert endings(ledger) == as_named(BAD_EDITS)
    assert shipped(tmp_path) == {rows[0]["question"]}


def test_only_an_edit_that_was_cut_off_gets_a_larger_window_next(build, server, ledger, tmp_path):
    faults = {reason: BAD_EDITS[reason] for reason in (Reason.CUT_OFF, Reason.NOTHING_CHANGED)}

    def fail_once(request):
        if request.model == "painter" and name_in(request) in faults:
            return faults.pop(name_in(request))(request.pictures[0])
        return behave(request)

    server.behave = fail_once
    assert build([row(tmp_path, reason, size=(640, 480)) for reason in faults], test_pairs=0).kept == 2
    windows = {}
    for reason, line in ledger().items():
        first, second = line["attempts"]
        assert first["stop"]["reason"] == reason
        windows[reason] = Box(*first["window"]), Box(*second["window"])
    first, second = windows[Reason.CUT_OFF]
    assert second.clip(first) == first and first.area < second.area < 640 * 480
    assert windows[Reason.NOTHING_CHANGED] == (first, first)


STAMPS = (Reason.STAMPED,)


def test_a_stamp_on_the_edit_costs_the_pair_and_one_beside_it_does_not(build, ledger, tmp_path):
    rows = [row(tmp_path, name, "blue") for name in ("kept", Reason.STAMPED)]
    beside = scenes.scene(NAMES.index("kept"), "blue")
    on_top = covered(scenes.scene(NAMES.index(Reason.STAMPED), "blue"), 55, 55, 100, 100)
    for one, edit in zip(rows, (beside, on_top), strict=True):
        cv2.putText(edit, "made by AI", (245, 232), cv2.FONT_HERSHEY_SIMPLEX, 0.4, (255, 255, 255), 2)
        scenes.save(edit, tmp_path / one["edited_image"])
    build(rows, test_pairs=0)
    assert endings(ledger) == as_named(STAMPS)
    assert ledger()["kept"]["attempts"][0]["change"]["stamp_left_out"]
    assert shipped(tmp_path) == {rows[0]["question"]}


LEAKS = Reason.LEAKED_QUESTION, Reason.LEAKED_PHOTO, Reason.LEAKED_EDIT


def test_what_a_protected_set_holds_is_not_released(build, ledger, tmp_path):
    rows = [row(tmp_path, name, "blue", size=(640, 480)) for name in ("kept", *LEAKS)]
    kept, same_question, same_photo, same_edit = rows
    # An edit that hangs a protected photo on the wall, so that world A has no part in the leak.
    edit = scenes.scene(NAMES.index(Reason.LEAKED_EDIT), "blue", (640, 480))
    edit[60:200, 40:250] = cv2.resize(data.coffee(), (210, 140), interpolation=cv2.INTER_AREA)
    scenes.save(edit, tmp_path / same_edit["edited_image"])
    protected = [
        scenes.item(tmp_path, 101, question=same_question["question"]),
        scenes.item(tmp_path, 102, image=same_photo["image"]),
        scenes.item(tmp_path, 103, image=scenes.save(data.coffee(), tmp_path / "coffee.png")),
    ]
    build(rows, test_pairs=0, protect=scenes.write_rows(tmp_path / "protected.jsonl", protected))
    assert endings(ledger) == as_named(LEAKS)
    assert shipped(tmp_path) == {kept["question"]}
    assert len(list((tmp_path / "run/release").rglob("*.jpg"))) == 2


LATER = Reason.OVERLAPS_TEST, Reason.REVIEWED_OUT


def test_what_a_later_build_finds(build, ledger, tmp_path):
    rows = [row(tmp_path, "kept", "blue")]
    build(rows, test_pairs=1)
    rows += [row(tmp_path, Reason.REVIEWED_OUT, "blue")]
    assert build(rows).train == 1
    run = Run(tmp_path / "run")
    [rejected] = (case for case in run.cases() if case.id == Reason.REVIEWED_OUT)
    Reviews(run.reviews).add(Review(pair=rejected.pair_key, verdict="reject"))
    funnel = build([*rows, row(tmp_path, Reason.OVERLAPS_TEST, "blue", question=rows[0]["question"])])
    assert endings(ledger) == as_named(LATER)
    assert (funnel.train, funnel.test) == (0, 1)


DECLINED = (Reason.EDITOR_DECLINED,)


@pytest.mark.models
def test_the_colour_editor_declines_a_thing_that_is_too_small_to_paint(build, ledger, tmp_path):
    one = row(tmp_path, Reason.EDITOR_DECLINED, question="What color is the sticker?")
    lawn = (scenes.ground(1, (240, 180)) * (0.6, 1, 0.5)).astype(np.uint8)
    lawn[80:92, 110:122] = scenes.RGB["red"]
    scenes.save(lawn, tmp_path / one["image"])
    build([one], test_pairs=0, planner="facebook/detr-resnet-50", editor="facebook/sam2.1-hiera-tiny")
    assert endings(ledger) == {reason: reason for reason in DECLINED}


def test_every_reason_has_a_case():
    """A part's error is tested with the parts, and the reasons that a user's choices bring in test_choosing."""
    tables = BAD_ROWS, REPEATED, BAD_REPLIES, BAD_FLIPS, BAD_LOOKS, BAD_EDITS, STAMPS, LEAKS, LATER, DECLINED
    elsewhere = {Reason.PART_ERROR, Reason.NO_QUESTION, Reason.TOO_EASY, Reason.QUOTA_FULL}
    assert {reason for table in tables for reason in table} == set(Reason) - elsewhere
