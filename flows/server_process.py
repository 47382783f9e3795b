"""The program of `TemporaryServer`: Prefect's API on loopback, until its standard input gets a byte or is closed.

It prints its URL once it answers. Prefect is imported only when that input is being watched.
"""

import gc
import os
import socket
import sys
import threading
import traceback

import uvicorn
from filelock import FileLock

_HOST = "127.0.0.1"
_DEFAULTS = {
    "PREFECT_SERVER_UI_ENABLED": "false",
    "PREFECT_SERVER_REGISTER_BLOCKS_ON_START": "false",  # the flows use none
    # One at a time, they queue up behind quick steps, and those still queued at the end are lost.
    "PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_BATCH_SIZE": "1000",
}


class _Server(uvicorn.Server):
    uses_database = False

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        from prefect.settings import get_current_settings

        # Two commands that both found the database new would both create its tables.
        with FileLock(get_current_settings().home / "crossworld.lock"):
            self.uses_database = True
            await super().startup(sockets)
        gc.freeze()
        gc.enable()
        if self.started:
            print(f"http://{_HOST}:{self.servers[0].sockets[0].getsockname()[1]}/api", flush=True)

    def end_with_the_command(self) -> None:
        os.read(sys.stdin.fileno(), 1)
        if not self.uses_database:
            os._exit(0)
        self.should_exit = True  # which lets a migration finish, and stores what is still in memory


def _app() -> object:
    from prefect.server.api.server import create_app

    return create_app(ephemeral=True)


def main() -> None:
    gc.disable()  # starting makes a million objects and next to no garbage
    for name, value in _DEFAULTS.items():
        os.environ.setdefault(name, value)
    server = _Server(uvicorn.Config(_app, _HOST, port=0, factory=True, lifespan="on", log_level="error"))
    threading.Thread(target=server.end_with_the_command, daemon=True).start()
    try:
        server.run()
    except Exception:
        traceback.print_exc()
    finally:
        os._exit(0 if server.started else 1)  # the command waits, and freeing every object takes a second


if __name__ == "__main__":
    main()
