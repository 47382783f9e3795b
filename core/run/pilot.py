"""A pilot's forecast, and its figures as tables of text for the terminal and the Prefect artifact."""

from typing import NamedTuple

from pydantic import BaseModel

from crossworld.rates import wilson
from crossworld.run.breakdown import UNKNOWN, Breakdown, Yield
from crossworld.text.counting import counted


class Estimate(BaseModel):
    pairs: int
    low: int  # a 95% interval
    high: int

    def __str__(self) -> str:
        return f"{self.pairs:,} ({self.low:,} to {self.high:,})"


class Forecast(Estimate):
    items: int
    hours: float
    untried: int = 0  # further items, of categories that the pilot says nothing about
    by_category: dict[str, Estimate] = {}  # as the release will name them
    by_kind: dict[str, Estimate] = {}
    of_others: Estimate | None = None  # for any category or kind that gave the pilot no pair
    basis: Breakdown | None = None  # of the items that it rests on, which are this command's

    def __str__(self) -> str:
        items = f"all {self.items:,} items"
        if self.untried:
            items = f"the {counted(self.items, 'item')} of the categories that were tried"
        return (
            f"If the rest is like these, {items} should give about {counted(self.pairs, 'pair')} "
            f"({self.low:,} to {self.high:,}) and take about {duration(3600 * self.hours)} with one worker."
        )


class YieldRow(NamedTuple):
    name: str
    counts: Yield
    forecast: Estimate | None

    @property
    def share(self) -> float:
        return self.counts.succeeded / (self.counts.tried or 1)

    @property
    def interval(self) -> tuple[float, float]:
        return wilson(self.counts.succeeded, self.counts.tried) if self.counts.tried else (0, 0)

    @property
    def in_words(self) -> str:
        return "{:.0%} ({:.0%} to {:.0%})".format(self.share, *self.interval) if self.counts.tried else "-"


class Table(NamedTuple):
    header: tuple[str, ...]
    rows: list[tuple[str, ...]]

    def __str__(self) -> str:
        """With the names on the left, and the figures lined up on the right."""
        widths = [max(map(len, column)) for column in zip(self.header, *self.rows, strict=True)]
        return "\n".join(
            "  ".join([name.ljust(widths[0]), *map(str.rjust, figures, widths[1:])]).rstrip()
            for name, *figures in (self.header, *self.rows)
        )


def basis_of_yields(breakdown: Breakdown, forecast: Forecast | None) -> Breakdown:
    """What the tables of yield count. Beside a forecast that is its own items, without those of earlier commands."""
    return forecast.basis if forecast and forecast.basis else breakdown


def category_rows(breakdown: Breakdown, forecast: Forecast | None) -> list[YieldRow]:
    rows = []
    for name, counts in basis_of_yields(breakdown, forecast).categories.items():
        can_ship = name != UNKNOWN
        ahead = forecast.by_category.get(name, forecast.of_others) if forecast and can_ship else None
        rows.append(YieldRow(name, counts, ahead))
    return rows


def kind_rows(breakdown: Breakdown, forecast: Forecast | None) -> list[YieldRow]:
    return [
        YieldRow(name, counts, forecast and forecast.by_kind.get(name, forecast.of_others))
        for name, counts in basis_of_yields(breakdown, forecast).kinds.items()
    ]


def yield_tables(breakdown: Breakdown, forecast: Forecast | None) -> list[Table]:
    """The yield by category and by kind of edit, as far as there is any."""
    tables = []
    for names, rows in (
        (("category", "items"), category_rows(breakdown, forecast)),
        (("kind of edit", "edits"), kind_rows(breakdown, forecast)),
    ):
        header = (*names, "gave a pair", "pairs", *(["forecast"] if forecast else []))
        if rows:
            tables.append(Table(header, [_cells(row)[: len(header)] for row in rows]))
    return tables


def _cells(row: YieldRow) -> tuple[str, ...]:
    return row.name, f"{row.counts.tried:,}", row.in_words, f"{row.counts.pairs:,}", str(row.forecast or "-")


def loss_table(breakdown: Breakdown) -> Table:
    rows = [(str(reason), f"{loss.times:,}", f"{loss.final:,}") for reason, loss in breakdown.losses.items()]
    return Table(("loss", "on any attempt", "in the funnel"), list(rows))


def time_table(breakdown: Breakdown) -> Table:
    total = sum(breakdown.seconds_by_step.values())
    rows = [(step, duration(time), f"{time / total:.0%}") for step, time in breakdown.seconds_by_step.items()]
    return Table(("step", "time", "share"), list(rows))


def duration(seconds: float) -> str:
    if seconds >= 3600:
        return f"{seconds / 3600:,.1f} hours"
    if seconds >= 120:
        return f"{seconds / 60:.0f} minutes"
    return f"{seconds:.0f} s" if seconds >= 10 else f"{seconds:.2g} s"
