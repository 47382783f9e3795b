"""What the commands print when they end."""

import textwrap
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from rich.table import Column, Table

from crossworld.system.progress import PlainConsole

if TYPE_CHECKING:
    from crossworld.app.doctor import Check, Diagnosis
    from crossworld.run.funnel import Funnel


def print_lines(*lines: str) -> None:
    PlainConsole().print("\n".join(lines), soft_wrap=True)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    table = Table(*header, box=None, pad_edge=False)
    for row in rows:
        table.add_row(*map(str, row))
    PlainConsole(width=200).print(table, "")  # figures that wrap cannot be read


def print_funnel(funnel: "Funnel") -> None:
    columns = Column("outcome", no_wrap=True), Column("items", justify="right"), "meaning"
    table = Table(*columns, box=None, pad_edge=False)
    for name, count, meaning in funnel.rows:
        table.add_row(name, f"{count:,}", meaning, style="bold" if name == "kept" else None)
    PlainConsole().print("", table, "", sep="")
    for paragraph in funnel.findings:
        print_lines(paragraph, "")
    print_lines(*funnel.notes, *funnel.remarks, *funnel.places)


def print_check(check: "Check") -> None:
    print_lines(
        f"{check.name} {check.model}".rstrip(),
        *(f"  ok    {text}" for text in check.right),
        *(f"  FAIL  {textwrap.indent(text, ' ' * 8).lstrip()}" for text in check.wrong),
        *(f"  note  {text}" for text in check.notes),
        "",
    )


def print_diagnosis(diagnosis: "Diagnosis") -> None:
    rows = []
    for check in diagnosis.checks:
        figures = ("-" if figure is None else f"{figure:.1f}" for figure in (check.seconds, check.ram_gb, check.gpu_gb))
        rows.append([check.name, check.model, "FAIL" if check.wrong else "pass", *figures])
    print_table(["check", "model", "result", "seconds", "RAM GB", "GPU GB"], rows)
    print_lines(f"Pictures: {diagnosis.pictures}")
