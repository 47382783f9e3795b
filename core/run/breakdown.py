"""Where a run's items and time went: the yield of each category and kind of edit, every loss, and each step's time."""

import re
from collections import Counter, defaultdict

from pydantic import BaseModel, Field, PrivateAttr

from crossworld.reasons import Reason, Stop
from crossworld.records import Attempt, Case
from crossworld.text.questions import category_of

UNKNOWN = "unknown"  # the category of a row that cannot be read, and the kind of an edit whose row does not tell it
NOT_BY_STEP = "not recorded by step"
_RETRIED = Reason.MODEL_ERROR, Reason.PART_ERROR


def category_before_planning(case: Case) -> str:
    """The category of an item, from what is known whether or not it gets a plan.

    The plan's category would flatter a yield: an item that is planned counts there, and one that is not cannot.
    """
    if case.aim and case.item and case.item.is_bare:  # any other item's aim comes from its plan
        return case.aim.category.value
    if not (case.item and case.item.question):
        return UNKNOWN
    item = case.item
    return (item.category or category_of(item.without_hint, (item.answer, item.edited_answer or item.answer))).value


def kind_of(attempt: Attempt) -> str:
    return attempt.plan.kind.value if attempt.plan and attempt.plan.kind else UNKNOWN


def gave_pair(case: Case) -> bool:
    """Whether it is kept, or is a pair that a full quota holds in reserve."""
    return case.verified and case.reason in (None, Reason.QUOTA_FULL)


def was_tried(case: Case) -> bool:
    """Whether its outcome says anything about the yield, unlike an item that was not needed or will be tried again."""
    return gave_pair(case) or case.reason not in (Reason.QUOTA_FULL, *_RETRIED)


def losses_of(case: Case) -> list[tuple[Stop, Attempt | None]]:
    """Every stop that the item met, each with its attempt if it had one."""
    losses: list[tuple[Stop, Attempt | None]] = [(stop, None) for _, stop in case.dropped_questions]
    losses += [(Stop(reason=Reason.NO_QUESTION), None) for _ in _declined_categories(case)]
    for attempt in case.attempts:
        # A planner that gives up after a failed attempt adds no loss to that one.
        gave_up = attempt.number > 1 and attempt.stop and attempt.stop.reason is Reason.PLANNER_DECLINED
        if attempt.stop and not gave_up:
            losses.append((attempt.stop, attempt))
    if case.stop and all(attempt.stop != case.stop for attempt in case.attempts):
        losses.append((case.stop, None))
    return [(stop, attempt) for stop, attempt in losses if stop.reason != Reason.QUOTA_FULL]


def _declined_categories(case: Case) -> list[str]:
    """The categories in which a bare photo got no question, before it was tried in another."""
    return [category.value for category in case.aim.declined] if case.aim and case.variant == 1 else []


def threshold_missed(stop: Stop, case: Case) -> str | None:
    """The setting under [checks] that this stop turned on. None if no value of one would have let it pass."""
    if stop.reason is Reason.WORLD_A_WRONG:
        choices = {beliefs["answer"].choice for beliefs in case.scores.values() if "answer" in beliefs}
        return "margin" if stop == case.stop and choices == {case.task.answer} else None
    for words, threshold in _THRESHOLDS.get(stop.reason, ()):
        if re.search(words, stop.detail):
            return threshold
    return None


# A ledger holds a check's finding only as words, so these are the words of each threshold.
_THRESHOLDS: dict[Reason | str, list[tuple[str, str]]] = {
    Reason.NOTHING_CHANGED: [(r"^(?!0\.00%)", "min_changed")],
    Reason.TOO_MUCH_CHANGED: [
        ("of the photo changed elsewhere", "max_stray"),
        ("of the photo changed$", "max_changed"),
        ("was not planned", "max_overreach"),
        ("for a clean seam", "max_seam"),
    ],
    Reason.SMEARED: [("of the photo's detail", "min_detail"), ("one flat colour", "max_flat")],
    Reason.HALF_DONE: [
        ("edges show through", "max_see_through"),
        ("outline still shows", "max_outline_left"),
        ("keeps its old colour", "max_left_over"),
    ],
    Reason.WEAK_FLIP: [("odds rose only", "min_shift"), ("", "margin")],
    Reason.CAPTION: [("the odds of text rose", "max_text_odds")],
}


