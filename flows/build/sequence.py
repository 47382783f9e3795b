"""The order in which a shard's items go through the steps."""

from dataclasses import dataclass
from itertools import chain, count, cycle
from pathlib import Path

from crossworld.flows.build.groundwork import Groundwork
from crossworld.flows.build.steps import Step, Steps
from crossworld.flows.build.variants import Variants
from crossworld.flows.executors.in_process import Executor
from crossworld.run.history import History


@dataclass
class StepSequence:
    steps: Steps
    executor: Executor
    history: History
    has_bare_photos: bool
    groundwork: Groundwork

    def make_pairs(self, shard: Path) -> None:
        """Take a shard's items through the steps, until each is a pair or has a reason why not."""
        steps = self.steps
        self._try_open_items(steps.screen, shard)
        while self.has_bare_photos and steps.questions.start_over(shard):
            self._try_open_items(steps.screen, shard)
        variants = Variants(steps.settings.variants, self.history, keeps_earlier=not steps.settings.drop_earlier)
        for variant in count(2):
            if not variants.add(shard, variant):
                break
            self._try_open_items(steps.screen_variants, shard)
        self.executor.run(steps.find_leaked_edits, shard)
        if steps.chosen_filters:
            self.executor.run(steps.apply_filters, shard)
        if self.executor.count > 1:  # a lone worker would only do more than the driver turns out to need
            self.executor.run(self.groundwork.prepare_release, shard)

    def sort(self, shard: Path) -> None:
        self.executor.run(self.steps.sort, shard)

    def _try_open_items(self, screen: Step, shard: Path) -> None:
        steps = self.steps
        # A failed attempt's reason goes back to the planner, until the last attempt.
        for step in chain([screen], cycle([steps.plan, steps.edit, steps.compose, steps.verify])):
            if not self.executor.run(step, shard):
                return
