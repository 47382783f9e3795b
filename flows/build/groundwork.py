"""What the split and the release need of each pair's pixels, worked out by the workers and left in the store.

It decides nothing. The driver works out whatever it does not find there.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from crossworld.filters.leakage.protection import Protection
from crossworld.imaging.photos import unless_unreadable
from crossworld.records import Case
from crossworld.release.validate import examine
from crossworld.system.parallel import threaded_map


@dataclass(eq=False)
class Groundwork:
    protection: Protection
    has_split: bool  # a split looks closely at nearly every picture, and a protected set at few

    def prepare_release(self, cases: Sequence[Case]) -> None:
        store = self.protection.store
        pairs = [(store.path(case.world_a), store.path(case.attempt.world_b)) for case in cases]
        list(threaded_map(unless_unreadable(lambda worlds: examine(worlds, worlds, store)), pairs))
        pictures = [world for worlds in pairs for world in worlds]
        if self.has_split:
            self.protection.matcher.prepare(pictures)
        elif self.protection.sets:
            self.protection.matcher.photos(pictures)
