"""The file of verdicts, and the precision that they give."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import combinations
from statistics import fmean

import pytest
from hypothesis import given
from hypothesis import strategies as st
from review_precision import IMPARTIAL, PARTIAL, simulate
from support.scenes import read_rows

from crossworld.errors import InputError
from crossworld.rates import percent
from crossworld.run.reviews import Review, ReviewRecord, Reviews, Verdicts
from crossworld.run.sampling import rate_in_sample

PAIRS = [f"{number:02}" for number in range(28)]


def judge(verdicts, pairs, bad=(), sampled=False):
    for pair in pairs:
        verdicts.take(Review(pair=pair, verdict="reject" if pair in bad else "accept", sampled=sampled))


def counts(verdicts, pairs=PAIRS):
    rate = verdicts.record(pairs).precision
    return rate.count, rate.total


@given(st.integers(0, 130))
def test_a_crash_in_the_middle_of_a_line_loses_no_other_verdict(tmp_path_factory, cut):
    path = tmp_path_factory.mktemp("reviews") / "reviews.jsonl"
    for pair in "ab":
        Reviews(path).add(Review(pair=pair, verdict="reject"))
    path.write_bytes(kept := path.read_bytes()[:cut])
    Reviews(path).add(Review(pair="c", verdict="accept"))
    whole = kept.count(b"}")
    assert list(map(Reviews(path).verdict, "abc")) == ["reject"] * whole + [None] * (2 - whole) + ["accept"]


def test_two_reviewers_lose_nothing_and_a_damaged_line_is_named(tmp_path):
    path = tmp_path / "reviews.jsonl"
    both = Reviews(path), Reviews(path)
    list(ThreadPoolExecutor(2).map(lambda n: both[n % 2].add(Review(pair=str(n), verdict="accept")), range(40)))
    both[0].refresh()
    assert len(read_rows(path)) == both[0].record(map(str, range(40))).accepted == 40
    path.write_text("oops\n" + path.read_text())
    with pytest.raises(InputError, match="line 1"):
        Reviews(path)


@pytest.mark.parametrize("sampled", [True, False])
def test_a_verdict_on_every_pair_gives_the_exact_share_whatever_the_view(sampled):
    judge(verdicts := Verdicts(), PAIRS[25:], bad=["27"])
    judge(verdicts, PAIRS[:25], sampled=sampled)
    assert counts(verdicts) == (27, 28) and verdicts.record(PAIRS).figure == (96.43, 96.43, 96.43, "")


def test_pairs_picked_by_eye_count_only_where_the_sample_comes_to_them():
    judge(verdicts := Verdicts(), ["00", "02", "09"], bad=PAIRS)
    assert verdicts.record(PAIRS).figure is None
    judge(verdicts, ["01"], sampled=True)
    assert counts(verdicts) == (1, 3)
    judge(verdicts, ["03"], bad=PAIRS)
    assert counts(verdicts) == (1, 3)
    judge(verdicts, ["04"], sampled=True)
    assert counts(verdicts) == (2, 5)
    verdicts.take(Review(pair="04", verdict=None))
    assert counts(verdicts) == (1, 3)


def test_a_sample_that_has_passed_by_new_pairs_gives_no_figure_until_it_goes_on():
    judge(verdicts := Verdicts(), PAIRS[:10], sampled=True)
    more = [*PAIRS, "03+", "07+"]
    assert verdicts.record(more).figure is None and verdicts.record(more).sample_is_behind
    judge(verdicts, ["03+"], bad=more, sampled=True)
    assert counts(verdicts, more) == (8, 9) and not verdicts.record(more).sample_is_behind


def test_no_figure_is_told_that_the_verdicts_rule_out():
    judge(verdicts := Verdicts(), PAIRS[:10], sampled=True)
    judge(verdicts, PAIRS[21:], bad=PAIRS)
    figure = verdicts.record(PAIRS).figure
    assert (figure.text, figure.high) == ("at most 75.0%", 75)
    written = verdicts.record(PAIRS).model_dump()
    told = {"count": 10, "total": 10, "percent": 75, "interval": (figure.low, 75), "qualifier": "at most"}
    assert written["precision"] == told and ReviewRecord.model_validate(written).figure == figure
    nearly_all = ReviewRecord(rejected=1, precision=rate_in_sample(4999, 5000, 5000), accepted=4999, unseen=0)
    assert nearly_all.figure.text == "99.9%"


def test_the_record_of_an_earlier_version_keeps_its_figure():
    old = {"rejected": 1, "precision": {"count": 2, "total": 3, "percent": 66.67, "interval": [20.77, 93.85]}}
    assert ReviewRecord.model_validate(old).figure == (66.67, 20.77, 93.85, "")


@pytest.mark.parametrize("picks_first", [True, False])
def test_over_all_orders_picking_the_bad_pairs_leaves_no_bias(picks_first):
    pairs, shares = PAIRS[:9], []
    for bad in combinations(pairs, 3):
        judge(verdicts := Verdicts(), bad if picks_first else [], bad)
        judge(verdicts, [pair for pair in pairs if not verdicts.verdict(pair)][:2], bad, sampled=True)
        judge(verdicts, bad, bad)
        good, drawn = counts(verdicts, pairs)
        shares.append(good / drawn)
    assert fmean(shares) == pytest.approx(6 / 9)


def test_the_exact_chance_that_the_interval_ever_misses_is_under_one_in_twenty():
    size = 60
    intervals = {(good, n): rate_in_sample(good, n, size).interval for n in range(size + 1) for good in range(n + 1)}

    def chance_to_never_miss(good_in_set):
        chances = {0: 1}  # of having drawn so many good pairs, with no miss so far
        for drawn in range(size):
            after = Counter()
            for good, chance in chances.items():
                next_is_good = (good_in_set - good) / (size - drawn)
                after.update({good + 1: chance * next_is_good, good: chance * (1 - next_is_good)})
            chances = {
                good: chance
                for good, chance in after.items()
                if intervals[good, drawn + 1][0] <= percent(good_in_set / size) <= intervals[good, drawn + 1][1]
            }
        return sum(chances.values())

    assert 0.95 <= min(map(chance_to_never_miss, range(size + 1))) < 0.97  # nor is it needlessly wide


@pytest.mark.parametrize("reviewer", IMPARTIAL + PARTIAL)
def test_simulated_reviewers_get_an_interval_that_covers_and_no_bias_unless_they_stop_for_it(reviewer):
    outcome = simulate(reviewer, trials=400 if reviewer in IMPARTIAL else 50, pairs=100, n=18, good_share=0.8)
    assert outcome.coverage >= 95 and outcome.width < 50
    assert reviewer in PARTIAL or abs(outcome.bias) < 4 * outcome.standard_error < 3
