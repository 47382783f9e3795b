"""Builds on real Ray clusters of this machine."""

import re
import subprocess
import sys
import threading
from contextlib import suppress

import psutil
import pytest
from support import examples, stand_in
from support.scenes import contents, item, write_rows

import crossworld


@pytest.fixture
def source(tmp_path):
    rows = [item(tmp_path, n, answer="green" if n == 5 else "red") for n in range(6)]
    return write_rows(tmp_path / "items.jsonl", rows)


def at_work(root, steps="screen|plan|edit|verify"):
    """Ray names a worker's process after its task."""
    found = []
    for process in root.children(recursive=True):
        with suppress(psutil.Error):
            found += [process] * bool(re.match(f"ray::({steps})", " ".join(process.cmdline())))
    return found


def test_two_workers_give_the_same_release_though_one_is_killed(source, config, server, command_environment, tmp_path):
    crossworld.build(source, tmp_path / "alone", config, quota={"color": 4})
    once, started, addresses = threading.Lock(), [], set()

    def kills_a_worker(request):
        if request.model == "painter" and once.acquire(blocking=False):
            started.extend(build.children(recursive=True))
            for process in started:
                with suppress(psutil.Error):
                    addresses.update(one.laddr.ip for one in process.net_connections() if one.status == "LISTEN")
            at_work(build, "edit")[0].kill()
        return stand_in.sensible(request)

    server.behave = kills_a_worker
    command = ["crossworld", "build-train", source, "--out", tmp_path / "spread", "--config", config, "--workers", "2"]
    build = psutil.Popen([*command, "--quota", "color=4"], env=command_environment)
    assert build.wait(400) == 0
    assert contents(tmp_path / "spread/release") == contents(tmp_path / "alone/release")
    assert addresses and addresses <= {"127.0.0.1", "::ffff:127.0.0.1"}
    assert all(one.status() == psutil.STATUS_ZOMBIE for one in psutil.wait_procs(started, 30)[1])


def test_each_gpu_of_a_cluster_keeps_one_process(
    source, config, server, tiny, command_environment, free_port, tmp_path
):
    """Ray counts GPUs as it is told to, so this needs none."""
    environment = command_environment | {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_DEDUP_LOGS": "0"}
    environment["RAY_enable_worker_prestart"] = "0"
    start = ["ray", "start", "--head", "--block", "--num-gpus=2", f"--port={free_port}", "--include-dashboard=false"]
    start += ["--disable-usage-stats", f"--object-store-memory={2**27}"]
    head, seen = psutil.Popen(start, env=environment, stdout=subprocess.PIPE, text=True), set()
    server.behave = lambda request: seen.update(at_work(head)) or stand_in.sensible(request)
    try:
        assert any("Ray runtime started" in line for line in head.stdout)
        command = ["crossworld", "build-train", source, "--out", tmp_path / "run", "--config", config, "--limit", "4"]
        command += [
            "--test-pairs",
            "0",
            "--ray-address",
            f"127.0.0.1:{free_port}",
            "--judge",
            tiny("gemma4").settings.model,
        ]
        result = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=400)
    finally:
        head.terminate()
        head.wait(60)
    assert result.returncode == 0 and "with 2 workers" in result.stderr, result.stderr
    assert len(seen) == 2 and 1 <= result.stderr.count("Loading gemma4") <= 2


_SCRIPT = """
import os, sys, crossworld

class OnAWorker(crossworld.Filter):
    def load(self):
        self.is_worker = "CROSSWORLD_WORKER" in os.environ

    def check(self, pair):
        open(os.path.join(os.path.dirname(source), "workers"), "a").write(str(self.is_worker) + " ")
        return "odd_one" if pair.source_id == "item-1" else None

source, out, config, workers = sys.argv[1:]
editor = os.path.join(os.path.dirname(config), "mine.py:RedToBlue")
parts = {"editor": editor, "filters": [OnAWorker()]}
funnel = crossworld.build(source, out, config, workers=int(workers), test_pairs=0, **parts)
assert funnel.lost == {"world_a_wrong": 1, "odd_one": 1}, funnel
"""


def test_own_parts_run_on_the_workers_and_give_the_same_release(source, config, command_environment, tmp_path):
    examples.write(tmp_path)
    (tmp_path / "script.py").write_text(_SCRIPT)
    for workers in "12":
        command = [sys.executable, tmp_path / "script.py", source, tmp_path / workers, config, workers]
        subprocess.run(command, env=command_environment, check=True)
    assert (tmp_path / "workers").read_text().split() == ["False"] * 5 + ["True"] * 5
    assert contents(tmp_path / "1/release") == contents(tmp_path / "2/release")
