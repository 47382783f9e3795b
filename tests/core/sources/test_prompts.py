"""Questions, options and answers as data sets write them, each with what it must be read as."""

import time
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crossworld.sources import Row, RowError
from crossworld.sources.inline import split_options
from crossworld.sources.texts import Cells
from crossworld.text.answers import query

PETS = ("cat", "dog")


def row_of(question, answer=None, **cells):
    row = Row("1", "a.jsonl, line 1", images=[Path("a.jpg")], carried={"data_source": "a"})
    row.set_texts(Cells(question, answer, **cells))
    return row


def read(question, answer, **cells):
    item = row_of(question, answer, **cells).item()
    return item.question, item.choices, item.answer


@pytest.mark.parametrize(
    "prompt",
    [
        "<image>\n{}\nAnswer the question using a single word or phrase.",
        "{} Answer the question using a single word or phrase.\n<image>",
        "{}\nReference OCR token: ACME, 2L\nAnswer the question using a single word or phrase.",
        "Reference OCR token: ACME\n{}\nAnswer the question using a single word or phrase.",
        "OCR tokens: ACME, 2L. Question: {} Short answer:",
        "{}\nWhen the provided information is insufficient, respond with 'Unanswerable'.\nAnswer briefly.",
        "{}\nGive a very brief answer.",
        "{}\nKeep it short and to the point.",
        "{}\nQuick response, please.",
        "{}\nYour response must be concise.",
        "{}\nBe succinct.",
        "{} Please answer yes or no.",
        "{}\nPlease answer directly with a single word or number.",
        "{}\nPlease try to answer the question with short words or phrases if possible.",
        "{} Let's think step by step.",
        "{} Output the thinking process in <think> </think> and final answer (number) in <answer> </answer> tags.",
        "<image>{} You FIRST think about the reasoning process as an internal monologue and then provide the final "
        "answer. The reasoning process MUST BE enclosed within <think> </think> tags. The final answer MUST BE put in "
        "\\boxed{{}}.",
        "Hint: Please answer the question requiring an integer answer and provide the final value, e.g., 1, 2, 3, at "
        "the end.\nQuestion: {}",
        "Answer the following question based on the image: {}",
        "Use the provided image to answer the question: {} Keep your answer as short as possible.",
        "USER: <image>\n{}\nASSISTANT:",
        "Question: {} Answer:",
        "Q: {} A:",
        "Context: N/A\n{}",
        "Picture 1: <img>a.jpg</img>\n{}",
        "<|vision_start|><|image_pad|><|vision_end|>{}",
        "<|image_1|>\r\n{}\r\n请直接回答问题。",
    ],
)
def test_what_a_prompt_adds_is_left_out(prompt):
    assert read(prompt.format("What brand is the kettle?"), "x") == ("What brand is the kettle?", None, "x")


@pytest.mark.parametrize(
    "question",
    [
        "This is a kitchen. Please select the thing on the table.",
        "A road sign stands here. Answer the question by naming its colour.",
        "Look at the sign. Please respond to what it asks.",
        "This is a sign. Answer with the word in the image.",
        "Here is a clock. Respond with the hour it shows.",
        "Which is taller? Answer for the left half only.",
        "How far is it? Give the answer in metres.",
        "The cat is red. Answer yes or no.",
        "Look at the diagram. Choose the correct option.",
        "Answer the question in the image.",
        'The board says "Stop. Answer the question." Who wrote it?',
        "What follows the word Question: on the board?",
        "What does the <img> tag on the screen load?",
        "Did A. Smith or B. Jones win?",
        "Name the author. A. Smith and B. Jones are shown.",
        "Two panels: (a) a cat (b) a dog. Which is larger?",
        "What is shown? (a) is the left panel and (b) is the right one.",
        "The menu has these options: tea, coffee. Which is cheaper?",
        "Look.\n(a) What is x?\n(b) What is y?",
        "Two people talk.\nA: Hello\nB: Hi\nWho is on the left?",
        "Two points:\nA. (1, 2)\nB. (3, 4)\nHow far apart are they?",
        "How many of these are there?\n1. cats\n2. dogs",
        "Which hours are shown?\nA.M. hours are red\nB.C. dates are blue",
    ],
)
def test_a_questions_own_words_stay(question):
    assert read(question, "it") == (" ".join(question.split()), None, "it")


