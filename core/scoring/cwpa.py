"""CWBench's scores, in percent. The pair is the unit of every interval."""

import math
from collections.abc import Sequence

from pydantic import BaseModel

from crossworld.answers import letter_in
from crossworld.release.pairs import Pair
from crossworld.scoring.predictions import Replies

_FAILED = "[API_ERROR]", "[FUTURE_ERROR]"
_Z = 1.96


class Figures(BaseModel):
    pairs: int
    accuracy_a: float
    accuracy_b: float
    cwpa: float  # both members right
    cwfr: float  # exactly one right: accuracy A + accuracy B - 2 × CWPA
    intervals: dict[str, tuple[float, float]]  # 95%, by the figure's name


class Score(Figures):
    categories: dict[str, Figures]
    no_letter: int  # replies that count as wrong for naming no option
    failed: int  # and for being an error's message
    left_out: list[str]  # pairs that lack a reply for a member


def score_replies(pairs: Sequence[Pair], replies: Replies) -> Score:
    whole = [pair for pair in pairs if (pair.id, "A") in replies and (pair.id, "B") in replies]
    said = {pair.id: [replies[pair.id, member].strip() for member in "AB"] for pair in whole}
    letters = {
        key: [None if text.startswith(_FAILED) else letter_in(text) for text in both] for key, both in said.items()
    }
    right = {pair.id: (letters[pair.id][0] == pair.answer_a, letters[pair.id][1] == pair.answer_b) for pair in whole}
    failed = sum(text.startswith(_FAILED) for both in said.values() for text in both)
    categories = sorted({pair.category or "" for pair in whole})
    return Score(
        **_figures(list(right.values())).model_dump(),
        categories={name: _figures([right[pair.id] for pair in whole if pair.category == name]) for name in categories},
        no_letter=sum(both.count(None) for both in letters.values()) - failed,
        failed=failed,
        left_out=[pair.id for pair in pairs if pair.id not in right],
    )


def wilson(count: int, total: int, z: float = _Z) -> tuple[float, float]:
    """The interval for a share. Written out because scipy.stats takes longer to import than scoring takes."""
    middle, half = count + z * z / 2, z * math.sqrt(count * (total - count) / total + z * z / 4)
    return max(0, (middle - half) / (total + z * z)), min(1, (middle + half) / (total + z * z))


def _figures(right: Sequence[tuple[bool, bool]]) -> Figures:
    counts = {
        "accuracy_a": sum(a for a, _ in right),
        "accuracy_b": sum(b for _, b in right),
        "cwpa": sum(a and b for a, b in right),
        "cwfr": sum(a != b for a, b in right),
    }
    shares = {name: round(100 * count / len(right), 2) for name, count in counts.items()}
    intervals = {name: [round(100 * end, 2) for end in wilson(count, len(right))] for name, count in counts.items()}
    return Figures.model_validate({"pairs": len(right), "intervals": intervals} | shares)
