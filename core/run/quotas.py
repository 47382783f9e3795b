"""Quotas: how many pairs of each category are wanted, and which pairs count towards them.

Within a quota, a direction may be ahead of its opposite by one pair. Nothing here reads a file or calls a model.
"""

import math
from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from pydantic import BaseModel

from crossworld.categories import OPPOSITES, Category, Direction, opposite_of
from crossworld.rates import wilson
from crossworld.reasons import Reason
from crossworld.records import Case
from crossworld.text.counting import counted
from crossworld.text.questions import direction_of

Way = Direction | None  # none for an answer that is not yes, no or a count
Key = TypeVar("Key")


@dataclass(eq=False)
class Quota:
    categories: tuple[Category, ...]  # several where they share what is left of --pairs
    size: int
    shipped: Counter[Way] = field(default_factory=Counter)  # pairs of the last release, which stay whatever the mix

    @property
    def name(self) -> str:
        return str(self.categories[0]) if len(self.categories) == 1 else "all others"

    def filled_by(self, new: Mapping[Way, float]) -> float:
        """How many pairs could ship, of the earlier ones and these."""
        filled = self.shipped[None] + new.get(None, 0)
        for way in Direction:
            limit = max(self.shipped[way], self.total(new, opposite_of(way)) + 1)
            filled += min(self.total(new, way), limit)
        return filled

    def total(self, new: Mapping[Way, float], way: Way) -> float:
        return self.shipped[way] + new.get(way, 0)

    def lead(self, new: Mapping[Way, float], way: Way) -> float:
        """By how many pairs a direction is ahead of its opposite."""
        return self.total(new, way) - self.total(new, opposite_of(way)) if way else 0

    def choose(self, pairs: Iterable[tuple[Key, Way]]) -> Iterator[Key]:
        """The first of the new pairs that fill it. One whose direction is ahead waits for one of the opposite."""
        chosen: Counter[Way] = Counter()
        waiting: dict[Way, deque[Key]] = defaultdict(deque)
        for key, its_way in pairs:
            waiting[its_way].append(key)
            for way in (its_way, its_way and opposite_of(its_way)):
                has_room = self.shipped.total() + chosen.total() < self.size
                if waiting[way] and has_room and self.lead(chosen, way) <= 0:
                    chosen[way] += 1
                    yield waiting[way].popleft()


def quotas_for(named: Mapping[Category, int], pairs: int | None, balance: bool) -> list[Quota]:
    """A quota for every category. Those that are not named get what is left of `pairs`: equal shares, or one pool."""
    quotas = [Quota((category,), named[category]) for category in Category if category in named]
    others = tuple(category for category in Category if category not in named)
    left = pairs - sum(named.values()) if pairs else 0
    if others and not balance:
        return [*quotas, Quota(others, left)]
    for place, category in enumerate(others):
        share, remainder = divmod(left, len(others))
        quotas.append(Quota((category,), share + 1 if place < remainder else share))
    return quotas


def way_of(pair: Case) -> Way:
    return direction_of(pair.plan.category, pair.task.answer, pair.plan.target)


class QuotaResult(BaseModel):
    """How far a release meets a quota."""

    name: str
    wanted: int
    pairs: int
    by_direction: dict[Direction, int]
    passed_over: int  # items of its categories that ended as `quota_full`
    items: int  # that the run has read

    @property
    def shortfall(self) -> int:
        return max(0, self.wanted - self.pairs)

    @property
    def scarce(self) -> list[Direction]:
        """The directions whose lack holds their opposites back."""
        counts = self.by_direction
        return [way for way in counts if self.passed_over and counts[way] < counts[opposite_of(way)]]

    def __str__(self) -> str:
        text = f"Quota for {self.name}: {self.pairs:,} of {self.wanted:,}"
        if self.by_direction:
            text += f" ({', '.join(f'{count:,} {way}' for way, count in self.by_direction.items())})"
        if self.pairs > self.wanted:
            return f"{text}. Earlier pairs stay; --drop-earlier lets those in train go."
        return f"{text}. {self._what_it_would_take()}" if self.shortfall else f"{text}."

    def _what_it_would_take(self) -> str:
        balanced = self.pairs - len(self.scarce)  # the pair by which a direction leads comes only once
        if balanced:
            more = math.ceil(self.shortfall * self.items / balanced)
            text = f"Short by {self.shortfall:,}, which would take about {more:,} more items like these."
        else:
            fewest = math.ceil(self.shortfall / wilson(0, max(self.items, 1))[1])
            text = (
                f"Short by {self.shortfall:,}. Items like these may never fill it, and it would take over {fewest:,}."
            )
        if self.scarce:
            ways = " or ".join(f'"{way}"' for way in self.scarce)
            others = counted(self.passed_over, "other was", "others were")
            text += f" It lacks items that go {ways}, so {others} passed over."
        return text


class QuotaCount:
    """Counts a ledger's cases towards the quotas."""

    def __init__(self, quotas: Sequence[Quota]) -> None:
        self._quotas = quotas
        self._pairs: dict[Category, Counter[Way]] = defaultdict(Counter)
        self._passed_over: Counter[Category] = Counter()
        self._items = 0

    def add(self, case: Case) -> None:
        self._items += case.variant == 1
        if case.split:
            self._pairs[case.plan.category][way_of(case)] += 1
        elif case.reason is Reason.QUOTA_FULL and case.aim:
            self._passed_over[case.aim.category] += 1

    def results(self) -> list[QuotaResult]:
        results = []
        for quota in self._quotas:
            ways = sum((self._pairs[category] for category in quota.categories), Counter[Way]())
            if quota.size or ways:
                shown = [way for two in OPPOSITES if any(ways[one] for one in two) for way in two]
                results.append(
                    QuotaResult(
                        name=quota.name,
                        wanted=quota.size,
                        pairs=ways.total(),
                        by_direction={way: ways[way] for way in shown},
                        passed_over=sum(self._passed_over[category] for category in quota.categories),
                        items=self._items,
                    )
                )
        return results