@pytest.mark.parametrize(
    ("prompt", "whole"),
    [
        ("Context: A farm.\nWhat is it?", "Context: A farm. What is it?"),
        ("Lecture: Cats purr.\nDogs bark.\nQuestion: What is it?", "Lecture: Cats purr. Dogs bark. What is it?"),
        ("Question: What is it?\nHint: It purrs.", "What is it? Hint: It purrs."),
        ("What is it?\nA. cat\nB. dog\nHint: It purrs.", "What is it? Hint: It purrs."),
    ],
)
def test_context_ships_with_the_question_but_does_not_hide_it(prompt, whole):
    item = row_of(prompt, "cat").item()
    assert (item.question, item.without_hint) == (whole, "What is it?")


@pytest.mark.parametrize(
    ("asked", "meant"),
    [
        ("What colour is the car in <image 1>?", "What colour is the car in the image?"),
        ("Ann has a cake. <image1> How many candles?", "Ann has a cake. How many candles?"),
        ("<image 1> shows a car. Whose is it?", "The image shows a car. Whose is it?"),
        ("<image> is this a car?", "is this a car?"),
        ("What does <image_1> show?", "What does the image show?"),
        ("Refer to the figure <image 1>. Who won?", "Refer to the figure. Who won?"),
        ("In the <image>, who won?", "In the image, who won?"),
        ("Who won the race (<image 1>)?", "Who won the race?"),
        ("Who won <image>", "Who won"),
    ],
)
def test_a_question_reads_well_without_its_placeholder(asked, meant):
    assert read(asked, "it")[0] == meant


@pytest.mark.parametrize(
    "listed",
    [
        " (a) cat (b) dog",
        " (A)cat(B)dog",
        " a) cat, b) dog",
        " A. cat or B. dog",
        " A.cat B.dog",
        " [A] cat [B] dog",
        "\nA.cat\nB.dog",
        "\nA．cat\nB．dog",
        "\nA、cat\nB、dog",
        "\n（A）cat\n（B）dog",
        "\nＡ．cat\nＢ．dog",
        "\na. cat\nb. dog",
        "\nA - cat\nB - dog",
        "\n- A) cat\n- B) dog",
        "\n**A.** cat\n**B.** dog",
        "\nOption A: cat\nOption B: dog",
        "\r\n\r\n  A. cat\r\n\r\n  B. dog\r\n",
        "\\nA. cat\\nB. dog",
        "\nA. cat B. dog",
        "\nA. cat,\nB. dog",
        "<br>A. cat<br>B. dog",
        "\nA. cat\nB. dog\nReturn only A or B.",
        "\nA.\ncat\nB.\ndog",
        "\n选项：A.cat，B.dog",
        "\nAnswer choices:\nA. cat\nB. dog",
        "\nOptions: A: cat, B: dog, C: nan, D: nan",
        "\nOptions: A: cat, B: dog, C: None, D: None",
        "\nOptions:\n- cat\n- dog",
        "\nChoices: ['cat', 'dog']",
        " Select from the following choices.\n(A) cat\n(B) dog",
        " A. cat B. dog Please select the correct answer from the options above.",
        " (A) cat (B) dog\nAnswer with (A) or (B).",
        "\nA. cat\nB. dog\nPlease answer directly with only the letter of the correct option and nothing else.",
        "\nA. cat\nB. dog\nThink it over like a zoologist before you answer.",
        " The choices are listed below:\n(A) cat\n(B) dog\nSelect the best answer to the above multiple-choice "
        "question based on the image. Respond with only the letter (A, B, C, D, or E) of the correct option.\n"
        "The best answer is:",
    ],
)
@pytest.mark.parametrize("answer", ["B", "dog"])
def test_options_in_a_question_are_found(listed, answer):
    assert read(f"Which animal?{listed}", answer) == ("Which animal?", PETS, "dog")


