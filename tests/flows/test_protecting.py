"""However a set or a source is named, no test data reaches train."""

import base64
import zipfile

import pyarrow
import pyarrow.parquet
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import scenes
from support.scenes import item, write_rows

import crossworld
from crossworld.errors import InputError
from crossworld.filters.leakage.comparison import Entry
from crossworld.filters.leakage.questions import QuestionIndex, question_ties
from crossworld.run.store import Store
from crossworld.sources import Reading

pytestmark = pytest.mark.usefixtures("borrowing")
QUICK = {"checks": {"evidence": False, "fidelity": False, "closer_look": False}}


def put(path, content=b""):
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, list) and path.suffix == ".parquet":
        pyarrow.parquet.write_table(pyarrow.Table.from_pylist(content), path)
    elif isinstance(content, list):
        write_rows(path, content)
    else:
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


@pytest.fixture
def photo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("photos")
    return lambda n: (folder / scenes.save(scenes.scene(n), folder / f"{n}.png")).read_bytes()


@pytest.fixture
def held(tmp_path_factory):
    """The photos and the questions of a set."""
    reading = Reading(keep=Store(tmp_path_factory.mktemp("store")).keep_source_image)

    def read(path):
        rows = list(reading.set(path))
        assert not any(row.problem for row in rows)
        return {one.read_bytes() for row in rows for one in row.all_images}, {row.question for row in rows} - {""}

    return read


def test_every_path_after_protect_or_against_is_a_set(command, config, tmp_path):
    source, one, other = (write_rows(tmp_path / f"{n}.jsonl", [item(tmp_path, n, "blue")]) for n in range(3))
    result = command("build-train", source, "--protect", one, other, "--out", tmp_path / "run", "--config", config)
    assert [pair.source_id for pair in crossworld.load_release(tmp_path / "run")] == ["item-0"]
    listed = [f"  {path}: 2 photos, 1 question" for path in (source, one, other)]
    assert result.stderr.splitlines()[:5] == ["Sources:", listed[0], "Protected sets:", *listed[1:]]
    result = command("audit-leakage", other, "--against", one, other, "--out", tmp_path / "audit")
    assert result.exit_code == 1 and result.stderr.splitlines()[:5] == ["Audited:", listed[2], "Against:", *listed[1:]]
    for name, flag in (("build-train", "--protect"), ("audit-leakage", "--against")):
        result = command(name, flag, one, other, "--out", tmp_path / "none")
        assert result.exit_code == 2 and f"before {flag}" in result.stderr and not (tmp_path / "none").exists()


def test_all_that_a_folder_holds_is_protected(held, photo, tmp_path):
    bench = tmp_path / "bench [v2]"
    put(bench / "logo.png", photo(0))
    put(bench / "data/test.tsv", f"index\timage\tquestion\n1\t{base64.b64encode(photo(1)).decode()}\tOne?\n")
    put(bench / "test/metadata.jsonl", [{"file_name": "2.png", "question": "Two?"}])
    put(bench / "test/2.png", photo(2))
    put(tmp_path / "elsewhere/3", photo(3))
    (bench / "linked").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "elsewhere/back").symlink_to(bench)
    put(bench / ".hidden/rows.txt", [{"image": None, "question": "Four?"}])
    with zipfile.ZipFile(bench / "photos.zip", "w") as archive:
        archive.write(bench / "test/2.png", "test/2.png")
    for name in ("README.md", "LICENSE", "eval.py", ".git/objects/ab", ".gitattributes", "._logo.png", "task.yaml"):
        put(bench / name, "no data")
    everything = set(map(photo, range(4))), {"One?", "Two?", "Four?"}
    assert held(bench) == everything
    assert held(bench / "**/*.tsv") == ({photo(1)}, {"One?"})
    assert held(bench / "l*")[0] >= {photo(0), photo(3)}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("data/rows.jsonl", [{"foo": "a.png", "bar": "Why?"}]),
        ("rows.csv", "foo,bar\na.png,Why?\n"),
        ("questions.txt", "Why?\nHow?\n"),
        ("questions.yaml", "- question: Why?\n"),
        ("readme_rows.json", '[{"foo": "Why?"}]'),
        ("images.tar.gz", b"\x1f\x8b\x08"),
        ("images.zip", b"PK\3\4"),
        ("rows.xlsx", b"PK\3\4"),
        ("rows.pkl", b"\x80\x04\x95"),
        ("paper.pdf", b"%PDF-1.4\n"),
    ],
)
def test_a_file_that_may_hold_test_data_and_cannot_be_read_stops_by_name(held, photo, tmp_path, name, content):
    put(tmp_path / "logo.png", photo(0))
    put(tmp_path / name, content)
    with pytest.raises(InputError, match=name):
        held(tmp_path)


