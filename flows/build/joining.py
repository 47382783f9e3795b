"""Joining a build's cases with those of earlier commands, so that all have met the user's present filters."""

from collections.abc import Callable, Iterable

from crossworld.flows.build.publish import Draft
from crossworld.flows.build.recheck import Recheck
from crossworld.flows.build.steps import Steps
from crossworld.flows.executors.in_process import Executor
from crossworld.models.roles import STUDENT
from crossworld.records import Case
from crossworld.release.manifest import ModelRecord, Recipe
from crossworld.run.folder import write_cases
from crossworld.run.history import History
from crossworld.run.reviews import Reviews
from crossworld.text.counting import counted


def join_with_earlier(
    finished: Callable[[], Iterable[Case]], history: History, steps: Steps, executor: Executor
) -> Draft:
    """The next ledger, before its pairs are split. `finished` gives this build's cases."""
    run, settings = history.run, steps.settings

    def fresh() -> Iterable[Case]:
        if settings.drop_rejected_images:
            return steps.pruning.mark_rejected(finished(), Reviews(run.reviews))
        return finished()

    path = run.work / "joined.jsonl"
    merged = history.write_merged(path, fresh, settings.drop_earlier)
    recipe = Recipe.of(settings, steps.models, [one.path for one in steps.protection.sets])
    earlier = Recipe.last_of(run.release, steps.models.all)
    is_unchanged = False  # whether the last release has passed all of the present filters
    if earlier:
        recipe.split_seed = earlier.split_seed
        is_unchanged = set(recipe.filters) <= set(earlier.filters) and _students(recipe) in ([], _students(earlier))
        earlier.models = [model for model in earlier.models if model.role != STUDENT]  # all pairs meet the present one
        if merged.carried or history.test:
            recipe.add_earlier(earlier)
        if steps.inheritance.exists:
            # Edits of version 0.2.0 are taken over as they are, so an editor that got no seed then stays on record.
            recipe.models += [model for model in earlier.models if model.unseeded and model not in recipe.models]

    causes = dict.fromkeys(merged.replaced, "corrected") | dict.fromkeys(merged.dropped, "dropped")
    draft = Draft(path, recipe, causes)
    if settings.filters or settings.hard_for or history.was_filtered:
        recheck = Recheck(steps, executor, history, is_unchanged, finished())
        write_cases(path, recheck.apply(path, merged.staying))
        draft.spared = recheck.spared
    in_train = {number for number, pair in history.shipped.items() if pair.split == "train"}
    if carried := merged.carried & in_train:
        staying = counted(len(carried), "pair from an earlier command stays", "pairs from earlier commands stay")
        draft.notes.append(f"{staying}. Pass --drop-earlier to keep only this command's.")
    return draft


def _students(recipe: Recipe) -> list[ModelRecord]:
    return [model for model in recipe.models if model.role == STUDENT]
