"""Running the steps' tasks on Ray, with one long-lived worker for each GPU."""

import contextvars
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import lru_cache, partial
from pathlib import Path
from queue import SimpleQueue
from types import MethodType
from typing import Any, cast
from urllib.parse import urlsplit

import prefect
import ray
from prefect.context import FlowRunContext
from prefect.settings import PREFECT_API_URL, temporary_settings
from prefect_ray import RayTaskRunner
from prefect_ray.context import remote_options
from ray.util.placement_group import placement_group, placement_group_table, remove_placement_group
from ray.util.scheduling_strategies import PlacementGroupSchedulingStrategy

from crossworld.errors import CrossworldError, InputError
from crossworld.flows.build.steps import Step
from crossworld.flows.executors.head_start import HeadStart
from crossworld.flows.executors.in_process import Executor, run_step
from crossworld.flows.executors.prefect_tasks import NamingExecutor
from crossworld.flows.prefect_server import temporary_server
from crossworld.system.loopback import HOST
from crossworld.system.progress import note

_PLACEMENT_SECONDS = 300
_RETRIES = 3
_TOKEN_CPU = 0.01  # Ray ends idle workers when no CPU is free, and their models with them


class RayExecutor(NamingExecutor):
    def __init__(self, runner: RayTaskRunner[Any], wanted: int | None, loads_models: bool, here: Executor) -> None:
        super().__init__()
        self._runner, self._resources = runner, ray.cluster_resources()
        gpus = int(self._resources.get("GPU", 0)) if loads_models else 0
        free_gpus = int(ray.available_resources().get("GPU", 0))
        nodes = sum(node["Alive"] for node in ray.nodes())
        self.count = wanted or (max(free_gpus, 1) if gpus else nodes)
        self._threads = max(1, int(self._resources.get("CPU", 1) // max(gpus, self.count)))
        self._bundle = {"GPU": 1.0} if gpus else {"CPU": _TOKEN_CPU}
        self.group = placement_group([self._bundle] * self.count, strategy="SPREAD")
        if 0 < gpus < self.count or not self.group.wait(_PLACEMENT_SECONDS):
            raise CrossworldError(f"Ray has no room for {self.count} workers: {free_gpus} GPUs are free.")
        self._packs: dict[object, bytes] = {}
        self._packing = threading.Lock()
        self._idle: SimpleQueue[int] = SimpleQueue()
        for place in range(self.count):
            self._idle.put(place)
        self._server, self._flow_context = here.context().run(_server_and_context)
        if urlsplit(self._server).hostname in (HOST, "localhost") and not self._all_here():
            raise CrossworldError("Workers on other machines need a Prefect server: name one in PREFECT_API_URL.")

    @property
    def have_gpus(self) -> bool:
        return "GPU" in self._resources

    def call(self, step: Step, shard: Path) -> int:
        place = self._idle.get()
        try:
            return self._flow_context.copy().run(self._call, step, shard, place)
        except ray.exceptions.RayError as error:
            raise CrossworldError(f"Ray could not run {step.__name__} on {shard}: {error}") from None
        finally:
            self._idle.put(place)

    def _call(self, step: Step, shard: Path, place: int) -> int:
        # A process cannot change its GPU once it has used one. So each place has its own GPU, and its own process,
        # which Ray tells apart by the environment. By default Ray would end the process after each task.
        environment = {"CROSSWORLD_WORKER": str(place), "OMP_NUM_THREADS": str(self._threads)}
        environment["PREFECT_API_URL"] = self._server  # for the thread that sends the logs, which has no context
        work = partial(_run_packed, self._packed(step), step.__name__, shard, sys.path)
        with remote_options(
            num_cpus=self._bundle.get("CPU", 0),
            num_gpus=self._bundle.get("GPU", 0),
            scheduling_strategy=PlacementGroupSchedulingStrategy(self.group, place),
            runtime_env={"env_vars": environment},
            max_calls=0,
            max_retries=_RETRIES,
        ):
            return self._runner.submit(self.task_for(step, shard, work), {}).result()

    def _packed(self, step: Step) -> bytes:
        """The object that the step is a method of, pickled once. It holds the user's parts, so no file has to."""
        owner = cast(MethodType, step).__self__
        with self._packing:
            if owner not in self._packs:
                try:
                    self._packs[owner] = ray.cloudpickle.dumps(owner)
                except Exception as error:  # an object refuses to be pickled with any kind of error
                    raise InputError(
                        f"A part of your own cannot be sent to Ray's workers: {error}. "
                        "Open its models, files and connections in `load`, or name it in a config file."
                    ) from None
            return self._packs[owner]

    def _all_here(self) -> bool:
        addresses = {node["NodeID"]: node["NodeManagerAddress"] for node in ray.nodes()}
        used = placement_group_table(self.group)["bundles_to_node_id"].values()
        return all(addresses[node] == ray.util.get_node_ip_address() for node in used)


def _server_and_context() -> tuple[str, contextvars.Context]:
    """Prefect's URL, and a context that names it. A temporary server's too, or each worker would start its own."""
    with prefect.get_client(sync_client=True) as client:
        url = str(client.api_url)
    with temporary_settings({PREFECT_API_URL: url}):
        return url, contextvars.copy_context()


def _run_packed(packed: bytes, name: str, shard: Path, import_paths: list[str]) -> int:
    """Run a step on a worker, which may have to import the user's parts from where the driver did."""
    sys.path += [path for path in import_paths if path not in sys.path]
    return run_step(getattr(_unpacked(packed), name), shard)


@lru_cache(maxsize=4)  # the steps have several owners, which take turns
def _unpacked(packed: bytes) -> object:
    """Cached, so that a worker reads the protected sets and loads the parts once in a command."""
    return ray.cloudpickle.loads(packed)


@contextmanager
def on_ray(address: str | None, wanted: int | None, loads_models: bool, here: Executor) -> Iterator[RayExecutor]:
    """An executor on Ray. A call from Python may have no Prefect server, and gets one that starts while Ray does."""
    has_server = isinstance(here, HeadStart) or FlowRunContext.get() or PREFECT_API_URL.value()
    with ExitStack() as stack:
        server = None if has_server else stack.enter_context(temporary_server())
        stack.enter_context(_connected_to_ray(address))
        if server:
            stack.enter_context(server.connected())
        executor = RayExecutor(stack.enter_context(RayTaskRunner[Any]()), wanted, loads_models, here)
        stack.callback(remove_placement_group, executor.group)
        note(f"Working on Ray with {executor.count} workers")
        yield executor


@contextmanager
def _connected_to_ray(address: str | None) -> Iterator[None]:
    """With no address, start a cluster on this machine that lasts as long as the command."""
    own = {"address": "local", "include_dashboard": False, "object_store_memory": 2**27, "_node_ip_address": HOST}
    is_theirs = ray.is_initialized()  # a program that calls the Python API may have connected already
    try:
        ray.init(**{"address": address} if address else own, logging_level="error", ignore_reinit_error=True)
    except (ConnectionError, ValueError) as error:
        raise CrossworldError(f"Cannot use Ray at {address or HOST}: {error}") from None
    try:
        yield
    finally:
        if not is_theirs:
            ray.shutdown()