def test_a_link_whose_target_is_gone_stops_by_name(held, photo, tmp_path):
    put(tmp_path / "logo.png", photo(0))
    (tmp_path / "images").symlink_to(tmp_path / "unmounted")
    with pytest.raises(InputError, match="images is no file"):
        held(tmp_path)


def test_an_empty_image_cell_stops_the_build_and_a_question_without_a_picture_does_not(build, photo, tmp_path):
    put(tmp_path / "a.png", photo(5))
    rows = [item(tmp_path, 1, "blue")]
    with pytest.raises(InputError, match=r"a.csv, line 3.*`image` is empty"):
        build(rows, protect=put(tmp_path / "a.csv", "image,question\na.png,Why?\n,How?\n"))
    with pytest.raises(InputError, match=r"b.jsonl: no row has an image"):
        build(rows, protect=put(tmp_path / "b.jsonl", [{"image": None, "question": "Why?"}]))
    mixed = [{"image": "a.png", "question": "Why?"}, {"image": None, "question": rows[0]["question"]}]
    as_text = f"image,question\na.png,Why?\nnull,{rows[0]['question']}\n"
    for place, protect in enumerate((put(tmp_path / "c.jsonl", mixed), put(tmp_path / "c.csv", as_text))):
        funnel = build(rows, protect=protect, out=tmp_path / f"run-{place}")
        assert funnel.lost == {"leaked_question": 1} and "1 row without an image" in funnel.inputs[3]


@pytest.mark.parametrize(
    "names",
    [
        ("train.parquet", "test.parquet"),
        ("train/0000.parquet", "test/0000.parquet"),
        ("train/metadata.jsonl", "validation/metadata.jsonl"),
        ("vqa_train.jsonl", "vqa_testdev.jsonl"),
        ("items.jsonl", "HeldOut.jsonl"),
    ],
)
def test_a_source_folder_with_several_splits_is_refused(photo, tmp_path, names):
    for name in names:
        put(tmp_path / name, [{"image": "a.png", "question": "Why?", "answer": "so"}])
    for source in (tmp_path, tmp_path / "**/*.*"):
        with pytest.raises(InputError, match=f"several splits: {names[1]} would be trained on"):
            list(Reading().source(source))
    assert len(list(Reading().source(tmp_path / names[1]))) == 1


def test_a_test_file_that_the_shell_names_beside_its_train_file_is_refused(build, tmp_path):
    test, train = (
        write_rows(tmp_path / f"{name}.jsonl", [item(tmp_path, len(name), "blue")]) for name in ("test", "train")
    )
    with pytest.raises(InputError, match=r"test.jsonl would be trained on"):
        build([], source=[test, train])
    assert build([], source=[test, train], protect=test, **QUICK).train == 1


def test_a_files_own_test_rows_are_set_aside_and_can_be_protected(build, ledger, tmp_path):
    rows = [item(tmp_path, n, "blue") for n in range(4)] + [item(tmp_path, 0, "green", id="twin", question="Which?")]
    assert build(rows, test_pairs=0, **QUICK).train == 5
    rows = [row | {"split": split} for row, split in zip(rows, ("TEST", "val", "train", "", "train"), strict=True)]
    funnel = build(rows)
    assert (funnel.train, funnel.lost) == (3, {"held_out": 2}) and "2 rows of a test or validation" in funnel.inputs[1]
    for flags in ({"protect": tmp_path / "items.jsonl"}, {}):
        assert build(rows, **flags).train == 2 and ledger()["twin"]["reason"] == "leaked_photo"


