"""Running a step on a shard, in this process."""

from contextvars import Context, copy_context
from pathlib import Path

from crossworld.flows.build.steps import Step
from crossworld.records import Case
from crossworld.run.folder import line_of, read_cases
from crossworld.system import files
from crossworld.system.gpus import gpu_count

_last_written: dict[bytes, list[Case]] = {}  # spares parsing, as the next step is mostly on the same shard


class Executor:
    """Runs steps here. Its subclasses make each step a Prefect task, here or on Ray."""

    count = 1  # of the shards that it can work on at once

    @property
    def have_gpus(self) -> bool:
        return gpu_count() > 0

    def run(self, step: Step, shard: Path) -> int:
        """Run a step on the shard's cases. Returns how many are still open."""
        still_open = self.call(step, shard)
        _result_of(shard).replace(shard)
        return still_open

    def call(self, step: Step, shard: Path) -> int:
        return run_step(step, shard)

    def context(self) -> Context:
        """The context for a task to start in. It holds the flow run, if there is one."""
        return copy_context()


def run_step(step: Step, shard: Path) -> int:
    """Give a step the shard's open cases, or the kept ones once none is open, and write the result beside the shard.

    The shard itself stays as it is, so that a step whose worker died can simply run again.
    """
    text = shard.read_bytes()
    cases = _last_written.pop(text, None) or list(read_cases(shard))
    outcomes = [case.outcome for case in cases]
    wanted = "open" if "open" in outcomes else "kept"
    given = {place: cases[place] for place, outcome in enumerate(outcomes) if outcome == wanted}
    step(list(given.values()))

    lines = text.splitlines(keepends=True)
    for place, case in given.items():
        lines[place] = line_of(case)
    result = b"".join(lines)
    files.write(_result_of(shard), result)
    _last_written.clear()
    _last_written[result] = cases
    return sum(case.outcome == "open" for case in given.values())


def _result_of(shard: Path) -> Path:
    return shard.with_suffix(".next")
