"""WildVision-Bench's arithmetic: a model's answers (B) against a reference (A), as a judge sees them."""

import re
from collections.abc import Mapping, Sequence
from statistics import fmean

from pydantic import BaseModel

from crossworld.rates import Rate, mean_interval, percent

TRIES = 2
VERDICTS = {"A>>B": -2, "A>B": -1, "A=B": 0, "B>A": 1, "B>>A": 2}
_NAMES = {2: "much_better", 1: "better", 0: "tie", -1: "worse", -2: "much_worse"}


class WildVisionScore(BaseModel):
    rows: int  # that count
    reward: float
    reward_interval: tuple[float, float]
    win_rate: Rate
    verdicts: dict[str, int]
    no_verdict: list[str]  # ids of the rows that count as ties for it
    no_reference: list[str] = []  # the rows in these three lists are in no figure
    no_answer: list[str] = []
    errors: list[str] = []
    notes: list[str] = []


def verdict_in(replies: Sequence[str]) -> int | None:
    """Give the points of the first try that names exactly one distinct verdict."""
    for reply in replies[:TRIES]:
        found = set(re.findall(r"\[\[([AB<>=]+)\]\]", reply.rpartition("</think>")[2]))
        if len(found) == 1 and found <= VERDICTS.keys():
            return VERDICTS[found.pop()]
    return None


def score_verdicts(verdicts: Mapping[str, int | None]) -> WildVisionScore:
    """Score the points of each row's verdict. A row with none is a tie."""
    points = [verdict or 0 for verdict in verdicts.values()]
    return WildVisionScore(
        rows=len(points),
        reward=percent(fmean(points) / 2),
        reward_interval=mean_interval([point / 2 for point in points]),
        win_rate=Rate.of(sum(point > 0 for point in points), len(points)),
        verdicts={name: points.count(point) for point, name in _NAMES.items()},
        no_verdict=[row_id for row_id, verdict in verdicts.items() if verdict is None],
    )
