"""Drawing train and test anew from a run's pairs. No editor and no verifier is called."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from crossworld.config import load_settings
from crossworld.errors import InputError
from crossworld.filters.leakage.protection import Protection
from crossworld.flows.build.inputs import list_protected, updated_state
from crossworld.flows.build.intake import sources_with_held_out
from crossworld.flows.build.publish import Draft, Reports, publish
from crossworld.flows.build.selection import Selection
from crossworld.flows.build.splitting import moved_to_test, record_split
from crossworld.flows.build.upgrade import inherit
from crossworld.reasons import Reason
from crossworld.records import Case
from crossworld.release.manifest import Recipe
from crossworld.release.split import Split, draw_split
from crossworld.run.departures import name_of, some_of
from crossworld.run.folder import ProtectedSet, Run, write_cases
from crossworld.run.funnel import Funnel
from crossworld.run.history import History
from crossworld.run.store import Store
from crossworld.settings import Settings
from crossworld.sources.places import must_exist
from crossworld.system.garbage import collecting_rarely
from crossworld.text.counting import counted


def regenerate_splits(
    run: Run,
    test_pairs: int | None,
    test_fraction: float | None,
    seed: int,
    flags: Mapping[str, Any],
    reports: Reports,
    keep_split: bool = False,
) -> Funnel:
    """`flags` are settings, as a build takes them. With `keep_split`, or sets to protect and no size, none is drawn."""
    settings = check_request(run, test_pairs, test_fraction, flags)
    has_size = test_pairs is not None or test_fraction is not None
    if keep_split and has_size:
        raise InputError("Give either keep_split or a size for the test split, not both.")
    keeps_split = keep_split or (bool(settings.protect) and not has_size)
    keeps_test = keep_split and not settings.protect  # then only a review changes it, as in a build
    with run.claim(), collecting_rarely():
        recipe = Recipe.last_of(run.release)
        if not recipe:
            raise InputError(f"{run.folder} has no release yet. Run build-train into it first.")
        protected = _protected_sets(run, settings, flags)
        protection = Protection(settings.leakage, Store(run.store), protected, run)
        recipe.protected = [one.path.name for one in protected]
        inputs = list_protected(protection)
        inherit(run, protection.store)
        history = History(run)

        causes = {} if keeps_split else dict.fromkeys(history.outdated, "corrected")
        draft = Draft(run.work / "current.jsonl", recipe, causes, protected=protected)
        write_cases(draft.path, run.cases() if keeps_split else _freed_from_the_split(run))
        selection = Selection(draft.cases(), run, protection, keeps_test)
        if settings.protect:
            _refuse_own_pairs_as_protected(selection, draft, keeps_split)
        if keeps_split:
            write_cases(draft.path, _with_leaks_marked(draft.cases(), selection))
            selection = Selection(draft.cases(), run, protection, keeps_test)
            draft.notes = _keep_split(selection, history)
            if settings.protect:
                draft.notes.append("The run now keeps these sets out of every build and split.")
        else:
            members = selection.members()
            size = _size_of_test(test_pairs, test_fraction, len(members))
            split, notes = draw_split(members, size, seed, settings.max_category_share)
            selection.divide(split, seed)
            in_train = {member.key for member in members} - split.test - split.dropped
            draft.notes = [*_changes_of_side(selection, history, in_train), *notes]
        if not keeps_split or len(selection.test) < _in_test(history):
            record_split(run, recipe)
            draft.notes.append(f"The earlier split is on record in {run.splits}")
        if not keeps_split:
            recipe.split_seed = seed if selection.test else None
        funnel = publish(draft, selection, history, reports)

        funnel.inputs = inputs
        left_out = (case for case in run.cases() if case.is_pair and case.reason is Reason.OVERLAPS_TEST)
        if ids := [name_of(case.id, case.variant) for case in left_out]:
            funnel.notes.append(
                f"Left out of train for sharing a photo or a question with test: {counted(len(ids), 'pair')} "
                f"({some_of(ids)}). Another draw may bring them back."
            )
        return funnel


def _protected_sets(run: Run, settings: Settings, flags: Mapping[str, Any]) -> list[ProtectedSet]:
    """The run's protected sets and the new ones. Of its own source only the held-out rows count, as in a build."""
    sources = {case.source for case in run.cases()} if settings.protect else set()
    with_held_out: set[Path] = set()
    if own := [path for path in settings.protect if path in sources]:
        settings = load_settings(out=run.folder, source=own, **flags)  # with the way in which they were read
        with_held_out = sources_with_held_out(settings)
    return updated_state(run, settings, with_held_out).protected


