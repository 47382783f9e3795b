"""A release and its exports, as other tools read them."""

import json
import runpy
import shutil
import subprocess
import sys
from importlib import metadata
from pathlib import Path

import numpy as np
import pandas
import pyarrow.parquet
import pytest
from PIL import Image
from support import releases, scenes
from support.scenes import contents, read_rows, write_rows

import crossworld
from crossworld.app.cli.releases import Form
from crossworld.errors import InputError
from crossworld.release.exports import FORMS
from crossworld.sources import Reading


@pytest.fixture
def release(tmp_path_factory, tmp_path):
    return releases.copy_of_run(tmp_path_factory, tmp_path / "run") / "release"


@pytest.fixture
def load_dataset(tmp_path):
    import datasets

    return lambda folder: datasets.load_dataset(str(folder), cache_dir=str(tmp_path / "cache"))


def rows_in(table):
    if table.suffix == ".tsv":
        return pandas.read_csv(table, sep="\t").to_dict("records")
    return read_rows(table) if table.suffix == ".jsonl" else pyarrow.parquet.read_table(table).to_pylist()


def rewrite(table, change):
    write_rows(table, [change(row) for row in read_rows(table)])


def shows(image, letter, query):
    """Whether the letter is that of the disc's colour."""
    return f"\n{letter}. {scenes.disc_colour(np.array(image))}\n" in query


def assert_holds_the_pairs(loaded, pairs):
    rows = [(split, row) for split in loaded for row in loaded[split]]
    assert [(split, row["id"], row["query"]) for split, row in rows] == [
        (one.split, one.id, one.query) for one in pairs
    ]
    assert all(shows(row[f"image_{world}"], row[f"answer_{world}"], row["query"]) for _, row in rows for world in "ab")


def test_datasets_reads_a_release_as_pairs_and_follows_its_split(release, load_dataset):
    """The cache stays between the loads. It would serve the old split if the card named the files."""
    assert_holds_the_pairs(load_dataset(release), crossworld.load_release(release))
    crossworld.regenerate_splits(release.parent, test_pairs=0)
    assert load_dataset(release).num_rows == {"train": 6}
    assert (release / "README.md").read_text().startswith("---\nlicense: cc-by-nc-4.0\n")


def test_datasets_opens_its_export_with_images(release, load_dataset, command, tmp_path):
    pairs = crossworld.load_release(release)
    assert command("export", release, "--format", "datasets", "--out", tmp_path / "out").exit_code == 0
    shutil.rmtree(release)
    assert_holds_the_pairs(load_dataset(tmp_path / "out"), pairs)


def test_the_tables_for_datasets_add_no_rows_to_a_set_and_hide_none(release, tmp_path):
    def read(folder):
        rows = list(Reading(keep=lambda data: tmp_path / str(hash(data))).set(folder))
        assert not any(row.problem for row in rows)
        return len(rows), len({image for row in rows for image in row.all_images})

    assert (read(release), read(release / "test")) == ((10, 12), (8, 8))
    assert read(shutil.copytree(release / "test", tmp_path / "alone/test")) == (4, 8)
    crossworld.export(release, "datasets", tmp_path / "out")
    assert read(tmp_path / "out") == (6, 12)


def test_the_card_and_the_manifest_name_the_version(release):
    version, card = metadata.version("crossworld"), (release / "README.md").read_text()
    assert f"made with Crossworld {version}." in card and "eprint = {2609.38777}" in card
    manifest = json.loads((release / "manifest.json").read_text())
    assert manifest["crossworld_version"] == version and "test/metadata.parquet" in manifest["files"]


def test_every_export_has_its_own_card_keeps_test_out_of_train_and_says_who_asked(release, tmp_path):
    assert list(Form) == list(FORMS)
    rewrite(release / "test.jsonl", lambda row: row | {"question_by": "model: alpha"})
    held_out = crossworld.load_release(release, "test")
    for form in FORMS:
        *paths, card = crossworld.export(release, form, tmp_path / form)
        text = card.read_text()
        assert text.startswith("---\nlicense: cc-by-nc-4.0\n") and "## How far to trust it" in text
        assert text.count("## Files") == text.count("## Citation") == 1 and "`manifest.json` | " not in text
        for path in paths:
            assert path.name.partition("-0")[0] in text
            if "test" in path.name:
                assert str(rows_in(path)).count("'question_by': 'model: alpha'") == len(rows_in(path))
            elif path.suffix in (".jsonl", ".parquet"):
                rows = str(rows_in(path))
                assert not [pair for pair in held_out if pair.question in rows or pair.source_id in rows]
        crossworld.export(release, form, tmp_path / "again" / form)
        assert contents(tmp_path / "again" / form) == contents(tmp_path / form)
    assert {row["question_by"] for row in read_rows(tmp_path / "messages/train.jsonl")} == {"source"}


def test_the_verl_export_has_absolute_paths_and_overwrites_nothing(release, tmp_path):
    crossworld.export(release, "verl", tmp_path / "out")
    train, test, qc = (rows_in(tmp_path / "out" / name) for name in ("train.parquet", "test.parquet", "qc.jsonl"))
    paths = [Path(row[key][0]["image"]) for row in train for key in ("images", "teacher_images")]
    assert (len(train), len(test)) == (2, 8) and all(path.is_absolute() and path.is_file() for path in paths)
    assert [row["idx"] for row in qc] == [row["extra_info"]["psr_ordinal"] for row in train]
    with pytest.raises(InputError, match="not empty"):
        crossworld.export(release, "datasets", tmp_path / "out")
    with pytest.raises(InputError, match="lies in the release"):
        crossworld.export(release, "verl", release / "verl")


