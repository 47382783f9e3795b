"""Choosing where a build's steps run."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from crossworld.config import load_settings, settings_for
from crossworld.errors import InputError
from crossworld.flows.build.preflight import check_inputs
from crossworld.flows.build.publish import Reports
from crossworld.flows.build_train import build_train
from crossworld.flows.executors.in_process import Executor
from crossworld.models.freeing import freeing_models
from crossworld.run.funnel import Funnel
from crossworld.settings import Settings
from crossworld.sources import Reading
from crossworld.system.gpus import gpu_count
from crossworld.system.progress import note

_EXTRA = "Crossworld's `ray` extra, as in pip install '.[ray]'"


def run_build(config: Path | None, flags: dict[str, Any], here: Executor, reports: Reports) -> Funnel:
    """Run a build where its settings say, and free its models afterwards."""
    with _chosen(config, flags, here) as (settings, executor), freeing_models():
        try:
            return build_train(settings, executor, reports)
        finally:
            for _, part in settings.parts:
                part.finish()


def check_formats(settings: Settings) -> None:
    """Read each source's first row, so that one in no known format is refused before Prefect or Ray is waited for."""
    if not settings.readers:  # the user's own may be slow, and would read the source twice
        for path in settings.source:
            next(Reading(settings.images, settings.columns).source(path))


@contextmanager
def _chosen(config: Path | None, flags: dict[str, Any], here: Executor) -> Iterator[tuple[Settings, Executor]]:
    """The settings and the executor: Ray if there is an address, or several workers or GPUs, and otherwise `here`."""
    settings = load_settings(config, **flags)
    check_inputs(settings)
    address = settings.ray_address
    loads_models = not all(model.is_url for model in settings.models)
    wanted = settings.workers or (gpu_count() if loads_models and settings.profile == "gpu" else 1)
    if (address or wanted > 1) and not find_spec("prefect_ray"):
        if address or settings.workers:
            raise InputError(f"Several workers need {_EXTRA}.")
        note(f"Using one of {wanted} GPUs. To use them all, install {_EXTRA}.")
        wanted = 1
    if not address and wanted <= 1:
        yield settings, here
        return
    check_formats(settings)
    if "prefect" not in sys.modules:  # a call from Python, which did not ask for a line on each task
        os.environ.setdefault("PREFECT_LOGGING_LEVEL", "ERROR")
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    if not address:  # despite its name, this is what keeps a cluster of our own on loopback on Linux too
        os.environ.setdefault("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
        # Ray would start a process for each core, and use none of them, as our workers have their own environments.
        os.environ.setdefault("RAY_enable_worker_prestart", "0")
    from crossworld.flows.executors.ray_cluster import on_ray

    with on_ray(address, settings.workers, loads_models, here) as executor:
        # The default profile goes by the cluster's GPUs, since this machine may have none.
        yield settings_for(lambda: executor.have_gpus, config, flags), executor
