"""The installed command and its deployments, as a user runs them."""

import subprocess
import threading
import time
from collections import Counter
from datetime import UTC, datetime

import httpx
import psutil
import pytest
from support import examples, stand_in
from support.scenes import contents, item, read_rows, write_rows
from typer.testing import CliRunner

import crossworld
from crossworld.app.cli import app
from crossworld.flows.demo import demo_flags


@pytest.fixture
def run(tmp_path, command_environment):
    def run(*command, **environment):
        return subprocess.run(
            command, cwd=tmp_path, env=command_environment | environment, capture_output=True, text=True, timeout=600
        )

    return run


@pytest.mark.models
def test_the_demo_builds_a_real_release_and_catches_its_leak(run, tmp_path, capfd):
    first = run("crossworld", "demo")
    assert first.returncode == 0, first.stderr
    ledger = read_rows(tmp_path / "outputs/demo/ledger.jsonl")
    assert {row["id"]: row["reason"] for row in ledger if row["reason"]} == {
        "cup": "leaked_photo",
        "cat": "planner_declined",
    }
    sides = Counter((row["id"], row["split"]) for row in ledger if row["split"])
    assert list(sides.values()) == [3, 3, 3] and sorted(split for _, split in sides) == ["test", "train", "train"]
    assert crossworld.validate(tmp_path / "outputs/demo") == []
    before = contents(tmp_path / "outputs/demo")
    crossworld.build(**demo_flags(tmp_path / "outputs/demo"))
    assert "Loading" in first.stderr and "Loading" not in capfd.readouterr().err
    assert contents(tmp_path / "outputs/demo") == before


def test_a_run_with_an_error_writes_its_release_says_so_and_exits_1(run, tmp_path, config):
    write_rows(tmp_path / "items.jsonl", [item(tmp_path, 1), item(tmp_path, 2, image="[gone].jpg")])
    result = run("crossworld", "build-train", "items.jsonl", "--out", "mine", "--config", config)
    assert result.returncode == 1 and "[gone].jpg: no such image file" in result.stdout
    assert len(read_rows(tmp_path / "mine/release/train.jsonl")) == 1
    assert CliRunner().invoke(app, ["validate", str(tmp_path / "mine")]).exit_code == 0
    (tmp_path / "mine/release/train/idx1_edited.jpg").unlink()
    assert CliRunner().invoke(app, ["validate", str(tmp_path / "mine")]).exit_code == 1


@pytest.mark.parametrize(
    "arguments",
    [
        ["build-train", "gone.jsonl", "--out", "x"],
        ["validate", "gone"],
        ["build-train"],
        ["regenerate-splits", "gone", "--test-pairs", "1"],
        ["audit-leakage", "gone", "--out", "x"],
    ],
)
def test_usage_and_input_errors_exit_2(arguments, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert CliRunner().invoke(app, arguments).exit_code == 2
    assert list(tmp_path.iterdir()) == []


def cancel_a_stuck_run(run, api, url, server, serving):
    stuck, freed, before = threading.Event(), threading.Event(), set(serving.children(recursive=True))
    server.behave = lambda request: (stuck.set(), freed.wait(120), stand_in.sensible(request))[-1]
    start = ["prefect", "deployment", "run", "build-train/default", "-p", "source=items.jsonl", "-p", "out=stuck"]
    run(*start, PREFECT_API_URL=url)
    try:
        assert stuck.wait(120)
        started = [
            one
            for one in set(serving.children(recursive=True)) - before
            if "resource_tracker" not in str(one.cmdline())
        ]
        [flow_run] = api.post("/flow_runs/filter", json={"sort": "START_TIME_DESC", "limit": 1}).json()
        api.post(f"/flow_runs/{flow_run['id']}/set_state", json={"state": {"type": "CANCELLING", "name": "Cancelling"}})
        assert started and psutil.wait_procs(started, 25)[1] == []
    finally:
        freed.set()


def test_the_deployments_run_on_a_real_server(run, tmp_path, config, server, free_port, command_environment):
    write_rows(tmp_path / "items.jsonl", [item(tmp_path, n, "blue") for n in range(6)])
    examples.write(tmp_path)
    (tmp_path / "flows").mkdir()  # many Prefect users have a package of this name
    (tmp_path / "flows/__init__.py").write_text("raise SystemExit('the wrong flows')")
    url = f"http://127.0.0.1:{free_port}/api"
    since = {"after_": datetime.now(UTC).isoformat()}  # earlier tests have written to the same database
    environment = command_environment | {"PREFECT_RUNNER_POLL_FREQUENCY": "1"}
    command = ["crossworld", "serve", "--port", str(free_port), "--config", config]
    with subprocess.Popen(command, cwd=tmp_path, env=environment) as serving:
        try:
            api = httpx.Client(base_url=url, transport=httpx.HTTPTransport(retries=9), timeout=60)
            while serving.poll() is None and api.get("/deployments/name/build-train/default").is_error:
                time.sleep(0.5)
            start = ["prefect", "deployment", "run", "--watch", "--watch-interval", "1"]
            own = 'filters=[{"use": "mine.py:NoWord", "word": "number 5"}]'
            given = (f"--param={one}" for one in ("source=items.jsonl", "out=mine", own))
            result = run(*start, "build-train/default", *given, PREFECT_API_URL=url)
            assert result.returncode == 0, result.stdout + result.stderr
            for name, given, fails in (
                ("regenerate-splits", ["run=mine", "test_pairs=2", "protect=photo-5.png"], False),
                ("audit-leakage", ["set=mine", "out=clean"], False),
                ("audit-leakage", ["set=mine", "against=items.jsonl", "out=leaky"], True),
            ):
                result = run(*start, f"{name}/default", *(f"--param={one}" for one in given), PREFECT_API_URL=url)
                assert bool(result.returncode) == fails, result.stdout + result.stderr
            cancel_a_stuck_run(run, api, url, server, psutil.Process(serving.pid))
            summaries = {one["key"]: one["data"] for one in api.post("/artifacts/latest/filter", json={}).json()}
            task_runs = api.post("/task_runs/filter", json={"task_runs": {"start_time": since}}).json()
            logs = api.post("/logs/filter", json={"logs": {"timestamp": since}}).json()
            settings = api.get("/admin/settings").json()
        finally:
            serving.terminate()
    assert "| kept | 5 | 4 train, 1 test" in summaries["build-train-summary"]
    assert "| has_word | 1 | rejected by NoWord |" in summaries["build-train-summary"]
    assert "3 train, 2 test" in summaries["regenerate-splits-summary"]
    assert "Leaks found" in summaries["audit-leakage-summary"]
    assert "### Time by step" in summaries["build-train-summary"]
    assert "photo-5.png" in summaries["regenerate-splits-summary"]
    log = "\n".join(line["message"] for line in logs)
    for told in ("6 of 6 items done", "4 train, 1 test", f"Release: {tmp_path / 'mine/release'}", "Error: Leaks found"):
        assert told in log
    assert "Traceback" not in log and any("compose: 6 of 6" in line["message"] and line["task_run_id"] for line in logs)
    assert {"screen shard-1", "plan shard-1", "edit shard-1"} <= {task["name"] for task in task_runs}
    assert settings["server"]["analytics_enabled"] is False
    with pytest.raises(httpx.ConnectError):
        httpx.get(f"{url}/health")
