import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.scenes import write_rows

from crossworld.errors import InputError
from crossworld.sources import Reading, RowError
from crossworld.sources.inline import split_options
from crossworld.text.answers import query

read_source = Reading().source
ROW = {"id": "007", "image": "a.jpg", "question": "What is it?", "choices": ["cat", "None", "dog"], "answer": "dog"}


def read_one(tmp_path, **fields):
    [row] = read_source(write_rows(tmp_path / "items.jsonl", [ROW | fields]))
    return row.item()


@pytest.mark.parametrize(
    ("fields", "answer"),
    [
        ({"answer": " Dog "}, "dog"),
        ({"answer": "B"}, "None"),
        ({"answer": "(c)"}, "dog"),
        ({"choices": [3, 1, 2], "answer": 1}, "1"),
        ({"choices": ["dog", "cat", "dog"], "answer": "C"}, "dog"),
        ({"choices": None, "answer": True}, "yes"),
        ({"choices": None, "question": "What is it?\nA. cat\nB. dog", "answer": "B"}, "dog"),
    ],
)
def test_an_answer_is_the_options_text_however_it_was_given(tmp_path, fields, answer):
    assert read_one(tmp_path, **fields).answer == answer


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"answer": "cow"}, "neither the text nor the letter"),
        ({"choices": ["B", "A"], "answer": "A"}, "both an option's text and the letter"),
        ({"choices": list("uvwxyz"), "answer": "u"}, "6 different options"),
        ({"choices": {"x": 1}}, "must be a list"),
        ({"image": ["a.jpg", "b.jpg"]}, "2 images"),
        ({"image": "http://127.0.0.1/a.jpg"}, "is a URL"),
        ({"question": " "}, "no question"),
        ({"question": "x" * 20_001}, "over the limit"),
        ({"edited_image": "b.jpg"}, "no `edited_answer`"),
        ({"edited_image": "b.jpg", "edited_answer": "C"}, "are both 'dog'"),
    ],
)
def test_an_unusable_row_names_its_cause(tmp_path, fields, cause):
    with pytest.raises(RowError, match=cause):
        read_one(tmp_path, **fields)


def test_a_file_saved_on_windows_reads_like_a_clean_one(tmp_path):
    line = json.dumps({key.upper(): value for key, value in ROW.items()} | {"IMAGE": "photos\\a.jpg"})
    (path := tmp_path / "items.jsonl").write_bytes(f"\ufeff{line}\r\n\r\n{{broken\r\n{line}\r\n".encode())
    first, broken, last = read_source(path)
    assert (first.id, first.item().image) == ("007", tmp_path / "photos/a.jpg")
    assert broken.origin == "items.jsonl, line 3" and "not valid JSON" in broken.problem
    assert last.item() == first.item()


def test_aokvqa_is_read_in_its_own_layout(tmp_path):
    row = {"split": "val", "image_id": 42, "question_id": "q", "question": "Which?", "choices": ["b", "a", "b", "c"]}
    (path := tmp_path / "aokvqa_v1p0_val.json").write_text(json.dumps([row | {"correct_choice_idx": 1}, row]))
    answered, unanswered = read_source(path)
    item = answered.item()
    assert (item.image, item.choices, item.answer) == (tmp_path / "val2017/000000000042.jpg", ("b", "a", "c"), "a")
    assert unanswered.images and not unanswered.problem


def test_a_file_of_no_known_format_says_what_it_holds(tmp_path):
    with pytest.raises(InputError, match=r"items.jsonl: format not recognised \(line 1 has foo, bar\)"):
        list(read_source(write_rows(tmp_path / "items.jsonl", [{"foo": 1, "bar": 2}])))


CELLS = st.recursive(
    st.none() | st.booleans() | st.floats() | st.text(), lambda inner: st.lists(inner, max_size=3), max_leaves=4
)


@given(st.dictionaries(st.sampled_from([*ROW, "edited_image", "edited_answer", "instruction"]), CELLS))
def test_any_row_becomes_an_item_or_a_row_error(tmp_path_factory, fields):
    try:
        item = read_one(tmp_path_factory.getbasetemp(), **fields)
    except RowError as error:
        assert str(error)
    else:
        assert item.choices is None or item.answer in item.choices


WORDS = st.lists(st.text("abcxyz猫é,'?", min_size=1), min_size=1, max_size=4).map(" ".join)


@given(WORDS, st.lists(WORDS, min_size=2, max_size=5))
def test_a_query_splits_into_what_it_was_made_of(question, options):
    assert split_options(f"<image>\n{query(question, options)}") == (question, options)


@pytest.mark.parametrize(
    "text",
    ["Which? Options: A. cat B. a dog", "Which?\nOptions: A: cat, B: a dog", "Which?\nChoices:\n(A) cat\n(B) a dog"],
)
def test_options_are_found_inline_too(text):
    assert split_options(text) == ("Which?", ["cat", "a dog"])


def test_letters_in_a_sentence_are_not_options():
    assert split_options("Did A. Smith or B. Jones win?") == ("Did A. Smith or B. Jones win?", None)


@pytest.mark.parametrize(
    ("fields", "read"),
    [
        ({"hint": "N/A"}, {"question": "What is it?"}),
        ({"choices": ["cat", "dog", "-", "null", "#N/A"]}, {"choices": ("cat", "dog")}),
        ({"choices": ["1", "2", "3.0"], "answer": "3"}, {"choices": ("1", "2", "3"), "answer": "3"}),
        ({"choices": ["1", "2.5", "3.0"], "answer": "3.0"}, {"choices": ("1", "2.5", "3.0")}),
        ({"choices": None, "question": "What is it? A) cat, B) dog, or C) bird?", "answer": "C"}, {"answer": "bird"}),
        ({"choices": ["Gate A", "Gate B"], "answer": "B"}, {"answer": "Gate B"}),
        ({"ground_truth": "C", "answer_index": 2}, {"answer": "dog"}),
    ],
)
def test_what_an_export_leaves_in_a_row_is_not_shipped(tmp_path, fields, read):
    assert read_one(tmp_path, **fields).model_dump(include=set(read)) == read


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"ground_truth": "cat"}, "`answer` gives 'dog' and `ground_truth` gives 'cat'"),
        ({"answer_index": 0}, "`answer_index` gives 'cat'"),
        ({"choices": ["Vitamin A", "Vitamin C", "Vitamin D"], "answer": "C"}, "short for 'Vitamin C'"),
    ],
)
def test_a_row_with_two_possible_labels_is_refused(tmp_path, fields, cause):
    with pytest.raises(RowError, match=cause):
        read_one(tmp_path, **fields)


def test_a_json_object_of_columns_is_read_by_rows(tmp_path):
    (path := tmp_path / "items.json").write_text(
        json.dumps({name: {"0": cell, "1": cell} for name, cell in ROW.items()})
    )
    assert [row.item().answer for row in read_source(path)] == ["dog", "dog"]
