"""Running a flow from a command, and leaving no process behind when the command is stopped."""

import os
import signal
from contextlib import suppress
from types import FrameType
from typing import Any

_GRACE_SECONDS = 5


def run_flow(name: str, *arguments: Any, **flags: Any) -> Any:
    """The flow's result, also where its findings failed the flow run."""
    os.environ.setdefault("PREFECT_LOGGING_LEVEL", "CRITICAL")  # the progress bars and our own errors say it all
    from crossworld.flows import orchestration

    signal.signal(signal.SIGTERM, _end_now)  # Prefect marks the run as crashed, and then passes the signal on
    try:
        return getattr(orchestration, name)(*arguments, **flags)
    except orchestration.FindingsError as failure:
        return failure.result
    except KeyboardInterrupt:
        _end_now(signal.SIGINT)


def _end_now(number: int, frame: FrameType | None = None) -> None:
    """Ends the child processes too, such as Prefect's server. Files are written whole, so nothing else is needed."""
    import psutil

    os.write(2, b"\nStopped. Run the same command again to go on.\n")
    for child in (children := psutil.Process().children(recursive=True)):
        with suppress(psutil.NoSuchProcess):
            child.terminate()
    for child in psutil.wait_procs(children, _GRACE_SECONDS)[1]:
        with suppress(psutil.NoSuchProcess):
            child.kill()
    os._exit(128 + number)