def _refuse_own_pairs_as_protected(selection: Selection, draft: Draft, keeps_split: bool) -> None:
    """Refuse sets that hold the whole release, or a whole test split that is to stay. That is a slip of the user's."""
    shipped = {case.content: case.split for case in draft.cases() if case.split}
    test = {key for key, split in shipped.items() if split == "test"}
    is_any_left = any(selection.place(case).outcome == "kept" for case in draft.cases())
    if shipped and not is_any_left and selection.are_all_protected(set(shipped)):
        raise InputError("Every pair occurs in the protected sets. Name the test set's own files after --protect.")
    if keeps_split and test and not selection.test and selection.are_all_protected(test):
        raise InputError(
            "No test pair would be left, as if the protected set were this run's own test split. That one is always "
            "protected. To draw a new split from the other pairs, give --test-pairs too."
        )


def _size_of_test(test_pairs: int | None, test_fraction: float | None, pairs: int) -> int | None:
    if test_fraction is None:
        return test_pairs
    size = round(test_fraction * pairs)
    if test_fraction and not size:
        raise InputError(f"A fraction of {test_fraction} of {counted(pairs, 'pair')} is no pair. Ask for more.")
    return size


def _with_leaks_marked(cases: Iterable[Case], selection: Selection) -> Iterator[Case]:
    """The cases, where a pair that leaks is a pair no more, and holds no place in the test split."""
    for case in cases:
        placed = selection.place(case.model_copy())
        yield placed.model_copy(update={"test_order": None}) if case.is_pair and not placed.is_pair else case


def _keep_split(selection: Selection, history: History) -> list[str]:
    """Leave each pair on its side, unless a protected set holds it. Gives what the user should know."""
    selection.divide(Split(frozenset(history.test), frozenset(history.dropped)), seed=None)
    if not selection.test and _in_test(history):
        return ["No pair has changed sides, and no test pair is left. To draw a new split, give --test-pairs."]
    return ["No pair has changed sides."]


def _in_test(history: History) -> int:
    return sum(pair.split == "test" for pair in history.shipped.values())


def _changes_of_side(selection: Selection, history: History, in_train: set[str]) -> list[str]:
    """Warn of the pairs that have moved, since a model may be trained on one release and scored on the other."""
    notes = [moved_to_test(selection, history)] if selection.test & history.train else []
    if moved := history.test & in_train:
        notes.append(
            f"Train now holds {counted(len(moved), 'pair')} of the earlier test split. "
            "Do not score a model of this release on that split."
        )
    if names := selection.reordered:
        notes.append(
            f"{counted(len(names), 'pair stays', 'pairs stay')} in test with other letters: {some_of(names)}. "
            "Replies that were saved for the earlier split do not fit this one."
        )
    return notes


def _freed_from_the_split(run: Run) -> Iterator[Case]:
    """The run's cases. A test pair outlives its row's correction, or a filter's verdict, only as its split does."""
    for case in run.cases():
        if case.objection:
            case.stop, case.objection, case.split, case.test_order = case.objection, None, None, None
        if not case.is_outdated:
            yield case


def check_request(run: Run, test_pairs: int | None, test_fraction: float | None, flags: Mapping[str, Any]) -> Settings:
    """Refuse the mistakes that show at a glance. Gives the run's settings, with these flags."""
    if test_pairs is not None and test_fraction is not None:
        raise InputError("Give either --test-pairs or --test-fraction, not both.")
    if (test_pairs or 0) < 0 or not 0 <= (test_fraction or 0) <= 1:
        raise InputError("--test-pairs must be 0 or more, and --test-fraction from 0 to 1.")
    run.checked_state()
    settings = load_settings(out=run.folder, **flags)
    if (settings.images or settings.columns) and not settings.protect:
        raise InputError("--images and --column say how to read the sets after --protect, and none is given.")
    for path in filter(None, (*settings.protect, settings.images)):
        must_exist(path)
    return settings
