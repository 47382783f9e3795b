"""Progress bars and notes, on standard error so that standard output stays a command's result."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import IO, Any, TypeVar

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn
from rich.text import Text

from crossworld.system.terminal import printable, unescaped

T = TypeVar("T")

_SECONDS_BETWEEN_LINES = 30
_listeners: list[Callable[[str], object]] = []


class PlainConsole(Console):
    """Prints each string as it is, with no markup and with its control characters spelt out."""

    def __init__(self, **options: Any) -> None:
        super().__init__(markup=False, highlight=False, emoji=False, **options)

    @property  # type: ignore[misc]
    def file(self) -> IO[str]:
        return unescaped(super().file)

    def render_str(self, text: str, **options: Any) -> Text:
        return super().render_str(printable(text), **options)


console = PlainConsole(stderr=True)


def note(message: str) -> None:
    console.print(message, soft_wrap=True)
    _tell(message)


@contextmanager
def listening(listener: Callable[[str], object]) -> Iterator[None]:
    """Hand each note, and now and then a line for each bar, to `listener` too. The newest listener gets them."""
    _listeners.append(listener)
    try:
        yield
    finally:
        _listeners.remove(listener)


def _tell(line: str) -> None:
    for listener in _listeners[-1:]:
        listener(line)


def track(items: Iterable[T], label: str, total: int) -> Iterator[T]:
    name = TextColumn("{task.description:<46}", markup=False)
    columns = name, BarColumn(14), MofNCompleteColumn(), TimeRemainingColumn(elapsed_when_finished=True)
    # Rich's redirection would act on the escape codes in what others print.
    with Progress(*columns, console=console, redirect_stdout=False, redirect_stderr=False) as progress:
        started = told = time.monotonic()
        for done, item in enumerate(progress.track(items, total=total, description=printable(label)), 1):
            now = time.monotonic()
            if done == total > 1 or now - told >= _SECONDS_BETWEEN_LINES:
                _tell(f"{label}: {done:,} of {total:,} in {now - started:,.0f} s")
                told = now
            yield item
