"""`crossworld serve`: the flows as deployments, on a Prefect server."""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any, cast

import httpx
import prefect
import psutil
from prefect import Flow
from prefect.deployments.runner import RunnerDeployment
from prefect.settings import PREFECT_API_URL
from prefect.types.entrypoint import EntrypointType

from crossworld.config import load_settings
from crossworld.errors import CrossworldError
from crossworld.flows import orchestration
from crossworld.flows.demo import DEMO_OUT
from crossworld.flows.prefect_server import reporting_to
from crossworld.settings import Settings
from crossworld.system.loopback import HOST, listen
from crossworld.system.progress import note
from crossworld.system.stopping import before_stopping, prepare_multiprocessing

_START_SECONDS = 120


def serve(port: int, config: Path | None) -> None:
    settings = load_settings(config)
    prepare_multiprocessing()
    users_url = PREFECT_API_URL.value()
    with nullcontext(users_url) if users_url else _own_server(port) as url:
        deployments = _deployments(settings, config)
        note(f"Serving. In another terminal:\n  export PREFECT_API_URL={url}")
        note("  prefect deployment run build-train/default -p source=items.jsonl -p out=outputs/mine --watch")
        helpers = set(psutil.Process().children())
        before_stopping(lambda: _end_flow_runs(helpers))
        # One run at a time, since two would share a GPU's memory.
        prefect.serve(*deployments, limit=1, print_starting_message=False)


def _deployments(settings: Settings, config: Path | None) -> list[RunnerDeployment]:
    in_file = {"config": str(config.resolve())} if config else {}
    run = str(settings.out or DEMO_OUT)
    defaults: dict[Flow[..., Any], dict[str, Any]] = {
        orchestration.build_train: in_file,
        orchestration.regenerate_splits: {"run": run} | settings.model_dump(include={"seed", "max_category_share"}),
        orchestration.audit_leakage: in_file | {"set": run, "against": [str(path) for path in settings.protect]},
    }
    by_module = EntrypointType.MODULE_PATH  # not by file: an installed package is not under the working directory
    return [
        cast(RunnerDeployment, flow.to_deployment("default", parameters=parameters, entrypoint_type=by_module))
        for flow, parameters in defaults.items()
    ]


def _end_flow_runs(helpers: set[psutil.Process]) -> None:
    """End the child processes that hold flow runs. On SIGTERM, each marks its flow run as crashed."""
    flow_runs = set(psutil.Process().children()) - helpers
    for process in flow_runs:
        process.terminate()
    psutil.wait_procs(flow_runs)


@contextmanager
def _own_server(port: int) -> Iterator[str]:
    url = f"http://{HOST}:{port}/api"
    listen(port).close()  # fails clearly if the port is taken
    command = [sys.executable, "-m", "prefect", "server", "start"]
    command += ["--host", HOST, "--port", str(port), "--analytics-off"]
    quiet = {"PREFECT_SERVER_LOGGING_LEVEL": "ERROR"}  # it warns of each cancelled run that has no work pool
    environment = quiet | os.environ | {"PREFECT_API_URL": url, "PREFECT_CLI_PROMPT": "false"}
    # In a session of its own, it outlives a signal to ours for long enough to hear that a flow run has stopped.
    with subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL, start_new_session=True) as server:
        try:
            _wait_for(url, server)
            with reporting_to(url):
                yield url
        finally:
            server.terminate()


def _wait_for(url: str, server: subprocess.Popen[bytes]) -> None:
    deadline = time.monotonic() + _START_SECONDS
    while server.poll() is None and time.monotonic() < deadline:
        try:
            httpx.get(f"{url}/health", trust_env=False).raise_for_status()
            return
        except httpx.HTTPError:
            time.sleep(0.2)
    raise CrossworldError("The Prefect server did not start.")
