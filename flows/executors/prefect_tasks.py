"""Each step of each shard as a Prefect task, and what Prefect is told if the command is stopped."""

from collections import Counter
from collections.abc import Callable
from pathlib import Path
from uuid import UUID

from prefect import Task, get_client, task
from prefect.cache_policies import NO_CACHE
from prefect.states import Crashed

from crossworld.flows.build.steps import Step
from crossworld.flows.executors.in_process import Executor, run_step
from crossworld.flows.executors.prefect_log import logging_to_prefect


class NamingExecutor(Executor):
    """Makes a step a task, named for the step, its shard, and how often that shard has been through it."""

    def __init__(self) -> None:
        self._rounds: Counter[str] = Counter()

    def task_for(self, step: Step, shard: Path, work: Callable[[], int]) -> Task[[], int]:
        name = f"{step.__name__} {shard.stem}"
        self._rounds[name] += 1
        if self._rounds[name] > 1:
            name += f", round {self._rounds[name]}"

        # Prefect caches nothing: the store is the cache, and it knows what a result depends on.
        @task(name=step.__name__, task_run_name=name, cache_policy=NO_CACHE, persist_result=False)
        def run() -> int:
            with logging_to_prefect():
                return work()

        return run


class TaskExecutor(NamingExecutor):
    def call(self, step: Step, shard: Path) -> int:
        return self.task_for(step, shard, lambda: run_step(step, shard))()


def crash_reporter(flow_run: UUID) -> Callable[[], object]:
    """A function that marks the flow run as crashed. Prefect would otherwise show it as running for ever."""
    client = get_client(sync_client=True)
    return lambda: client.set_flow_run_state(flow_run, Crashed(message="The command was stopped."), force=True)