@pytest.mark.parametrize(
    ("prompt", "question", "options"),
    [
        ("Which note?\nA. Closed\nBack at six\nB. Closed\nBack at noon\nAnswer with the option's letter.",
         "Which note?", ("Closed Back at six", "Closed Back at noon")),
        ("Which note?\nA. Open\nB. Closed\nBack at noon", "Which note?", ("Open", "Closed Back at noon")),
        ("Which note?\nA. Out\nBack soon.\nB. Out\nPlease answer the door.",
         "Which note?", ("Out Back soon.", "Out Please answer the door.")),
        ("Which sign?\nA. Stop\nB. Answer the question", "Which sign?", ("Stop", "Answer the question")),
        ("Which of these options:\nA. cat\nB. dog", "Which of these options:", PETS),
        ("A. cat\nB. dog\nWhich animal?", "Which animal?", PETS),
        ("It is a ____. A. cat B. dog", "It is a ____.", PETS),
        ("车是什么颜色？A.红色B.蓝色", "车是什么颜色？", ("红色", "蓝色")),
        ("Which?\nA. cat B. dog\nC. cow D. hen", "Which?", ("cat", "dog", "cow", "hen")),
        ("Which?\n(A) cat\n(B) dog\n(C) (A) and (B)", "Which?", ("cat", "dog", "(A) and (B)")),
        ("OCR: MEOW. Which?\nA. cat\nB. dog\nAnswer with the letter.", "OCR: MEOW. Which?", PETS),
        ("It is a (A) cat (B) dog", "It is a", PETS),
        ("Which?\nA\tcat\nB\tdog", "Which?", PETS),
        ("It what? (A) is closer (B) is farther", "It what?", ("is closer", "is farther")),
        ("Which?\nA. Open\nB. Closed\nSelect another door", "Which?", ("Open", "Closed Select another door")),
        ("How long?\nA.1.5 m\nB.2.5 m", "How long?", ("1.5 m", "2.5 m")),
    ],
)  # fmt: skip
def test_each_option_ends_where_it_does(prompt, question, options):
    assert read(prompt, "B") == (question, options, options[1])


@pytest.mark.parametrize(
    "cell",
    [
        ["A. cat", "B. dog"],
        ["(a) cat", "(b) dog"],
        ["A、cat", "B、dog"],
        ["A: cat", "B: dog", "C: nan"],
        ["cat", "dog", "nan", None, float("nan")],
        "['A. cat', 'B. dog']",
        "['cat' 'dog' nan]",
        "(a) cat (b) dog",
        "A. cat|B. dog",
        "A. cat\nB. dog",
        "A: cat, B: dog",
        {"B": "dog", "A": "cat", "C": None},
        "{'A': 'cat', 'B': 'dog'}",
        {"label": ["A", "B"], "text": ["cat", "dog"]},
        [{"label": "A", "text": "cat"}, {"label": "B", "text": "dog"}],
    ],
)
@pytest.mark.parametrize("answer", ["B", "(b)", "B. dog", "dog"])
def test_options_in_a_cell_lose_their_own_letters(cell, answer):
    assert read("Which?", answer, choices=cell) == ("Which?", PETS, "dog")


@pytest.mark.parametrize("cell", [["E. coli", "S. aureus"], ["(a)", "(b)"], ["A cat", "B dog"], ["1.5", "2.5"]])
def test_options_that_only_look_lettered_stay_whole(cell):
    assert read("Which?", cell[1], choices=cell) == ("Which?", tuple(cell), cell[1])


def test_commas_part_options_only_where_that_yields_the_answer():
    asked = "Which?\nMake your selection from the four choices given to answer the question.\nOptions: cat, dog."
    assert read(asked, "Dog.") == ("Which?", PETS, "dog")
    with pytest.raises(RowError, match="no options"):
        read(asked, "B")


def test_numbered_options_go_by_their_numbers():
    assert read("Which?\nOptions:\n1. cat\n2. dog", "2") == ("Which?", PETS, "dog")
    assert read("Which?", 1, choices=["(1) cat", "(2) dog"]) == ("Which?", PETS, "cat")


def test_a_letter_goes_by_an_options_own_letter_and_counts_absent_options():
    assert read("Which?", "A", choices=["B. dog", "A. cat"])[2] == "cat"
    assert read("Which?", "C", choices=["cat", "nan", "dog"]) == ("Which?", PETS, "dog")
    assert read("Which?", 2, choices=["A. cat", "", "C. dog", "D. cow"], is_index=True)[2] == "dog"


def test_a_list_in_the_question_is_cut_only_if_it_is_the_options():
    assert read("Which?\nA. cat\nB. dog", "B", choices=["cat", "dog"]) == ("Which?", PETS, "dog")
    assert read("Which?\nA. cat\nB. dog", "B", choices=["A", "B"]) == ("Which?", PETS, "dog")
    asked = "Which hold? (a) it is red (b) it is big"
    assert read(asked, "B", choices=["the first", "both"]) == (asked, ("the first", "both"), "both")


