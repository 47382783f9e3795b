"""What can be told from the text of a question or an answer alone."""

import re

from crossworld.categories import Category, Direction
from crossworld.text.keys import normalise

NUMBER_WORDS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
COLOURS = ("red", "orange", "yellow", "green", "blue", "purple", "pink", "brown", "white", "gray", "black")
_OTHER_COLOUR_NAMES = {"grey": "gray", "violet": "purple"}
COLOUR_WORDS = (*COLOURS, *_OTHER_COLOUR_NAMES)
_PLACE = r"left|right|above|below|behind|in front|under|beside|next to|on top"
_PLURAL = r"\w*[^sui\W]s|people|men|women|children|sheep|fish"
_COUNTING = rf"\bhow many\b|\b(number|amount|count) of (\w+ ){{0,2}}({_PLURAL})\b|^count\b"
_READING = r"^(what|which)\b.*\b(numbers?|digits?|words?|letters?|text|written|printed|says?|spells?)\b"
_LARGER_NUMBERS = "eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen twenty".split()
_SPELLINGS = {word: str(number) for number, word in enumerate([*NUMBER_WORDS, *_LARGER_NUMBERS])} | _OTHER_COLOUR_NAMES

_LETTER = r"(letters?|initials?|alphabet|character|vowel|consonant|grade|vitamin|blood (type|group)|note|chord)"
_NAME_IT = r"((what|which) (is|was)|whats|name|read|give|identify|find)"
_LETTER_CUES = (
    rf"\b(what|which) ((?!is |are |colou?r |shape )\w+ ){{0,2}}{_LETTER}\b",
    rf"\b{_NAME_IT} (the|his|her|its|their|this) (\w+ ){{0,2}}{_LETTER}\b",
    r"^(?!what colou?r|how many).*\b(first|last|missing|next|capital) letter\b",
    r"\b(what|which) (is the )?label\b|字母",
    r"\ba (b )?(c )?or [b-d]$",
)
_AUXILIARY = r"(is|are|was|were|am|do|does|did|has|have|had|can|could|will|would|should|may|might)(nt)?"
_WH_WORD = r"\b(what|whats|which|who|whose|where|when|why|how)\b"
_REQUEST = r"\w+ (you|we|i|one) (please )?(tell|read|count|know|name|say|give|find|guess|estimate|calculate|\w+ify)\b"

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


def mean_the_same(one: str, other: str) -> bool:
    """Whether two answers differ only in spelling, as "2" and "two" or "light grey" and "light gray" do."""
    return _meaning(one) == _meaning(other)


def _meaning(answer: str) -> list[str]:
    text = re.sub(r"^(an?|the) ", "", answer.strip().rstrip(".!。").casefold())
    words = (colour_named(text) or text).split()
    return [_SPELLINGS.get(word, re.sub(r"(?<=\d)\.0$", "", word)) for word in words]


def asks_for_a_letter(question: str) -> bool:
    text = normalise(question)
    return any(re.search(cue, text) for cue in _LETTER_CUES) and not re.search(r"\b(option|choice)s?\b|选项", text)


def asks_for_a_number(question: str) -> bool:
    cues = r"\bhow (many|much|old|long|far|tall)\b|\b(number|digit|count|value|sum|total|year|age)\b"
    return bool(re.search(cues, normalise(question)))


def has_question_word(question: str) -> bool:
    return bool(re.search(_WH_WORD, normalise(question)))


def asks_yes_or_no(question: str) -> bool:
    """Whether nothing but yes or no answers it, unlike "Is it red or blue?" and "Can you read the number?"."""
    if question.startswith("How many") and question.find("?") == len(question) - 1:  # the usual case, told quickly
        return False
    if re.search(r"\byes or no\b|\byes/no\b|, (right|correct)\?$|吗[?？]?$|是否|是不是|有没有", question, re.I):
        return True
    clause = _yes_no_clause(question)
    return bool(clause) and not re.search(r"\bor\b(?! not\b| (more|less|fewer)\b)", clause)


def may_ask_yes_or_no(question: str) -> bool:
    """Whether yes or no could answer it, as they could "Is there a cat or a dog?" or a statement."""
    is_statement = re.fullmatch(r"(The|There|This|An?) [^.?_=]+(?<! is)(?<! are)\.", question)
    if is_statement and not has_question_word(question) and not asks_for_a_number(question):
        return True
    return bool(_yes_no_clause(question))


def _yes_no_clause(question: str) -> str:
    """The part of the last question that opens with a verb such as "is", if no word such as "what" asks instead."""
    sentences = re.split(r"(?<=[.?!:])\s+", question)
    asked = next((one for one in reversed(sentences) if one.endswith("?")), sentences[-1])
    for clause in map(normalise, asked.split(",")):
        if re.match(_AUXILIARY + r"\b", clause):
            words = normalise(asked)
            is_open = re.match(_REQUEST, clause) or re.search(
                r"\bhow (many|much)\b|\b(see|make out) what\b|what$", words
            )
            return "" if is_open else words
        if re.search(_WH_WORD, clause) and not clause.startswith("when"):
            break
    return ""


def asks_to_count(question: str) -> bool:
    return bool(re.search(_COUNTING, normalise(question)))


def asks_to_read(question: str) -> bool:
    """Whether the answer is written in the picture, as the number on a bus is."""
    text = normalise(question)
    return bool(re.search(_READING, text)) and not re.search(rf"{_COUNTING}|\b(colou?rs?|shapes?|side)\b", text)


def category_of(question: str, answers: tuple[str, str]) -> Category:
    """Guess the category of an edit that came with no plan."""
    if all(colour_named(answer) for answer in answers):
        return Category.COLOR
    if asks_to_read(question):
        return Category.KNOWLEDGE
    text = normalise(question)
    for category, cue in _CATEGORY_CUES:
        if re.search(cue, text):
            return category
    is_yes_no = "yes" in map(normalise, answers)
    return Category.COLOR if is_yes_no and any(map(colour_named, text.split())) else Category.KNOWLEDGE


def sure_category_of(question: str, answer: str) -> Category | None:
    """The category where the words leave no doubt, so that no planner has to be asked."""
    text = normalise(question)
    if text.startswith("how many") and count_named(answer) is not None:
        return Category.COUNT
    if colour_named(answer) and re.match(r"(what|which)s? (is the |are the )?colou?rs?\b", text):
        return Category.COLOR
    return Category.SHAPE if re.match(r"(what|which)s? (is the |are the )?shapes?\b", text) else None


def direction_of(category: Category, old: str, new: str) -> Direction | None:
    """Which way the answer goes, if it is yes, no or a count."""
    if {normalise(old), normalise(new)} == {"yes", "no"}:
        return Direction.YES_TO_NO if normalise(old) == "yes" else Direction.NO_TO_YES
    before, after = count_named(old), count_named(new)
    if category is not Category.COUNT or before is None or after is None:
        return None
    return Direction.MORE if after > before else Direction.FEWER
