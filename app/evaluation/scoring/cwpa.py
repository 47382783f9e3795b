"""CWBench's scores, in percent. The pair is the unit of every figure, and its source item that of every interval."""

from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from statistics import fmean
from typing import NamedTuple

from pydantic import BaseModel

from crossworld.app.evaluation.scoring.predictions import FAILED, Replies
from crossworld.pairs import Pair
from crossworld.rates import Rate, mean_interval, percent, sign_test
from crossworld.records import LETTERS
from crossworld.text.answers import letter_in
from crossworld.text.choices import choice_in


class Mark(NamedTuple):
    """Whether each member of a pair was answered rightly."""

    a: bool
    b: bool
    item: Hashable  # the same for variants, which share world A and the question, and so tend to fare alike


Marks = dict[str, Mark]  # by pair

_MEASURES: dict[str, Callable[[bool, bool], bool]] = {
    "accuracy_a": lambda a, b: a,
    "accuracy_b": lambda a, b: b,
    "cwpa": lambda a, b: a and b,
    "cwfr": lambda a, b: a != b,
}


class Figures(BaseModel):
    pairs: int
    accuracy_a: float
    accuracy_b: float
    cwpa: float  # both members right
    cwfr: float  # exactly one right: accuracy A + accuracy B - 2 × CWPA
    intervals: dict[str, tuple[float, float]]  # 95%, by the figure's name


class Difference(Figures):
    """One model's figures less another's, on the pairs that both answered."""

    p_values: dict[str, float]


class Score(Figures):
    name: str = ""
    categories: dict[str, Figures]
    no_letter: int  # replies that count as wrong for naming no option
    failed: int  # and for being an error's message
    left_out: list[str]  # pairs that lack a reply for a member
    read_differently: int = 0  # replies in which a person would read another choice than the official rule does
    as_read: Figures | None = None  # by that reading, if there are any
    no_image: Figures | None = None  # from the question alone
    notes: list[str] = []
    versus: "Score | None" = None
    difference: Difference | None = None  # this score less `versus`


def _official(reply: str, pair: Pair) -> str | None:
    return None if _is_error(reply) else letter_in(reply)


def _as_read(reply: str, pair: Pair) -> str | None:
    options = dict(zip(LETTERS, pair.options, strict=False)) or dict.fromkeys(LETTERS, "")
    return None if _is_error(reply) else choice_in(reply, options)


def _is_error(reply: str) -> bool:
    return reply.strip().startswith(FAILED)


def mark(pairs: Sequence[Pair], replies: Replies, read: Callable[[str, Pair], str | None] = _official) -> Marks:
    """Mark the replies as right or wrong, for each pair that has both."""
    return {
        pair.id: Mark(
            a=read(replies[pair.id, "A"], pair) == pair.answer_a,
            b=read(replies[pair.id, "B"], pair) == pair.answer_b,
            item=(pair.source_id, pair.question) if pair.source_id else pair.id,
        )
        for pair in pairs
        if (pair.id, "A") in replies and (pair.id, "B") in replies
    }


def score_replies(pairs: Sequence[Pair], replies: Replies) -> Score:
    marks = mark(pairs, replies)
    answered = [pair for pair in pairs if pair.id in marks]
    said = [(replies[pair.id, member], pair) for pair in answered for member in "AB"]
    failed = sum(_is_error(reply) for reply, _ in said)
    read_differently = sum(_official(reply, pair) != _as_read(reply, pair) for reply, pair in said)
    by_category: dict[str, Marks] = {}
    for pair in answered:
        by_category.setdefault(pair.category or "", {})[pair.id] = marks[pair.id]
    return Score(
        **figures_of(marks).model_dump(),
        categories={name: figures_of(by_category[name]) for name in sorted(by_category)},
        no_letter=sum(_official(reply, pair) is None for reply, pair in said) - failed,
        failed=failed,
        left_out=[pair.id for pair in pairs if pair.id not in marks],
        read_differently=read_differently,
        as_read=figures_of(mark(pairs, replies, _as_read)) if read_differently else None,
    )


def figures_of(marks: Marks) -> Figures:
    rates = {name: _rate(marks, measure) for name, measure in _MEASURES.items()}
    shares = {name: rate.percent for name, rate in rates.items()}
    intervals = {name: rate.interval for name, rate in rates.items()}
    return Figures.model_validate({"pairs": len(marks), "intervals": intervals} | shares)


def _rate(marks: Marks, measure: Callable[[bool, bool], bool]) -> Rate:
    rate = Rate.over_groups((one.item, measure(one.a, one.b)) for one in marks.values())
    if 0 < rate.count < rate.total:
        return rate
    # Where all pairs fare alike, nothing shows that an item's pairs are worth more than one.
    return Rate.of(rate.count, rate.total, overlap=rate.total / len({one.item for one in marks.values()}))


def compare(first: Marks, second: Marks) -> Difference:
    shared = [(first[key], second[key]) for key in first if key in second]
    sizes = Counter(ours.item for ours, _ in shared)
    usual_size = fmean(sizes.values())
    means, intervals, p_values = {}, {}, {}
    for name, measure in _MEASURES.items():
        gaps = dict.fromkeys(sizes, 0)  # by item: the first's pairs less the second's
        for ours, theirs in shared:
            gaps[ours.item] += measure(ours.a, ours.b) - measure(theirs.a, theirs.b)
        mean = sum(gaps.values()) / len(shared)
        means[name] = percent(mean)
        # A value for each item, such that they have the pairs' mean. An item's only pair gives its own gap.
        intervals[name] = mean_interval([mean + (gap - mean * sizes[item]) / usual_size for item, gap in gaps.items()])
        wins, losses = sum(gap > 0 for gap in gaps.values()), sum(gap < 0 for gap in gaps.values())
        p_values[name] = float(f"{sign_test(wins, losses):.3g}")
    return Difference(pairs=len(shared), intervals=intervals, p_values=p_values, **means)
