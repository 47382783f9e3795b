"""The installed command and its deployments, as a user runs them."""

import json
import os
import signal
import subprocess
import threading
import time
from collections import Counter
from datetime import UTC, datetime
from pathlib import Path

import httpx
import psutil
import pytest
from support import examples, stand_in
from support.scenes import contents, item, read_rows, write_rows
from typer.testing import CliRunner

import crossworld
from crossworld.app.cli import app
from crossworld.flows.demo import demo_flags
from crossworld.flows.prefect_server import reporting_to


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


@pytest.fixture
def with_errors(run, server, served, tmp_path):
    """The result of a command with a good item, one that a model fails on, and one with no photo."""
    server.behave = lambda request: 500 if "number 2?" in request.text else stand_in.sensible(request)
    rows = [item(tmp_path, 1, id=str(tmp_path / "one")), item(tmp_path, 2), item(tmp_path, 3, image="[gone].jpg")]
    write_rows(tmp_path / "items.jsonl", rows)
    editor = f'[editor]\nmodel = "{served.pop("editor")}"\noptions = {{ lora = "{tmp_path}/style" }}\n'
    (tmp_path / "c.toml").write_text("".join(f"{k} = {json.dumps(v)}\n" for k, v in served.items()) + editor)
    command = "crossworld", "build-train", "items.jsonl", "--out", "mine", "--config", "c.toml", "--test-pairs", "0"
    return run(*command, CROSSWORLD_API_KEY="open-sesame", PREFECT_LOGGING_LEVEL="INFO")


def test_a_run_with_errors_writes_its_release_exits_1_and_gives_no_key_away(with_errors, command, recorded, tmp_path):
    said, release = with_errors.stdout + with_errors.stderr, tmp_path / "mine/release"
    assert with_errors.returncode == 1, said
    assert "[gone].jpg: no such image file" in with_errors.stdout and "refused Bearer ***" in with_errors.stdout
    assert len(read_rows(release / "train.jsonl")) == 1

    prefect = contents(Path(os.environ["PREFECT_HOME"]))
    assert not any(b"open-sesame" in data for data in (said.encode(), *contents(tmp_path).values(), *prefect.values()))
    assert not any(str(tmp_path).encode() in data for data in contents(release).values())

    its_id = "(select id from flow_run order by created desc limit 1)"
    assert recorded(f"select state_name from flow_run where id = {its_id}") == ["Failed"]
    tasks = recorded(f"select name || ' ' || state_name from task_run where flow_run_id = {its_id} order by start_time")
    assert (tasks[0], tasks[-1]) == ("screen shard-1 Completed", "find_leaked_edits shard-1 Completed")
    log = recorded(f"select message from log where flow_run_id = {its_id}")
    assert "Protected sets: none" in log and "Error: 2 items ended in an error" in log
    assert "Starting temporary server" not in said, "Prefect has started a second server"

    assert command("validate", tmp_path / "mine").exit_code == 0
    (release / "train/idx1_edited.jpg").unlink()
    assert command("validate", tmp_path / "mine").exit_code == 1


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


def until(found, seconds=300):
    deadline = time.monotonic() + seconds
    while not (result := found()):
        assert time.monotonic() < deadline
        time.sleep(0.3)
    return result


def start(api, name, **parameters):
    """Start a deployment as Prefect's UI does, and give the flow run's address."""
    deployment = api.get(f"/deployments/name/{name}/default").json()["id"]
    flow_run = api.post(f"/deployments/{deployment}/create_flow_run", json={"parameters": parameters}).json()
    return f"/flow_runs/{flow_run['id']}"


def outcome(api, flow_run):
    def final_state():
        state = api.get(flow_run).json()["state_type"]
        return state not in ("SCHEDULED", "PENDING", "RUNNING") and state

    return until(final_state)


def cancel_a_stuck_run(api, server, serving):
    stuck, freed, before = threading.Event(), threading.Event(), set(serving.children(recursive=True))
    server.behave = lambda request: (stuck.set(), freed.wait(300), stand_in.sensible(request))[-1]
    flow_run = start(api, "build-train", source="items.jsonl", out="stuck", test_pairs=0)
    try:
        assert stuck.wait(300)
        started = [
            one
            for one in set(serving.children(recursive=True)) - before
            if "resource_tracker" not in str(one.cmdline())
        ]
        api.post(f"{flow_run}/set_state", json={"state": {"type": "CANCELLING", "name": "Cancelling"}})
        assert started and psutil.wait_procs(started, 90)[1] == []
    finally:
        freed.set()


def test_the_deployments_run_on_a_real_server(run, command, tmp_path, config, server, free_port, command_environment):
    write_rows(tmp_path / "items.jsonl", [item(tmp_path, n, "blue") for n in range(6)])
    examples.write(tmp_path)
    (tmp_path / "flows").mkdir()  # many Prefect users have a package of this name
    (tmp_path / "flows/__init__.py").write_text("raise SystemExit('the wrong flows')")
    url = f"http://127.0.0.1:{free_port}/api"
    since = {"after_": datetime.now(UTC).isoformat()}  # earlier tests have written to the same database
    environment = command_environment | {"PREFECT_RUNNER_POLL_FREQUENCY": "1"}
    serve = ["crossworld", "serve", "--port", str(free_port), "--config", config]
    with subprocess.Popen(serve, cwd=tmp_path, env=environment) as serving:
        try:
            api = httpx.Client(base_url=url, transport=httpx.HTTPTransport(retries=9), timeout=60)

            def is_served():
                assert serving.poll() is None
                deployment = api.get("/deployments/name/audit-leakage/default")
                return deployment.is_success and deployment.json()["status"] == "READY"

            until(is_served)
            watch = ["prefect", "deployment", "run", "--watch", "--watch-interval", "1"]
            own = 'filters=[{"use": "mine.py:NoWord", "word": "number 5"}]'
            given = (f"--param={one}" for one in ("source=items.jsonl", "out=mine", own))
            result = run(*watch, "build-train/default", *given, PREFECT_API_URL=url)
            assert result.returncode == 0, result.stdout + result.stderr
            redrawn = start(api, "regenerate-splits", run="mine", test_pairs=2, protect="photo-5.png")
            assert outcome(api, redrawn) == "COMPLETED"
            with reporting_to(url):  # with a server, a command is a flow run too
                assert command("audit-leakage", tmp_path / "mine", "--out", tmp_path / "clean").exit_code == 0
            [latest] = api.post("/flow_runs/filter", json={"sort": "START_TIME_DESC", "limit": 1}).json()
            assert (latest["state_type"], latest["parameters"]["out"]) == ("COMPLETED", str(tmp_path / "clean"))
            assert outcome(api, start(api, "audit-leakage", set="mine", against="items.jsonl", out="leaky")) == "FAILED"
            cancel_a_stuck_run(api, server, psutil.Process(serving.pid))
            summaries = {one["key"]: one["data"] for one in api.post("/artifacts/latest/filter", json={}).json()}
            task_runs = api.post("/task_runs/filter", json={"task_runs": {"start_time": since}}).json()
            logs = api.post("/logs/filter", json={"logs": {"timestamp": since}}).json()
            settings = api.get("/admin/settings").json()
        finally:
            serving.terminate()
    assert serving.returncode == 128 + signal.SIGTERM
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
