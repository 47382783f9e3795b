"""Filters. Each takes a batch of cases and gives, for each, None to keep it or a `Stop` that names the reason."""

from collections.abc import Callable, Sequence

from crossworld.context import Context
from crossworld.reasons import Stop
from crossworld.records import Case

Verdict = Stop | None
Filter = Callable[[Sequence[Case], Context], Sequence[Verdict]]
