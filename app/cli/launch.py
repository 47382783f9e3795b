"""Running a flow from a command."""

import os
from typing import Any

from crossworld.system.stopping import adopt_orphans, before_stopping


def run_flow(name: str, *arguments: Any, **flags: Any) -> Any:
    """The flow's result, also where its findings failed the flow run."""
    adopt_orphans()
    os.environ.setdefault("PREFECT_LOGGING_LEVEL", "CRITICAL")  # the progress bars and our own errors say it all
    from crossworld.flows import orchestration
    from crossworld.flows.executors.prefect_tasks import crash_reporter

    def on_running(flow: object, flow_run: Any, state: object) -> None:
        before_stopping(crash_reporter(flow_run.id))

    try:
        return getattr(orchestration, name).with_options(on_running=[on_running])(*arguments, **flags)
    except orchestration.FindingsError as failure:
        return failure.result