@pytest.mark.parametrize(
    "answer",
    [
        "The answer is (b)",
        "The answer is B.",
        "the correct answer is: **B**",
        "The correct option is (B) dog.",
        "Answer: B",
        "**Answer:** dog",
        "Option B",
        "[B]",
        "B)",
        "B dog",
        "B (dog)",
        "'dog'",
        "a dog",
        "The answer is a dog.",
        "答案是B。",
        "<answer> B </answer>",
        "<think>The answer is A. No.</think>\n<answer>B. dog</answer>",
        "So it is $\\boxed{\\text{B}}$.",
        "It barks. Therefore, the answer is B.",
        "The answer is B because it barks.",
        "Answer: dog\nRationale: a cat would purr.",
        "B\nExplanation: it barks.",
        "['B']",
        '{"answer": "B"}',
        "dog (B)",
        "Ｂ",
        "B is correct.",
        "I think the answer would be B<|im_end|>",
        "The answer is B. It barks at the postman.",
    ],
)
def test_an_option_is_found_inside_what_wraps_it(answer):
    assert read("Which?", answer, choices=PETS)[2] == "dog"


@pytest.mark.parametrize(
    ("answer", "meant"),
    [
        ("<answer> red </answer>", "red"),
        ("<think>Hm.</think> red", "red"),
        ("\\boxed{\\frac{1}{2}}", "\\frac{1}{2}"),
        ("The answer is red.", "red"),
        ("Final answer: 3", "3"),
        ("['red', 'pink', 'red']", "red"),
        ("Red.", "Red."),
        ("[1, 2]", "[1, 2]"),
        ("answering machine", "answering machine"),
        ("While the answer is unclear, it looks red.", "While the answer is unclear, it looks red."),
        ("E. coli", "E. coli"),
        ("X", "X"),
    ],
)
def test_an_open_answer_loses_its_wrapping_and_nothing_else(answer, meant):
    assert read("What is it?", answer)[2] == meant


@pytest.mark.parametrize(
    ("choices", "answer", "meant"),
    [
        (["1", "2", "3"], "one", "1"),
        (["11", "12"], "Twelve", "12"),
        (["grey", "blue"], "gray", "grey"),
        (["light gray", "dark gray"], "dark grey", "dark gray"),
        (["grey", "gray"], "gray", "gray"),
        (["True", "False"], False, "False"),
        (["The answer is 5", "5"], "The answer is 5", "The answer is 5"),
    ],
)
def test_another_spelling_names_its_option(choices, answer, meant):
    assert read("Which?", answer, choices=choices)[2] == meant


@pytest.mark.parametrize(
    ("question", "answer", "meant"),
    [
        ("Is the left line longer?", "1", "yes"),
        ("According to the chart, does it rain?", 0, "no"),
        ("Look at it. Is it open or not?", "True", "yes"),
        ("Is the man who sits asleep?", 1.0, "yes"),
        ("门开着吗？", 1, "yes"),
        ("True or false: the door is open.", 0, "false"),
        ("How many cats are there?", 1, "1"),
        ("Can you tell me how many cats there are?", 0, "0"),
        ("Can you read the number on the shirt?", 1, "1"),
        ("Is the digit 0 or 1?", 1, "1"),
        ("Find x.", 1, "1"),
    ],
)
def test_one_and_zero_are_yes_and_no_only_where_that_is_asked(question, answer, meant):
    assert read(question, answer)[2] == meant


@pytest.mark.parametrize(
    "question", ["What letter is on the cap?", "What is the first letter of the name?", "Which vitamin is advertised?"]
)
def test_a_letter_answers_a_question_that_asks_for_one(question):
    assert read(question, "B") == (question, None, "B")


