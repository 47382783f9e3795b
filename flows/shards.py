"""Shards: files of cases in the run's folder, so that a step can be handed a path and run anywhere."""

from functools import lru_cache
from pathlib import Path

from crossworld import files
from crossworld.context import Context
from crossworld.flows.steps import Step
from crossworld.run import Run, read_cases, write_cases

_CONTEXT = "context.json"


def share(context: Context, run: Run) -> Context:
    """Leave the context beside the shards, and give the copy that steps in this process will use."""
    files.write(run.work / _CONTEXT, context.model_dump_json())
    return _context_in(run.work)


def run_step(step: Step, shard: Path) -> int:
    """Run a step on the shard's cases. Returns how many are still open."""
    cases = list(read_cases(shard))
    step([case for case in cases if not case.stop], _context_in(shard.parent))
    write_cases(shard, cases)
    return sum(case.outcome == "open" for case in cases)


def _context_in(folder: Path) -> Context:
    return _parse((folder / _CONTEXT).read_bytes())


@lru_cache(maxsize=1)
def _parse(text: bytes) -> Context:
    """Cached, so that a process reads the protected sets once per command."""
    return Context.model_validate_json(text)
