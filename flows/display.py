"""What the commands print when they end."""

from rich.console import Console
from rich.table import Column, Table

from crossworld.flows.funnel import Funnel


def print_funnel(funnel: Funnel) -> None:
    console = Console(markup=False, highlight=False, emoji=False)
    table = Table(
        Column("outcome", no_wrap=True), Column("items", justify="right"), "meaning", box=None, pad_edge=False
    )
    for name, count, meaning in funnel.rows:
        table.add_row(name, f"{count:,}", meaning, style="bold" if name == "kept" else None)
    console.print("", table, "", sep="")
    for line in (
        *funnel.remarks,
        f"Release: {funnel.out / 'release'}",
        f"Report:  {funnel.out / 'reports/index.html'}",
    ):
        console.print(line, soft_wrap=True)
