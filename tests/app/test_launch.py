"""When a command waits for Prefect, and when it does not."""

import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from support.scenes import item, write_rows

from crossworld.errors import CrossworldError, ModelError
from crossworld.flows import prefect_server
from crossworld.flows.executors.head_start import HeadStart, under_way
from crossworld.flows.executors.in_process import Executor
from crossworld.system.progress import note

URL = "http://127.0.0.1/api"  # only ever read
PROFILES = f'active = "mine"\n[profiles.mine]\nPREFECT_API_URL = "{URL}"\n[profiles.bare]\n'


@pytest.fixture
def elsewhere(tmp_path):
    """A working folder and a Prefect home of the test's own."""
    from prefect.context import refresh_global_settings_context

    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path)
        patch.setenv("PREFECT_HOME", str(tmp_path))
        yield patch
    refresh_global_settings_context()


@pytest.fixture
def no_prefect(monkeypatch):
    for name in ("prefect", "prefect.settings", "crossworld.flows.executors.prefect_tasks"):
        monkeypatch.setitem(sys.modules, name, None)  # so that importing it fails


@pytest.mark.parametrize(
    ("variables", "written", "expected"),
    [
        ({"PREFECT_API_URL": URL}, {}, True),
        ({"prefect_api_url": URL}, {}, True),
        ({}, {".env": f"PREFECT_API_URL={URL}"}, True),
        ({}, {"prefect.toml": f'api.url = "{URL}"'}, True),
        ({}, {"pyproject.toml": f'[tool.prefect.api]\nurl = "{URL}"'}, True),
        ({}, {"profiles.toml": PROFILES}, True),
        ({"PREFECT_PROFILES_PATH": "other.toml"}, {"other.toml": PROFILES}, True),
        ({}, {"prefect.toml": 'profiles_path = "other.toml"', "other.toml": PROFILES}, True),
        ({"PREFECT_PROFILE": "bare"}, {"profiles.toml": PROFILES}, False),
        ({}, {".env": f"# PREFECT_API_URL={URL}"}, False),
    ],
)
def test_a_server_is_found_wherever_prefect_finds_it(elsewhere, variables, written, expected):
    from prefect.context import refresh_global_settings_context

    for name, value in variables.items():
        elsewhere.setenv(name, value)
    for name, text in written.items():
        Path(name).write_text(text)
    refresh_global_settings_context()
    assert prefect_server.server_is_configured() == expected


@pytest.mark.usefixtures("borrowing")
def test_with_no_server_only_a_build_imports_prefect(build, command, tmp_path, monkeypatch, no_prefect):
    monkeypatch.chdir(tmp_path)
    Path("pyproject.toml").write_text('[project]\ndependencies = ["prefect"]')
    Path(".env").write_text("HF_HOME=models")
    build([item(tmp_path, 1, "blue")], test_pairs=0)
    assert "1 train, 0 test" in command("regenerate-splits", "run").stdout
    audit = command("audit-leakage", "run", "--against", "photo-1.png", "--out", "audit")
    assert audit.exit_code == 1 and "Leaks found" in audit.stdout


def test_bad_input_and_a_failing_model_wait_for_no_server(command, config, server, tmp_path, no_prefect):
    source = write_rows(tmp_path / "items.jsonl", [item(tmp_path, 1)])
    build = "build-train", source, "--out", tmp_path / "run", "--config", config, "--test-pairs", 0
    server.outage = 401
    for flags, cause in ((["--pairs", 1, "--quota", "color=2"], "quotas add up"), ([], "401")):
        result = command(*build, *flags)
        assert result.exit_code == 2 and cause in result.stderr
    source.write_text("no rows")
    for workers in (1, 2):
        result = command(*build, "--workers", workers)
        assert result.exit_code == 2 and "items.jsonl" in result.stderr


def test_a_server_that_cannot_start_says_why(monkeypatch):
    monkeypatch.setenv("PREFECT_SERVER_API_PORT", "no number")
    with (
        prefect_server.temporary_server() as server,
        pytest.raises(CrossworldError, match=r"(?s)did not start.*no number"),
        server.connected(),
    ):
        pass


def test_a_flow_run_gets_the_notes_and_the_failure_of_a_build_that_began_before_it():
    logged = []

    def flow():
        try:
            return under_way().join(Executor(), logged.append)
        except ModelError as error:
            logged.append(str(error))
            raise

    def job(executor):
        note("early")
        assert executor.context().run(under_way) is executor
        raise ModelError("late")

    with pytest.raises(ModelError, match="late"):
        HeadStart(flow).build(job)
    assert logged == ["early", "late"]


def test_a_flow_run_that_cannot_start_ends_the_build():
    def flow():
        raise CrossworldError("no server")

    with pytest.raises(CrossworldError, match="no server"):
        ThreadPoolExecutor().submit(HeadStart(flow).build, lambda executor: executor.context()).result(60)


def test_a_server_that_is_down_is_named_and_is_no_finding(elsewhere, command, free_port, tmp_path):
    from prefect.context import refresh_global_settings_context

    elsewhere.setenv("PREFECT_API_URL", f"http://127.0.0.1:{free_port}/api")
    refresh_global_settings_context()
    result = command("audit-leakage", tmp_path, "--out", tmp_path / "audit")
    assert result.exit_code == 2 and "Cannot reach the Prefect server" in result.output
