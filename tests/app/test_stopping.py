"""SIGTERM and Ctrl-C, sent to a command's whole process group as Slurm and a terminal send them."""

import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress

import psutil
import pytest
from support import stand_in
from support.scenes import item, write_rows

import crossworld

PATIENCE = 20  # seconds: enough on a loaded machine, and far less than unwinding or a hung request would take
BOTH = pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])


def still_running(processes):
    """Those that have not ended within moments. The kernel takes a while over a killed process."""

    def runs(process):
        with suppress(psutil.NoSuchProcess):
            return process.status() != psutil.STATUS_ZOMBIE

    deadline = time.monotonic() + PATIENCE
    while (processes := list(filter(runs, processes))) and time.monotonic() < deadline:
        time.sleep(0.02)
    return processes


@pytest.fixture
def stop(command_environment, tmp_path):
    """Start a command, signal it once `is_time` holds for it and its output, and check how it ends."""

    def run(arguments, number, is_time, send=os.killpg):
        with (log := tmp_path / "log").open("w") as file:
            command = [sys.executable, "-m", "crossworld.app.main", *map(str, arguments)]
            process = psutil.Popen(command, env=command_environment, stdout=file, stderr=file, start_new_session=True)
        try:
            deadline = time.monotonic() + 120
            while not is_time(process, log.read_text()):
                assert process.poll() is None and time.monotonic() < deadline, log.read_text()
                time.sleep(0.02)
            children = process.children(recursive=True)
            send(process.pid, number)
            assert process.wait(PATIENCE) == 128 + number
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
        assert still_running(children) == []
        assert log.read_text().endswith("again to go on.\n") and "Traceback" not in log.read_text()

    return run


@pytest.fixture
def build_train(config, tmp_path):
    source = write_rows(tmp_path / "items.jsonl", [item(tmp_path, n) for n in range(2)])
    return ["build-train", source, "--out", tmp_path / "run", "--config", config, "--test-pairs", "0"]


@pytest.mark.parametrize(
    ("number", "send", "workers"),
    [
        (signal.SIGINT, os.killpg, 1),
        (signal.SIGTERM, os.kill, 1),
        (signal.SIGTERM, os.killpg, 2),
    ],
)
def test_a_build_stops_in_the_middle_and_then_goes_on(
    stop, build_train, server, config, recorded, tmp_path, number, send, workers
):
    stuck, freed = threading.Event(), threading.Event()

    def hangs(request):
        if request.model == "painter":
            stuck.set()
            freed.wait(120)
        return stand_in.sensible(request)

    server.behave = hangs
    try:
        stop([*build_train, "--workers", workers], number, lambda *_: stuck.is_set(), send)
    finally:
        freed.set()
    assert recorded("select state_name from flow_run order by created")[-1] == "Crashed"
    assert crossworld.build(build_train[1], tmp_path / "run", config, test_pairs=0).kept == 2


_LEAVES_AN_ORPHAN = """
import os, signal, subprocess, time
from crossworld.system.stopping import adopt_orphans, stop_on_signals

stop_on_signals()
adopt_orphans()
subprocess.run("sleep 60 >/dev/null 2>&1 & echo $!", shell=True)
os.kill(os.getpid(), signal.SIGTERM)
time.sleep(60)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux hands orphans to an ancestor")
def test_a_process_whose_parent_has_ended_is_stopped_too():
    result = subprocess.run([sys.executable, "-c", _LEAVES_AN_ORPHAN], capture_output=True)
    assert result.returncode == 128 + signal.SIGTERM
    with suppress(psutil.NoSuchProcess):
        assert still_running([psutil.Process(int(result.stdout))]) == []


@BOTH
def test_a_build_stops_while_prefects_server_starts(stop, build_train, number):
    def is_importing(process, _):
        return any(child.cpu_times().user > 0.3 for child in process.children())

    stop(build_train, number, is_importing)


def test_serve_stops_with_its_server(stop, free_port):
    """The deployments' test ends it with SIGTERM."""
    stop(["serve", "--port", free_port], signal.SIGINT, lambda _, output: "Serving" in output)


@BOTH
@pytest.mark.usefixtures("borrowing")
def test_review_stops(stop, build, tmp_path, number):
    build([item(tmp_path, 1, "blue")], test_pairs=0)
    stop(["review", tmp_path / "run", "--port", 0], number, lambda _, output: "applies them" in output)


@BOTH
@pytest.mark.usefixtures("borrowing")
def test_score_stops_while_it_waits_for_a_server(stop, build, server, tmp_path, number):
    build([item(tmp_path, 1, "blue")], test_pairs=1)
    server.refuse = lambda request: 503
    score = ["score", tmp_path / "run", "--model", f"{server.url}#alpha", "--out", tmp_path / "scores"]
    stop(score, number, lambda _, output: "Waiting" in output)