@pytest.mark.parametrize(
    ("cells", "held_out"),
    [
        ([{"split": "test"}, {"split": "test"}], [False, False]),
        ([{"split": "test"}, {"split": "dev"}], [True, False]),
        ([{"split": "easy"}, {"split": "hard"}], [False, False]),
        ([{"image": "test/a.png"}, {"image": "train/a.png"}], [True, False]),
        ([{"image": "val2014/a.png"}, {"image": "train2014/a.png"}], [False, False]),
        ([{"image": "contest/a.png"}, {"image": "latest/a.png"}], [False, False]),
    ],
)
def test_rows_are_held_out_only_beside_rows_that_are_less_so(tmp_path, cells, held_out):
    source = write_rows(tmp_path / "test_rows.jsonl", [{"image": "a.png", "question": "Why?"} | row for row in cells])
    assert [row.is_held_out for row in Reading().source(source)] == held_out


def share(one, other):
    entries = [Entry(id="", image=None, row="", question=" ".join(text.split())) for text in (one, other)]
    found = [bool(QuestionIndex([a]).twin(b, "question")) for a, b in (entries, entries[::-1])]
    first, second = question_ties([[entry.question] for entry in entries])
    assert found[0] == found[1] == bool(first & second)
    return found[0]


BEFORE = ["", "Look at the map. ", "Context: a kitchen at night\n", "Hint: it is old\nQuestion: ", "In this photo, "]
BEFORE += ["Dr. Lee asks. Can you help me with this? ", "The following is a test:\n"]
AFTER = ["", "\nReference OCR token: ACME, 2L", " Think hard before you decide.", "\nWhen unsure, respond with 'No'."]
QUESTIONS = ["What brand is the kettle?", "Is Mr. Li holding a cup?", "Which road is closed", "How old is it?"]


@given(st.sampled_from(QUESTIONS), *[st.sampled_from(BEFORE), st.sampled_from(AFTER)] * 2)
def test_what_stands_around_a_question_does_not_hide_it(question, before, after, other_before, other_after):
    assert share(before + question + after, other_before + question + other_after)


@pytest.mark.parametrize(
    ("one", "other", "is_shared"),
    [
        ("It is a farm. Select the mammal.", "Select the mammal. Answer briefly.", True),
        ("这是厨房。水壶是什么牌子的？", "水壶是什么牌子的？请简短回答。", True),
        ("The man in red is holding what?", "It rains. The man in red is holding what? Be brief.", True),
        ("Why?", "It fell. Why?", True),
        ("context: a kitchen\nwhat brand is the kettle?", "What brand is the kettle?", True),
        ("What brand is the car (answer in one word)?", "What brand is the car?", True),
        ("What brand is the car, answer in one word", "<question>What brand is the car?</question>", True),
        ("Look at the bus. Which option is correct?", "Look at the cat. Which option is correct?", False),
        ("Is it red? Can you explain your reasoning?", "Is it old? Can you explain your reasoning?", False),
        ("It is a farm. What is this?", "It is a zoo. What is this?", True),
        ("Why is the man smiling?", "Is the man smiling?", False),
        ("What is this Chinese dish?", "What is this?", False),
        ("What color is the bus on the left?", "What color is the bus?", False),
        ("Look at the map. Which is north?", "Look at the map. Which is south?", False),
        ("Name the bird. Keep it short.", "Name the fish. Keep it short.", False),
        ("Is it wet? Why?", "Is it old? Why?", False),
        ("What Color Is The Bus?", "What Size Is The Bus?", False),
        ("Which is bigger: the cat or the dog?", "Which is nearer: the cat or the dog?", False),
    ],
)
def test_only_the_question_itself_is_shared(one, other, is_shared):
    assert share(one, other) == is_shared


