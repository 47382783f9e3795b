import gc
import inspect
import json
import os
import socket
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import hypothesis
import pytest
from borrowing import borrow_in_every_store, move_to_the_usual_port
from support import scenes
from support.stand_in import StandIn
from typer.testing import CliRunner

from crossworld.app import reports
from crossworld.app.cli import app
from crossworld.config import load_settings
from crossworld.flows.build_train import build_train
from crossworld.flows.executors.in_process import Executor
from crossworld.models.finding import resolve
from crossworld.settings import ModelSettings

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
hypothesis.settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    """Start each of `make test`'s three workers on long tests, or one is left with them while the others idle.

    Each is first dealt a third of the list.
    """
    total, long_files = len(items), ("test_ray.py", "test_commands.py", "test_stopping.py")
    ordered = [item for item in items if item.path.name not in long_files]
    for worker, name in enumerate(long_files):
        start = worker * total // len(long_files)
        ordered[start:start] = [item for item in items if item.path.name == name]
    items[:] = ordered


@pytest.fixture(autouse=True)
def _spare_the_collector():
    """Freeing a job's models collects garbage, which would scan all that torch and earlier tests have left."""
    yield
    gc.collect()  # cheap, as it sees only what this test has left
    gc.freeze()


@pytest.fixture(scope="session", autouse=True)
def _own_prefect(tmp_path_factory):
    """No test reports to the developer's Prefect server, or writes to their database."""
    for name in ("PREFECT_API_URL", "PREFECT_PROFILE", "PREFECT_PROFILES_PATH"):
        os.environ.pop(name, None)
    os.environ["PREFECT_HOME"] = str(tmp_path_factory.mktemp("prefect"))


@pytest.fixture
def borrowing(request, server, monkeypatch):
    """For tests of a build's bookkeeping: they take canvases, fingerprints and the like from earlier tests."""
    move_to_the_usual_port(server)
    borrow_in_every_store(monkeypatch, answers_too="server" not in inspect.signature(request.function).parameters)


@pytest.fixture
def server():
    stand_in = StandIn()
    yield stand_in
    stand_in.close()


@pytest.fixture
def served(server):
    """The gpu profile's checks, with every model behind the stand-in."""
    return {
        "profile": "gpu",
        "planner": f"{server.url}#alpha",
        "editor": f"{server.url}#painter",
        "verifiers": [f"{server.url}#alpha", f"{server.url}#beta"],
    }


@pytest.fixture
def config(tmp_path, served):
    (path := tmp_path / "served.toml").write_text("".join(f"{k} = {json.dumps(v)}\n" for k, v in served.items()))
    return path


@pytest.fixture
def command():
    """The command line, in this process."""
    return lambda *arguments: CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture
def build(tmp_path, served):
    """Unlike `crossworld.build`, this leaves the models loaded for the next test."""

    def run(rows, **flags):
        source = scenes.write_rows(tmp_path / "items.jsonl", rows)
        return build_train(
            load_settings(**served | {"source": source, "out": tmp_path / "run"} | flags), Executor(), reports
        )

    return run


@pytest.fixture
def ledger(tmp_path):
    return lambda: {row["id"]: row for row in scenes.read_rows(tmp_path / "run" / "ledger.jsonl")}


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """A tiny model by its builder's name, saved to a folder and found there as a user's would be."""
    from support import random_models

    folder = tmp_path_factory.mktemp("models")

    def get(name, **settings):
        if not (folder / name).exists():
            random_models.save(getattr(random_models, name)(), folder / name)
        return resolve("editor", ModelSettings(model=str(folder / name), **{"dtype": "float32"} | settings))

    return get


@pytest.fixture(scope="session")
def command_environment(_own_prefect):
    """For the real commands: this environment's programs, and the tests' Prefect database."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("PREFECT_")}
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    return inherited | {"PATH": path, "PREFECT_HOME": os.environ["PREFECT_HOME"]}


@pytest.fixture
def recorded():
    """The first column of a query's rows, from the tests' Prefect database."""

    def query(sql):
        with closing(sqlite3.connect(Path(os.environ["PREFECT_HOME"]) / "prefect.db")) as database:
            return [row[0] for row in database.execute(sql)]

    return query


@pytest.fixture
def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]
