"""Giving an item its options, in an order that says nothing about either answer."""

import random
import re
from collections import Counter
from collections.abc import Sequence

from crossworld.gen.colours import alike
from crossworld.reasons import Reason, Stop
from crossworld.records import LETTERS, Item
from crossworld.system import files
from crossworld.text.answers import looks_like_markup
from crossworld.text.keys import normalise
from crossworld.text.questions import (
    COLOURS,
    NUMBER_WORDS,
    asks_to_count,
    asks_to_read,
    colour_named,
    count_named,
    mean_the_same,
)

_WANTED = 4
_COLLECTIVE = r"(both|neither|either|all|none|any|some)"
_OTHERS = r"(the )?(above|these|those|them|others?|(other |above |given |listed )?(options|choices|answers))( above)?"
_REFERS = (
    r"both|neither|either|all|other|(both|neither) (is|are) .*",
    rf"{_COLLECTIVE}( one)? (of )?{_OTHERS}( (is|are) .*)?",
)
_BY_LETTER = r"(?i:(both|either|neither|only) )*\(?[A-E]\)?((,|,? (and|or|nor|&)) \(?[A-E]\)?)+(?i: only| are \w+)?\.?"
_BY_RANK = (
    r"\b(options?|choices?|answers?) ([a-e]|[1-5]|below)\b",
    r"\b(first|second|last|former|latter) (two|options?|choices?)\b",
    r"\bof the (below|following)$",
)


def refers_to_others(option: str) -> bool:
    return bool(re.fullmatch("|".join(_REFERS), normalise(option)))


def _is_count(item: Item, answer: str) -> bool:
    """Whether the answer counts things. A number that is read off a bus or a sign does not."""
    count = count_named(answer)
    if count is None:
        return False
    return asks_to_count(item.without_hint) or (count < len(NUMBER_WORDS) and not asks_to_read(item.without_hint))


def by_rule(item: Item, chance: random.Random) -> list[str] | None:
    """The item's own options, or those that its kind of answer suggests."""
    if item.choices:
        return list(item.choices)
    given = [item.answer]
    if target := item.edited_answer or _ordered(item):
        given.append(_spelt_as(target, item.answer))
    if {normalise(answer) for answer in given} <= {"yes", "no"}:
        return _joined(given, [_styled(word, item.answer) for word in ("yes", "no")])
    if all(_is_count(item, answer) for answer in given):
        return _joined(given, _counts(given, chance))
    named = [colour_named(answer) for answer in given]
    # "Orange" may be a fruit.
    if all(named) and (named != ["orange"] or re.search(r"colou?r", item.question.lower())):
        for colour in chance.sample(COLOURS, len(COLOURS)):
            if not any(alike(colour, other or "") for other in named):
                named.append(colour)
        return _joined(given, [_styled(colour or "", item.answer) for colour in named[len(given) :]])
    return given if item.edited_answer else None


def _ordered(item: Item) -> str | None:
    """The answer that a row's instruction plainly leads to: a colour that it ends in, or none of a thing."""
    words = normalise(item.instruction or "").split()
    if words and colour_named(item.answer) and colour_named(words[-1]) not in (None, colour_named(item.answer)):
        return words[-1]
    removes_all = re.match(r"(remove|erase|delete|take away) (all|both|every)\b", " ".join(words))
    return "0" if removes_all and _is_count(item, item.answer) and count_named(item.answer) else None


def with_wrong_answers(item: Item, wrong: Sequence[str]) -> list[str]:
    return _joined([item.answer], [_styled(option, item.answer) for option in wrong if not refers_to_others(option)])


def arranged(question: str, options: Sequence[str], chance: random.Random) -> tuple[str, ...] | Stop:
    """Shuffle the options, except that those such as "none of the above" stay last."""
    free = sorted(option for option in options if not refers_to_others(option))
    pinned = [option for option in options if refers_to_others(option)]
    if len(options) < 2:
        return Stop(reason=Reason.NO_OPTIONS, detail="no wrong answer could be made")
    if unsafe := next((text for text in (question, *options) if looks_like_markup(text)), None):
        return Stop(reason=Reason.UNSAFE_TEXT, detail=f"{unsafe!r} holds <image> or text that looks like an option")
    if problem := _order_problem(options, free, pinned):
        return Stop(reason=Reason.UNUSABLE_OPTIONS, detail=problem)
    return (*chance.sample(free, len(free)), *pinned)


