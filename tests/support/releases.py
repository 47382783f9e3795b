"""One small run for the tests that only read a release. It is built once in a process, and copied for each test."""

import shutil
from functools import cache

from support.scenes import item, write_rows
from support.stand_in import StandIn

from crossworld.app import reports
from crossworld.config import load_settings
from crossworld.flows.build_train import build_train
from crossworld.flows.executors.in_process import Executor

CHOICES = ["red", "blue", "None", "=1+1"]


def copy_of_run(tmp_path_factory, target):
    """A run with 2 train pairs and 4 test pairs, in each of which a red disc turns blue. Alpha and beta verified it."""
    return shutil.copytree(_built(tmp_path_factory.getbasetemp() / "shared-run"), target)


@cache
def _built(folder):
    folder.mkdir()
    server = StandIn()
    alpha, beta, painter = (f"{server.url}#{name}" for name in ("alpha", "beta", "painter"))
    settings = load_settings(
        source=write_rows(folder / "items.jsonl", [item(folder, n, "blue", choices=CHOICES) for n in range(6)]),
        out=folder / "run",
        profile="gpu",
        planner=alpha,
        editor=painter,
        verifiers=[alpha, beta],
        checks={"evidence": False, "fidelity": False},
        test_pairs=4,
        licence="cc-by-nc-4.0",
    )
    try:
        assert build_train(settings, Executor(), reports).kept == 6
    finally:
        server.close()
    return folder / "run"
