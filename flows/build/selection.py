"""A run's verified pairs, on their way to train, to test, or to neither."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path

from crossworld.errors import CrossworldError
from crossworld.filters.base import fields_of_pair
from crossworld.filters.leakage.audit import Audit
from crossworld.filters.leakage.comparison import Entry, Finding, Side
from crossworld.filters.leakage.protection import Protection
from crossworld.filters.leakage.questions import options_key, question_ties
from crossworld.filters.leakage.shortcuts import bare_pair, find_shortcuts
from crossworld.gen.options import balanced_orders
from crossworld.pairs import Pair
from crossworld.reasons import Reason, Stop
from crossworld.records import Case
from crossworld.release.rows import image_names
from crossworld.release.split import Member, Split
from crossworld.run.departures import name_of
from crossworld.run.folder import Run
from crossworld.run.reviews import ReviewRecord, Reviews
from crossworld.run.store import Store

# With no detail, so that a pair's line in the ledger is the same however the overlap was found.
_OVERLAP = Stop(reason=Reason.OVERLAPS_TEST)
_REVIEWED_OUT = Stop(reason=Reason.REVIEWED_OUT)


class Selection:
    """Decides where each pair goes. One that a review rejects or a protected set holds goes nowhere.

    Pairs are known by their content. With `keeps_test`, a protected set takes no pair out of the test split: nobody
    trains on that, and the set may well be its published copy.
    """

    def __init__(self, cases: Iterable[Case], run: Run, protection: Protection, keeps_test: bool) -> None:
        self.protection, self.reviews = protection, Reviews(run.reviews)
        self._pairs: dict[str, Pair] = {}
        self._worlds: dict[str, tuple[Entry, ...]] = {}
        self._names: dict[str, str] = {}
        self._review_keys: dict[str, str] = {}
        self._stops: dict[str, Stop] = {}
        self._orders: dict[str, tuple[str, ...]] = {}  # of the test pairs' options, also where a review rejects one
        self._tied_to_test: frozenset[str] = frozenset()
        # The names of test pairs that stay in test, although there is something against them.
        self.outdated: list[str] = []
        self.against_filters: list[str] = []
        self.test_in_protected: list[str] = []
        self.reordered: list[str] = []  # the names of pairs that a new draw keeps in test, with other letters
        alike: dict[str, dict[str, str]] = defaultdict(dict)  # each pair's origin, by its flip and its content
        for case in cases:
            if case.is_pair:
                _restore_images(case, protection.store, run.release)
                self._add(case)
                alike[case.flip][case.content] = case.origin
        for origins in alike.values():
            self._keep_one_of(origins)
        self.audit = Audit(questions=protection.settings.questions)
        if protection.sets:
            self._protect(protection.protected, spared=self.test if keeps_test else set())

    @property
    def test(self) -> set[str]:
        return self._orders.keys() - self._stops.keys()

    def members(self) -> list[Member]:
        """Each pair with what ties it to others: its question, and the photo that its world A is a copy of."""
        pairs = {key: pair for key, pair in self._pairs.items() if key not in self._stops}
        photo_of = self.protection.matcher.copies_among([pair.image_a for pair in pairs.values()])
        by_options = self.protection.settings.questions != "question"
        questions = question_ties([[world.question for world in self._worlds[key]] for key in pairs])
        members = []
        for (key, pair), asked in zip(pairs.items(), questions, strict=True):
            options = options_key(pair.options) if by_options else None
            ties = photo_of[pair.image_a], *((question, options) for question in asked)
            members.append(Member(key, str(pair.category), frozenset(ties)))
        return members

    def divide(self, split: Split, seed: int | None) -> None:
        """Take on a split. With a seed it is a new one, whose letters are balanced. Without, it is the earlier one."""
        if seed is not None:
            chosen = {key: (self._pairs[key].options, _answers(self._pairs[key])) for key in split.test}
            earlier, self._orders = self._orders, balanced_orders(chosen, seed)
            self.reordered = [
                self._names[key] for key in earlier if self._orders.get(key, earlier[key]) != earlier[key]
            ]
        if self._orders:
            self._tied_to_test = split.dropped
            self._stops = dict.fromkeys(split.dropped, _OVERLAP) | self._stops
            # A rejected test pair may be accepted again, and an earlier release has it, so train keeps clear of it too.
            test = self._side("test", set(self._orders))
            self._clear("train", self._pairs.keys() - self._orders.keys(), test, lambda _: _OVERLAP)
            self.audit.comparisons[-1].reviewed_out = sum(self._stops.get(key) is _REVIEWED_OUT for key in self._orders)

    def are_all_protected(self, keys: set[str]) -> bool:
        """Whether a protected set holds each of these pairs, be it rejected in review or not."""
        findings = Audit(questions=self.audit.questions).compare(self._side("", keys), self.protection.protected)
        return keys == {finding.left.key for finding in findings}

    def place(self, case: Case) -> Case:
        """Write on a case where its pair goes."""
        if case.is_pair:
            key = case.content
            case.stop, case.test_order = self._stops.get(key), self._orders.get(key)
            case.split = None
            if not case.stop:
                case.split = "test" if case.test_order else "train"
            case.returns_to_train = case.stop is _REVIEWED_OUT and not (case.test_order or key in self._tied_to_test)
        return case

    def review_record(self) -> ReviewRecord | None:
        if not self.reviews:
            return None
        pairs = (pair for key, pair in self._review_keys.items() if self._stops.get(key) in (None, _REVIEWED_OUT))
        return self.reviews.record(pairs)

    def final_audit(self) -> Audit:
        """The audit of what ships. Raises an error if it has found a leak."""
        shipped = [
            bare_pair((pair.image_a, pair.image_b), _answers(pair), self._orders[key]) if key in self._orders else pair
            for key, pair in self._pairs.items()
            if key not in self._stops
        ]
        self.audit.shortcuts = find_shortcuts(shipped, self.protection.store)
        if not self.audit.passed:
            raise CrossworldError(
                "The new release fails its audit and was not put in place.\n" + "\n".join(self.audit.lines)
            )
        return self.audit

    def _add(self, case: Case) -> None:
        key = case.content
        self._pairs[key] = Pair(**fields_of_pair(case, self.protection.store))
        self._names[key] = name_of(case.id, case.variant)
        self._worlds[key] = tuple(self.protection.worlds_of(case))
        if case.test_order:
            self._orders[key] = case.test_order
        if self.reviews:
            self._review_keys[key] = case.pair_key
            if self.reviews.verdict(case.pair_key) == "reject":
                self._stops[key] = _REVIEWED_OUT
                return
        if case.is_outdated:
            self.outdated.append(self._names[key])
        if case.objection:
            self.against_filters.append(self._names[key])

    def _keep_one_of(self, origins: dict[str, str]) -> None:
        """Of pairs that make the same change to one item, keep the first, or those in the test split."""
        keys = sorted((key for key in origins if key not in self._stops), key=lambda key: key not in self._orders)
        for key in keys[1:]:
            if key not in self._orders:
                self._stops[key] = Stop(reason=Reason.DUPLICATE, detail=f"of {origins[keys[0]]}")

    def _protect(self, sets: Side, spared: set[str]) -> None:
        """Drop the pairs that `sets` hold, but for the `spared` ones. If it holds any of those, only train is clean."""
        before = self.audit
        self._clear("release", set(self._pairs), sets, _leak)
        if held := [key for key in self._pairs if key in spared and key in self._stops]:
            self.test_in_protected = [self._names[key] for key in held]
            for key in held:
                del self._stops[key]
            self.audit = before
            self._clear("train", self._pairs.keys() - spared, sets, _leak)

    def _side(self, name: str, keys: set[str]) -> Side:
        return self.protection.side(name, (entry for key in sorted(keys) for entry in self._worlds[key]))

    def _clear(self, name: str, keys: set[str], other: Side, why: Callable[[Finding], Stop]) -> None:
        """Drop pairs until a comparison with `other` finds nothing, and put that last comparison on record."""
        while True:
            audit = self.audit.model_copy(deep=True)
            if not (findings := audit.compare(self._side(name, keys - self._stops.keys()), other)):
                break
            self._stops |= {finding.left.key: why(finding) for finding in reversed(findings)}
        self.audit = audit


def _answers(pair: Pair) -> tuple[str, str]:
    """The right options in world A and world B, as text."""
    return str(pair.option(pair.answer_a)), str(pair.option(pair.answer_b))


def _restore_images(case: Case, store: Store, release: Path) -> None:
    """Copy a pair's lost images back from the release in place, as a pair of an earlier command is not made again."""
    for blob, name in zip((case.world_a, case.attempt.world_b), image_names(case), strict=True):
        if blob and not store.holds(blob):
            copies = (release / split / Path(name).name for split in ("train", "test"))
            if not any(copy.is_file() and store.put(copy.read_bytes(), ".jpg") == blob for copy in copies):
                raise CrossworldError(
                    f"{store.path(blob)} is missing or damaged. To make it again, build from {case.source}."
                )


def _leak(finding: Finding) -> Stop:
    return Stop(
        reason=Reason.LEAKED_QUESTION if finding.kind == "question" else Reason.LEAKED_PHOTO, detail=str(finding)
    )
