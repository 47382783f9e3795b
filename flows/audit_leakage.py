"""The audit as a job of its own: any release's train against its test, and any set against any others."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path

from crossworld.errors import InputError
from crossworld.filters.comparison import Side
from crossworld.filters.matcher import Matcher
from crossworld.filters.shortcuts import WorldPair, find_shortcuts
from crossworld.flows.audit_report import Audit
from crossworld.models import resolve
from crossworld.release.pairs import pairs_of
from crossworld.release.reader import ReleaseReader, find_release
from crossworld.settings import Settings
from crossworld.sources import Reading, Row, RowError
from crossworld.sources.places import local
from crossworld.store import Store


def audit_leakage(settings: Settings) -> Audit:
    """Audit `source` against `protect`, into `out`."""
    [audited], against, out, leakage = settings.source, settings.protect, settings.out, settings.leakage
    assert out
    store = Store(out / ".store")
    matcher = cache(lambda: Matcher(resolve("leakage.model", leakage.model), store))

    def rows_in(path: Path) -> list[Row]:
        if not (rows := list(Reading(settings.images, settings.columns, store.keep_source_image).set(path))):
            raise InputError(f"{path} holds no rows and no images")
        return rows

    others = [Side.of_rows(path.name, rows_in(path), matcher) for path in against]
    if release := find_release(local(audited)):
        tables = [path for name in ("train", "test") if (path := release / f"{name}.jsonl").is_file()]
        sides = [Side.of_rows(path.stem, rows_in(path), matcher) for path in tables if path.stat().st_size]
        pairs = [
            WorldPair((p.image_a, p.image_b), (p.option(p.answer_a), p.option(p.answer_b)), p.options)
            for p in pairs_of(ReleaseReader(release))
        ]
    else:
        rows = rows_in(audited)
        sides, pairs = [Side.of_rows(audited.name, rows, matcher)], list(_supplied_pairs(rows))
        if not (others or pairs):
            raise InputError(f"{audited} is no release and has no edits, so give a set to compare it with: --against")

    audit = Audit(questions=leakage.questions, unreadable=[problem for side in sides for problem in side.unreadable])
    if len(sides) == 2:
        audit.compare(*sides)
    for side in sides:
        for other in others:
            audit.compare(side, other)
    audit.shortcuts = find_shortcuts(pairs, store)
    audit.write(out)
    return audit


def _supplied_pairs(rows: list[Row]) -> Iterator[WorldPair]:
    for row in rows:
        if row.edited_image and len(row.images) == 1:
            try:
                item = row.item()
                yield WorldPair((item.image, row.edited_image), (item.answer, item.edited_answer), item.choices)
            except RowError:  # its pictures can still be probed
                yield WorldPair((row.images[0], row.edited_image), (None, None), None)
