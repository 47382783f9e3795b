"""The items that have been read, and wait for a quota to want them."""

from collections import defaultdict, deque
from collections.abc import Callable, Sequence

from crossworld.categories import DIRECTIONS_OF, MORE_AND_FEWER, Category, Direction
from crossworld.gen.options import refers_to_others
from crossworld.records import Aim, Case
from crossworld.run.quotas import Way
from crossworld.text.keys import normalise
from crossworld.text.questions import category_of, count_named, direction_of, sure_category_of

Ways = tuple[Way, ...]  # those that an item can be made to go in


class Waiting:
    """Each queue is in the order of the source."""

    def __init__(self, writable: Sequence[str]) -> None:
        """`writable` are the categories in which the planner can write a question."""
        self._writable = writable
        self._sorted: dict[tuple[Category, Ways], deque[Case]] = defaultdict(deque)
        self._unsorted: dict[Category, deque[Case]] = defaultdict(deque)  # by a guess, until the planner has told
        self._bare: dict[tuple[Category, ...], deque[Case]] = defaultdict(deque)  # by the categories declined for them

    def add(self, case: Case) -> None:
        item = case.task
        if case.aim and item.category in (None, case.aim.category):
            self._sorted[case.aim.category, (case.aim.direction,)].append(case)
        elif item.is_bare and not item.category:
            self.add_bare(case, declined=())
        elif known := _known_without_a_planner(case):
            case.aim = Aim(category=known[0])
            self._sorted[known].append(case)
        else:
            self._unsorted[item.category or category_of(item.without_hint, (item.answer, item.answer))].append(case)

    def add_planned(self, case: Case, category: Category, way: Way) -> None:
        """Add an item whose first plan has shown what it would give."""
        case.aim = Aim(category=category)
        can_go_either_way = way in MORE_AND_FEWER and not case.task.instruction
        self._sorted[category, _ways_of(case, category) if can_go_either_way else (way,)].append(case)

    def add_bare(self, case: Case, declined: tuple[Category, ...]) -> None:
        self._bare[declined].append(case)

    def take_unsorted(self, guesses: Sequence[Category], count: int) -> list[Case]:
        taken: list[Case] = []
        while len(taken) < count and (queues := [self._unsorted[one] for one in guesses if self._unsorted[one]]):
            taken.append(min(queues, key=lambda queue: queue[0].number).popleft())
        return taken

    def take(self, categories: Sequence[Category], rank: Callable[[Way], int | None]) -> Case | None:
        """The next item for one of these categories, with its aim. A bare photo gets the first that it can.

        `rank` is lower for a direction that is needed more, and None for one that is too far ahead.
        """
        offers = []
        for (category, ways), queue in self._sorted.items():
            if queue and category in categories:
                ranked = [(place, way) for way in ways if (place := rank(way)) is not None]
                offers += [(place, queue[0].number, queue, category, way) for place, way in ranked]
        if not offers:
            return self._take_bare(categories, rank)
        _, _, queue, category, way = min(offers, key=lambda offer: offer[:2])
        case = queue.popleft()
        case.aim = Aim(category=category, direction=way, declined=case.aim.declined if case.aim else ())
        return case

    def _take_bare(self, categories: Sequence[Category], rank: Callable[[Way], int | None]) -> Case | None:
        for category in categories:
            queues = [(declined, queue) for declined, queue in self._bare.items() if queue and category not in declined]
            if queues and category in self._writable:
                declined, queue = min(queues, key=lambda one: one[1][0].number)
                ranks = {way: rank(way) for way in DIRECTIONS_OF.get(category, (None,))}
                way = min((way for way in ranks if ranks[way] is not None), key=lambda way: ranks[way] or 0)
                case = queue.popleft()
                case.aim = Aim(category=category, direction=way, declined=declined)
                return case
        return None


def _known_without_a_planner(case: Case) -> tuple[Category, Ways] | None:
    item = case.task
    category = item.category or sure_category_of(item.without_hint, item.answer)
    if case.supplied and item.edited_answer:
        category = item.category or category_of(item.question, (item.answer, item.edited_answer))
    if not category or (category is Category.COUNT and item.instruction and not item.edited_answer):
        return None
    return category, _ways_of(case, category)


def _ways_of(case: Case, category: Category) -> Ways:
    item = case.task
    if item.is_bare:
        return DIRECTIONS_OF.get(category, (None,))
    if item.edited_answer:
        targets = [item.edited_answer]
    elif item.choices:
        targets = [option for option in item.choices if option != item.answer and not refers_to_others(option)]
    elif (count := count_named(item.answer)) is not None:  # its options will be the neighbours
        targets = [str(number) for number in (count + 1, count - 1) if number >= 0]
    else:
        targets = ["no" if normalise(item.answer) == "yes" else "yes"]
    ways = {direction_of(category, item.answer, target) for target in targets}
    return tuple(way for way in Direction if way in ways) or (None,)
