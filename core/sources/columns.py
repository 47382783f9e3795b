"""The names that data sets give their columns, the surest first. A record's keys are in lower case."""

import re
from collections.abc import Iterable

IDS = "id", "question_id", "questionid", "qid", "pid", "index"

IMAGES = "image", "images", "image_path"
# These count only in a table that has none of the above, beside which they may name something else.
OTHER_IMAGES = (
    *("decoded_image", "image_base64", "image_bytes", "image_paths", "image_file", "image_filename", "image_name"),
    *("img", "img_path", "img_file", "img_name", "file_name", "filename", "image_url"),
    *("imgname", "imagename"),
)
FURTHER_IMAGE = re.compile(
    r"(image|img)(_path)?[_-]?\d\d?(_path)?|(choice|option)s?(_?\w)?_images?(_?\w)?|second_image"
    r"|image_[ab](_file_name)?"
)

QUESTIONS = "question", "query", "problem", "prompt", "instruction"
OTHER_QUESTIONS = "question_text", "text"
# In a set, the text under any of these is protected too.
ANY_QUESTION = re.compile(r"(.*[_-])?(questions?|query|instruction|prompt|problem|q)(_?\d+|_text|_(?!id)[a-z]{2})?")

CHOICES = "choices", "options"
# These count only where they hold a list of options.
OTHER_CHOICES = (
    *("candidates", "answer_choices", "answer_options", "candidate_answers", "multiple_choices"),
    *("multi-choice_options", "choice_list", "option_list", "choices_list", "options_list", "choice", "option"),
)
ONE_CHOICE = re.compile(r"(?:(?:choice|option)_?)?[a-j]|(?:choice|option)_?\d")

ANSWERS = "answer", "multiple_choice_answer", "answers"
ANSWER_INDEXES = "answer_index", "answer_idx", "correct_choice_idx"
TRUE_ANSWERS = (
    *("correct_answer", "correct_option", "correct_choice"),
    *("gt_answer", "gt_answers", "gt_ans", "ground_truth", "gt"),
)
OTHER_ANSWERS = *TRUE_ANSWERS, "final_answer", "label", "solution"

SPLITS = "split", "data_split", "dataset_split", "split_name", "data_subtype"
OTHER_SPLITS = "set", "subset", "partition", "phase", "stage", "fold"  # these may also name a topic or a step

# A table with no question is a list of photos only if it has no other columns than these, as one might hold it.
BESIDE_A_BARE_PHOTO = *IDS, *SPLITS, "category", "region", "width", "height", "license", "licence", "extra_info"


def is_image(column: str) -> bool:
    return column in IMAGES or column in OTHER_IMAGES or bool(FURTHER_IMAGE.fullmatch(column))


def is_question(column: str) -> bool:
    return column in QUESTIONS or column in OTHER_QUESTIONS


def has_image_column(names: Iterable[str]) -> bool:
    """Whether a record names its image outright, which then counts for more than an image's id."""
    return any(name in IMAGES for name in names)
