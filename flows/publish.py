"""The release step: split the kept pairs, write everything beside the old, check it, and swap it in."""

from collections.abc import Container, Iterator

from crossworld.context import Context
from crossworld.errors import CrossworldError, InputError
from crossworld.flows.funnel import Funnel
from crossworld.flows.intake import Intake
from crossworld.flows.report import write_report
from crossworld.flows.splitting import first_split, members_of
from crossworld.reasons import Reason, Stop
from crossworld.records import Case
from crossworld.release.manifest import Recipe
from crossworld.release.split import Split
from crossworld.release.validate import validate
from crossworld.release.writer import write_release
from crossworld.run import Run, read_cases, write_cases
from crossworld.settings import Settings


def keep_earlier_pairs(run: Run, settings: Settings, ids: Container[str]) -> None:
    """Refuse to leave out pairs that the run already has, unless asked to."""
    lost = [case.id for case in run.cases() if case.outcome == "kept" and case.id not in ids]
    if lost and not settings.drop_earlier:
        raise InputError(
            f"{run.folder} holds {len(lost)} finished pairs that this command does not reach, such as {lost[0]!r}. "
            "Give the earlier sources too, with no smaller --limit or --pairs; or choose another --out; "
            "or pass --drop-earlier to let them go."
        )


def release(read: Intake, run: Run, context: Context) -> Funnel:
    settings = context.settings
    keep_earlier_pairs(run, settings, {case.id for case in read.cases()})
    wanted = 0 if settings.test_pairs is None and context.protected else settings.test_pairs
    split, notes = Split(frozenset(), frozenset()), list[str]()
    if wanted != 0:
        members = members_of((case for case in read.cases() if case.outcome == "kept"), context.store)
        split, notes = first_split(members, wanted, settings.seed)

    ledger = run.draft / run.ledger.name
    write_cases(ledger, (_placed(case, split) for case in read.cases()))

    def pairs() -> Iterator[Case]:
        return (case for case in read_cases(ledger) if case.outcome == "kept")

    write_release(run.draft / run.release.name, pairs, Recipe.of(context), context.store)
    if problems := validate(run.draft / run.release.name):
        raise CrossworldError("The new release is invalid, so it was not put in place:\n" + "\n".join(problems[:10]))
    funnel = Funnel.of(read_cases(ledger), run.folder)
    funnel.notes = notes
    funnel.look_ahead(read.source_size())
    write_report(run.draft / run.reports.name, funnel, read_cases(ledger), context.store)
    run.publish_draft()
    return funnel


def _placed(case: Case, split: Split) -> Case:
    if case.outcome == "kept":
        if case.content in split.dropped:
            case.stop = Stop(reason=Reason.OVERLAPS_TEST)
        else:
            case.split = "test" if case.content in split.test else "train"
    return case
