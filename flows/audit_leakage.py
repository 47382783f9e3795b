"""The audit as a job of its own: any release's train against its test, and any set against any others."""

from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path

from crossworld.errors import InputError
from crossworld.filters.leakage.audit import Audit
from crossworld.filters.leakage.comparison import Side
from crossworld.filters.leakage.matcher import Matcher
from crossworld.filters.leakage.shortcuts import bare_pair, find_shortcuts
from crossworld.flows.build.publish import Reports
from crossworld.flows.remedies import remedies
from crossworld.models.finding import resolve
from crossworld.pairs import Pair
from crossworld.release.reader import ReleaseReader, find_release
from crossworld.run.store import Store
from crossworld.settings import Settings
from crossworld.sources import Reading, Row, RowError
from crossworld.sources.places import local, picture_folders
from crossworld.sources.tally import Tally, listing
from crossworld.system.progress import note


def audit_leakage(settings: Settings, reports: Reports) -> Audit:
    """Audit `source` against `protect`, into `out`."""
    [audited], against, out = settings.source, settings.protect, settings.out
    assert out
    store = Store(out / ".store")
    matcher = cache(lambda: Matcher(resolve("leakage.model", settings.leakage.model), store))
    reading = Reading(settings.images, settings.columns, store.keep_source_image, out, readers=settings.readers)

    release = find_release(local(audited))
    tables = list(filter(Path.is_file, [release / "train.jsonl", release / "test.jsonl"])) if release else [audited]
    ours = _listed("Audited", {path: list(reading.set(path)) for path in tables})
    folders = picture_folders(against)
    theirs = _listed("Against", {path: list(reading.set(path, folders)) for path in against})

    sides = [Side.of_rows(path.stem if release else path.name, rows, matcher) for path, rows in ours.items() if rows]
    others = _other_sides(theirs, matcher)
    pairs = ReleaseReader(release).pairs if release else list(_supplied_pairs(ours[audited]))
    if not (release or others or pairs):
        raise InputError(f"{audited} is no release and has no edits, so give a set to compare it with: --against")

    unreadable = [problem for side in sides for problem in side.unreadable]
    audit = Audit(questions=settings.leakage.questions, unreadable=unreadable, has_split=len(sides) == 2)
    audit.against = [other.name for other in others]
    if audit.has_split:
        audit.compare(*sides)
    leaks = [finding for side in sides for other in others for finding in audit.compare(side, other)]
    # Of thousands of single pictures, a command can name only those that leak.
    matched = {entry.path for finding in leaks for entry in finding.saves}
    to_protect = [path for path, rows in theirs.items() if path in matched or not _is_one_picture(path, rows)]
    audit.remedies = remedies(audit, settings, release, to_protect if leaks else [])
    audit.shortcuts = find_shortcuts(pairs, store)
    reports.write_audit(out, audit)
    return audit


def _listed(heading: str, sets: dict[Path, list[Row]]) -> dict[Path, list[Row]]:
    """Print what the sets hold, and refuse them if that is nothing."""
    note("\n".join(listing(heading, [Tally.of(path, rows) for path, rows in sets.items()])))
    if sets and not any(sets.values()):
        raise InputError(f"{next(iter(sets))} holds no rows and no images")
    return sets


def _other_sides(sets: dict[Path, list[Row]], matcher: Callable[[], Matcher]) -> list[Side]:
    """A side for each set, and one for all single pictures, since the shell turns `photos/*` into thousands."""
    sides, pictures = list[Side](), list[Row]()
    for path, rows in sets.items():
        if _is_one_picture(path, rows):
            pictures += rows
        elif rows:
            sides.append(Side.of_rows(path.name, rows, matcher))
    if pictures:
        sides.append(Side.of_rows("the pictures named", pictures, matcher))
    return sides


def _is_one_picture(path: Path, rows: list[Row]) -> bool:
    return [row.images for row in rows] == [[path]]


def _supplied_pairs(rows: list[Row]) -> Iterator[Pair]:
    for row in rows:
        if row.edited_image and len(row.images) == 1:
            try:
                item = row.item()
                yield bare_pair((item.image, row.edited_image), (item.answer, item.edited_answer), item.choices)
            except RowError:  # its pictures can still be probed
                yield bare_pair((row.images[0], row.edited_image), (None, None), None)
