"""What a release says of pairs that are not simply a source's question with one edit."""

from collections import Counter
from collections.abc import Iterable
from typing import Self

from pydantic import BaseModel

from crossworld.records import Case


class Making(BaseModel):
    written: dict[str, int] = {}  # pairs whose question a model wrote, by that model
    variants: int = 0  # pairs that share world A and the question with an earlier pair of the release
    hard_for: dict[str, int] = {}  # pairs that a model gets wrong in at least one world, by that model

    @classmethod
    def of(cls, pairs: Iterable[Case]) -> Self | None:
        """None if there is nothing to say."""
        written, hard_for, by_item = Counter[str](), Counter[str](), Counter[str]()
        for case in pairs:
            if case.task.written_by:
                written[case.task.written_by] += 1
            if case.student and not case.student.is_right:
                hard_for[case.student.model] += 1
            by_item[case.item_key] += 1
        variants = by_item.total() - len(by_item)
        making = cls(written=dict(sorted(written.items())), variants=variants, hard_for=dict(sorted(hard_for.items())))
        return None if making == cls() else making
