"""Shards: files of cases in the run's folder, so that a step can be handed a path and run anywhere."""

from functools import lru_cache
from pathlib import Path

from crossworld import files
from crossworld.context import Context
from crossworld.flows.steps import Step
from crossworld.records import Case
from crossworld.run import Run, read_cases, write_cases
from crossworld.settings import gpu_count

_CONTEXT = "context.json"
_last_written: dict[str, list[Case]] = {}  # by checksum: the next step is mostly on the same shard


class Workers:
    """Where steps run: here, in this process. Its subclasses make each step a Prefect task, here or on Ray."""

    count = 1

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


def share(context: Context, run: Run) -> Context:
    """Leave the context beside the shards, and give the copy that steps in this process will use."""
    files.write(run.work / _CONTEXT, context.model_dump_json())
    return _context_in(run.work)


def run_step(step: Step, shard: Path) -> int:
    """The shard itself stays as it is, so that a step whose worker died can simply run again."""
    cases = _last_written.pop(files.checksum(shard), None) or list(read_cases(shard))
    step([case for case in cases if not case.stop], _context_in(shard.parent))
    write_cases(_result_of(shard), cases)
    _last_written.clear()
    _last_written[files.checksum(_result_of(shard))] = cases
    return sum(case.outcome == "open" for case in cases)


def _result_of(shard: Path) -> Path:
    return shard.with_suffix(".next")


def _context_in(folder: Path) -> Context:
    return _parse((folder / _CONTEXT).read_bytes())


@lru_cache(maxsize=1)
def _parse(text: bytes) -> Context:
    """Cached, so that a process reads the protected sets once per command."""
    return Context.model_validate_json(text)
