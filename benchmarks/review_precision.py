"""Simulate reviewers who mix the random sample with pairs picked by eye, and see how true the precision comes out."""

import argparse
import random
from statistics import fmean, stdev
from typing import NamedTuple

from crossworld.app.cli.display import print_table
from crossworld.rates import Rate, percent
from crossworld.run.reviews import Review, Verdicts


class Sitting:
    """A run whose pairs are known to be good or bad, and a reviewer who judges them rightly."""

    def __init__(self, seed, pairs, good_share):
        self.chance, self.verdicts = random.Random(seed), Verdicts()
        self.size, self.is_good, self.looks = pairs, {}, {}
        self.add_pairs(pairs, good_share)

    def add_pairs(self, count, good_share):
        for _ in range(count):
            pair = f"{self.chance.getrandbits(64):016x}"
            self.is_good[pair] = self.chance.random() < good_share
            self.looks[pair] = self.is_good[pair] + self.chance.random() * 1.2  # nearly all bad ones look worst
        self.order = sorted(self.is_good)

    @property
    def truth(self):
        return percent(fmean(self.is_good.values()))

    @property
    def record(self):
        return self.verdicts.record(self.order)

    def open_pairs(self):
        return [pair for pair in self.order if not self.verdicts.verdict(pair)]

    def judge(self, pairs, sampled):
        for pair in pairs:
            self.verdicts.take(Review(pair=pair, verdict="accept" if self.is_good[pair] else "reject", sampled=sampled))

    def sample(self, count):
        self.judge(self.open_pairs()[:count], sampled=True)

    def pick(self, count, best=False):
        self.judge(sorted(self.open_pairs(), key=self.looks.get, reverse=best)[:count], sampled=False)

    def sample_until(self, is_content, at_least, at_most):
        self.sample(at_least)
        for pair in self.open_pairs()[: at_most - at_least]:
            if is_content(self.record.precision, pair):
                break
            self.judge([pair], sampled=True)


def samples_only(sitting, n):
    sitting.sample(n)


def picks_bad_pairs_then_samples(sitting, n):
    sitting.pick(sitting.size // 10)
    sitting.sample(n)


def picks_good_pairs_then_samples(sitting, n):
    sitting.pick(sitting.size // 2, best=True)
    sitting.sample(n // 2)


def samples_then_picks_bad_pairs(sitting, n):
    sitting.sample(n)
    sitting.pick(sitting.size // 10)


def switches_views_and_stops_at_random(sitting, n):
    for _ in range(sitting.chance.randint(2, 8)):
        sitting.pick(sitting.chance.randint(0, sitting.size // 25))
        sitting.sample(sitting.chance.randint(1, n // 3))


def samples_across_a_rebuild_that_adds_worse_pairs(sitting, n):
    sitting.sample(n)
    sitting.add_pairs(sitting.size, good_share=0.6)
    sitting.pick(sitting.size // 10)
    sitting.sample(sitting.chance.randint(1, 2 * n))


def stops_at_a_pair_that_looks_bad(sitting, n):
    sitting.sample_until(lambda _, pair: not sitting.is_good[pair], at_least=n, at_most=2 * n)


def stops_once_the_figure_flatters(sitting, n):
    goal = sitting.truth + 3
    sitting.sample_until(lambda rate, _: rate.percent >= goal, at_least=n // 2, at_most=2 * n)


def stops_once_a_usual_interval_would_miss(sitting, n):
    truth = sitting.truth
    sitting.sample_until(lambda rate, _: not _holds(_wilson(rate), truth), at_least=1, at_most=2 * n)


# When these stop does not depend on what the sample shows.
IMPARTIAL = [
    samples_only,
    picks_bad_pairs_then_samples,
    picks_good_pairs_then_samples,
    samples_then_picks_bad_pairs,
    switches_views_and_stops_at_random,
    samples_across_a_rebuild_that_adds_worse_pairs,
]
PARTIAL = [stops_at_a_pair_that_looks_bad, stops_once_the_figure_flatters, stops_once_a_usual_interval_would_miss]


class Outcome(NamedTuple):
    """In percent, or in points of it."""

    bias: float
    standard_error: float  # of the bias
    coverage: float
    width: float
    wilson_coverage: float


def simulate(reviewer, trials, pairs, n, good_share):
    errors, covered, widths, wilson_covered = [], [], [], []
    for seed in range(trials):
        reviewer(sitting := Sitting(seed, pairs, good_share), n)
        record, truth = sitting.record, sitting.truth
        errors.append(record.precision.percent - truth)
        covered.append(_holds((record.figure.low, record.figure.high), truth))
        widths.append(record.figure.high - record.figure.low)
        wilson_covered.append(_holds(_wilson(record.precision), truth))
    error = stdev(errors) / trials**0.5
    return Outcome(fmean(errors), error, 100 * fmean(covered), fmean(widths), 100 * fmean(wilson_covered))


def _wilson(rate):
    return Rate.of(rate.count, rate.total).interval


def _holds(interval, truth):
    return interval[0] <= truth <= interval[1]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=2000)
    parser.add_argument("--pairs", type=int, default=500)
    parser.add_argument("--sample", type=int, default=50, help="about how many pairs a reviewer samples")
    parser.add_argument("--good-share", type=float, default=0.85)
    args = parser.parse_args()
    rows = []
    for reviewer in IMPARTIAL + PARTIAL:
        outcome = simulate(reviewer, args.trials, args.pairs, args.sample, args.good_share)
        rows.append([reviewer.__name__.replace("_", " "), *(f"{value:.2f}" for value in outcome)])
    print_table(["a reviewer who", "bias", "its standard error", "coverage", "width", "Wilson's coverage"], rows)


if __name__ == "__main__":
    main()
