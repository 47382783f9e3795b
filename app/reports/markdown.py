"""The summaries of a run and of an audit as Markdown, for Prefect's artifacts."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from crossworld.filters.leakage.audit import Audit
from crossworld.run import pilot
from crossworld.run.funnel import Funnel


def funnel_as_markdown(funnel: Funnel) -> str:
    rows = [(name, f"{count:,}", meaning) for name, count, meaning in funnel.rows]
    blocks = [_table(("outcome", "items", "meaning"), ("---", "---:", "---"), rows)]
    blocks += map(plain, (*funnel.notes, *funnel.remarks))
    if funnel.advice:
        # The advice is ours, and its backticks are meant.
        lines = (f"- **{plain(one.reason)}** ({one.times:,}): {one.text}" for one in funnel.advice)
        blocks += ["### What to change", "\n".join(lines)]
    for title, tables in (
        ("Yield", pilot.yield_tables(funnel.breakdown, funnel.forecast)),
        ("Losses over all attempts", [pilot.loss_table(funnel.breakdown)]),
        ("Time by step", [pilot.time_table(funnel.breakdown)]),
    ):
        if any(table.rows for table in tables):
            blocks.append(f"### {title}")
            blocks += [_table(header, ["---"] + ["---:"] * (len(header) - 1), rows) for header, rows in tables]
    blocks += ["### The run", *map(plain, (*funnel.inputs, f"The run is in {funnel.out}"))]
    return "\n\n".join(blocks) + "\n"


def audit_as_markdown(audit: Audit, report: Path) -> str:
    return "\n\n".join(map(plain, (*audit.lines, f"The report is {report}"))) + "\n"


def _table(header: Sequence[str], alignments: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = header, alignments, *(map(plain, row) for row in rows)
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def plain(text: str) -> str:
    """Text that Markdown shows as it is, on one line."""
    if re.fullmatch("[a-z][a-z_]*", text):  # an underscore inside a word is no markup
        return text
    return re.sub(r"([\\`*_\[\]<>|!#&])", r"\\\1", " ".join(text.split()))
