"""Publishing: write the ledger, the release and the reports beside the old ones, check them, and swap them in."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

from crossworld.errors import CrossworldError
from crossworld.filters.leakage.audit import Audit
from crossworld.flows.build.selection import Selection
from crossworld.records import Case
from crossworld.release.manifest import NAME, Recipe
from crossworld.release.reader import ReleaseReader
from crossworld.release.rows import Columns
from crossworld.release.validate import problems_of
from crossworld.release.writer import write_release
from crossworld.run.advice import Setup, advise
from crossworld.run.departures import Departures, describe
from crossworld.run.folder import ProtectedSet, line_of, read_cases
from crossworld.run.funnel import Forecast, Funnel
from crossworld.run.history import History
from crossworld.run.quotas import Quota, QuotaCount
from crossworld.run.store import Store
from crossworld.settings import PROFILES
from crossworld.system import files


class Reports(Protocol):
    """Writes the pages that a person reads. The jobs are handed `crossworld.app.reports`, which lies above them."""

    def write_report(self, folder: Path, funnel: Funnel, cases: Iterable[Case], store: Store) -> None: ...

    def write_audit(self, folder: Path, audit: Audit) -> None: ...


@dataclass
class Draft:
    """What the next release is made from."""

    path: Path  # a file of all the run's cases
    recipe: Recipe
    causes: Mapping[int, str]  # why earlier pairs are not among the cases, by their numbers
    notes: list[str] = field(default_factory=list)
    forecast: Forecast | None = None
    quotas: Sequence[Quota] = ()
    spared: list[str] = field(default_factory=list)  # a filter's errors on pairs that stay even so
    protected: list[ProtectedSet] | None = None  # for the run to remember, if it does not yet

    def cases(self) -> Iterator[Case]:
        return read_cases(self.path)


def publish(draft: Draft, selection: Selection, history: History, reports: Reports) -> Funnel:
    """Put a new ledger, release and reports in place, all of them or none."""
    run, store = history.run, selection.protection.store
    audit = selection.final_audit()
    audit.against, audit.test_in_protected = draft.recipe.protected, len(selection.test_in_protected)
    audit.has_split = any(one.right == "test" for one in audit.comparisons)
    ledger, release, pages = (run.draft / part.name for part in (run.ledger, run.release, run.reports))
    columns, quotas, departures = Columns(), QuotaCount(draft.quotas), Departures(history.shipped, draft.causes)
    placed = map(selection.place, draft.cases())
    funnel = Funnel.of(_written(placed, ledger, counts=[columns.add, quotas.add, departures.add]), run.folder)

    draft.recipe.test_in_protected = len(selection.test_in_protected)
    draft.recipe.test_against_filters = len(selection.against_filters)
    review = selection.review_record()
    if review and review.sample_is_behind:
        draft.notes.append(
            "The card gives no precision, since new pairs fall into the reviewed sample. "
            "Judge them in `crossworld review`, and build again."
        )
    pairs = (case for case in read_cases(ledger) if case.outcome == "kept")
    write_release(release, pairs, columns, draft.recipe, review, store, run.release)
    if problems := _problems_of(release, store):
        raise CrossworldError("The new release is invalid and was not put in place:\n" + "\n".join(problems[:10]))

    funnel.notes, funnel.forecast, funnel.audit = draft.notes, draft.forecast, audit.lines
    funnel.quotas = quotas.results()
    funnel.advice = advise(funnel.breakdown, _setup_of(draft.recipe))
    reports.write_report(pages, funnel, read_cases(ledger), store)
    reports.write_audit(pages, audit)
    funnel.spared = draft.spared
    funnel.departures = departures.results()
    funnel.notes += describe(funnel.departures)
    _draft_records(draft, history, funnel)
    run.publish_draft()
    return funnel


def _written(cases: Iterable[Case], ledger: Path, counts: Sequence[Callable[[Case], None]]) -> Iterator[Case]:
    """Write each case to the ledger, show it to the counts, and pass it on. One pass then does for all."""
    with files.replacing(ledger) as file:
        for case in cases:
            file.write(line_of(case))
            for count in counts:
                count(case)
            yield case


def _problems_of(release: Path, store: Store) -> list[str]:
    """Validate a release, unless it has been before. Its manifest holds every file's checksum."""
    key = files.checksum(release / NAME)
    return store.one("validations", list[str], key, lambda: problems_of(ReleaseReader(release), store))


def _setup_of(recipe: Recipe) -> Setup:
    settings: dict[str, Any] = recipe.settings
    planners = [model.name for model in recipe.models if model.role == "planner"]
    return Setup(
        attempts=settings.get("attempts", Setup.attempts),
        checks=settings.get("checks", {}),
        only_recolours=planners[-1:] == [PROFILES["cpu"]["planner"]["model"]],
        compares_options=settings.get("questions") == "question+options",
    )


def _draft_records(draft: Draft, history: History, funnel: Funnel) -> None:
    """Add the log of departures and the run's memory to the draft, so that they change with the release."""
    run = history.run
    if funnel.departures:
        earlier = run.departures.read_text() if run.departures.exists() else ""
        lines = (one.model_dump_json(ensure_ascii=True) + "\n" for one in funnel.departures)
        files.write(run.draft / run.departures.name, earlier + "".join(lines))
    state = run.state()
    state.rejected = history.rejected
    if draft.protected is not None:
        state.protected = draft.protected
    if funnel.kept:  # the request for a split has been met, and from now on the ledger holds the split
        state.settings.pop("test_pairs", None)
    run.save(state, as_draft=True)
