"""Reading the sources' rows as numbered cases, and marking those that repeat an earlier one."""

import pickle
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from itertools import chain, islice
from pathlib import Path

from crossworld.errors import ImageError, InputError
from crossworld.imaging import images
from crossworld.reasons import Reason, Stop
from crossworld.records import Case
from crossworld.run.departures import some_of
from crossworld.run.store import Store
from crossworld.settings import Settings
from crossworld.sources import PartError, Reading, Row, RowError, UnsuitableError
from crossworld.sources.tally import Tally
from crossworld.system import files
from crossworld.system.parallel import threaded_in_bulk

_GIVE_UP_AFTER = 200
_REASONS = {UnsuitableError: Reason.UNSUITABLE, ImageError: Reason.BAD_IMAGE, PartError: Reason.PART_ERROR}


class Sources:
    def __init__(self, settings: Settings, store: Store, scratch: Path) -> None:
        """Read the sources through, so that a file that is broken halfway is found before any model has run.

        The rows wait in `scratch`, and their embedded images in the store, so no source is read again. The exception
        is one with embedded images, in a build that stops once it has enough pairs: most may never be needed.
        """
        self._paths, self._limit, self._store = settings.source, settings.limit, store
        self._reading = Reading(settings.images, settings.columns, readers=settings.readers).along_with(settings.source)
        self._may_stop_early = bool(settings.wanted_pairs)
        self._spools: list[Path | None] = []  # for each source
        self.size = 0  # the rows to read
        self.to_edit = 0  # those of them that bring no edit of their own
        self.tallies: list[Tally] = []  # one for each file
        for number, path in enumerate(self._paths):
            self._survey(path, scratch / f"source-{number}")
        self.with_held_out = sources_with_held_out(settings)

    def read(self) -> Iterator[Case]:
        """A case for each row. Raises an error if the first many rows are all unreadable."""
        rows = _numbered(islice(chain.from_iterable(map(self._rows, range(len(self._paths)))), self._limit))
        any_readable = False
        for case in threaded_in_bulk(lambda numbered: _source_case(*numbered), rows):
            any_readable |= case.outcome != "error"
            if case.number == _GIVE_UP_AFTER and case.stop and not any_readable:
                raise InputError(f"None of the first {case.number} items can be read. The last: {case.stop.detail}")
            yield case

    @property
    def has_bare_photos(self) -> bool:
        return any(tally.bare for tally in self.tallies)

    @cached_property
    def whole_size(self) -> int:
        """The number of rows in the sources, whatever the limit."""
        if self.size != self._limit:
            return self.size
        return sum(1 for path in self._paths for _ in self._reading.source(path))

    def _survey(self, path: Path, spool: Path) -> None:
        limit, is_complete = self._limit, True

        def keep(data: bytes) -> Path:
            nonlocal is_complete
            if not self._may_stop_early:
                return self._store.keep_source_image(data)
            is_complete = False
            return Path(files.digest(data))  # by which it is counted

        reading = replace(self._reading, keep=keep)
        tables, unknown = reading.tables(path)
        tallies = {table: Tally(table) for table in tables}
        with spool.open("wb") as file:
            for row in islice(reading.source(path), limit - self.size if limit else None):
                self.size += 1
                assert row.source
                if row.is_held_out:
                    tallies[row.source].held_out += 1
                else:
                    tallies[row.source].add_item(row)
                    self.to_edit += not (row.problem or row.edited_image)
                if is_complete:
                    pickle.dump(row, file)
        self._spools.append(spool if is_complete else None)
        if self.size == limit:
            tallies[tables[-1]].remarks.append(f"as far as --limit {limit} reads")
        if unknown:
            tallies[tables[-1]].remarks.append(f"no known rows in {some_of([file.name for file in unknown])}")
        self.tallies += tallies.values()

    def _rows(self, number: int) -> Iterator[Row]:
        """The rows of one source."""
        if not (spool := self._spools[number]):
            yield from replace(self._reading, keep=self._store.keep_source_image).source(self._paths[number])
            return
        with spool.open("rb") as file:
            while file.peek(1):
                yield pickle.load(file)


def sources_with_held_out(settings: Settings) -> set[Path]:
    """The sources that are protected too, and hold a test or validation split."""
    reading = Reading(settings.images, settings.columns, readers=settings.readers)
    return {path for path in settings.source if path in settings.protect and next(reading.held_out(path), None)}


def dedupe(cases: Iterable[Case]) -> Iterator[Case]:
    """Stop each case that would make the same pair as an earlier one."""
    origins: dict[str, str] = {}  # of the first item with each content
    for case in cases:
        if case.photo and case.reason in (None, Reason.HELD_OUT):
            if case.content in origins and not case.stop:
                case.stop = Stop(reason=Reason.DUPLICATE, detail=f"of {origins[case.content]}")
            origins.setdefault(case.content, case.origin)
        yield case


def _numbered(rows: Iterator[Row]) -> Iterator[tuple[int, Row]]:
    """Each row with its number in the command. An id that only counts its file's rows tells nothing about the item."""
    places: Counter[Path | None] = Counter()
    for number, row in enumerate(rows, 1):
        places[row.source] += 1
        place = places[row.source]
        if row.id.lstrip("0") in (str(place), str(place - 1), ""):
            row.has_own_id = False
        yield number, row


def _source_case(number: int, row: Row) -> Case:
    case = case_of(number, row)
    if row.is_held_out:  # read all the same, so that a pair which an earlier version made of it leaves the release
        case.stop = Stop(reason=Reason.HELD_OUT)
    return case


def case_of(number: int, row: Row) -> Case:
    """A row as a case, with its images hashed. One that cannot be used is stopped."""
    case = Case(id=row.id, number=number, origin=row.origin, source=row.source, has_own_id=row.has_own_id)
    try:
        case.item = row.item()
        case.photo = files.digest(images.read_bytes(case.item.image))
        case.supplied = files.digest(images.read_bytes(row.edited_image)) if row.edited_image else None
    except (RowError, ImageError) as error:
        reason = _REASONS.get(type(error), Reason.BAD_ROW)
        part = error.part if isinstance(error, PartError) else None
        case.stop = Stop(reason=reason, detail=f"{row.origin}: {error}", part=part)
    return case
