"""What a pilot promises for the whole source."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from crossworld.rates import wilson
from crossworld.records import Case
from crossworld.run.breakdown import Breakdown, category_before_planning, gave_pair, kind_of, was_tried
from crossworld.run.pilot import Estimate, Forecast

_BARE = "bare photo"


@dataclass(slots=True)
class _Photo:
    """The tried items of one photo and one group. They tend to fare alike, so they count as one observation."""

    items: int = 0
    seconds: float = 0
    pairs: list[tuple[str, str]] = field(default_factory=list)  # the category and kind of each


def forecast(pilot: Iterable[Case], source_size: int) -> Forecast | None:
    """None if the pilot has read the whole source, or has tried no item.

    An item that was read but not tried, as its quota was full or a model failed, is taken to fare like the tried
    ones of its category.
    """
    read: Counter[str] = Counter()
    groups: dict[str, dict[str, _Photo]] = defaultdict(lambda: defaultdict(_Photo))
    group_of: dict[object, str] = {}
    variants, basis = 1, Breakdown()
    for case in pilot:
        basis.add(case)
        group = _BARE if case.item and case.item.is_bare else category_before_planning(case)
        group = group_of.setdefault((case.source, case.origin), group)  # an item's further pairs count with it
        read[group] += case.variant == 1
        if was_tried(case):
            variants = max(variants, case.variant)
            photo = groups[group][case.photo or case.origin]
            photo.items += case.variant == 1
            photo.seconds += case.seconds
            if gave_pair(case):
                photo.pairs.append((case.plan.category.value, kind_of(case.attempt)))
    basis.finish()
    if not 0 < read.total() < source_size:
        return None

    sample, in_source = _Sample(variants), 0.0
    for group, photos in groups.items():
        if tried := sum(photo.items for photo in photos.values()):
            whole = read[group] * source_size / read.total()
            in_source += whole
            sample.weighted += [(whole / tried - 1, photo) for photo in photos.values()]
    if not sample.weighted:
        return None
    pairs = [pair for _, photo in sample.weighted for pair in photo.pairs]
    return Forecast(
        items=round(in_source),
        untried=source_size - round(in_source),
        hours=sum((1 + weight) * photo.seconds for weight, photo in sample.weighted) / 3600,
        by_category={name: sample.estimate(category=name) for name in sorted(dict(pairs))},
        by_kind={kind: sample.estimate(kind=kind) for kind in sorted({kind for _, kind in pairs})},
        basis=basis,
        of_others=sample.estimate(kind=""),
        **dict(sample.estimate()),
    )


@dataclass
class _Sample:
    variants: int  # the most pairs that an item can give
    # Each photo, after the number of untried items that each of its own stands for.
    weighted: list[tuple[float, _Photo]] = field(default_factory=list)

    def estimate(self, category: str | None = None, kind: str | None = None) -> Estimate:
        """The pairs that the whole source gives: all, or those of one category or kind."""
        observed = [
            (weight, photo.items, sum(category in (None, one) and kind in (None, other) for one, other in photo.pairs))
            for weight, photo in self.weighted
        ]
        found = sum(pairs for _, _, pairs in observed)
        rest = sum(weight * items for weight, items, _ in observed)
        room = rest * self.variants  # for the pairs that are still to come
        share = min(1, sum(weight * pairs for weight, _, pairs in observed) / room)

        # The number of independent observations that would tell the share as well as these do.
        worth = rest**2 / sum(weight**2 * items for weight, items, _ in observed)
        spread = sum((weight * (pairs - share * items * self.variants)) ** 2 for weight, items, pairs in observed)
        if spread > 0 and share < 1:
            spread *= len(observed) / max(1, len(observed) - 2)  # few photos understate it
            worth = min(worth * self.variants, share * (1 - share) * room**2 / spread)
        # The rest has its own luck too, which matters where it is not much larger than the pilot.
        worth /= 1 + sum(items for _, items, _ in observed) / rest
        pairs, low, high = (found + round(room * one) for one in (share, *wilson(share * worth, worth)))
        return Estimate(pairs=pairs, low=low, high=high)
