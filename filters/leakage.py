"""Leakage: neither world, nor the question, occurs in a protected set or in the run's own test split."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain

from crossworld.context import Context
from crossworld.errors import InputError
from crossworld.filters import Verdict
from crossworld.filters.comparison import Entry, Finding, Side, shared_photos, shared_questions
from crossworld.filters.matcher import Matcher
from crossworld.models import resolve
from crossworld.reasons import Reason, Stop
from crossworld.records import Case
from crossworld.run import Run
from crossworld.sources import Reading


def matcher(context: Context) -> Matcher:
    return Matcher(resolve("leakage.model", context.settings.leakage.model), context.store)


def side_of(name: str, entries: Iterable[Entry], context: Context) -> Side:
    return Side(name, list(entries), partial(context.once, matcher))


def worlds_of(case: Case, context: Context) -> Iterator[Entry]:
    """A verified pair as it ships."""
    for world, blob in (("A", case.world_a), ("B", case.attempt.world_b)):
        path, name = context.store.path(blob), context.store.link(str(blob))
        yield _entry(case, image=name, row=f"pair {case.number}", world=world, path=path)


def protected(context: Context) -> Side:
    """A row or an image that cannot be read stops the run, since what it holds would go unprotected."""
    sets = [
        list(Reading(one.images, one.columns, context.store.keep_source_image).set(one.path))
        for one in context.protected
    ]
    if empty := next((one for one, rows in zip(context.protected, sets, strict=True) if not rows), None):
        raise InputError(f"{empty.path}: a protected set must hold rows or images, and this holds none")
    side = Side.of_rows("protected sets", chain.from_iterable(sets), partial(context.once, matcher))
    if problems := side.problems or side.unreadable:
        raise InputError(f"Cannot protect {problems[0]}" + f" (and {len(problems) - 1} more)" * (len(problems) > 1))
    return side


def own_test(context: Context) -> Side:
    cases = (case for case in Run(context.folder).cases() if case.split == "test")
    return side_of("test", (entry for case in cases for entry in worlds_of(case, context)), context)


def question_is_new(cases: Sequence[Case], context: Context) -> list[Verdict]:
    asked = side_of("items", map(_entry, cases), context)
    findings = shared_questions(asked, context.once(protected), context.settings.leakage.questions)
    return _verdicts(cases, findings, Reason.LEAKED_QUESTION)


def world_a_is_new(cases: Sequence[Case], context: Context) -> list[Verdict]:
    photos = side_of("items", (_entry(case, path=case.task.image) for case in cases), context)
    return _verdicts(cases, shared_photos(photos, context.once(protected))[0], Reason.LEAKED_PHOTO)


def world_b_is_new(cases: Sequence[Case], context: Context) -> list[Verdict]:
    edits = side_of("edits", (_entry(case, path=context.store.path(case.attempt.world_b)) for case in cases), context)
    return _verdicts(cases, shared_photos(edits, context.once(protected))[0], Reason.LEAKED_EDIT)


def is_apart_from_test(cases: Sequence[Case], context: Context) -> list[Verdict]:
    """This only saves edits. The audit before the release is what keeps the split clean."""
    if not (newcomers := [_entry(case, path=context.store.path(case.world_a)) for case in cases if case.is_newcomer]):
        return [None] * len(cases)
    items, test = side_of("items", newcomers, context), context.once(own_test)
    findings = chain(shared_questions(items, test, context.settings.leakage.questions), shared_photos(items, test)[0])
    return _verdicts(cases, findings, Reason.OVERLAPS_TEST)


def _entry(case: Case, **fields: object) -> Entry:
    options = case.options or case.task.choices
    known = {
        "id": case.id,
        "image": None,
        "row": case.origin,
        "question": case.task.without_hint,
        "options": options,
    }
    return Entry.model_validate(known | {"key": case.content} | fields)


def _verdicts(cases: Sequence[Case], findings: Iterable[Finding], reason: Reason) -> list[Verdict]:
    stops: dict[str, Stop] = {}
    for finding in findings:
        stops.setdefault(finding.left.key, Stop(reason=reason, detail=str(finding)))
    return [stops.get(case.content) for case in cases] if stops else [None] * len(cases)
