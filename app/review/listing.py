"""Which pairs a page shows, and where its links lead: in the random sample, a filtered list, or the grid."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain
from typing import Annotated, Literal, NamedTuple
from urllib.parse import urlencode

from pydantic import BaseModel, BeforeValidator, FiniteFloat

from crossworld.app.review.index import KEPT, IndexEntry, PairIndex

SAMPLE, LIST, GRID, RESULT = "/", "/pairs", "/grid", "/result"
ROUND = 100  # the sample stops for its result after every so many pairs
GRID_SIZE = 24
END = 0  # as a pair's number: the page after a list's last pair
_MARGINS = 0, 0.25, 0.5, 0.75, 0.9

_Optional = BeforeValidator(lambda value: None if value == "" else value)  # a form sends its empty fields too


class View(BaseModel):
    """What the page's address asks for. An empty filter lets every pair through."""

    reason: str = KEPT
    category: str = ""
    margin: Annotated[FiniteFloat | None, _Optional] = None  # at most
    verdict: Literal["", "open", "accept", "reject"] = ""
    at: int | None = None  # a pair's number

    def link(self, path: str, at: int | None = None) -> str:
        query = urlencode(self.model_copy(update={"at": at}).model_dump(exclude_defaults=True))
        return f"{path}?{query}" if query else path


@dataclass
class Step:
    """A page with one pair. Its links are empty where they would lead nowhere."""

    entry: IndexEntry
    place: int | None  # counts from 1; none if the pair no longer fits the filters
    here: str
    previous: str
    next: str
    after_verdict: str
    upcoming: IndexEntry | None  # the pair that a verdict leads to


class Sample:
    """The release's pairs in their random order. One can go back in it, but not past a pair that has no verdict."""

    def __init__(self, index: PairIndex) -> None:
        self.index, self.entries = index, index.sample_order
        self.done = self._first_open(0)
        self.goal = min(len(self.entries), (self.done // ROUND + 1) * ROUND)

    def step(self, at: int | None) -> Step | None:
        asked = (place for place in range(self.done) if self.entries[place].number == at)
        place = next(asked, self.done)
        if place == len(self.entries):
            return None
        upcoming = self._first_open(place + 1)
        ends_round = place == self.done and upcoming >= self.goal
        return Step(
            entry=self.entries[place],
            place=place + 1,
            here=self.link(place),
            previous=self.link(place - 1) if place else "",
            next=self.link(place + 1) if place < self.done else "",
            after_verdict=RESULT if ends_round else SAMPLE,
            upcoming=self.entries[upcoming] if upcoming < len(self.entries) else None,
        )

    def link(self, place: int) -> str:
        return View().link(SAMPLE, self.entries[place].number) if place < len(self.entries) else RESULT

    def _first_open(self, start: int) -> int:
        places = range(start, len(self.entries))
        return next((n for n in places if not self.index.reviews.verdict(self.entries[n].key)), len(self.entries))


class Traits(NamedTuple):
    """All that the filters ask of a pair."""

    reason: str
    category: str
    band: int  # how many of the filter's margins lie below the pair's
    verdict: str


class Listing:
    """The pairs that fit a view's filters, the most doubtful first."""

    def __init__(self, index: PairIndex, view: View) -> None:
        self.index, self.view = index, view
        self.margins = sorted({*_MARGINS, view.margin} if view.margin is not None else _MARGINS)
        verdict = index.reviews.verdict
        # Plain tuples, since making tens of thousands of named ones would double the time for a page.
        traits = [
            (one.reason, one.category, bisect_left(self.margins, one.margin), verdict(one.key) or "open")
            for one in index.entries
        ]
        self._counts = {Traits(*kind): count for kind, count in Counter(traits).items()}
        fitting = {kind for kind in self._counts if self._fits(kind, view)}
        self.entries = [entry for entry, kind in zip(index.entries, traits, strict=True) if kind in fitting]

    def count(self, **changed: object) -> int:
        """How many pairs the list would have with some filters changed, and the others as they are."""
        view = self.view.model_copy(update=changed)
        return sum(count for kind, count in self._counts.items() if self._fits(kind, view))

    def step(self) -> Step | None:
        """The pair that is asked for, even if it no longer fits the filters, or else the first that needs a verdict."""
        entry = None if self.view.at == END else self._asked_for() or self._first_to_show()
        if not entry:
            return None
        place = bisect_left(self.entries, entry)
        is_listed = self.entries[place : place + 1] == [entry]
        before, after = self.entries[:place], self.entries[place + is_listed :]
        following = after[0] if after else None
        # Whoever changes a verdict is going through the judged pairs, and wants the next one whether it has one or not.
        upcoming = following if self.index.reviews.verdict(entry.key) else self._first_open(chain(after, before))
        return Step(
            entry=entry,
            place=place + 1 if is_listed else None,
            here=self.link(entry),
            previous=self.link(before[-1]) if before else "",
            next=self.link(following),
            after_verdict=self.link(upcoming),
            upcoming=upcoming,
        )

    def grid_start(self) -> int:
        """The place of the grid's first pair."""
        entry = self._asked_for() or self._first_to_show()
        place = bisect_left(self.entries, entry) if entry else 0
        return place if place < len(self.entries) else max(0, len(self.entries) - GRID_SIZE)

    def link(self, entry: IndexEntry | None, path: str = LIST) -> str:
        return self.view.link(path, entry.number if entry else END)

    def _asked_for(self) -> IndexEntry | None:
        return self.index.by_number.get(self.view.at or END)

    def _first_to_show(self) -> IndexEntry | None:
        return next(iter(self.entries), None) if self.view.verdict else self._first_open(self.entries)

    def _first_open(self, entries: Iterable[IndexEntry]) -> IndexEntry | None:
        return next((entry for entry in entries if not self.index.reviews.verdict(entry.key)), None)

    def _fits(self, pair: Traits, view: View) -> bool:
        return (
            view.reason in ("", pair.reason)
            and view.category in ("", pair.category)
            and view.verdict in ("", pair.verdict)
            and (view.margin is None or pair.band <= self.margins.index(view.margin))
        )