@given(st.text("aA .?,:。猫'\"", max_size=30))
def test_any_text_with_a_word_shares_its_question_with_itself(text):
    assert share(text, text) == any(map(str.isalpha, text))


def test_a_hint_in_our_own_release_hides_no_question(build, tmp_path):
    build([item(tmp_path, 1, "blue", hint="It is round")], out=tmp_path / "first", **QUICK)
    rows = [item(tmp_path, n, "blue", question="What color is disc number 1?") for n in (2, 3)]
    rows[1]["hint"] = "Look closely."
    assert build(rows, protect=tmp_path / "first", **QUICK).lost == {"leaked_question": 2}
    audit = crossworld.audit(tmp_path / "first", tmp_path / "audit", against=tmp_path / "items.jsonl")
    assert [finding.kind for finding in audit.findings] == ["question"]


def test_a_sets_own_picture_counts_before_a_sources_of_the_same_name(photo, tmp_path):
    for number, name in enumerate(("mine/1.png", "bench/images/1.png", "viz/val/1.png", "coco/2.png")):
        put(tmp_path / name, photo(number))
    reading = Reading(images=tmp_path / "mine")
    for table, named, image, found in (
        ("bench/rows.jsonl", "bench/rows.jsonl", "1.png", "bench/images/1.png"),
        ("viz/annotations/rows.jsonl", "viz", "1.png", "viz/val/1.png"),
        ("pope/one.jsonl", "pope/one.jsonl", "1.png", "mine/1.png"),
        ("pope/two.jsonl", "pope/two.jsonl", "2.png", "coco/2.png"),
    ):
        put(tmp_path / table, [{"image": image, "question": "Why?"}])
        assert [row.images for row in reading.set(tmp_path / named, [tmp_path / "coco"])] == [[tmp_path / found]]


@pytest.mark.parametrize(
    "cells",
    [
        {"question": "Why so?", "caption": "A dog."},
        {"prompt": "You are helpful.", "question_text": "Why so?"},
        {"question": "How?", "question_2": "Why so?\nA. this\nB. that"},
        {"text": "A dog.", "qa": [{"q": "Why so?", "a": "Because."}]},
    ],
)
def test_every_column_that_may_hold_a_sets_question_is_protected(tmp_path, cells):
    path = put(tmp_path / "rows.jsonl", [{"image": "a.png", "question_id": "x"} | cells])
    questions = [row.question for row in Reading(columns={"question": "caption"}).set(path)]
    assert len(questions) == 2 and "Why so?" in questions


def test_a_data_set_in_the_hubs_cache_is_its_snapshot(held, photo, tmp_path):
    folder = tmp_path / "datasets--a--b"
    put(folder / "refs/main", "abc")
    put(folder / "snapshots/abc/test.parquet", [{"image": photo(1), "question": "Why?"}])
    assert held(tmp_path) == ({photo(1)}, {"Why?"})


@pytest.mark.parametrize(
    "names",
    [("items.jsonl", "test.jsonl"), ("train.jsonl", "val.jsonl"), ("train/notes/q.jsonl", "test/notes/q.jsonl")],
)
def test_a_shells_list_of_files_is_as_safe_as_their_folder(build, tmp_path, names):
    with pytest.raises(InputError, match=f"{names[1]} would be trained on"):
        build([], source=[put(tmp_path / name, [item(tmp_path, 1)]) for name in names])


def test_files_of_one_folder_are_one_data_set(build, tmp_path):
    rows = [item(tmp_path, n, "blue", split=split) for n, split in enumerate(("test", "train"))]
    sources = [put(tmp_path / f"part{n}.jsonl", [row]) for n, row in enumerate(rows)]
    assert build([], source=sources, **QUICK).lost == {"held_out": 1}
    with pytest.raises(InputError, match="lies inside the protected"):
        build([], source=sources, protect=tmp_path)
