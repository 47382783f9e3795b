import numpy as np
import pytest
from PIL import Image
from support import releases
from support.scenes import read_rows, write_rows

from crossworld.imaging import images
from crossworld.release.validate import validate


@pytest.fixture
def release(tmp_path_factory, tmp_path):
    return releases.copy_of_run(tmp_path_factory, tmp_path / "run") / "release"


def put(*path_and_value):
    def change(row, release):
        *path, last, value = path_and_value
        for key in path:
            row = row[key]
        row[last] = value(row[last], release) if callable(value) else value

    return change


def first_of(table, *path):
    def get(_, release):
        value = read_rows(release / table)[0]
        for key in path:
            value = value[key]
        return value

    return get


CASES = [
    ("train.jsonl", put("prompt", 0, "content", lambda text, _: text + "<image>"), "exactly one <image>"),
    ("train.jsonl", put("prompt", 0, "content", lambda text, _: text.replace("disc", "B. disc")), "lettered from A"),
    ("train.jsonl", put("reward_model", "ground_truth", "E"), "not one of its 4 options"),
    ("train.jsonl", put("extra_info", "psr_ordinal", 77), "idx77_edited.jpg"),
    ("train.jsonl", put("extra_info", "source_id", 5), "keys or types differ"),
    ("train.jsonl", put("images", 0, "image", "../../photo-1.png"), "inside the release"),
    ("train.jsonl", put("images", 0, "image", "train/gone.jpg"), "no such image"),
    ("train.jsonl", put("images", 0, "image", first_of("test.jsonl", "images", 0)), "an image is also in"),
    (
        "train.jsonl",
        put("prompt", 0, "content", lambda _, r: "<image>\n" + first_of("test.jsonl", "query")(_, r)),
        "question is also",
    ),
    ("test.jsonl", put("response", first_of("test.jsonl", "response")), "differ in response"),
    ("test.jsonl", put("question_id", first_of("test.jsonl", "question_id")), "not unique"),
    ("test.jsonl", put("pair_id", 0), "pair_id"),
    ("test.jsonl", put("member", "A"), "one member A and one member B"),
    ("test.jsonl", put("category", "colour"), "category"),
    ("qc.jsonl", put("chosen_option", "E"), "qc.jsonl gives E"),
]


def test_each_broken_rule_is_named_with_its_file_and_line(release):
    assert validate(release) == []
    for table, change, message in CASES:
        sound, rows = (release / table).read_bytes(), read_rows(release / table)
        change(rows[1], release)
        write_rows(release / table, rows)
        problems = validate(release)
        assert any(message in problem and ".jsonl, line " in problem for problem in problems), (message, problems)
        assert f"{table}: its checksum has changed" in problems
        (release / table).write_bytes(sound)


def test_a_trace_outside_the_region_is_found(release):
    path = release / read_rows(release / "train.jsonl")[0]["teacher_images"][0]["image"]
    pixels = images.load(path)
    pixels[-8:, -8:] = 255
    path.write_bytes(images.to_jpeg(pixels))
    assert any("differ outside the edited region" in problem for problem in validate(release))


def test_a_release_in_the_published_shape_is_valid(release):
    train, test = read_rows(release / "train.jsonl"), read_rows(release / "test.jsonl")
    for row in train:
        row["extra_info"] = {"psr_ordinal": row["extra_info"]["psr_ordinal"], "dataset4_source_index": 1}
        small = np.array(Image.open(release / row["images"][0]["image"]))[::2, ::3]
        Image.fromarray(small).save(release / row["images"][0]["image"])
    for row in test:
        del row["question_id"]
        row["world_a_resolution"] = "anything"
    write_rows(release / "train.jsonl", train), write_rows(release / "test.jsonl", test)
    for ours in ("manifest.json", "qc.jsonl", "README.md"):
        (release / ours).unlink()
    assert validate(release) == []
