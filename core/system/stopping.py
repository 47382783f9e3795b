"""Ending a command and every process that it started, within seconds of SIGTERM or Ctrl-C.

Files are written whole and results are stored as they come, so nothing has to be unwound. Unwinding would also take
a minute or more: a signal to the process group ends Prefect's server too, and Prefect keeps trying to report to it.
"""

import os
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from types import FrameType
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from psutil import Process

T = TypeVar("T")

_LAST_WORDS_SECONDS = 1.5
_SIGNALS = signal.SIGTERM, signal.SIGINT
_PR_SET_CHILD_SUBREAPER = 36  # from Linux's prctl.h
_SHOW_CURSOR = b"\x1b[?25h"  # a progress bar hides it
_last_words: list[Callable[[], object]] = []


def stop_on_signals() -> None:
    for number in _SIGNALS:
        signal.signal(number, _stop)


def run_stoppably(command: Callable[[], T]) -> T:
    """Run `command` on a thread of its own, and keep the main thread free for signals.

    Prefect, Ray and uvicorn take over the signals only on the main thread, where a handler would also have to wait
    for a model's long call to return.
    """
    from concurrent.futures import ThreadPoolExecutor, wait

    stop_on_signals()
    running = ThreadPoolExecutor(1, initializer=_keep_ctrl_c_from_children).submit(command)
    while not running.done():
        wait([running], timeout=0.2)  # a signal that another thread receives does not end the wait
    return running.result()


def before_stopping(report: Callable[[], object]) -> None:
    """If the command is stopped, give `report` a moment to put that on record."""
    _last_words.append(report)


def adopt_orphans() -> None:
    """Become the parent of any descendant whose own parent ends, so that it is still found when the command stops.

    A signal to the process group can end a child before the handler here has run. Only Linux offers this.
    """
    if sys.platform == "linux":
        import ctypes

        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, *map(ctypes.c_ulong, (1, 0, 0, 0)))


def prepare_multiprocessing() -> None:
    """Start multiprocessing's helper process now. Starting it lets Ctrl-C through to children, which this undoes."""
    from multiprocessing import resource_tracker

    if sys.platform != "win32":
        blocked = signal.pthread_sigmask(signal.SIG_BLOCK, ())
        resource_tracker.ensure_running()
        signal.pthread_sigmask(signal.SIG_SETMASK, blocked)


def _keep_ctrl_c_from_children() -> None:
    """Block Ctrl-C in this thread, whose children inherit that. Each would otherwise print a traceback."""
    if sys.platform != "win32":
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])


def _stop(number: int, frame: FrameType | None) -> None:
    try:
        for one in _SIGNALS:
            signal.signal(one, signal.SIG_IGN)
        _say_goodbye()
        started = _descendants()  # now, as some will have lost their parents after the last words
        reporter = threading.Thread(target=lambda: [report() for report in _last_words], daemon=True)
        reporter.start()
        reporter.join(_LAST_WORDS_SECONDS)
        _kill_descendants(started)
    finally:
        os._exit(128 + number)


def _say_goodbye() -> None:
    """Say that the command stops, and then nothing more: its threads are about to see their helpers die."""
    terminal = os.dup(2)
    nowhere = os.open(os.devnull, os.O_WRONLY)
    os.dup2(nowhere, 1)
    os.dup2(nowhere, 2)
    cursor = _SHOW_CURSOR if os.isatty(terminal) else b""
    with suppress(OSError):  # the reader of a pipe may have got the signal too
        os.write(terminal, cursor + b"\nStopped. Run the same command again to go on.\n")


def _descendants() -> set["Process"]:
    import psutil

    return set(psutil.Process().children(recursive=True))


def _kill_descendants(known: set["Process"]) -> None:
    import psutil

    killed: set[Process] = set()
    while left := (known | _descendants()) - killed:  # the command may still be starting some
        for process in left:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        killed |= left
        psutil.wait_procs(left, timeout=0.5)
