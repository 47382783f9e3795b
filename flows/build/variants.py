"""`--variants`: further pairs for an item, each with another answer in world B."""

from dataclasses import dataclass
from pathlib import Path

from crossworld.categories import MORE_AND_FEWER, opposite_of
from crossworld.gen.steering import targets_of
from crossworld.records import Case
from crossworld.run.folder import read_cases, write_cases
from crossworld.run.history import History

# What a variant takes over from the one before it: the row, and all the work on world A.
_SHARED = (
    *("id", "number", "origin", "source", "has_own_id", "item", "photo", "size", "world_a", "is_native"),
    *("ignores_profile", "is_shown_padded", "aim", "regions", "options", "scores", "shown_size"),
)


@dataclass
class Variants:
    wanted: int
    history: History
    keeps_earlier: bool  # then those that the run has are made again with their item, so that all stay in step

    def add(self, shard: Path, variant: int) -> bool:
        """Put this variant of each item that can have one behind the variant before it. Returns whether any can."""
        if variant > self.wanted and not self.history.has_variants:
            return False
        earlier, cases = list(read_cases(shard)), []
        for case in earlier:
            cases.append(case)
            if case.variant == variant - 1 and self._is_followed(case) and (following := _following(case)):
                cases.append(self.history.recognise(following))
        write_cases(shard, cases)
        return len(cases) > len(earlier)

    def _is_followed(self, case: Case) -> bool:
        """An item that has just failed would fail again, but a pair that the run has must meet today's checks."""
        if not case.photo or case.outcome == "error" or case.task.edited_answer or case.task.instruction:
            return False
        is_known = self.history.last_variant.get(case.item_key, 0) > case.variant
        if case.variant >= self.wanted:
            return is_known and self.keeps_earlier
        return is_known or case.verified


def _following(case: Case) -> Case | None:
    following = Case(**{name: getattr(case, name) for name in _SHARED}, variant=case.variant + 1)
    following.taken = (*case.taken, case.plan.target) if case.verified else case.taken
    if case.aim and case.aim.direction in MORE_AND_FEWER:
        following.aim = case.aim.model_copy(update={"direction": opposite_of(case.aim.direction)})
    if not case.attempts:  # what stopped the item before any edit holds for all its variants
        following.stop = case.stop
    elif not targets_of(following):
        return None
    return following
