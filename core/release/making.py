"""What a release says of pairs that are not simply a source's question with one edit."""

from collections import Counter

from pydantic import BaseModel

from crossworld.records import Case


class Making(BaseModel):
    written: dict[str, int] = {}  # pairs whose question a model wrote, by that model
    variants: int = 0  # pairs that share world A and the question with an earlier pair of the release
    hard_for: dict[str, int] = {}  # pairs that a model gets wrong in at least one world, by that model


class MakingCount:
    def __init__(self) -> None:
        self._written, self._hard_for, self._by_item = Counter[str](), Counter[str](), Counter[str]()

    def add(self, pair: Case) -> None:
        if pair.task.written_by:
            self._written[pair.task.written_by] += 1
        if pair.student and not pair.student.is_right:
            self._hard_for[pair.student.model] += 1
        self._by_item[pair.item_key] += 1

    def result(self) -> Making | None:
        """None if there is nothing to say."""
        making = Making(
            written=dict(sorted(self._written.items())),
            variants=self._by_item.total() - len(self._by_item),
            hard_for=dict(sorted(self._hard_for.items())),
        )
        return None if making == Making() else making
