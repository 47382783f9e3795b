"""Filling quotas: in rounds, the items that are needed most are edited, until all are full or no item is left.

What a round takes depends only on the source and on earlier results, not on the shards or the workers. So a build
that is repeated or resumed, or that runs on Ray, makes the same choices.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice

from crossworld.categories import Category
from crossworld.flows.build.waiting import Waiting
from crossworld.rates import wilson
from crossworld.reasons import Reason, Stop
from crossworld.records import Case
from crossworld.run.folder import line_of
from crossworld.run.history import History
from crossworld.run.quotas import Quota, Way, quotas_for, way_of
from crossworld.run.reviews import Reviews
from crossworld.settings import Settings
from crossworld.system.progress import note

Work = Callable[[Sequence[Case]], Iterable[Case]]  # gives worked-on copies, and leaves the cases as they are

_FIRST_ROUND = 64  # items for each quota. A later round takes as many as all before it, while the yield is in doubt.
_ROWS_AT_ONCE = 256
_FEWEST_TO_SORT, _MOST_TO_SORT = 16, 4096
_NOT_NEEDED = Stop(reason=Reason.QUOTA_FULL)


@dataclass(eq=False)
class _Progress:
    """What this build has done for one quota."""

    quota: Quota
    pairs: list[tuple[tuple[int, int], Way]] = field(default_factory=list)  # the new ones, by item and variant
    tried: Counter[Way] = field(default_factory=Counter)  # items, by the direction that they were taken for
    fruitful: Counter[Way] = field(default_factory=Counter)  # those of them that gave a pair
    gained: Counter[Way] = field(default_factory=Counter)  # and their pairs
    by_category: Counter[Category] = field(default_factory=Counter)  # items that were tried

    @property
    def kept(self) -> Counter[Way]:
        return Counter(way for _, way in self.pairs)

    @property
    def missing(self) -> int:
        return max(0, self.quota.size - round(self.quota.filled_by(self.kept)))

    def hoped_for(self, way: Way, variants: int) -> float:
        """The pairs to expect of an item. It errs high: too few items cost another round, too many cost edits."""
        share = wilson(self.fruitful[way], self.tried[way])[1] if self.tried[way] else 1
        return share * (self.gained[way] + variants) / (self.fruitful[way] + 1)


class Filling:
    def __init__(self, settings: Settings, history: History, writable: Sequence[str], sort: Work, make: Work) -> None:
        """`sort` takes items as far as their first plan, and `make` to the end."""
        self._settings, self._history, self._sort, self._make = settings, history, sort, make
        self._reviews = Reviews(history.run.reviews)
        self.quotas = quotas_for(settings.quota, settings.pairs, settings.balance)
        self._progress = [_Progress(quota) for quota in self.quotas]
        self._progress_of = {category: one for one in self._progress for category in one.quota.categories}
        self._waiting = Waiting(writable)
        self._lines: dict[tuple[int, int], bytes] = {}  # by item and variant; as text, which takes far less memory
        self._unread: Iterator[Case] = iter(())
        self._sorted_items = 0

    @property
    def pairs(self) -> int:
        """How many pairs it expects the release to hold."""
        return sum(one.quota.shipped.total() + len(list(one.quota.choose(one.pairs))) for one in self._progress)

    def work_through(self, cases: Iterator[Case]) -> None:
        """Take up the run's pairs, then its failures, and only then new items. So a repeated command edits none."""
        others = self._take_up_earlier_pairs(cases)
        tried = self._history.tried_with_an_aim
        self._queue(case for case in others if case.photo and case.item_key in tried)
        self._edit_in_rounds()
        self._queue(case for case in others if not (case.photo and case.item_key in tried))
        self._unread = cases
        self._edit_in_rounds()

    def cases(self) -> Iterator[Case]:
        """All that were read, in order. A pair beyond its quota is held in reserve."""
        chosen = {key for one in self._progress for key in one.quota.choose(sorted(one.pairs))}
        surplus = {key for one in self._progress for key, _ in one.pairs} - chosen
        for key in sorted(self._lines):
            case = Case.model_validate_json(self._lines[key])
            if key in surplus or case.outcome == "open":
                case.stop = _NOT_NEEDED
            yield case

    @property
    def _wanted(self) -> list[_Progress]:
        return [one for one in self._progress if one.quota.size]

    def _edit_in_rounds(self) -> None:
        while chosen := self._next_round():
            self._edit(chosen)
            filled = (f"{one.quota.name} {one.quota.size - one.missing:,}/{one.quota.size:,}" for one in self._wanted)
            note(f"Quotas: {', '.join(filled)}")

    def _take_up_earlier_pairs(self, cases: Iterator[Case]) -> list[Case]:
        """Put the run's pairs through today's checks, so that none loses its place. Gives the other rows read."""
        history, read = self._history, []
        unseen = {*history.last_variant, *history.tried_with_an_aim}
        while unseen and (case := next(cases, None)):
            read.append(case)
            if case.photo:
                unseen.discard(case.item_key)
        merged = history.merge_with(read, self._settings.drop_earlier)
        again = [
            case
            for case, number in zip(read, merged.numbers, strict=True)
            if not case.stop and (number in history.verified or case.item_key in history.last_variant)
        ]
        redone = list(self._make(again))
        self._count_staying(merged.staying, redone)
        for case in redone:
            self._record(case)
        numbers = {case.number for case in again}
        return [case for case in read if case.number not in numbers]

    def _count_staying(self, not_read: set[int], redone: Sequence[Case]) -> None:
        """Count the pairs that ship whatever this build finds: those in test, and those that it cannot judge."""
        is_error = {case.content: case.outcome == "error" for case in redone if case.photo}
        for pair in self._history.run.cases():
            stays = pair.is_pair and (pair.test_order or is_error.get(pair.content, pair.number in not_read))
            if stays and self._would_ship(pair):
                self._progress_of[pair.plan.category].quota.shipped[way_of(pair)] += 1

    def _would_ship(self, pair: Case) -> bool:
        is_left_out = pair.content in self._history.dropped or pair.content in self._history.repeated
        return not is_left_out and self._reviews.verdict(pair.pair_key) != "reject"

    def _queue(self, cases: Iterable[Case]) -> None:
        for case in cases:
            if case.aim and not self._progress_of[case.aim.category].quota.size and case.task.is_bare:
                case.aim, case.dropped_questions = None, ()  # it was tried for a category that is no longer wanted
            if not case.stop and case.content not in self._history.test:
                self._waiting.add(case)
            self._lines[case.number, 1] = line_of(case)

    def _record(self, case: Case) -> bool:
        """Keep a finished case. Returns whether it is a pair that counts."""
        self._lines[case.number, case.variant] = line_of(case)
        if case.outcome != "kept" or case.content in self._history.test or not self._would_ship(case):
            return False
        progress = self._progress_of[case.plan.category]
        if case.content in self._history.train and not self._settings.drop_earlier:
            progress.quota.shipped[way_of(case)] += 1
        else:
            progress.pairs.append(((case.number, case.variant), way_of(case)))
        return True

    def _next_round(self) -> list[Case]:
        """The items to edit next. Each goes to the quota that is expected to be least full."""
        expected: dict[_Progress, dict[Way, float]] = {one: defaultdict(float, one.kept) for one in self._wanted}
        room = {one: max(_FIRST_ROUND, one.tried.total()) for one in expected}
        chosen = []

        def fullness(one: _Progress) -> float:
            return one.quota.filled_by(expected[one]) / one.quota.size

        while hungry := [one for one in expected if room[one] and fullness(one) < 1]:
            neediest = min(hungry, key=fullness)
            if case := self._take_for(neediest, expected[neediest]):
                chosen.append(case)
                room[neediest] -= 1
            elif not self._find_more(neediest):
                room[neediest] = 0
        return sorted(chosen, key=lambda case: case.number)

    def _take_for(self, progress: _Progress, expected: dict[Way, float]) -> Case | None:
        variants = self._settings.variants

        def rank(way: Way) -> int | None:
            lead = progress.quota.lead(expected, way)
            if lead > 0 and lead + progress.hoped_for(way, variants) > 1:
                return None
            return 0 if lead <= -1 else 1

        categories = sorted(progress.quota.categories, key=progress.by_category.__getitem__)
        case = self._waiting.take(categories, rank)
        if case and case.aim:
            progress.by_category[case.aim.category] += 1
            expected[case.aim.direction] += progress.hoped_for(case.aim.direction, variants)
        return case

    def _find_more(self, progress: _Progress) -> bool:
        """Get more items ready, at the least cost in model calls. Returns whether there were any."""
        count = min(max(_FEWEST_TO_SORT, 2 * progress.missing, math.ceil(self._sorted_items / 4)), _MOST_TO_SORT)
        unsorted = self._waiting.take_unsorted(progress.quota.categories, count)
        if not unsorted and (rows := list(islice(self._unread, _ROWS_AT_ONCE))):
            self._queue(rows)
            return True
        unsorted = unsorted or self._waiting.take_unsorted(tuple(Category), count)  # the guesses may be wrong
        self._sorted_items += len(unsorted)
        for case, planned in zip(unsorted, self._sort(unsorted), strict=True):
            if planned.stop:
                self._record(planned)
            else:
                self._waiting.add_planned(case, planned.plan.category, way_of(planned))
                self._record(case)
        return bool(unsorted)

    def _edit(self, chosen: Sequence[Case]) -> None:
        pairs: Counter[int] = Counter()
        without_question = set()
        for case in self._make(chosen):
            pairs[case.number] += self._record(case)
            if case.reason is Reason.NO_QUESTION:
                without_question.add(case.number)
        for case in chosen:
            assert case.aim
            progress, way = self._progress_of[case.aim.category], case.aim.direction
            progress.tried[way] += 1
            progress.fruitful[way] += pairs[case.number] > 0
            progress.gained[way] += pairs[case.number]
            declined = (*case.aim.declined, case.aim.category)
            if case.number in without_question and not case.task.category and len(declined) < self._settings.attempts:
                self._waiting.add_bare(case, declined)