class Yield(BaseModel):
    tried: int = 0  # source items of a category, or edits of a kind
    succeeded: int = 0  # those of them that gave a pair
    pairs: int = 0  # in the release, under this category or kind


class Loss(BaseModel):
    times: int = 0  # on any attempt
    final: int = 0  # the times that it was the last word on an item or a variant, as the funnel counts
    supplied: int = 0  # the times that it met an edit which came with its row
    kinds: Counter[str] = Field(default_factory=Counter)
    thresholds: Counter[str] = Field(default_factory=Counter)


class Breakdown(BaseModel):
    categories: dict[str, Yield] = Field(default_factory=lambda: defaultdict(Yield))
    kinds: dict[str, Yield] = Field(default_factory=lambda: defaultdict(Yield))
    losses: dict[Reason | str, Loss] = Field(default_factory=lambda: defaultdict(Loss))
    seconds_by_step: dict[str, float] = Field(default_factory=lambda: defaultdict(float))
    recategorised: int = 0  # pairs that ship under another category than their item was counted in
    # An item's variants need not follow it in the ledger, so these two are joined at the end.
    _first_failed: dict[object, str] = PrivateAttr(default_factory=dict)  # each item's category
    _variant_passed: set[object] = PrivateAttr(default_factory=set)

    def add(self, case: Case) -> None:
        self._add_to_categories(case)
        self._add_to_kinds(case)
        self._add_losses(case)
        for step, seconds in case.seconds_by_step.items():
            self.seconds_by_step[step] += seconds
        if (rest := round(case.seconds - sum(case.seconds_by_step.values()), 2)) > 0:
            self.seconds_by_step[NOT_BY_STEP] += rest

    def finish(self) -> None:
        """Count the items that only a later variant gave a pair, and put each table in order, the largest first."""
        for item in self._variant_passed & self._first_failed.keys():
            self.categories[self._first_failed[item]].succeeded += 1
        self._first_failed.clear()
        self._variant_passed.clear()
        self.categories, self.kinds = (
            dict(sorted(table.items(), key=lambda row: (row[0] == UNKNOWN, -row[1].tried, row[0])))
            for table in (self.categories, self.kinds)
        )
        self.losses = dict(sorted(self.losses.items(), key=lambda row: (-row[1].times, row[0])))
        steps = sorted(self.seconds_by_step.items(), key=lambda row: (-row[1], row[0]))
        self.seconds_by_step = {step: round(seconds, 3) for step, seconds in steps if seconds}

    def _add_to_categories(self, case: Case) -> None:
        category = category_before_planning(case)
        for declined in _declined_categories(case):
            self.categories[declined].tried += 1
        item = case.source, case.origin, case.photo
        was_never_asked = case.item and not (case.item.question or case.aim)  # a bare photo, and so in no category
        if case.variant > 1:
            if gave_pair(case):
                self._variant_passed.add(item)
        elif was_tried(case) and not was_never_asked:
            self.categories[category].tried += 1
            self.categories[category].succeeded += gave_pair(case)
            if not gave_pair(case):
                self._first_failed[item] = category
        if case.outcome == "kept":
            self.categories[case.plan.category.value].pairs += 1
            self.recategorised += case.plan.category != category

    def _add_to_kinds(self, case: Case) -> None:
        for attempt in case.attempts:
            is_last = attempt is case.attempt
            if attempt.plan and (was_tried(case) or not is_last):
                kind = self.kinds[kind_of(attempt)]
                kind.tried += 1
                kind.succeeded += is_last and gave_pair(case)
                kind.pairs += is_last and case.outcome == "kept"

    def _add_losses(self, case: Case) -> None:
        for stop, attempt in losses_of(case):
            loss = self.losses[stop.reason]
            loss.times += 1
            loss.supplied += bool(case.supplied)
            if attempt and attempt.plan:
                loss.kinds[kind_of(attempt)] += 1
            if threshold := threshold_missed(stop, case):
                loss.thresholds[threshold] += 1
        if case.stop and case.reason != Reason.QUOTA_FULL:
            self.losses[case.stop.reason].final += 1
