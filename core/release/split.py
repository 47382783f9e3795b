"""Drawing a test split that shares no photo and no question with train."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from crossworld.errors import InputError
from crossworld.system.files import seed_of
from crossworld.text.counting import counted

DEFAULT_TEST_SHARE = 0.2
_DRAWS = 8  # orders in which whole groups are tried before any group is cut


@dataclass(frozen=True)
class Member:
    key: str  # from the pair's content, so that the order of the input cannot matter
    category: str
    ties: frozenset[Hashable]  # pairs that share one, such as a photo or a question, must not straddle the split


@dataclass(frozen=True)
class Split:
    test: frozenset[str]
    dropped: frozenset[str]  # not in test, but tied to a pair that is


def groups_of(count: int, links: Iterable[tuple[int, int]]) -> list[int]:
    """For each of `count` things, the number of the group into which the links chain it."""
    ends = np.array(list(links), int).reshape(-1, 2).T
    graph = coo_array((np.ones(ends.shape[1], bool), tuple(ends)), shape=(count, count))
    return connected_components(graph, directed=False)[1].tolist()


def groups_sharing(ties: Sequence[Iterable[Hashable]]) -> list[int]:
    """As `groups_of`, for things that are linked when they have a tie in common."""
    first: dict[Hashable, int] = {}
    return groups_of(len(ties), ((n, first.setdefault(tie, n)) for n, own in enumerate(ties) for tie in own))


def draw(members: Sequence[Member], size: int, seed: int, max_share: float = 1, cut: bool = True) -> Split:
    """Draw `size` test pairs, stratified by category. Without `cut` it drops none, and may fall short."""
    members = sorted(members, key=lambda member: (seed_of(seed, member.key), member.key))
    available = Counter(member.category for member in members)
    if size > len(members):
        raise InputError(f"Cannot put {counted(size, 'pair')} in the test split: the run has only {len(members)}.")
    if not _fits(available, size, max_share):
        fitting = max(smaller for smaller in range(size) if _fits(available, smaller, max_share))
        counts = ", ".join(f"{count:,} {name}" for name, count in available.most_common())
        raise InputError(
            f"Cannot draw {counted(size, 'test pair')} with no category over {max_share:.0%}: "
            "the pairs by category are "
            f"{counts}. {fitting or 'None'} would fit. To draw more, raise max_category_share."
        )
    cap = _cap(size, max_share)
    quotas = _quotas(available, size, cap)
    groups = _groups(members)
    test: list[Member] = []
    for turn in range(_DRAWS):
        if len(test) < size:
            start = turn * len(groups) // _DRAWS
            test = max(test, _whole_groups(groups[start:] + groups[:start], quotas, size, cap), key=len)
    if cut and len(test) < size:
        test = _cut_in(members, test, quotas, size, cap)
    chosen = frozenset(member.key for member in test)
    taken = {tie for member in test for tie in member.ties}
    tied = frozenset(member.key for member in members if not taken.isdisjoint(member.ties))
    return Split(chosen, tied - chosen)


def _cap(size: int, max_share: float) -> int:
    """The most test pairs that one category may have."""
    return int(max_share * size + 1e-9)


def _fits(available: Counter[str], size: int, max_share: float) -> bool:
    return sum(min(_cap(size, max_share), count) for count in available.values()) >= size


def _quotas(available: Counter[str], size: int, cap: int) -> Counter[str]:
    """Seats in proportion to the categories' sizes, by the Sainte-Laguë rule."""
    seats = ((-n / (2 * seat + 1), name) for name, n in available.items() for seat in range(min(n, cap)))
    return Counter(name for _, name in heapq.nsmallest(size, seats))


def _groups(members: Sequence[Member]) -> list[list[Member]]:
    groups = defaultdict(list)
    for member, group in zip(members, groups_sharing([member.ties for member in members]), strict=True):
        groups[group].append(member)
    return list(groups.values())


def _whole_groups(groups: list[list[Member]], quotas: Counter[str], size: int, cap: int) -> list[Member]:
    test: list[Member] = []
    filled: Counter[str] = Counter()
    # Missing a category's quota is better than dropping pairs, so a second pass minds only the cap.
    for limits in (quotas, defaultdict[str, int](lambda: cap)):
        left = []
        for group in groups:
            wanted = Counter(member.category for member in group)
            if len(test) + len(group) <= size and all(filled[name] + n <= limits[name] for name, n in wanted.items()):
                test += group
                filled += wanted
            else:
                left.append(group)
        groups = left
    return test


def _cut_in(members: Sequence[Member], test: list[Member], quotas: Counter[str], size: int, cap: int) -> list[Member]:
    """Fill up with pairs from groups too large to take whole, always the one that ties the fewest others to test."""
    holders = defaultdict(list)
    for place, member in enumerate(members):
        for tie in member.ties:
            holders[tie].append(place)
    chosen = {member.key: member for member in test}
    filled = Counter(member.category for member in test)
    taken = {tie for member in test for tie in member.ties}

    def cost(place: int) -> tuple[int, int]:
        return sum(len(holders[tie]) - 1 for tie in members[place].ties - taken), place

    for limits in (quotas, defaultdict[str, int](lambda: cap)):
        queue = sorted(map(cost, range(len(members))))
        while queue and len(chosen) < size:
            member = members[heapq.heappop(queue)[1]]
            if member.key not in chosen and filled[member.category] < limits[member.category]:
                chosen[member.key] = member
                filled[member.category] += 1
                fresh = member.ties - taken
                taken |= fresh
                for place in {place for tie in fresh for place in holders[tie]}:
                    heapq.heappush(queue, cost(place))
    return list(chosen.values())


def draw_exactly(members: Sequence[Member], size: int, seed: int, max_share: float = 1) -> Split:
    split = draw(members, size, seed, max_share)
    if split.dropped and len(split.test) + len(split.dropped) == len(members):
        fitting = len(draw(members, size, seed, max_share, cut=False).test)
        raise InputError(
            f"Cannot put {counted(size, 'pair')} in the test split: "
            "every other pair shares a photo or a question with "
            f"them, so train would be empty. {fitting} would fit."
        )
    return split


def draw_default(members: Sequence[Member], seed: int, max_share: float = 1) -> tuple[Split, list[str]]:
    """Draw a fifth, unless that would drop more pairs than it gains. Also return what the user should know."""
    size = round(DEFAULT_TEST_SHARE * len(members))
    split = draw(members, size, seed, max_share)
    whole = draw(members, size, seed, max_share, cut=False)
    if len(split.dropped) <= len(split.test) - len(whole.test):
        return split, []
    return whole, [
        f"The test split has {counted(len(whole.test), 'pair')}, not {size}: "
        "the others share photos or questions, and parting "
        f"them would drop {len(split.dropped)}. To insist: crossworld regenerate-splits RUN --test-pairs {size}"
    ]


def draw_split(members: Sequence[Member], size: int | None, seed: int, max_share: float) -> tuple[Split, list[str]]:
    """The split of that size, or with None the default one, and what the user should know about it."""
    if size is None:
        return draw_default(members, seed, max_share)
    return draw_exactly(members, size, seed, max_share), []
