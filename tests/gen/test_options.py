import random
from collections import Counter
from pathlib import Path

import pytest

from crossworld.gen import options
from crossworld.records import Item
from crossworld.text.questions import category_of


def made(answer, question="What is it?", seed=0, **fields):
    item = Item(image=Path("x"), question=question, answer=answer, data_source="", **fields)
    return options.by_rule(item, random.Random(seed))


def arranged(*choices, seed=0, question="Which?"):
    return options.arranged(question, choices, random.Random(seed))


def test_options_are_written_as_the_answer_is():
    assert made("Yes") == ["Yes", "No"]
    assert all(option.isalpha() for option in made("two"))
    assert all(option[0].isupper() for option in made("Grey")) and not {"Gray", "White", "Black"} & set(made("Grey"))


def test_counts_lie_on_both_sides_of_the_answer_where_they_can():
    ranks = Counter(sorted(map(int, made("7", seed=seed))).index(7) for seed in range(400))
    assert set(ranks) == {1, 2} and min(ranks.values()) > 170
    assert sorted(made("0")) == sorted(made("1")) == ["0", "1", "2", "3"]
    assert {"13", "15"} <= set(made("14", "How many sheep are there?"))


@pytest.mark.parametrize(
    ("question", "answer"),
    [("What number is on the sign?", "7"), ("What is the number of the bus?", "4"), ("What is the speed limit?", "25")],
)
def test_a_number_that_is_read_is_no_count(question, answer):
    assert made(answer, question) is None
    assert category_of(question, (answer, "8")) == "common-sense/knowledge"


@pytest.mark.parametrize("question", ["What is the number of cats?", "How many numbers are on the clock?"])
def test_counting_is_counting_however_it_is_asked(question):
    assert len(made("12", question)) == 4 and category_of(question, ("12", "11")) == "count"


@pytest.mark.parametrize("seed", range(5))
def test_a_supplied_answer_is_not_the_odd_one_out(seed):
    assert all(option.isalpha() for option in made("zero", edited_answer="2", seed=seed))
    assert all(option[0].isupper() for option in made("Gray", edited_answer="blue", seed=seed))
    assert made("no.", edited_answer="Yes") == ["no.", "yes."]
    low, next_to_low, next_to_high, high = sorted(map(int, made("1", edited_answer="six", seed=seed)))
    assert next_to_low - low == high - next_to_high == 1


def test_a_number_with_a_leading_zero_is_neither_spelt_anew_nor_offered_twice():
    assert made("5", "What is his code?", edited_answer="007") == ["5", "007"]
    assert made("07", "How many cats are there?") is None


def test_other_answers_wait_for_the_planner_unless_the_row_brings_a_second():
    assert made("orange", "What fruit is this?") is None
    assert len(made("orange", "What colour is this?")) == 4
    assert made("cat", edited_answer="dog") == ["cat", "dog"]
    assert {"2", "9"} <= set(made("2", edited_answer="9"))


def test_every_option_stands_behind_every_letter_equally_often():
    places = Counter(arranged("a", "b", "c", "d", seed=seed).index("a") for seed in range(400))
    assert len(places) == 4 and min(places.values()) > 70


@pytest.mark.parametrize("last", ["None of the above", "all of these", "Both", "neither of them"])
def test_options_that_refer_to_the_others_stay_last(last):
    assert {arranged("cat", "dog", last, seed=seed) for seed in range(20)} == {
        ("cat", "dog", last),
        ("dog", "cat", last),
    }


@pytest.mark.parametrize(
    "choices",
    [
        ("cat", "dog", "A and B"),
        ("cat", "dog", "Both (A) and (B)"),
        ("cat", "dog", "cow", "the first two"),
        ("cat", "dog", "cow", "both"),
        ("cat", "none of the above", "dog"),
        ("B", "A", "C"),
    ],
)
def test_options_that_would_lose_their_meaning_are_declined(choices):
    assert arranged(*choices).reason == "unusable_options"


@pytest.mark.parametrize("question", ["Is plan B. the best?", "What is in <image> here?"])
def test_text_that_a_trainer_would_misread_is_declined(question):
    assert arranged("yes", "no", question=question).reason == "unsafe_text"


@pytest.mark.parametrize(
    ("question", "answer", "steering", "wanted"),
    [
        ("How many cups are there?", "3", {"edited_answer": "5.0"}, "5"),
        ("How many cups are there?", "three", {"instruction": "Remove all the cups."}, "zero"),
        ("What color is the kite?", "Red", {"instruction": "Make the red kite pink."}, "Pink"),
    ],
)
def test_made_up_options_hold_what_the_row_asks_for(question, answer, steering, wanted):
    for seed in range(5):
        offered = made(answer, question, seed, **steering)
        assert wanted in offered and len(offered) == 4
