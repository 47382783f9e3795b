"""The `crossworld` program."""

from crossworld.system.garbage import collecting_rarely
from crossworld.system.stopping import stop_on_signals


def main() -> None:
    stop_on_signals()  # before the imports, which take long enough to be interrupted
    with collecting_rarely():  # or a quarter of the imports' time goes on it
        from crossworld.app.cli import app

        app(prog_name="crossworld")


if __name__ == "__main__":
    main()
