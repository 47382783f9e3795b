"""What the VLM planner is told and may reply, where a row, a prompt's file or a bare photo shapes its work."""

import json
import re

import pytest
from support import scenes, stand_in

from crossworld.errors import InputError
from crossworld.text.prompt_file import PromptFile

WRITTEN = {"question": "What color is the disc?", "options": list(scenes.RGB), "answer": "Red", "target": "green"}
WRITTEN |= {"kind": "recolour", "edit": "Paint the disc green", "bbox_2d": [[380, 380, 620, 620]]}


def obeying(request):
    """Sensibly, with the target that the prompt demands."""
    if demanded := re.search(r"The target must be (\w)", request.text):
        return stand_in.plan(request, next(text for text, letter in request.options.items() if letter == demanded[1]))
    return json.dumps(WRITTEN) if "You write one question" in request.text else stand_in.sensible(request)


def plan_prompts(server):
    return [request.text for request in server.requests if "bbox_2d" in request.text]


def test_a_row_steers_its_edit(build, server, ledger, tmp_path):
    server.behave = obeying
    whole = {"instruction": "Turn it green", "edited_answer": "green", "category": "knowledge"}
    rows = [
        scenes.item(tmp_path, 1, edited_answer="yellow"),
        scenes.item(tmp_path, 2, size=(1600, 1200), region=[600, 400, 1000, 800], **whole),
        scenes.item(tmp_path, 3, **whole),
        scenes.item(tmp_path, 4, region=[0, 0, 400, 100]),
    ]
    assert build(rows, test_pairs=0, attempts=2).kept == 3
    target, settled, told = (ledger()[f"item-{number}"]["attempts"][0] for number in (1, 2, 3))
    assert target["plan"]["target"] == "yellow"
    assert settled["plan"]["regions"] == [[384, 256, 640, 512]]
    for attempt in (settled, told):
        assert (attempt["plan"]["instruction"], attempt["plan"]["category"]) == (
            "Turn it green",
            "common-sense/knowledge",
        )
    assert told["window"] == [0, 0, 320, 240] != target["window"]
    assert sorted(re.search(r"number (\d)", text)[1] for text in plan_prompts(server)) == ["1", "3"]
    assert "line 4: its `region` 0, 0, 400, 100 runs off the photo, which is 320×240" in str(ledger()["item-4"]["stop"])


def test_a_planner_that_ignores_the_target_makes_no_pair(build, ledger, tmp_path):
    assert build([scenes.item(tmp_path, 1, edited_answer="yellow")], test_pairs=0, attempts=1).lost == {
        "invalid_plan": 1
    }


def test_a_prompt_from_a_file_is_used_recorded_and_remembered(build, server, tmp_path):
    text = 'You plan one edit, as in {"edit": "x"}.\r\n{question}\r\n{options}\r\nNow: { answer }'
    (tmp_path / "prompt.txt").write_bytes(text.encode("utf-8-sig"))
    rows = [scenes.item(tmp_path, 1, question="What color is {history}?")]
    assert build(rows, test_pairs=0, planner_prompt=tmp_path / "prompt.txt").kept == 1
    [asked] = plan_prompts(server)
    assert asked.startswith('You plan one edit, as in {"edit": "x"}.\nWhat color is {history}?\nA. blue')
    assert "Now: red\nThe editor" in asked and "Reply with compact JSON" in asked
    (tmp_path / "prompt.txt").unlink()
    build(rows)
    assert len(plan_prompts(server)) == 1 and "{ answer }" in (tmp_path / "run/release/manifest.json").read_text()
    build(rows, planner_prompt="none")
    assert plan_prompts(server)[1].startswith("You plan one edit to this photo")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"{question} {options}\n{anwser}", r"line 2: \{anwser\} is no placeholder"),
        (b"{question}", r"lacks \{options\}, \{answer\}"),
        ("{question}".encode("utf-16"), "not UTF-8"),
        (b"x" * 30_000, "over the limit"),
    ],
    ids=["misspelt", "lacking", "utf-16", "long"],
)
def test_a_faulty_prompt_is_refused(content, message, tmp_path):
    (tmp_path / "prompt.txt").write_bytes(content)
    with pytest.raises(InputError, match=f"prompt.txt.*{message}"):
        PromptFile.read(tmp_path / "prompt.txt")


@pytest.fixture
def from_bare_photo(build, ledger, tmp_path):
    def run(**flags):
        row = {"id": "bare", "image": scenes.item(tmp_path, 1)["image"], "category": "color"}
        build([row], test_pairs=0, attempts=1, **flags)
        return ledger()["bare"]

    return run


def test_one_reply_gives_a_bare_photo_its_question_and_its_edit(from_bare_photo, server):
    server.behave = obeying
    line = from_bare_photo()
    assert (line["outcome"], line["item"]["answer"], line["attempts"][0]["plan"]["target"]) == ("kept", "red", "green")
    assert len(plan_prompts(server)) == 1 and line["item"]["written_by"] == "alpha"
    checks = {"answer", "visible", "closer", *(f"wrong option: {colour}" for colour in ("blue", "green", "yellow"))}
    assert {name: set(beliefs) for name, beliefs in line["scores"].items()} == {"alpha": checks, "beta": checks}


@pytest.mark.parametrize(
    ("words", "reply"),
    [
        ("Choices", {"red": 0.6, "blue": 0.39}),
        ("cannot tell", {"cannot tell, or something else": 0.97}),
        ('said "yellow"', {"yes": 0.97}),
    ],
)
def test_the_verifier_that_did_not_write_it_can_refuse_world_a(words, reply, from_bare_photo, server):
    server.behave = lambda request: reply if request.model == "beta" and words in request.text else obeying(request)
    assert from_bare_photo()["reason"] == "world_a_wrong"
    assert not any(request.model == "painter" for request in server.requests)


@pytest.mark.parametrize(
    ("fields", "detail"),
    [
        ({"question": "None", "edit": "a blank wall"}, "a blank wall"),
        ({"question": "What color is the red disc?"}, "must not hold its answer"),
        ({"answer": "pink"}, "one of the options"),
        ({"options": ["red", "grey", "gray"]}, "a thing of its own"),
        ({"question": "How many discs?", "options": [1, 2], "answer": 1}, "must be about color"),
    ],
)
def test_an_unfit_question_is_not_asked(fields, detail, from_bare_photo, server):
    server.behave = lambda _: json.dumps(WRITTEN | fields)
    line = from_bare_photo()
    assert line["reason"] == "no_question" and detail in line["stop"]["detail"] and len(server.requests) == 1
