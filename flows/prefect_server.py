"""Which Prefect server a command reports to: the user's, or a temporary one. Prefect is imported as late as can be."""

import logging
import os
import re
import subprocess
import sys
import tempfile
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from crossworld.errors import CrossworldError

_STOP_SECONDS = 30
# The variables that name a server, or that lead to a file or a plugin which may.
_VARIABLES = r"PREFECT_(API_URL|PROFILES_PATH|\w*PLUGINS)"


def server_is_configured() -> bool:
    """Whether Prefect's settings name a server. Importing Prefect takes seconds, so it is asked only if they may."""
    if not _may_name_a_server():
        return False
    from prefect.settings import get_current_settings

    return bool(get_current_settings().api.url)


def check_that_it_answers() -> None:
    """Refuse a server that is down. Prefect would end with a traceback, and with the exit status of a leak."""
    from prefect import get_client

    client = get_client(sync_client=True)
    if error := client.api_healthcheck():
        raise CrossworldError(
            f"Cannot reach the Prefect server at {client.api_url.copy_with(userinfo=b'')} ({type(error).__name__}). "
            "Start it, or unset PREFECT_API_URL to work without it."
        )


def _may_name_a_server() -> bool:
    """Look at each place that Prefect takes its settings from."""
    home = Path(os.environ.get("PREFECT_HOME") or "~/.prefect").expanduser()
    signs = {
        Path(".env"): _VARIABLES,
        Path("prefect.toml"): r"url|profiles_path|plugins",
        home / "profiles.toml": _VARIABLES,
    }
    if any(value and re.match(_VARIABLES, name.upper()) for name, value in os.environ.items()):
        return True
    return any(_may_hold(path, sign) for path, sign in signs.items()) or _project_may_set_prefect()


def _project_may_set_prefect() -> bool:
    try:
        return "prefect" in tomllib.loads(Path("pyproject.toml").read_text(encoding="utf-8")).get("tool", {})
    except (OSError, ValueError):  # Prefect could not read it either
        return False


def _may_hold(path: Path, pattern: str) -> bool:
    try:
        if path.is_fifo():  # as a password manager's .env is, which is not ours to read
            return True
        return bool(re.search(pattern, path.read_text(errors="replace"), re.IGNORECASE))
    except OSError:
        return False


@contextmanager
def reporting_to(url: str) -> Iterator[None]:
    """Name the server for this whole process and its children, where the user has named none.

    Prefect's `temporary_settings` does not reach the thread that sends the logs, which would start a second server.
    """
    from prefect.context import refresh_global_settings_context
    from prefect.events.worker import EventsWorker
    from prefect.logging.handlers import APILogWorker

    os.environ["PREFECT_API_URL"] = url
    refresh_global_settings_context()
    try:
        yield
    finally:
        logging.getLogger("EventsWorker").setLevel(logging.ERROR)  # it warns of each item still to send
        for sender in (APILogWorker, EventsWorker):  # Prefect would do this at exit, when the server is gone
            sender.drain_all(timeout=_STOP_SECONDS)
        del os.environ["PREFECT_API_URL"]
        refresh_global_settings_context()


class TemporaryServer:
    """A server on Prefect's local database. Unlike Prefect's own, it starts while the command does other work."""

    def __init__(self, process: subprocess.Popen[str], errors: IO[str]) -> None:
        self._process, self._errors = process, errors
        self.was_used = False

    @contextmanager
    def connected(self) -> Iterator[None]:
        """Wait for the server, and send it what Prefect reports until this context ends."""
        with reporting_to(self._wait_for_url()):
            self.was_used = True
            yield

    def _wait_for_url(self) -> str:
        for line in self._process.stdout or ():
            if line.startswith("http://"):
                return line.strip()
        self._errors.seek(0)
        said = self._errors.read().strip()
        raise CrossworldError(f"Prefect's temporary server did not start. It said:\n{said[-1000:]}")


@contextmanager
def temporary_server() -> Iterator[TemporaryServer]:
    """Start a server without waiting for it. It ends with this context, or with this process however that ends."""
    command = [sys.executable, "-P", str(Path(__file__).with_name("server_process.py"))]
    with tempfile.TemporaryFile("w+", errors="replace") as errors:
        # In a session of its own, it outlives a signal to ours for long enough to hear that the flow run has stopped.
        process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=errors, text=True, start_new_session=True
        )
        server = TemporaryServer(process, errors)
        try:
            yield server
        finally:
            # An unused one may be in the middle of a migration, which is neither cut short nor waited for.
            with suppress(subprocess.TimeoutExpired):
                process.communicate("\n", timeout=_STOP_SECONDS if server.was_used else 0.2)