def test_exporting_again_replaces_the_exports_own_files_and_no_others(release, tmp_path):
    crossworld.export(release, "verl", out := tmp_path / "out")
    (out / "model.pt").write_text("mine")
    (release / "test.jsonl").unlink()
    crossworld.export(release, "verl", out)
    assert (out / "model.pt").exists() and (out / "train.parquet").exists() and not (out / "test.parquet").exists()
    (out / "reward.py").write_text("mine")
    with pytest.raises(InputError, match=r"reward\.py has changed"):
        crossworld.export(release, "verl", out)


@pytest.mark.parametrize(
    ("form", "parts"),
    [
        ("verl-worlds", lambda row: (row["images"][0]["image"], row["reward_model"]["ground_truth"], row["prompt"])),
        ("messages", lambda row: (row["images"][0], row["messages"][1]["content"], row["messages"])),
        ("messages-verl", lambda row: (row["images"][0]["image"], row["messages"][1]["content"], row["messages"])),
        ("messages-trl", lambda row: (row["image"]["path"], row["completion"][0]["content"], row["prompt"])),
    ],
)
def test_each_world_is_trained_on_with_its_own_letter(release, tmp_path, form, parts):
    crossworld.export(release, form, tmp_path / "out")
    [table] = (tmp_path / "out").glob("train.*")
    worlds = list(map(parts, rows_in(table)))
    pairs = crossworld.load_release(release, "train")
    assert [Path(image) for image, _, _ in worlds] == [image for one in pairs for image in (one.image_a, one.image_b)]
    for image, letter, [question, *_] in worlds:
        assert shows(Image.open(image), letter, question["content"])
        assert question["content"].count("<image>") == (form != "messages-trl")


def test_the_reward_needs_only_python_and_pays_for_the_letter_that_is_meant(release, tmp_path):
    crossworld.export(release, "verl-worlds", tmp_path / "out")
    subprocess.run([sys.executable, "-I", "-S", tmp_path / "out/reward.py"], check=True)
    reward = runpy.run_path(tmp_path / "out/reward.py")["compute_score"]
    expected = {  # the reward, and the official accuracy
        "A": (1, 1),
        "A. red": (1, 1),
        "答案是A": (1, 1),
        "<think>B?</think><answer>A</answer>": (1, 1),
        "B": (0, 0),
        "": (0, 0),
        "A close look shows that the answer is B.": (0, 1),
        "A or B": (0, 1),
        "<think>It may be A": (0, 1),
        "The answer is A because it is red, unlike B.": (1, 1),
        "B is too dark, and C too light. Answer: A": (1, 1),
        **dict.fromkeys(("A, no wait, B", "A. No, B.", "The answer is A or maybe B", "A - B"), (0, 1)),
        **dict.fromkeys(("A. Wait, no.", "A. Well, not A."), (0, 1)),
    }
    assert {reply: tuple(reward("items", reply, "A").values()) for reply in expected} == expected


def test_pairs_with_no_answer_for_world_b_are_left_out_aloud(release, command, tmp_path):
    """The published release is such a one. It has a card of its own, and no manifest."""
    rewrite(
        release / "train.jsonl", lambda row: row | {"extra_info": {"psr_ordinal": row["extra_info"]["psr_ordinal"]}}
    )
    (release / "manifest.json").unlink()
    (release / "README.md").write_text("---\nlicense:\n- mit\n---\n# Theirs\n## Layout\ntrain.jsonl")
    write_rows(release / "qc.jsonl", [row for row in read_rows(release / "qc.jsonl") if row["split"] == "train"][:1])
    result = command("export", release, "--format", "verl-worlds", "--out", tmp_path / "out")
    card, note = (tmp_path / "out/README.md").read_text(), "1 of the release's 2 train pairs is left out"
    assert note in result.stderr and note in card and len(rows_in(tmp_path / "out/train.parquet")) == 2
    assert card.startswith("---\nlicense: mit\n") and "Layout" not in card
    for name in ("qc.jsonl", "test.jsonl"):
        (release / name).unlink()
    with pytest.raises(InputError, match=r"no pairs to export in this form\. 2 of the release's 2 train pairs"):
        crossworld.export(release, "messages", tmp_path / "none")


def test_the_tsv_reads_back_and_its_cells_stay_text(release, tmp_path):
    path, _ = crossworld.export(release, "vlmevalkit", tmp_path / "out")
    options = pandas.read_csv(path, sep="\t")[list("ABCD")]
    assert not options.isna().any(axis=None) and "\t=" not in path.read_text()
    items = [row.item() for row in Reading().source(path)]
    assert [one.answer for one in items] == ["red", "blue"] * 4 and set(items[0].choices) == set(releases.CHOICES)


def test_each_world_prefers_its_own_answer(release, tmp_path):
    *paths, _ = crossworld.export(release, "vl-rewardbench", tmp_path / "out")
    rows = [row for path in paths for row in rows_in(path)]
    assert [row["response"][row["human_ranking"].index(0)] for row in rows] == ["red", "blue"] * 6
    assert {tuple(row["human_ranking"]) for row in rows} == {(0, 1), (1, 0)}
    read_by_inference_hf = "id query image response human_ranking models judge rationale query_source".split()
    assert set(rows[0]) == set(read_by_inference_hf)
    assert len(list(Reading().set(tmp_path / "out"))) == 12
