"""Each step of each shard as a Prefect task."""

from pathlib import Path

from prefect import Task, task
from prefect.cache_policies import NO_CACHE

from crossworld.flows.shards import Workers, run_step
from crossworld.flows.steps import Step


def task_for(step: Step, shard: Path) -> Task[[], int]:
    # The store is the cache, and it knows what a result depends on.
    @task(
        name=step.__name__, task_run_name=f"{step.__name__} {shard.stem}", cache_policy=NO_CACHE, persist_result=False
    )
    def run() -> int:
        return run_step(step, shard)

    return run


class TaskWorkers(Workers):
    def call(self, step: Step, shard: Path) -> int:
        return task_for(step, shard)()
