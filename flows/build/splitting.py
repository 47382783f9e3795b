"""Which test split a release gets. A build keeps the one that the run has."""

import json
import shutil

from crossworld.errors import InputError
from crossworld.flows.build.selection import Selection
from crossworld.release.manifest import Recipe
from crossworld.release.split import Split, draw_split
from crossworld.run.departures import some_of
from crossworld.run.folder import Run
from crossworld.run.history import History
from crossworld.settings import Settings
from crossworld.system import files
from crossworld.text.counting import counted

_UNTIL_A_NEW_DRAW = "Such pairs stay in test, and a new draw would leave them out."


def check_split_is_kept(history: History, test_pairs: int | None) -> None:
    """Refuse a request for another number of test pairs than the run has."""
    size = sum(pair.split == "test" for pair in history.shipped.values())
    sizes = range(size, size + history.reviewed_out + 1)  # reviews may have thinned it
    if history.test and test_pairs not in (None, *sizes):
        raise InputError(
            f"{history.run.folder} has a test split of {counted(size, 'pair')}, which a build never changes. Leave out "
            f"--test-pairs, then run: crossworld regenerate-splits {history.run.folder} --test-pairs {test_pairs}"
        )


def will_have_split(history: History, test_pairs: int | None, is_protected: bool) -> bool:
    """Whether a build keeps or draws a test split. Unasked, it draws one only while no release has had a pair."""
    if history.test or test_pairs is not None:
        return bool(history.test or test_pairs)
    return not (is_protected or history.has_pairs)


def split_for_build(selection: Selection, history: History, recipe: Recipe, settings: Settings) -> list[str]:
    """Divide the pairs as before, or for the first time. Gives what the user should know about it."""
    if history.test:
        return _keep_split(selection, history)
    notes = _first_split(selection, history, settings)
    recipe.split_seed = settings.seed if selection.test else None
    return notes


def _keep_split(selection: Selection, history: History) -> list[str]:
    selection.divide(Split(frozenset(history.test), frozenset(history.dropped)), seed=None)
    notes = ["The test split is the earlier one. `crossworld regenerate-splits RUN --test-pairs N` draws a new one."]
    if shared := selection.test_in_protected:
        notes.append(
            f"{counted(len(shared), 'test pair occurs', 'test pairs occur')} in a protected set: {some_of(shared)}. "
            + _UNTIL_A_NEW_DRAW
        )
    if outdated := selection.outdated:
        notes.append(
            f"{counted(len(outdated), 'test pair stays', 'test pairs stay')} unchanged, although a row was corrected: "
            f"{some_of(outdated)}. "
            "If one is wrong, reject it in `crossworld review`, or draw a new split and build again."
        )
    if rejected := selection.against_filters:
        notes.append(
            f"{counted(len(rejected), 'test pair does', 'test pairs do')} not pass your filters: {some_of(rejected)}. "
            + _UNTIL_A_NEW_DRAW
        )
    return notes


def _first_split(selection: Selection, history: History, settings: Settings) -> list[str]:
    is_protected = bool(selection.protection.sets)
    if not will_have_split(history, settings.test_pairs, is_protected):
        if settings.test_pairs == 0 or is_protected:
            return []
        return ["This run has no test split. `crossworld regenerate-splits RUN --test-pairs N` draws one."]
    split, notes = draw_split(selection.members(), settings.test_pairs, settings.seed, settings.max_category_share)
    selection.divide(split, settings.seed)
    if selection.test & history.train:
        notes.append(moved_to_test(selection, history))
    return notes


def moved_to_test(selection: Selection, history: History) -> str:
    moved = len(selection.test & history.train)
    return (
        f"{moved:,} of the {counted(len(selection.test), 'test pair')} {'was' if moved == 1 else 'were'} in train "
        "before, and so known to a model trained on an earlier release."
    )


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
