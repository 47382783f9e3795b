"""The Python API, which `import crossworld` offers. These run the commands' own jobs, with no flow around them."""

import os
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any, cast

from crossworld.app import reports
from crossworld.config import load_settings
from crossworld.errors import InputError
from crossworld.filters.leakage.audit import Audit
from crossworld.flows import regenerate_splits as regenerating
from crossworld.flows.audit_leakage import audit_leakage
from crossworld.flows.executors.choosing import run_build
from crossworld.flows.executors.in_process import Executor
from crossworld.models.freeing import freeing_models
from crossworld.run import remembered
from crossworld.run.folder import Run
from crossworld.run.funnel import Funnel
from crossworld.sources.items import write_items
from crossworld.system.progress import note

Place = Path | str


def build(
    source: Place | Iterable[Place] | Iterable[Mapping[str, Any]],
    out: Place,
    config: Place | None = None,
    **settings: Any,
) -> Funnel:
    """As `crossworld build-train`. The source can also be the items themselves, and any setting can be named."""
    if not config and remembered.filters_came_from(Path(out).expanduser(), "arguments"):
        settings.setdefault("filters", [])  # taking the last one out of the call drops it
    flags = settings | {"source": _as_files(source, out, settings.get("columns")), "out": out}
    funnel = run_build(Path(config) if config else None, flags, Executor(), reports)
    if funnel.errors or funnel.departures:  # a script may never look at the funnel
        note(str(funnel))
    return funnel


def _as_files(source: Any, out: Place, columns: Mapping[str, str] | None) -> Place | list[Place]:
    """The source's paths. Items are first written to a file in the run's folder, and read from there as any are."""
    if isinstance(source, str | os.PathLike):
        return os.fspath(source)
    if isinstance(source, Mapping) or not isinstance(source, Iterable):
        raise InputError(f"A source is a path, or a list of paths or of items. This is a {type(source).__name__}.")
    if hasattr(source, "iterrows"):  # a DataFrame, which would give the names of its columns
        source = cast(Any, source).to_dict("records")
    entries = iter(source)
    first = list(islice(entries, 1))
    if not first:
        raise InputError("The source is empty.")
    if isinstance(first[0], str | os.PathLike):
        return [*first, *entries]
    with Run(Path(out).expanduser().absolute()).claim() as run:
        path = run.folder / "input" / "python" / "items.jsonl"
        write_items(chain(first, entries), path, Path.cwd(), columns)
    return path


@freeing_models()
def regenerate_splits(
    run: Place,
    test_pairs: int | None = None,
    test_fraction: float | None = None,
    seed: int = 0,
    max_category_share: float | None = None,
    protect: Place | Sequence[Place] = (),
    images: Place | None = None,
    columns: Mapping[str, str] | None = None,
    keep_split: bool = False,
) -> Funnel:
    """As `crossworld regenerate-splits`. With no size, this draws a fifth for test, unless `keep_split` is set."""
    given = {"max_category_share": max_category_share, "protect": protect, "images": images, "columns": columns}
    folder = Path(run).absolute()
    return regenerating.regenerate_splits(Run(folder), test_pairs, test_fraction, seed, given, reports, keep_split)


@freeing_models()
def audit(
    set: Place, out: Place, against: Place | Sequence[Place] = (), config: Place | None = None, **settings: Any
) -> Audit:
    """As `crossworld audit-leakage`."""
    given = {"source": set, "out": out, "protect": against, "profile": "cpu"}
    return audit_leakage(load_settings(Path(config) if config else None, **settings | given), reports)