def _order_problem(options: Sequence[str], free: list[str], pinned: list[str]) -> str | None:
    for option in options:
        if re.fullmatch(_BY_LETTER, option) or re.search("|".join(_BY_RANK), normalise(option)):
            return f"{option!r} names other options by their place"
    if set(options) & set(LETTERS[: len(options)]):
        return "an option is itself a letter, so a letter as the answer would be ambiguous"
    for option in pinned:
        if "above" in normalise(option).split() and any(later in free for later in options[options.index(option) :]):
            return f"{option!r} covers only some of the other options"
        if normalise(option).split()[0] in ("both", "neither", "either") and len(free) > 2:
            return f"{option!r} does not say which two of the {len(free)} other options it means"
    return None


def _counts(given: Sequence[str], chance: random.Random) -> list[str]:
    """A run of neighbours on both sides of the answer, so that an edit may add a thing or take one away."""
    count, *edited = (count_named(answer) or 0 for answer in given)
    first = chance.randint(max(0, count - _WANTED + 2), max(0, count - 1))
    run = sorted(range(first, first + _WANTED), key=lambda number: abs(number - count))
    if edited and edited[0] not in run:  # alone out there, it would be the odd one
        run = [abs(number + chance.choice((-1, 1))) for number in (count, *edited)] + run
    return [_spelt_as(str(number), given[0]) for number in run]


def _spelt_as(option: str, answer: str) -> str:
    """Style an option as the answer is, and write a number in words or in digits as the answer does."""
    if count_named(answer) is not None:
        option = re.sub(r"^(\d+)\.0$", r"\1", option)  # as pandas writes a column of integers that has gaps
    number = count_named(option)
    if number is not None and number < len(NUMBER_WORDS) and count_named(answer) is not None:
        option = str(number) if answer.isdecimal() else NUMBER_WORDS[number]
    return _styled(option, answer)


def _joined(given: Sequence[str], made: Sequence[str]) -> list[str]:
    options = list(given)
    for option in made:
        is_known = any(mean_the_same(option, other) or normalise(option) == normalise(other) for other in options)
        if option and not is_known:
            options.append(option)
    return options[:_WANTED]


def _styled(option: str, answer: str) -> str:
    """Write an option as the answer is written, whose capitals or full stop would otherwise mark it out."""
    text = option.rstrip(".") + ("." if answer.endswith(".") else "")
    if answer.isupper() and len(answer) > 1:
        return text.upper()
    if answer.islower():
        return text.lower()
    return text[:1].upper() + text[1:] if answer[:1].isupper() else text


def balanced_orders(pairs: dict[str, tuple[tuple[str, ...], tuple[str, str]]], seed: int) -> dict[str, tuple[str, ...]]:
    """Reorder each pair's options, so that in both worlds every letter is right as often as any other.

    Verifiers judge all rotations of the sorted options, so their verdicts hold for any order.
    """
    turns: Counter[int] = Counter()
    orders = {}
    for key in sorted(pairs, key=lambda key: (files.seed_of(seed, key), key)):
        options, answers = pairs[key]
        free = [option for option in options if not refers_to_others(option)]
        orders[key] = options
        if set(answers) <= set(free):
            count = len(free)
            lap, turn = divmod(turns[count], count)
            turns[count] += 1
            # A's letter goes round, and B's keeps a distance from it that changes with each lap.
            places = random.Random(files.seed_of(seed, count)).sample(range(count), count)
            distance = 1 + lap % (count - 1)
            placed = {places[turn]: answers[0], places[(turn + distance) % count]: answers[1]}
            others = (option for option in free if option not in answers)
            orders[key] = (*(placed.get(place) or next(others) for place in range(count)), *options[count:])
    return orders
