"""Leakage: neither world, nor the question, occurs in a protected set."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from crossworld.context import Context
from crossworld.errors import InputError
from crossworld.filters import Verdict
from crossworld.filters.matcher import Fingerprint, fingerprints, matches
from crossworld.reasons import Reason, Stop
from crossworld.records import Case
from crossworld.sources import read_set
from crossworld.text import question_key


@dataclass(frozen=True)
class Protected:
    questions: dict[str, str]  # each with where it stands
    origins: list[str]
    prints: list[Fingerprint]


def protected(context: Context) -> Protected:
    """A row or an image that cannot be read stops the run, since what it holds would go unprotected."""
    questions: dict[str, str] = {}
    origins: dict[Path, str] = {}
    for one in context.protected:
        rows = list(read_set(one.path, one.images))
        if not rows:
            raise InputError(f"{one.path}: a protected set must hold rows or images, and this holds none")
        for row in rows:
            if row.problem:
                raise InputError(f"Cannot protect {row.origin}: {row.problem}")
            questions.setdefault(question_key(row.question), row.origin)
            origins |= dict.fromkeys(row.all_images, row.origin)
    prints = []
    for origin, found in zip(origins.values(), fingerprints(list(origins), context.store), strict=True):
        if isinstance(found, Stop):
            raise InputError(f"Cannot protect {origin}: {found.detail}")
        prints.append(found)
    return Protected(questions, list(origins.values()), prints)


def question_is_new(cases: Sequence[Case], context: Context) -> list[Verdict]:
    places = (context.once(protected).questions.get(question_key(case.task.question)) for case in cases)
    return [Stop(reason=Reason.LEAKED_QUESTION, detail=f"it is in {place}") if place else None for place in places]


def world_a_is_new(cases: Sequence[Case], context: Context) -> list[Verdict]:
    return _leaks([case.task.image for case in cases], Reason.LEAKED_PHOTO, context)


def world_b_is_new(cases: Sequence[Case], context: Context) -> list[Verdict]:
    return _leaks([context.store.path(case.attempt.world_b) for case in cases], Reason.LEAKED_EDIT, context)


def _leaks(paths: list[Path], reason: Reason, context: Context) -> list[Verdict]:
    known = context.once(protected)
    if not known.prints:
        return [None] * len(paths)
    found = fingerprints(paths, context.store)
    verdicts: list[Verdict] = [one if isinstance(one, Stop) else None for one in found]
    readable = {place: one for place, one in enumerate(found) if not isinstance(one, Stop)}
    places = list(readable)
    for match in matches(list(readable.values()), known.prints):
        detail = f"it matches {known.origins[match.right]} ({match.evidence})"
        verdicts[places[match.left]] = verdicts[places[match.left]] or Stop(reason=reason, detail=detail)
    return verdicts
