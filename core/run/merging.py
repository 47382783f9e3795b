"""Deciding how a build's lines join those that a run already has. Nothing here reads or writes a file.

Two lines are the same item if their content is. A new line *corrects* an earlier one only on good evidence, since a
wrong guess would lose a finished pair: a row's number is none, and neither is its id alone.
"""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from itertools import count
from pathlib import Path
from typing import Literal

Kind = Literal["test", "pair", "rejected", "duplicate", "error"]


@dataclass(frozen=True, slots=True)
class Line:
    """What merging needs of a line of the ledger."""

    number: int
    kind: Kind  # "pair" is any pair outside the test split, whether it ships or not
    source: Path
    id: str
    has_own_id: bool = False
    content: str | None = None  # this and the rest are absent where the row or its images could not be read
    photo: str | None = None
    photo_name: str | None = None
    question: str | None = None
    answer: str | None = None
    edit: str | None = None  # the supplied one
    edit_name: str | None = None
    variant_of: str | None = None  # for an item's further pairs, the content of its first
    was_not_needed: bool = False  # a quota left it without an edit


@dataclass
class Merge:
    """The ledger is the fresh lines that have a number, and the earlier lines that stay."""

    numbers: list[int | None] = field(default_factory=list)  # for each fresh line; none if a test pair stands for it
    staying: set[int] = field(default_factory=set)
    # What became of earlier pairs, by number. Those in none of these were read again as they were.
    carried: set[int] = field(default_factory=set)  # not read now, and staying
    replaced: set[int] = field(default_factory=set)  # by a corrected row
    dropped: set[int] = field(default_factory=set)  # not read now, and let go
    outdated: set[int] = field(default_factory=set)  # test pairs, which stay although their row was corrected
    confirmed: set[int] = field(default_factory=set)  # test pairs whose row was read again as it was


class _Kinship(IntEnum):
    """How surely a source file continues an earlier one."""

    MAYBE = 1  # the earlier one is gone
    SAME_NAME = 2  # and this one has its name, or it has its very path
    REVISION = 3  # they have many items in common


@dataclass(frozen=True)
class _Sign:
    """A sign that one line corrects another: the fields that they share, and how closely their sources are related."""

    kinship: _Kinship
    shared: tuple[str, ...]
    needs_own_id: bool = False

    def key(self, line: Line, source: Path) -> Hashable:
        return source, *(getattr(line, name) for name in self.shared)


_SIGNS = (  # the surest first
    _Sign(_Kinship.SAME_NAME, ("id", "photo"), needs_own_id=True),
    _Sign(_Kinship.SAME_NAME, ("id", "photo_name", "question"), needs_own_id=True),
    _Sign(_Kinship.MAYBE, ("photo", "question", "edit")),
    _Sign(_Kinship.SAME_NAME, ("photo", "question", "edit_name")),
    _Sign(_Kinship.REVISION, ("id", "question"), needs_own_id=True),
    _Sign(_Kinship.REVISION, ("photo", "id")),
    _Sign(_Kinship.REVISION, ("photo", "answer")),
    _Sign(_Kinship.REVISION, ("photo_name", "question")),
)


def merge(earlier: Sequence[Line], fresh: Sequence[Line], drop_earlier: bool, gone: Collection[Path] = ()) -> Merge:
    """Join two lists of lines. `gone` holds the earlier sources that no longer exist.

    A test pair always stays. An error or a duplicate never takes the place of its own item's pair.
    """
    matching = _Matching(earlier, fresh)
    matching.match_contents()
    matching.match_corrections(gone)
    matching.match_places()

    result, spared = Merge(), set()
    new_numbers = count(max((line.number for line in earlier), default=0) + 1)
    for place, line in enumerate(fresh):
        old = matching.matches.get(place)
        if old is None:
            result.numbers.append(next(new_numbers))
        elif line.was_not_needed and old.content == line.content and old.kind != "error":
            result.numbers.append(None)  # what an earlier command found out about the item says more
            spared.add(old.number)
        elif old.kind != "test":
            result.numbers.append(old.number)
            if old.kind == "pair" and old.content != line.content:
                result.replaced.add(old.number)
        elif old.content == line.content:
            result.numbers.append(None)
        else:
            result.numbers.append(next(new_numbers))
            result.outdated.add(old.number)

    taken = set(result.numbers)
    read_now = {line.content for line in fresh}
    unreadable_now = {_place_of(line) for line in fresh if line.kind == "error" and not line.content}
    corrected = {old.content for place, old in matching.matches.items() if old.content != fresh[place].content}
    corrected -= {None, *read_now}
    for old in earlier:
        if old.number in taken or old.kind == "error":
            continue
        is_pair = old.kind in ("test", "pair")
        if old.variant_of in corrected:  # its label is as wrong as its first variant's was
            if old.kind == "pair":
                result.replaced.add(old.number)
            if old.kind != "test":
                continue
            result.outdated.add(old.number)
        is_reached = is_pair and (old.content in read_now or _place_of(old) in unreadable_now)
        if old.kind == "test" or is_reached or old.number in spared or not drop_earlier:
            result.staying.add(old.number)
            if is_pair and old.content not in read_now:
                result.carried.add(old.number)
            elif old.kind == "test":
                result.confirmed.add(old.number)
        elif is_pair:
            result.dropped.add(old.number)
    return result


