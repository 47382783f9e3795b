"""Deciding which kept pairs go to test, which to train, and which to neither."""

from collections.abc import Iterable
from pathlib import Path

from crossworld.errors import InputError
from crossworld.filters.matcher import Fingerprint, fingerprints, matches
from crossworld.records import Case
from crossworld.release.split import Member, Split, draw, groups_of
from crossworld.store import Store
from crossworld.text import question_key

DEFAULT_TEST_SHARE = 0.2


def members_of(pairs: Iterable[Case], store: Store) -> list[Member]:
    """Each pair with what ties it to others: its question, and the photos that its worlds are copies of."""
    found = [
        (case.content, case.plan.category, question_key(case.task.question), case.world_a, case.attempt.world_b)
        for case in pairs
    ]
    paths: list[Path] = sorted({store.path(blob) for *_, a, b in found for blob in (a, b)})
    prints = [one for one in fingerprints(paths, store) if isinstance(one, Fingerprint)]
    groups = groups_of(len(paths), ((match.left, match.right) for match in matches(prints, prints)))
    photo: dict[str | None, int] = {path.name: group for path, group in zip(paths, groups, strict=True)}
    return [Member(key, category, frozenset((asked, photo[a], photo[b]))) for key, category, asked, a, b in found]


def first_split(members: list[Member], wanted: int | None, seed: int) -> tuple[Split, list[str]]:
    """The split, and what the user should know about it."""
    if wanted is not None:
        split = draw(members, wanted, seed)
        if split.dropped and len(split.test) + len(split.dropped) == len(members):
            fitting = len(draw(members, wanted, seed, cut=False).test)
            raise InputError(
                f"Cannot put {wanted} pairs in the test split: every other pair shares a photo or a question with "
                f"them, so train would be empty. {fitting} would fit."
            )
        return split, []
    size = round(DEFAULT_TEST_SHARE * len(members))
    split, whole = draw(members, size, seed), draw(members, size, seed, cut=False)
    if len(split.dropped) <= len(split.test) - len(whole.test):
        return split, []
    return whole, [
        f"The test split has {len(whole.test)} pairs, not {size}: the others share photos or questions, and "
        f"parting them would drop {len(split.dropped)}. Pass --test-pairs to insist."
    ]
