"""The interval for a share of a finite set, from a sample that may end at any time."""

from bisect import bisect_left
from math import lgamma, log

from crossworld.rates import Rate, percent

_MISS = 0.05  # the chance that the interval ever misses the true share
# A beta prior that expects most pairs to be good. It decides where the interval is narrowest, and not whether it holds.
_PRIOR_GOOD, _PRIOR_BAD = 4, 1


def rate_in_sample(good: int, drawn: int, size: int) -> Rate:
    """The share of good ones among `drawn` out of `size`, with a 95% interval that holds at every length at once.

    A reviewer watches the figure and stops at will. Wilson's interval then misses far more often than 1 time in 20.
    This one keeps each number of good ones in the set that makes the sample at least a twentieth as likely as the
    prior does. For the true number, Ville's inequality bounds the chance of ever falling below that.
    """
    if not drawn:
        return Rate.of(0, 0)
    bad = drawn - good
    log_chance_by_prior = _log_beta(_PRIOR_GOOD + good, _PRIOR_BAD + bad) - _log_beta(_PRIOR_GOOD, _PRIOR_BAD)

    def is_plausible(good_in_set: int) -> bool:
        log_chance = _log_ways(good_in_set, good) + _log_ways(size - good_in_set, bad) - _log_ways(size, drawn)
        return log_chance > log(_MISS) + log_chance_by_prior

    # The chance falls steadily to both sides of the likeliest number, so each end can be found by bisection.
    likeliest = min(size, good * (size + 1) // drawn)
    downwards, upwards = range(likeliest, good - 1, -1), range(likeliest, size - bad + 1)
    low, high = (
        numbers[bisect_left(numbers, True, key=lambda number: not is_plausible(number)) - 1]
        for numbers in (downwards, upwards)
    )
    share = good / drawn
    interval = percent(min(share, low / size)), percent(max(share, high / size))
    return Rate(count=good, total=drawn, percent=percent(share), interval=interval)


def _log_ways(size: int, drawn: int) -> float:
    """The logarithm of the number of ways to draw so many in order."""
    return lgamma(size + 1) - lgamma(size - drawn + 1)


def _log_beta(a: float, b: float) -> float:
    return lgamma(a) + lgamma(b) - lgamma(a + b)
