"""What the commands print when they end."""

from rich.console import Console
from rich.table import Column, Table

from crossworld.flows.funnel import Funnel
from crossworld.scoring.cwpa import Score


def print_funnel(funnel: Funnel) -> None:
    console = Console(markup=False, highlight=False, emoji=False)
    table = Table(
        Column("outcome", no_wrap=True), Column("items", justify="right"), "meaning", box=None, pad_edge=False
    )
    for name, count, meaning in funnel.rows:
        table.add_row(name, f"{count:,}", meaning, style="bold" if name == "kept" else None)
    console.print("", table, "", sep="")
    for line in (
        *funnel.notes,
        *funnel.remarks,
        f"Release: {funnel.out / 'release'}",
        f"Report:  {funnel.out / 'reports/index.html'}",
    ):
        console.print(line, soft_wrap=True)


def print_score(score: Score) -> None:
    names = {"accuracy_a": "accuracy A", "accuracy_b": "accuracy B", "cwpa": "CWPA", "cwfr": "CWFR"}
    table = Table("category", "pairs", *names.values(), box=None, pad_edge=False)
    for category, figures in {"all": score, **score.categories}.items():
        cells = ("{:.2f} ({:.0f}–{:.0f})".format(getattr(figures, name), *figures.intervals[name]) for name in names)
        table.add_row(category, f"{figures.pairs:,}", *cells)
    console = Console(markup=False, highlight=False, emoji=False, width=110)
    console.print(table, "In percent, with 95% intervals.")
    if score.no_letter or score.failed:
        console.print(f"Counted as wrong: {score.no_letter:,} replies with no letter, and {score.failed:,} errors.")
    if score.left_out:
        console.print(f"Left out for lack of a reply: {len(score.left_out):,} pairs, such as {score.left_out[0]}.")
