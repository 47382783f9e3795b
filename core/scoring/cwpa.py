"""CWBench's scores, in percent. The pair is the unit of every interval."""

from collections.abc import Callable, Sequence
from statistics import fmean

from pydantic import BaseModel

from crossworld.answers import letter_in
from crossworld.rates import mean_interval, percent, sign_test, wilson
from crossworld.release.pairs import Pair
from crossworld.scoring.predictions import FAILED, Replies

Right = dict[str, tuple[bool, bool]]  # by pair: whether each member was answered rightly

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
    no_image: Figures | None = None  # from the question alone
    notes: list[str] = []
    versus: "Score | None" = None
    difference: Difference | None = None  # this score less `versus`


def marked(pairs: Sequence[Pair], replies: Replies) -> Right:
    return {
        pair.id: (_letter(replies[pair.id, "A"]) == pair.answer_a, _letter(replies[pair.id, "B"]) == pair.answer_b)
        for pair in pairs
        if (pair.id, "A") in replies and (pair.id, "B") in replies
    }


def score_replies(pairs: Sequence[Pair], replies: Replies) -> Score:
    right = marked(pairs, replies)
    said = [replies[pair_id, member] for pair_id in right for member in "AB"]
    failed = sum(text.strip().startswith(FAILED) for text in said)
    by_category: dict[str, Right] = {}
    for pair in sorted((pair for pair in pairs if pair.id in right), key=lambda pair: pair.category or ""):
        by_category.setdefault(pair.category or "", {})[pair.id] = right[pair.id]
    return Score(
        **figures_of(right).model_dump(),
        categories={name: figures_of(own) for name, own in by_category.items()},
        no_letter=sum(_letter(text) is None for text in said) - failed,
        failed=failed,
        left_out=[pair.id for pair in pairs if pair.id not in right],
    )


def figures_of(right: Right) -> Figures:
    counts = {name: sum(measure(*both) for both in right.values()) for name, measure in _MEASURES.items()}
    shares = {name: percent(count / len(right)) for name, count in counts.items()}
    intervals = {name: list(map(percent, wilson(count, len(right)))) for name, count in counts.items()}
    return Figures.model_validate({"pairs": len(right), "intervals": intervals} | shares)


def compare(ours: Right, theirs: Right) -> Difference:
    shared = [key for key in ours if key in theirs]
    gaps = {
        name: [measure(*ours[key]) - measure(*theirs[key]) for key in shared] for name, measure in _MEASURES.items()
    }
    return Difference.model_validate(
        {name: percent(fmean(gap)) for name, gap in gaps.items()}
        | {
            "pairs": len(shared),
            "intervals": {name: mean_interval(gap) for name, gap in gaps.items()},
            "p_values": {name: float(f"{sign_test(gap.count(1), gap.count(-1)):.3g}") for name, gap in gaps.items()},
        }
    )


def _letter(reply: str) -> str | None:
    return None if reply.strip().startswith(FAILED) else letter_in(reply)