@pytest.mark.parametrize(
    ("question", "answer", "choices", "cause"),
    [
        ("What is on the table?", "B", None, "has no options"),
        ("What is on the table?", "The answer is (b).", None, "has no options"),
        ("What is on the table?", "(b) pan", None, "has no options"),
        ("What is on the table?", "B. pan", None, "has no options"),
        ("Which?", "B. It looks like a cat.", PETS, "neither the text nor the letter"),
        ("Pick the longer of line (A) on top or line (B) below", "B", None, "cannot be made out"),
        ("Who wrote the letter?", "B", None, "has no options"),
        ("What colour is the first letter?", "B", None, "has no options"),
        ("Is it (a) open or (b) shut?", "(b)", None, "cannot be made out"),
        ("How many?\nOptions: A: nan, B: Two, C: One", "A", None, "option A, which is empty"),
        ("How many?", "nan", None, "no answer"),
        ("Which?\nA. cat\nB. dog\nD. cow", "B", None, "after B is missing"),
        ("Which? A. Vitamin B. B. Vitamin C", "B", None, "stands twice"),
        ("Which?\nA. Open\nB. Closed\nWe are back at noon.", "B", None, "may or may not belong"),
        ("Which?\nA. dog\nB. cat", "B", PETS, "differ from"),
        ("Which?", "B. cat", PETS, "neither the text nor the letter"),
        ("Which?", "The answer is not B", PETS, "neither the text nor the letter"),
        ("Which?", "The answer is A or B", PETS, "neither the text nor the letter"),
        ("Which?", "The answer is A. Final answer: B", PETS, "more than one answer"),
        ("Which?", "<think>It is B", PETS, "not closed"),
        ("Which?", ["A", "B"], PETS, "several options"),
        ("Which?", "B", ["(b) dog", "cat"], "neither the text nor the letter"),
        ("Which?", "5", ["-5", "0.5"], "neither the text nor the letter"),
        ("Which?", "the cat", ["cat", "a cat"], "may mean"),
        ("Which?", "A", ["<image 1>", "<image 2>"], "is an image"),
        ("Is <image 1> like <image 2>?", "yes", None, "2 images"),
        ("Is there a cat or a dog?", 1, None, "may be a number"),
        ("The cat is on the table.", 1, None, "may be a number"),
        ("Is the left line longer?", 2, None, "asks for yes or no"),
    ],
)
def test_a_doubtful_row_is_refused_with_its_cause_and_still_has_a_question(question, answer, choices, cause):
    row = row_of(question, answer, choices=choices)
    with pytest.raises(RowError, match=cause):
        row.item()
    assert row.question


WORDS = st.lists(st.sampled_from("red cat 2 1.5 don't 猫 été left-hand (small) x".split()), min_size=1, max_size=3)
TEXTS = WORDS.map(" ".join).filter(lambda text: text != "x")
OPTIONS = st.lists(TEXTS, min_size=2, max_size=5, unique=True)
MARKS = st.sampled_from(["{}. ", "({}) ", "{}) ", "{}: ", "[{}] ", "{}．", "{}、", "（{}）"])
WRAPPERS = st.sampled_from(["{}", "({})", "The answer is {}.", "<answer>{}</answer>", "\\boxed{{{}}}", "**{}**"])
ENDINGS = st.sampled_from(["", "\nAnswer with the option's letter.", "\nPlease select the correct answer."])


@given(
    TEXTS, OPTIONS, MARKS, st.sampled_from(["ABCDE", "abcde"]), st.sampled_from("\n |"), WRAPPERS, ENDINGS, st.data()
)
def test_any_style_of_options_and_answer_gives_the_same_item(asked, options, mark, letters, gap, wrapper, end, data):
    right = data.draw(st.integers(0, len(options) - 1))
    marked = [mark.format(letter) + option for letter, option in zip(letters, options, strict=False)]
    answer, expected = wrapper.format(letters[right]), (f"{asked}?", tuple(options), options[right])
    assert read(f"{asked}?", answer, choices=marked) == expected
    assert read(f"{asked}?", answer, choices=gap.join(marked)) == expected
    assert read(f"<image>\n{asked}? {gap.strip('|')}{gap.join(marked)}{end}", answer) == expected


PIECES = "A. |B. |(a) |(b) |C: |1. |\n| |?|.|cat|dog|nan|<image 1>|Options:|Question:|Answer briefly.|<answer>|[|]|'|："
JUMBLES = st.lists(st.sampled_from(PIECES.split("|")), max_size=12).map("".join)


@given(JUMBLES, JUMBLES, st.none() | JUMBLES | st.lists(JUMBLES, max_size=3))
def test_any_jumble_is_an_item_with_its_answer_among_its_options_or_is_refused(question, answer, choices):
    try:
        asked, options, meant = read(question, answer, choices=choices)
    except RowError as error:
        assert str(error)
    else:
        is_bare_photo = not (asked or options or meant)
        assert is_bare_photo or (meant and (options is None or meant in options))


@given(st.lists(TEXTS, min_size=1, max_size=3), OPTIONS)
def test_a_shipped_prompt_reads_back_as_it_was_made(sentences, options):
    question = ". Please select the ".join(sentences)
    assert split_options(query(question, options)) == (question, options)


@pytest.mark.parametrize(
    "piece", [" ", "\n", "A. ", "(a) x ", "? 1. ", "<image>", "Answer. ", "<answer>", "\\boxed{", "'"]
)
def test_the_longest_cell_of_any_pattern_is_read_quickly(piece):
    text, started = "x" + piece * (199_000 // len(piece)) + "x", time.process_time()
    row_of(text, text), row_of("Which?", text, choices=PETS), row_of("Which?", "B", choices=text)
    assert time.process_time() - started < 10
