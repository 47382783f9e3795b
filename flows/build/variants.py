"""`--variants`: further pairs for an item, each with another answer in world B."""

from pathlib import Path

from crossworld.categories import MORE_AND_FEWER, opposite_of
from crossworld.gen.steering import targets_of
from crossworld.records import Case
from crossworld.run.folder import read_cases, write_cases
from crossworld.run.history import History

# What a variant takes over from the one before it: the row, and all the work on world A.
_SHARED = (
    *("id", "number", "origin", "source", "has_own_id", "item", "photo", "size", "world_a", "is_native"),
    *("ignores_profile", "aim", "regions", "options", "scores"),
)


def add_variants(shard: Path, variant: int, history: History) -> bool:
    """Put this variant of each item that can have one behind the variant before it. Returns whether any can."""
    earlier, cases = list(read_cases(shard)), []
    for case in earlier:
        cases.append(case)
        if case.variant == variant - 1 and (following := _following(case, history)):
            cases.append(following)
    write_cases(shard, cases)
    return len(cases) > len(earlier)


def _following(case: Case, history: History) -> Case | None:
    """An item that has just failed would fail again, but a pair that the run has must meet today's checks."""
    if not case.photo or case.outcome == "error" or case.was_not_needed:
        return None
    is_known = history.last_variant.get(case.item_key, 0) > case.variant
    if not (case.verified or is_known) or case.task.edited_answer or case.task.instruction:
        return None
    following = Case(**{name: getattr(case, name) for name in _SHARED}, variant=case.variant + 1)
    following.taken = (*case.taken, case.plan.target) if case.verified else case.taken
    if case.aim and case.aim.direction in MORE_AND_FEWER:
        following.aim = case.aim.model_copy(update={"direction": opposite_of(case.aim.direction)})
    if not case.attempts:  # what stopped the item before any edit holds for all its variants
        following.stop = case.stop
    elif not targets_of(following):
        return None
    return history.recognise(following)
