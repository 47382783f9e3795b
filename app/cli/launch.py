"""Running a command's job, as a Prefect flow where that is worth the wait."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from crossworld.flows.prefect_server import check_that_it_answers, server_is_configured, temporary_server
from crossworld.system.stopping import adopt_orphans, before_stopping

if TYPE_CHECKING:
    from crossworld.run.funnel import Funnel


def has_server() -> bool:
    """Whether the user has a Prefect server. Every command asks this before it imports Prefect."""
    os.environ.setdefault("PREFECT_LOGGING_LEVEL", "CRITICAL")  # the progress bars and our own errors say it all
    return server_is_configured()


def run_build_flow(config: Path | None, flags: dict[str, Any]) -> "Funnel":
    """Run a build as a flow, on the user's server or on a temporary one. Bad input waits for neither."""
    adopt_orphans()  # such as Ray's workers
    parameters = flags | {"config": config and str(config)}
    if has_server():
        if flags.get("source"):
            _check_at_a_glance(config, flags)
        return run_flow("build_train", **parameters)

    with temporary_server() as server:
        from crossworld.app import reports
        from crossworld.flows.demo import or_the_demo
        from crossworld.flows.executors.choosing import run_build
        from crossworld.flows.executors.head_start import HeadStart

        def flow() -> "Funnel":
            import crossworld.flows.orchestration  # noqa: F401  before the wait, not after it

            with server.connected():
                return run_flow("build_train", **parameters)

        return HeadStart(flow).build(lambda here: run_build(config, or_the_demo(config, flags), here, reports))


def run_flow(name: str, *arguments: Any, **flags: Any) -> Any:
    """The flow's result, also where its findings failed the flow run."""
    from crossworld.flows import orchestration
    from crossworld.flows.executors.prefect_tasks import crash_reporter

    check_that_it_answers()

    def on_running(flow: object, flow_run: Any, state: object) -> None:
        before_stopping(crash_reporter(flow_run.id))

    try:
        return getattr(orchestration, name).with_options(on_running=[on_running])(*arguments, **flags)
    except orchestration.FindingsError as failure:
        return failure.result


def _check_at_a_glance(config: Path | None, flags: dict[str, Any]) -> None:
    """Refuse bad settings and unknown formats before there is a flow run."""
    from crossworld.config import load_settings
    from crossworld.flows.build.preflight import check_inputs
    from crossworld.flows.executors.choosing import check_formats

    settings = load_settings(config, **flags)
    check_inputs(settings)
    check_formats(settings)
