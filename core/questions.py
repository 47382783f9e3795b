"""What can be told from a question's text alone."""

import re

from crossworld.records import Category
from crossworld.text import normalise

NUMBER_WORDS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
COLOURS = ("red", "orange", "yellow", "green", "blue", "purple", "pink", "brown", "white", "gray", "black")
_OTHER_COLOUR_NAMES = {"grey": "gray", "violet": "purple"}
COLOUR_WORDS = (*COLOURS, *_OTHER_COLOUR_NAMES)
_PLACE = r"left|right|above|below|behind|in front|under|beside|next to|on top"
_PLURAL = r"\w*[^sui\W]s|people|men|women|children|sheep|fish"
_COUNTING = rf"\bhow many\b|\b(number|amount|count) of (\w+ ){{0,2}}({_PLURAL})\b|^count\b"
_READING = r"^(what|which)\b.*\b(numbers?|digits?|words?|letters?|text|written|printed|says?|spells?)\b"

_CATEGORY_CUES = (
    (Category.COUNT, rf"{_COUNTING}|\bnumber of\b"),
    (Category.COLOR, r"\bcolou?r(s|ed)?\b"),
    (Category.SHAPE, r"\bshaped?\b"),
    (Category.SPATIAL, rf"^where\b|\b(which|what) (side|direction|way)\b|^(is|are) the .*\b({_PLACE})\b"),
    (Category.PRESENCE, r"^(is|are) there\b|^(is|are) .*\b(holding|wearing|visible)\b|^(does|do) .*\bhave\b"),
    (Category.PRESENCE, rf"^what( \w+)? (is|are) (on|in|{_PLACE})\b|^what .*\b(holding|wearing)$|^can you see\b"),
)


def colour_named(text: str) -> str | None:
    word = normalise(text)
    return word if word in COLOURS else _OTHER_COLOUR_NAMES.get(word)


def count_named(text: str) -> int | None:
    word = text.strip().lower()
    if word in NUMBER_WORDS:
        return NUMBER_WORDS.index(word)
    return int(word) if re.fullmatch("0|[1-9][0-9]{0,3}", word) else None  # 007 is read, not counted


def asks_to_count(question: str) -> bool:
    return bool(re.search(_COUNTING, normalise(question)))


def asks_to_read(question: str) -> bool:
    """Whether the answer is written in the picture, as the number on a bus is."""
    text = normalise(question)
    return bool(re.search(_READING, text)) and not re.search(rf"{_COUNTING}|\b(colou?rs?|shapes?|side)\b", text)


def category_of(question: str, answers: tuple[str, str]) -> Category:
    """For an edit that came with no plan."""
    if all(colour_named(answer) for answer in answers):
        return Category.COLOR
    text, is_yes_no = normalise(question), "yes" in map(normalise, answers)
    fallback = Category.COLOR if is_yes_no and any(map(colour_named, text.split())) else Category.KNOWLEDGE
    if asks_to_read(question):
        return Category.KNOWLEDGE
    return next((category for category, cue in _CATEGORY_CUES if re.search(cue, text)), fallback)
