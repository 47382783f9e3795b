"""What earlier commands left in a run's ledger, and the ledger that a new build makes of it."""

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from crossworld.reasons import Reason, Stop
from crossworld.records import Aim, Case, Wording
from crossworld.run.departures import Shipped
from crossworld.run.folder import Run, write_cases
from crossworld.run.merging import Kind, Line, Merge, merge
from crossworld.run.reviews import Reviews
from crossworld.text.keys import question_key


class _Aimed(NamedTuple):
    """What an item was last tried for, and the questions that had been given up by then."""

    aim: Aim
    dropped_questions: tuple[tuple[str, Stop], ...]
    seconds: dict[str, float]


class History:
    def __init__(self, run: Run) -> None:
        self.run = run
        self.shipped: dict[int, Shipped] = {}  # by number
        self.test: set[str] = set()  # contents, as are the next four; also pairs that a review keeps out of test
        self.train: set[str] = set()
        self.dropped: set[str] = set()  # pairs that are in neither, for being tied to test
        self.repeated: set[str] = set()  # pairs that are in neither, for repeating another
        self._settled: set[str] = set()
        self.reviewed_out = 0
        self.rejected: dict[str, list[Wording]] = run.state().rejected
        self.outdated: list[int] = []  # numbers
        self.was_filtered = False  # whether a filter of the user's own has left its mark on any pair
        self.verified: set[int] = set()  # the numbers of all finished pairs, shipped or not
        self.last_variant: dict[str, int] = {}  # the highest that gave a pair, by `Case.item_key`
        self.tried_with_an_aim: set[str] = set()  # likewise
        self._aims: dict[str, _Aimed] = {}  # by content
        self._lines: list[Line] = []
        reviews = Reviews(run.reviews)
        for case in run.cases():
            self._lines.append(line := _line_of(case))
            if case.is_filtered_out or case.objection or case.filter_scores or case.student:
                self.was_filtered = True
            if case.split:
                self.shipped[case.number] = Shipped.of(case)
            if case.is_pair:
                self._note_side(case)
            if case.verified:
                self.verified.add(case.number)
                self.last_variant[case.item_key] = max(case.variant, self.last_variant.get(case.item_key, 0))
            if case.aim and not case.was_not_needed:
                self._aims[case.content] = _Aimed(case.aim, case.dropped_questions, case.seconds_of_dropped)
                self.tried_with_an_aim.add(case.item_key)
            is_put_off = case.was_not_needed or (case.reason is Reason.OVERLAPS_TEST and not case.is_pair)
            if line.content and line.kind != "error" and not is_put_off:
                self._settled.add(line.content)
            if reviews and case.shown and reviews.verdict(case.pair_key) == "reject":
                known = self.rejected.setdefault(case.gist, [])
                if case.wording not in known:
                    known.append(case.wording)

    @property
    def has_pairs(self) -> bool:
        return any(line.kind in ("test", "pair") for line in self._lines)

    @cached_property
    def has_variants(self) -> bool:
        return any(variant > 1 for variant in self.last_variant.values())

    def recognise(self, case: Case) -> Case:
        """Note on a freshly read item what the run already knows of it."""
        if not case.photo or case.reason not in (None, Reason.HELD_OUT, Reason.DUPLICATE):
            return case
        case.is_newcomer = bool(self.test) and case.content not in self._settled
        if aimed := self._aims.get(case.content):  # or another question might be written, and a pair be lost
            case.aim, case.dropped_questions, case.seconds_of_dropped = aimed
            case.seconds_by_step, case.seconds = dict(aimed.seconds), round(sum(aimed.seconds.values()), 3)
        if self.rejected and (wordings := self.rejected.get(case.gist)):
            alike = (one for one in wordings if (one.question, one.answer) == (case.task.question, case.task.answer))
            case.rejected_as = next(alike, wordings[0])
        return case

    def merge_with(self, fresh: Iterable[Case], drop_earlier: bool) -> Merge:
        """How these cases would join the ledger."""
        gone = {source for source in {line.source for line in self._lines} if not source.exists()}
        return merge(self._lines, [_line_of(case) for case in fresh], drop_earlier, gone)

    def write_merged(self, path: Path, fresh: Callable[[], Iterable[Case]], drop_earlier: bool) -> Merge:
        """Write the fresh cases and the earlier ones that stay. `fresh` is read twice, so as not to hold it whole."""
        merged = self.merge_with(fresh(), drop_earlier)

        def cases() -> Iterator[Case]:
            for case, number in zip(fresh(), merged.numbers, strict=True):
                if number:
                    case.number, case.is_newcomer = number, False
                    yield case
            for case in self.run.cases():
                if case.number in merged.staying:
                    was_outdated = case.is_outdated and case.number not in merged.confirmed
                    case.is_outdated = was_outdated or case.number in merged.outdated
                    yield case

        write_cases(path, cases(), by_number=True)
        return merged

    def _note_side(self, pair: Case) -> None:
        """Note on which side of the split a pair is."""
        self.reviewed_out += pair.reason is Reason.REVIEWED_OUT
        if pair.is_outdated:
            self.outdated.append(pair.number)
        if pair.reason is Reason.DUPLICATE:
            self.repeated.add(pair.content)
        elif pair.test_order:
            self.test.add(pair.content)
        elif pair.split == "train":
            self.train.add(pair.content)
        elif not pair.returns_to_train:  # up to version 0.3.0, a review also wiped out that a pair was in test
            self.dropped.add(pair.content)


def _line_of(case: Case) -> Line:
    source, item = case.source or Path(), case.item and case.item.as_read
    if not (item and case.photo) or (case.reason in (Reason.BAD_ROW, Reason.BAD_IMAGE) and not case.verified):
        return Line(case.number, _kind_of(case), source, case.id)
    folder = str(source).removesuffix(source.name)  # so that names stay the same when the folder moves
    return Line(
        case.number,
        _kind_of(case),
        source,
        case.id,
        case.has_own_id,
        content=case.content,
        photo=case.photo,
        photo_name=str(item.image).removeprefix(folder),
        question=question_key(item.question),
        answer=item.answer,
        edit=case.supplied,
        edit_name=str(item.edited_image).removeprefix(folder) if item.edited_image else None,
        variant_of=case.item_key if case.variant > 1 else None,
        was_not_needed=case.was_not_needed,
    )


def _kind_of(case: Case) -> Kind:
    if case.is_pair:
        return "test" if case.test_order else "pair"
    if case.outcome == "error" and not case.is_filtered_out:  # that one is a finished pair, and its line must stay
        return "error"
    return "duplicate" if case.reason is Reason.DUPLICATE else "rejected"
