"""Putting the pairs of earlier commands through the user's present filters, so that the manifest is true of all."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from crossworld.flows.build.steps import Steps
from crossworld.flows.executors.in_process import Executor
from crossworld.reasons import Stop
from crossworld.records import Case
from crossworld.run.folder import read_cases, write_cases
from crossworld.run.history import History
from crossworld.system.parallel import batches


class Recheck:
    def __init__(
        self, steps: Steps, executor: Executor, history: History, is_unchanged: bool, fresh: Iterable[Case]
    ) -> None:
        """With `is_unchanged`, the pairs of the last release have passed these very filters."""
        self._steps, self._executor, self._history, self._is_unchanged = steps, executor, history, is_unchanged
        self.spared: list[str] = []  # the errors on pairs that stay even so
        # A test pair keeps its earlier line. If its row was read again, the filters have just seen it.
        self._just_checked = {
            case.pair_key: case
            for case in fresh
            if (case.is_pair or case.is_filtered_out) and case.content in history.test
        }

    def apply(self, path: Path, earlier: set[int]) -> Iterator[Case]:
        """Give the cases in the file, where those with the `earlier` numbers have met the filters anew."""
        for cases in batches(read_cases(path), self._steps.settings.shard_size):
            pairs = [case for case in cases if case.number in earlier and (case.is_pair or case.is_filtered_out)]
            for pair, checked in zip(pairs, self._check(pairs, path.with_name("earlier-pairs.jsonl")), strict=True):
                self._take_verdict(pair, checked)
            for case in cases:
                if case.number not in earlier and case.is_filtered_out and self._spares(case, case.stop):
                    case.stop = None
            yield from cases

    def _check(self, pairs: list[Case], shard: Path) -> list[Case]:
        """A copy of each pair, with the filters' scores and their stop."""
        unseen = [pair for pair in pairs if pair.pair_key not in self._just_checked]
        if unseen:
            write_cases(
                shard, (pair.model_copy(update={"stop": None, "filter_scores": {}, "student": None}) for pair in unseen)
            )
            self._executor.run(self._steps.recheck, shard)
        checked = read_cases(shard)  # opened only if a pair is taken from it
        return [self._just_checked.get(pair.pair_key) or next(checked) for pair in pairs]

    def _take_verdict(self, pair: Case, checked: Case) -> None:
        if self._spares(pair, checked.stop):
            return
        pair.filter_scores, pair.student = checked.filter_scores, checked.student
        if pair.test_order:  # no build changes the test split
            pair.objection = checked.stop
            if checked.stop and checked.stop.is_error:
                self.spared.append(f"{pair.origin}: {checked.stop.detail}")
        elif checked.stop or pair.is_filtered_out:
            pair.stop, pair.split, pair.returns_to_train = checked.stop, None, False

    def _spares(self, pair: Case, stop: Stop | None) -> bool:
        """Whether this is an error on a pair that these filters have judged before. If so, it is only noted."""
        shipped = self._history.shipped.get(pair.number)
        if not (stop and stop.is_error and self._is_unchanged and shipped):
            return False
        if (shipped.content, shipped.world_b) != (pair.content, pair.attempt.world_b):
            return False
        self.spared.append(f"{pair.origin}: {stop.detail}")
        return True
