"""A run's verified pairs, on their way to train, to test, or to neither."""

from collections.abc import Iterable
from dataclasses import dataclass

from crossworld.context import Context
from crossworld.errors import CrossworldError
from crossworld.filters.comparison import Entry, Side, options_key
from crossworld.filters.leakage import matcher, protected, side_of, worlds_of
from crossworld.filters.shortcuts import WorldPair, find_shortcuts
from crossworld.flows.audit_report import Audit
from crossworld.gen.options import balanced_orders
from crossworld.reasons import Reason, Stop
from crossworld.records import Case
from crossworld.release.split import Member, Split, groups_of
from crossworld.text import question_key


@dataclass(frozen=True, slots=True)
class _Pair:
    category: str
    options: tuple[str, ...]
    answers: tuple[str, str]
    worlds: tuple[Entry, ...]


class Pool:
    """Pairs are known by their content. Those that leak into a protected set leave as the pool is made."""

    def __init__(self, cases: Iterable[Case], context: Context) -> None:
        self.context = context
        self._pairs: dict[str, _Pair] = {}
        self._stops: dict[str, Stop] = {}
        self._orders: dict[str, tuple[str, ...]] = {}  # of the test pairs' options
        for case in cases:
            if case.is_pair:
                answers, worlds = (case.task.answer, case.plan.target), tuple(worlds_of(case, context))
                self._pairs[case.content] = _Pair(case.plan.category, case.options, answers, worlds)
                if case.test_order:
                    self._orders[case.content] = case.test_order
        self.audit = Audit(questions=context.settings.leakage.questions)
        if context.protected:
            self._clear("release", set(self._pairs), context.once(protected), is_test=False)

    @property
    def test(self) -> set[str]:
        return self._orders.keys() - self._stops.keys()

    def members(self) -> list[Member]:
        """Each pair with what ties it to others: its question, and the photo that its world A is a copy of."""
        pairs = {key: pair for key, pair in self._pairs.items() if key not in self._stops}
        places = {path: n for n, path in enumerate({pair.worlds[0].path: None for pair in pairs.values()}) if path}
        links: list[tuple[int, int]] = []
        if len(places) > 1:
            photos = (finder := self.context.once(matcher)).photos(list(places))
            links = [(places[m.left], places[m.right]) for m in finder.search(photos, photos) if m.is_copy]
        photo_of = dict(zip(places, groups_of(len(places), links), strict=True))
        by_options = self.context.settings.leakage.questions != "question"

        def ties(world_a: Entry) -> frozenset[object]:
            assert world_a.path
            return frozenset(
                (photo_of[world_a.path], (question_key(world_a.question), by_options and options_key(world_a.options)))
            )

        return [Member(key, pair.category, ties(pair.worlds[0])) for key, pair in pairs.items()]

    def divide(self, split: Split, seed: int | None) -> None:
        """With a seed this is a new test split, whose letters are balanced. Without, it is the one from before."""
        if seed is not None:
            chosen = {key: (self._pairs[key].options, self._pairs[key].answers) for key in split.test}
            self._orders = balanced_orders(chosen, seed)
        if self.test:
            self._clear("train", self._pairs.keys() - self.test, self._side("test", self.test), True, split.dropped)

    def place(self, case: Case) -> Case:
        if case.is_pair:
            case.stop = self._stops.get(key := case.content)
            case.test_order = None if case.stop else self._orders.get(key)
            case.split = None if case.stop else "test" if case.test_order else "train"
        return case

    def final_audit(self) -> Audit:
        shipped = [(self._orders.get(key), pair) for key, pair in self._pairs.items() if key not in self._stops]
        pairs = [
            WorldPair((a.path, b.path), pair.answers, order or pair.options)
            for order, pair in shipped
            for a, b in [pair.worlds]
            if a.path and b.path
        ]
        self.audit.shortcuts = find_shortcuts(pairs, self.context.store)
        if not self.audit.passed:
            raise CrossworldError(
                "The new release fails its audit and was not put in place.\n" + "\n".join(self.audit.lines)
            )
        return self.audit

    def _side(self, name: str, keys: set[str]) -> Side:
        pairs = (self._pairs[key] for key in sorted(keys - self._stops.keys()))
        return side_of(name, (entry for pair in pairs for entry in pair.worlds), self.context)

    def _clear(self, name: str, keys: set[str], other: Side, is_test: bool, tied: frozenset[str] = frozenset()) -> None:
        """Drop pairs until a comparison with `other` finds nothing, and put that last comparison on record."""
        self._stops = dict.fromkeys(tied & keys, Stop(reason=Reason.OVERLAPS_TEST)) | self._stops
        while findings := (audit := self.audit.model_copy(deep=True)).compare(self._side(name, keys), other):
            for finding in reversed(findings):
                leak = Reason.LEAKED_QUESTION if finding.kind == "question" else Reason.LEAKED_PHOTO
                # With no detail for an overlap, its line in the ledger is the same however it was found.
                stop = Stop(reason=Reason.OVERLAPS_TEST) if is_test else Stop(reason=leak, detail=str(finding))
                self._stops[finding.left.key] = stop
        self.audit = audit
