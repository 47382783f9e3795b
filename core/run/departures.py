"""Accounting for every pair that the last release had and the new one lacks."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from pydantic import BaseModel, Field

from crossworld.records import Case
from crossworld.text.counting import counted

_NAMED = 5  # ids for each cause; the run's log has them all


class Shipped(NamedTuple):
    """A pair of the release that is in place."""

    id: str
    origin: str
    split: str
    world_b: str | None
    content: str
    variant: int

    @classmethod
    def of(cls, case: Case) -> "Shipped":
        return cls(case.id, case.origin, str(case.split), case.attempt.world_b, case.content, case.variant)


class Departure(BaseModel):
    number: int
    id: str
    origin: str
    split: str
    cause: str  # "corrected", "dropped", "remade", or the reason that the ledger now gives
    variant: int = Field(1, exclude_if=lambda variant: variant == 1)


class Departures:
    """Finds, among a new ledger's cases, the pairs that no longer ship as they did."""

    def __init__(self, before: Mapping[int, Shipped], causes: Mapping[int, str]) -> None:
        """`causes` holds what the new ledger cannot tell, by number."""
        self._before, self._causes = before, dict(causes)

    def add(self, case: Case) -> None:
        if case.number in self._before and case.number not in self._causes:
            if case.reason:
                self._causes[case.number] = case.reason
            elif case.attempt.world_b != self._before[case.number].world_b:
                self._causes[case.number] = "remade"

    def results(self) -> list[Departure]:
        return [
            Departure(
                number=number, id=pair.id, origin=pair.origin, split=pair.split, cause=cause, variant=pair.variant
            )
            for number, pair in self._before.items()
            if (cause := self._causes.get(number))
        ]


def describe(departed: Sequence[Departure]) -> list[str]:
    """A sentence for each split and cause."""
    groups: dict[tuple[str, str], list[str]] = defaultdict(list)
    for one in departed:
        groups[one.split, one.cause].append(name_of(one.id, one.variant))
    reasons = {"corrected": "a row or an image was changed", "dropped": "--drop-earlier asks"}
    sentences = []
    for (split, cause), names in groups.items():
        pair = f"earlier {split} pair"
        if cause == "remade":
            what = f"{counted(len(names), pair)} got a new world B, as the models or settings changed"
        else:
            what = f"{counted(len(names), f'{pair} is', f'{pair}s are')} gone, as {reasons.get(cause, cause)}"
        sentences.append(f"{what}: {some_of(names)}.")
    return sentences


def name_of(id: str, variant: int) -> str:
    """What to call a pair in a message. An item's variants share its id."""
    return id if variant == 1 else f"{id} (variant {variant})"


def some_of(ids: Sequence[str]) -> str:
    named = ", ".join(ids[:_NAMED])
    return f"{named} and {len(ids) - _NAMED:,} more" if len(ids) > _NAMED else named
