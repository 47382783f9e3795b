"""What earlier commands left in a run, and how a new build adds to it without losing any of it."""

from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass
from itertools import count

from crossworld.reasons import Reason
from crossworld.records import Case
from crossworld.run import Run


@dataclass(frozen=True)
class _Line:
    number: int
    place: Hashable  # its source and id
    content: str | None  # none for an error, which says nothing about the item, or for a row that is no item
    is_pair: bool

    @classmethod
    def of(cls, case: Case) -> "_Line":
        content = None if case.outcome == "error" or not case.item else case.content
        return cls(case.number, (case.source, case.id), content, case.is_pair)


class History:
    def __init__(self, run: Run) -> None:
        self.run = run
        self._lines: list[_Line] = []
        self.test: set[str] = set()  # contents, as are the next three
        self.train: set[str] = set()
        self.dropped: set[str] = set()  # pairs that are in neither, for being tied to test
        self._settled: set[str] = set()
        self.reviewed_out = 0
        for case in run.cases():
            self._lines.append(line := _Line.of(case))
            if case.reason is Reason.REVIEWED_OUT:
                self.reviewed_out += 1
            elif line.content and case.is_pair:
                {"test": self.test, "train": self.train, None: self.dropped}[case.split].add(line.content)
            if line.content and (case.is_pair or case.reason is not Reason.OVERLAPS_TEST):
                self._settled.add(line.content)
        self.carried = 0  # pairs in the last `merged` that the new build did not make again

    def is_newcomer(self, case: Case) -> bool:
        return bool(self.test) and case.content not in self._settled

    def merged(self, fresh: Callable[[], Iterable[Case]], drop_earlier: bool) -> Iterator[Case]:
        """The fresh cases, each under the number that it had before, then the earlier ones that none replaces.

        A test pair is never replaced or dropped, and an error never replaces a pair.
        """
        lines = [_Line.of(case) for case in fresh()]
        replaces = self._match(lines)
        numbers = count(max((line.number for line in self._lines), default=0) + 1)
        replaced = set()
        for case, earlier in zip(fresh(), replaces, strict=True):
            if not (earlier and earlier.is_pair and earlier.content in self.test):
                case.number, case.is_newcomer = earlier.number if earlier else next(numbers), False
                replaced.add(case.number)
                yield case
        reached, self.carried = {line.number for line in replaces if line}, 0
        for case in self.run.cases():
            if case.number not in replaced and (case.split == "test" or not (drop_earlier or case.outcome == "error")):
                self.carried += case.is_pair and case.number not in reached
                yield case

    def _match(self, lines: list[_Line]) -> list[_Line | None]:
        """For each fresh line the earlier one with its content, or else with its place in its source."""
        by_content: dict[Hashable, deque[_Line]] = defaultdict(deque)
        for earlier in sorted(self._lines, key=lambda line: not line.is_pair):
            by_content[earlier.content].append(earlier)
        found = [
            by_content[line.content].popleft() if line.content and by_content[line.content] else None for line in lines
        ]
        by_place: dict[Hashable, deque[_Line]] = defaultdict(deque)
        for earlier in sorted(
            (one for left in by_content.values() for one in left), key=lambda one: (one.is_pair, one.number)
        ):
            if not (earlier.is_pair and earlier.content in self.test):
                by_place[earlier.place].append(earlier)
        for place, line in enumerate(lines):
            waiting = by_place[line.place]
            if not found[place] and waiting and (line.content or not waiting[0].is_pair):
                found[place] = waiting.popleft()
        return found
