"""Shards: files of cases in the run's folder, so that a step can be handed a path and run anywhere."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path

from crossworld.errors import InputError
from crossworld.records import Case
from crossworld.run.folder import read_cases, write_cases
from crossworld.run.history import History
from crossworld.system.parallel import batches, threaded_map
from crossworld.system.progress import note


class Shards:
    def __init__(self, folder: Path, shard_size: int, at_once: int) -> None:
        self.folder, self.shard_size, self.at_once = folder, shard_size, at_once
        self._count = 0

    def work_on(self, cases: Iterable[Case], count: int, work: Callable[[Path], None]) -> Iterator[Path]:
        """Deal `count` cases out to shards, and give each shard, in order, once `work` is done with it."""

        def finish(shard: Path) -> Path:
            work(shard)
            return shard

        size = max(1, min(self.shard_size, math.ceil(count / self.at_once)))
        shards = map(self._write, batches(cases, size))
        return map(finish, shards) if self.at_once == 1 else threaded_map(finish, shards, self.at_once, remote=True)

    def results_of(self, work: Callable[[Path], None], cases: Sequence[Case]) -> Iterator[Case]:
        for shard in self.work_on(cases, len(cases), work):
            yield from read_cases(shard)
            shard.unlink()

    def _write(self, cases: list[Case]) -> Path:
        self._count += 1
        shard = self.folder / f"shard-{self._count}.jsonl"
        write_cases(shard, cases)
        return shard


class InOrder:
    """Works through a source from its first row on, where no quota chooses among the items."""

    def __init__(self, shards: Shards, wanted_pairs: int | None, history: History) -> None:
        self.shards, self.wanted_pairs, self._history = shards, wanted_pairs, history
        self._paths: list[Path] = []

    def work_through(self, cases: Iterator[Case], total: int, work: Callable[[Path], None]) -> None:
        """Hand the cases to `work`, a shard at a time, until all are done or enough pairs are kept."""
        done = kept = 0
        while wave := self._next_wave(done, kept, total):
            expected = done + wave
            for shard in self.shards.work_on(islice(cases, wave), wave, work):
                self._paths.append(shard)
                for case in read_cases(shard):
                    done += case.variant == 1
                    kept += case.outcome == "kept"
                note(f"{done:,} of {total:,} items done, {kept:,} kept")
            if done < expected:
                raise InputError("A source lost rows while it was being read. Run the command again.")

    def cases(self) -> Iterator[Case]:
        """The finished cases, up to the last pair that was asked for. Results past it wait in the store."""
        kept = 0
        for case in self.whole_items():
            is_enough = self.wanted_pairs and kept >= self.wanted_pairs
            # Variants that the run has go with their item, or two of them could come to have one answer.
            if is_enough and case.variant > self._history.last_variant.get(case.item_key, 0):
                return
            yield case
            kept += case.outcome == "kept"

    def whole_items(self) -> Iterator[Case]:
        """The same, with all variants of the last item."""
        kept = 0
        for case in chain.from_iterable(map(read_cases, self._paths)):
            if self.wanted_pairs and kept >= self.wanted_pairs and case.variant == 1:
                return
            yield case
            kept += case.outcome == "kept"

    def _next_wave(self, done: int, kept: int, total: int) -> int:
        """How many items to take next: all, or as many as the yield so far says that the wanted pairs need."""
        if not self.wanted_pairs:
            return total - done
        needed = math.ceil(max(0, self.wanted_pairs - kept) * (done + 1) / (kept + 1))
        full_shards = self.shards.at_once * self.shards.shard_size
        cautious = max(full_shards, min(done, needed // 2))  # an early yield may be far off
        return min(needed, cautious, total - done)