def _place_of(line: Line) -> Hashable:
    return line.source.name, line.id


def _firsts(lines: Iterable[Line]) -> list[Line]:
    """One line for each row: an item's further variants are left out."""
    return [line for line in lines if not line.variant_of]


class _Matching:
    """Gives each fresh line at most one earlier line, and each earlier line to at most one fresh line."""

    def __init__(self, earlier: Sequence[Line], fresh: Sequence[Line]) -> None:
        self.earlier, self.fresh = earlier, fresh
        self.matches: dict[int, Line] = {}  # by the fresh line's place
        self._taken: set[int] = set()

    def match_contents(self) -> None:
        pairs = [line for line in self.earlier if line.kind in ("test", "pair")]
        others = [line for line in self.earlier if line.content and line.kind not in ("test", "pair")]

        def content(line: Line) -> Hashable:
            return line.content, line.kind == "duplicate"

        self._match(pairs, content, lambda line: [] if line.kind == "error" else [content(line)])
        self._match(others, content, lambda line: [content(line)])

    def match_corrections(self, gone: Collection[Path]) -> None:
        """Match the earlier items that are in no source now with the fresh ones that the run has not seen."""
        known, read_now = {line.content for line in self.earlier}, {line.content for line in self.fresh}
        vanished = [line for line in _firsts(self.earlier) if line.content and line.content not in read_now]
        if not vanished:
            return
        relatives = self._relatives(gone)
        uses = Counter((line.source, line.id) for line in _firsts(self.fresh))

        def match_by(sign: _Sign) -> None:
            def wanted(line: Line) -> list[Hashable]:
                id_tells = line.has_own_id and uses[line.source, line.id] == 1
                is_new = line.content not in known or line.kind == "duplicate"
                if not (line.content and is_new) or line.variant_of or (sign.needs_own_id and not id_tells):
                    return []
                return [
                    sign.key(line, old) for old, kinship in relatives[line.source].items() if kinship >= sign.kinship
                ]

            self._match(vanished, lambda line: sign.key(line, line.source), wanted)

        for sign in _SIGNS:
            match_by(sign)

    def match_places(self) -> None:
        """Let a row that gives no pair keep its number, so that a repeated command writes the same ledger."""
        no_items = [line for line in self.earlier if line.kind == "error" or not line.content]
        self._match(no_items, _place_of, lambda line: [_place_of(line)])
        no_pairs = [line for line in self.earlier if line.kind not in ("test", "pair")]
        self._match(no_pairs, _place_of, lambda line: [] if line.content else [_place_of(line)])

    def _relatives(self, gone: Collection[Path]) -> dict[Path, dict[Path, _Kinship]]:
        """For each fresh source, the earlier sources that it may continue."""
        old_sizes = Counter(line.source for line in _firsts(self.earlier))
        new_sizes = Counter(line.source for line in _firsts(self.fresh))
        in_common = Counter(
            (self.fresh[place].source, old.source) for place, old in self.matches.items() if not old.variant_of
        )
        relatives: dict[Path, dict[Path, _Kinship]] = {new: {} for new in new_sizes}
        for new, found in relatives.items():
            for old in old_sizes:
                if 2 * in_common[new, old] >= min(new_sizes[new], old_sizes[old]):
                    found[old] = _Kinship.REVISION
                elif old == new or (old in gone and old.name == new.name):
                    found[old] = _Kinship.SAME_NAME
                elif old in gone:
                    found[old] = _Kinship.MAYBE
        return relatives

    def _match(
        self, candidates: Iterable[Line], key: Callable[[Line], Hashable], wanted: Callable[[Line], list[Hashable]]
    ) -> None:
        """Give each fresh line that is still alone the first free candidate whose key it wants."""
        waiting: dict[Hashable, deque[Line]] = defaultdict(deque)
        for line in candidates:
            if line.number not in self._taken:
                waiting[key(line)].append(line)
        if not waiting:
            return
        for place, line in enumerate(self.fresh):
            if place in self.matches:
                continue
            if queue := next((waiting[one] for one in wanted(line) if waiting.get(one)), None):
                self.matches[place] = queue.popleft()
                self._taken.add(self.matches[place].number)
