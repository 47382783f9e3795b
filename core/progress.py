"""Progress bars and notes, on standard error so that standard output stays a command's result."""

from collections.abc import Iterable, Iterator
from typing import TypeVar

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

T = TypeVar("T")

console = Console(stderr=True, markup=False, highlight=False, emoji=False)


def note(message: str) -> None:
    console.print(message, soft_wrap=True)


def track(items: Iterable[T], label: str, total: int) -> Iterator[T]:
    name = TextColumn("{task.description:<46}", markup=False)
    columns = name, BarColumn(14), MofNCompleteColumn(), TimeRemainingColumn(elapsed_when_finished=True)
    with Progress(*columns, console=console) as progress:
        yield from progress.track(items, total=total, description=label)
