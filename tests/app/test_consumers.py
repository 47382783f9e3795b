"""Exports, scores and the Python API, on one small release."""

import json
from pathlib import Path

import numpy as np
import pandas
import pyarrow.parquet
import pytest
from support import scenes
from support.scenes import item, write_rows
from typer.testing import CliRunner

import crossworld
from crossworld.app.cli import app
from crossworld.errors import InputError
from crossworld.sources import Reading
from crossworld.text.answers import letter_in


@pytest.fixture
def run(served, tmp_path):
    choices = ["red", "blue", "None", "=1+1"]
    source = write_rows(tmp_path / "items.jsonl", [item(tmp_path, n, "blue", choices=choices) for n in range(6)])
    checks = {"evidence": False, "fidelity": False}
    assert crossworld.build(str(source), str(tmp_path / "run"), test_pairs=4, checks=checks, **served).kept == 6
    return tmp_path / "run"


def test_a_release_loads_as_pairs(run):
    assert crossworld.validate(str(run)) == [] and len(crossworld.load_release(run, "test")) == 4
    for pair in crossworld.load_release(run):
        assert (pair.option(pair.answer_a), pair.option(pair.answer_b), pair.category) == ("red", "blue", "color")
        assert pair.question.endswith(f"{pair.source_id[-1]}?") and pair.image_b.name.endswith("_edited.jpg")


def test_the_verl_export_has_absolute_paths_and_overwrites_nothing(run, tmp_path):
    crossworld.export(run, "verl", tmp_path / "out")
    train, test = (
        pyarrow.parquet.read_table(tmp_path / f"out/{name}.parquet").to_pylist() for name in ("train", "test")
    )
    paths = [Path(row[key][0]["image"]) for row in train for key in ("images", "teacher_images")]
    assert (len(train), len(test)) == (2, 8) and all(path.is_absolute() and path.is_file() for path in paths)
    with pytest.raises(InputError, match="not empty"):
        crossworld.export(run, "datasets", tmp_path / "out")


def test_datasets_opens_its_export_with_images(run, tmp_path):
    import datasets

    assert (
        CliRunner().invoke(app, ["export", str(run), "--format", "datasets", "--out", str(tmp_path / "out")]).exit_code
        == 0
    )
    run.rename(tmp_path / "moved")
    loaded = datasets.load_dataset(str(tmp_path / "out"), cache_dir=str(tmp_path / "cache"))
    assert loaded.num_rows == {"train": 2, "test": 4}
    for row in loaded["test"]:
        for world in "ab":
            answer = row["options"]["ABCD".index(row[f"answer_{world}"])]
            assert scenes.disc_colour(np.array(row[f"image_{world}"])) == answer


def test_the_tsv_reads_back_and_its_cells_stay_text(run, tmp_path):
    [path] = crossworld.export(run, "vlmevalkit", tmp_path / "out")
    options = pandas.read_csv(path, sep="\t")[list("ABCD")]
    assert not options.isna().any(axis=None) and "\t=" not in path.read_text()
    items = [row.item() for row in Reading().source(path)]
    assert [one.answer for one in items] == ["red", "blue"] * 4 and set(items[0].choices) == {
        "red",
        "blue",
        "None",
        "=1+1",
    }


def test_each_world_prefers_its_own_answer(run, tmp_path):
    paths = crossworld.export(run, "vl-rewardbench", tmp_path / "out")
    rows = [row for path in paths for row in pyarrow.parquet.read_table(path).to_pylist()]
    assert [row["response"][row["human_ranking"].index(0)] for row in rows] == ["red", "blue"] * 6
    assert {tuple(row["human_ranking"]) for row in rows} == {(0, 1), (1, 0)}
    assert len(list(Reading().set(tmp_path / "out"))) == 12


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
