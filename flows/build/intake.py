"""Reading the sources' rows as numbered cases, and marking those that repeat an earlier one."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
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
    def __init__(self, settings: Settings) -> None:
        """Read the sources through once, so that a file that is broken halfway is found before any model has run."""
        self._paths, self._protected, self._limit = settings.source, settings.protect, settings.limit
        self._reading = Reading(settings.images, settings.columns, readers=settings.readers).along_with(settings.source)
        self.size = 0  # the rows to read
        self.to_edit = 0  # those of them that bring no edit of their own
        self.tallies: list[Tally] = []  # one for each file
        self.with_held_out: set[Path] = set()  # protected sources that hold a test or validation split
        for path in self._paths:
            self._survey(path)

    def read(self, store: Store) -> Iterator[Case]:
        """A case for each row. Raises an error if the first many rows are all unreadable."""
        rows = _numbered(islice(self._rows(store.keep_source_image), self._limit))
        any_readable = False
        for case in threaded_in_bulk(lambda numbered: _source_case(*numbered), rows):
            any_readable |= case.outcome != "error"
            if case.number == _GIVE_UP_AFTER and case.stop and not any_readable:
                raise InputError(f"None of the first {case.number} items can be read. The last: {case.stop.detail}")
            yield case

    @property
    def has_bare_photos(self) -> bool:
        return any(tally.bare for tally in self.tallies)

    def whole_size(self) -> int:
        """The number of rows in the sources, whatever the limit."""
        return sum(1 for _ in self._rows()) if self.size == self._limit else self.size

    def _survey(self, path: Path) -> None:
        limit = self._limit
        # An embedded image is counted by its hash, and stored only once the run's folder is ours.
        reading = replace(self._reading, keep=lambda data: Path(files.digest(data)))
        tables, unknown = reading.tables(path)
        tallies = {table: Tally(table) for table in tables}
        for row in islice(reading.source(path), limit - self.size if limit else None):
            self.size += 1
            assert row.source
            if row.is_held_out:
                tallies[row.source].held_out += 1
            else:
                tallies[row.source].add_item(row)
                self.to_edit += not (row.problem or row.edited_image)
        if self.size == limit:
            tallies[tables[-1]].remarks.append(f"as far as --limit {limit} reads")
        if unknown:
            tallies[tables[-1]].remarks.append(f"no known rows in {some_of([file.name for file in unknown])}")
        self.tallies += tallies.values()
        if path in self._protected and next(replace(reading, beside_train=()).held_out(path), None):
            self.with_held_out.add(path)

    def _rows(self, keep: Callable[[bytes], Path] | None = None) -> Iterator[Row]:
        return chain.from_iterable(map(replace(self._reading, keep=keep).source, self._paths))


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
