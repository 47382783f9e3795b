"""Scores and the Python API, on one small release."""

import json

import pytest
from support import releases
from support.scenes import write_rows
from typer.testing import CliRunner

import crossworld
from crossworld.app.cli import app
from crossworld.errors import InputError
from crossworld.text.answers import letter_in


@pytest.fixture
def run(tmp_path_factory, tmp_path):
    return releases.copy_of_run(tmp_path_factory, tmp_path / "run")


def test_a_release_loads_as_pairs(run):
    assert crossworld.validate(str(run)) == [] and len(crossworld.load_release(run, "test")) == 4
    for pair in crossworld.load_release(run):
        assert (pair.option(pair.answer_a), pair.option(pair.answer_b), pair.category) == ("red", "blue", "color")
        assert pair.question.endswith(f"{pair.source_id[-1]}?") and pair.image_b.name.endswith("_edited.jpg")


def test_scores_on_a_worked_case(run, tmp_path):
    both, a_only, neither, half = crossworld.load_release(run, "test")
    rows = [
        {"question_id": f"{both.id}_A", "model_answer": f"<think>E?</think>Answer: {both.answer_a}"},
        {"pair_id": both.id, "member": "B", "model_answer": f"<answer>{both.answer_b}.</answer>"},
        *({"pair_id": a_only.id, "member": member, "model_answer": a_only.answer_a} for member in "AB"),
        {"question_id": f"{neither.id}_A", "model_answer": f"[API_ERROR] {neither.answer_a}"},
        {"question_id": f"{neither.id}_B", "model_answer": None},
        {"question_id": f"{half.id}_A", "model_answer": half.answer_a},
    ]
    command = ["score", str(run), "--predictions", str(write_rows(tmp_path / "replies.jsonl", rows))]
    score = json.loads(CliRunner().invoke(app, [*command, "--json"]).stdout)
    assert [score[name] for name in ("pairs", "accuracy_a", "accuracy_b", "cwpa", "cwfr")] == [
        3,
        66.67,
        33.33,
        33.33,
        33.33,
    ]
    assert (score["failed"], score["no_letter"], score["left_out"]) == (1, 1, [half.id])
    assert score["intervals"]["cwpa"] == [6.15, 79.23] and "66.67" in CliRunner().invoke(app, command).stdout
    with pytest.raises(InputError, match="line 8"):
        crossworld.score(
            run, write_rows(tmp_path / "replies.jsonl", [*rows, {"question_id": "p99_A", "model_answer": "A"}])
        )


@pytest.mark.parametrize(
    ("reply", "letter"),
    [
        ("(B) red", "B"),
        ("Because C", "C"),
        ("A</think>B<answer>C</answer><answer>Answer: D</answer>", "D"),
        ("red", None),
        ("<answer>A<answer>B</answer>", "B"),
        ("B <answer>A</answer><answer>", "B"),
    ],
)
def test_the_letter_in_a_reply(reply, letter):
    assert letter_in(reply) == letter
