"""The release step: split the pairs, audit them, write everything beside the old, check it, and swap it in."""

import json
import shutil
from collections.abc import Iterator
from pathlib import Path

from crossworld import files
from crossworld.context import Context
from crossworld.errors import CrossworldError, InputError
from crossworld.flows import pruning
from crossworld.flows.funnel import Funnel
from crossworld.flows.history import History
from crossworld.flows.intake import Intake
from crossworld.flows.pool import Pool
from crossworld.flows.report import write_report
from crossworld.flows.upgrade import has_inherited, inherit
from crossworld.records import Case
from crossworld.release.manifest import NAME, Recipe, ReviewRecord
from crossworld.release.split import Split, draw_split
from crossworld.release.validate import validate
from crossworld.release.writer import write_release
from crossworld.run import Run, read_cases, write_cases
from crossworld.settings import Settings


def check_split_is_kept(history: History, settings: Settings) -> None:
    sizes = range(len(history.test), len(history.test) + history.reviewed_out + 1)  # reviews may have thinned it
    if history.test and settings.test_pairs not in (None, *sizes):
        raise InputError(
            f"{settings.out} has a test split of {len(history.test)} pairs, which a build never changes. Leave out "
            f"--test-pairs, then run: crossworld regenerate-splits {settings.out} --test-pairs {settings.test_pairs}"
        )


def release(read: Intake, history: History, run: Run, context: Context) -> Funnel:
    settings, merged = context.settings, run.work / "merged.jsonl"

    def fresh() -> Iterator[Case]:
        return pruning.mark_rejected(read.cases(), context) if settings.drop_rejected_images else read.cases()

    write_cases(merged, history.merged(fresh, settings.drop_earlier), by_number=True)
    pool, earlier, notes = Pool(read_cases(merged), context), Recipe.last_of(run.release, context.models), list[str]()
    recipe = Recipe.of(context).after(earlier) if history.carried or history.test else Recipe.of(context)
    if earlier and has_inherited(context):
        # Edits of version 0.2.0 are taken over as they are, so an editor that got no seed then stays on record.
        recipe.models += [model for model in earlier.models if model.unseeded and model not in recipe.models]
    if history.test:
        pool.divide(Split(frozenset(history.test), frozenset(history.dropped)), seed=None)
        recipe.split_seed = earlier.split_seed if earlier else None
        notes += ["The test split is the earlier one. `crossworld regenerate-splits` draws a new one."]
    elif settings.test_pairs or (settings.test_pairs is None and not context.protected):
        split, notes = draw_split(pool.members(), settings.test_pairs, settings.seed, settings.max_category_share)
        pool.divide(split, settings.seed)
        recipe.split_seed = settings.seed if pool.test else None
        if pool.test & history.train:
            notes.append(moved_to_test(pool, history))
    if history.carried:
        notes.append(f"{history.carried:,} pairs from earlier commands stay. Pass --drop-earlier to let them go.")
    if gone := pool.lacks(history.train):
        notes.append(f"{gone:,} earlier train pairs are gone: they were dropped, changed, or fail the checks now.")
    is_pilot = settings.limit or settings.pairs
    forecast = Funnel.of(read.cases(), run.folder).look_ahead(read.source_size()) if is_pilot else None
    funnel = publish(run, merged, pool, recipe, notes=notes + context.notes, forecast=forecast)
    if settings.drop_rejected_images:
        funnel.notes.append(pruning.delete_marked(run, context))
    return funnel


def moved_to_test(pool: Pool, history: History) -> str:
    return (
        f"{len(pool.test & history.train):,} of the {len(pool.test):,} test pairs were in train before. "
        "A model trained on an earlier release has seen those."
    )


def publish(run: Run, cases: Path, pool: Pool, recipe: Recipe, **remarks: object) -> Funnel:
    inherit(run, pool.context)  # it needs the revisions of version 0.2.0, which the new manifest no longer has
    audit, store = pool.final_audit(), pool.context.store
    ledger, folder = run.draft / run.ledger.name, run.draft / run.release.name
    write_cases(ledger, map(pool.place, read_cases(cases)))

    def pairs() -> Iterator[Case]:
        return (case for case in read_cases(ledger) if case.outcome == "kept")

    review = ReviewRecord(rejected=pool.reviewed_out, precision=pool.precision()) if pool.reviews else None
    write_release(folder, pairs, recipe, review, store, run.release)
    # The manifest holds every file's checksum, so an unchanged release need not be decoded again.
    if problems := store.one("validations", list[str], files.checksum(folder / NAME), lambda: validate(folder)):
        raise CrossworldError("The new release is invalid and was not put in place:\n" + "\n".join(problems[:10]))
    funnel = Funnel.of(read_cases(ledger), run.folder).model_copy(update=remarks | {"audit": audit.lines})
    write_report(run.draft / run.reports.name, funnel, read_cases(ledger), store)
    audit.write(run.draft / run.reports.name)
    run.publish_draft()
    return funnel


def record_split(run: Run, recipe: Recipe) -> None:
    """Put the split that is about to be replaced on record, in the draft so that both happen or neither."""
    folder = run.draft / run.splits.name
    shutil.copytree(run.splits, folder) if run.splits.exists() else folder.mkdir(parents=True)
    sides: dict[str, list[object]] = {"test": [], "train": []}
    for case in run.cases():
        if case.split:
            sides[case.split].append({"idx": case.number, "source_id": case.id, "options": case.shipped_options})
    number = len(list(folder.glob("*.json"))) + 1
    files.write(folder / f"{number}.json", json.dumps({"seed": recipe.split_seed} | sides) + "\n")
