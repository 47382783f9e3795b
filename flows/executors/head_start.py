"""Starting a build before its flow run, so that it reads its inputs and tries its models while Prefect starts."""

from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextvars import Context, ContextVar, copy_context
from pathlib import Path
from typing import Any

from crossworld.flows.build.steps import Step
from crossworld.flows.build.trials import Trials
from crossworld.flows.executors.in_process import Executor
from crossworld.run.funnel import Funnel
from crossworld.system.progress import listening

_under_way: ContextVar["HeadStart"] = ContextVar("under_way")


def under_way() -> "HeadStart | None":
    """The build that the calling flow run was started for, if that has begun already."""
    return _under_way.get(None)


class HeadStart(Executor):
    """Starts the flow run when the first shard is ready, and makes each step from then on a task of it.

    The flow runs on a thread of its own. There it calls `join`, which lends its context to the build.
    """

    def __init__(self, flow: Callable[[], Funnel]) -> None:
        self._flow = flow
        self._early_notes: list[str] = []
        self._flow_run: Future[Funnel] | None = None
        self._joined: Future[tuple[Context, Executor]] = Future()
        self._built: Future[Funnel] = Future()

    def build(self, job: Callable[[Executor], Funnel]) -> Funnel:
        """Run the job, and give the flow run's result. A job that fails before its first shard waits for nothing."""
        try:
            with listening(self._early_notes.append):
                self._built.set_result(job(self))
        except BaseException as error:
            if not self._flow_run:
                raise
            self._built.set_exception(error)
        return self._started().result()

    def join(self, tasks: Executor, log: Callable[[str], Any]) -> Funnel:
        """Called by the flow run. Logs the notes that it has missed, and waits for the build."""
        for line in self._early_notes:
            log(line)
        self._joined.set_result((copy_context(), tasks))
        return self._built.result()

    def call(self, step: Step, shard: Path) -> int:
        if step.__name__ == Trials.try_models.__name__:
            return super().call(step, shard)
        context = self.context()
        _, tasks = self._joined.result()
        return context.run(tasks.call, step, shard)

    def context(self) -> Context:
        flow_run = self._started()
        either: list[Future[Any]] = [self._joined, flow_run]
        wait(either, return_when=FIRST_COMPLETED)
        if not self._joined.done():
            flow_run.result()  # raises what kept it from starting
        context, _ = self._joined.result(timeout=0)
        return context.copy()

    def _started(self) -> Future[Funnel]:
        if not self._flow_run:
            context = copy_context()
            context.run(_under_way.set, self)
            self._flow_run = ThreadPoolExecutor(1).submit(context.run, self._flow)
        return self._flow_run
