"""reports/index.html, with the funnel and the pilot's charts, and the pages that show every item by its outcome."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from crossworld.app.reports.pages import pages
from crossworld.reasons import ERRORS, Reason
from crossworld.records import Case
from crossworld.run import pilot
from crossworld.run.funnel import Funnel
from crossworld.run.store import Store
from crossworld.system import files

PER_PAGE = 25
ON_INDEX = 2  # of each outcome
_STYLES: dict[str, str] = {Reason.QUOTA_FULL: "spare"} | dict.fromkeys(ERRORS, "error")


class Stage(NamedTuple):
    """A row of the funnel's chart. Its bar shows what is left after it, and beside that what it took or added."""

    name: str
    items: int
    meaning: str
    left: int
    style: str


def write_report(folder: Path, funnel: Funnel, cases: Iterable[Case], store: Store) -> None:
    """Write the pages. The index shows the first items of each outcome, and that outcome's pages show them all."""
    totals = {str(reason): count for reason, count in funnel.lost.items()} | {"kept": funnel.kept}
    meanings = {name: meaning for name, _, meaning in funnel.rows}
    shared = {"url": lambda blob: f"../{store.link(blob)}", "slug": slug, "totals": totals, "meanings": meanings}
    first: dict[str, list[Case]] = defaultdict(list)
    waiting: dict[str, list[Case]] = defaultdict(list)
    seen: Counter[str] = Counter()
    for case in cases:
        name = str(case.reason or "kept")
        seen[name] += 1
        if seen[name] <= ON_INDEX:
            first[name].append(case)
        waiting[name].append(case)
        if len(waiting[name]) == PER_PAGE or seen[name] == totals[name]:
            number, last = (math.ceil(count / PER_PAGE) for count in (seen[name], totals[name]))
            template = pages.get_template("outcome.html")
            page = template.render(shared, name=name, number=number, last=last, cases=waiting.pop(name))
            files.write(folder / f"{slug(name)}-{number}.html", page)
    index = pages.get_template("index.html").render(
        shared,
        funnel=funnel,
        first=first,
        stages=list(_stages(funnel)),
        categories=pilot.category_rows(funnel.breakdown, funnel.forecast),
        kinds=pilot.kind_rows(funnel.breakdown, funnel.forecast),
        duration=pilot.duration,
    )
    files.write(folder / "index.html", index)


def _stages(funnel: Funnel) -> Iterator[Stage]:
    *rows, kept = funnel.rows
    sources = len(rows) - len(funnel.lost)
    left = 0
    for row in rows[:sources]:
        yield Stage(*row, left, "added")
        left += row[1]
    for name, count, meaning in rows[sources:]:
        left -= count
        yield Stage(name, count, meaning, left, _STYLES.get(name, "lost"))
    yield Stage(*kept, 0, "kept")


def slug(reason: str) -> str:
    """A reason as part of a file's name or of an anchor. One from a user's part may be any text."""
    return reason if re.fullmatch("[a-z_]{1,60}", reason) else f"reason-{files.key_of(reason)[:8]}"
