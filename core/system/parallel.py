"""Batches, and threads that keep the CPU's work ahead of the GPU's."""

import os
import threading
from collections import deque
from collections.abc import Callable, Hashable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from itertools import chain, groupby, islice
from typing import Any, TypeVar

T = TypeVar("T")
R = TypeVar("R")

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class _DaemonThreads(Executor):
    """An executor whose threads do not keep the process from ending."""

    def __init__(self, workers: int) -> None:
        self._free = threading.Semaphore(workers)
        self._waiting: deque[tuple[Future[Any], Callable[[], Any]]] = deque()

    def submit(self, work: Callable[..., R], /, *arguments: Any, **_: Any) -> Future[R]:
        future: Future[R] = Future()
        self._waiting.append((future, lambda: work(*arguments)))
        threading.Thread(target=self._run_oldest, daemon=True).start()
        return future

    def _run_oldest(self) -> None:
        """Threads get their turn in any order, and the work must start in the order that it was given."""
        with self._free:
            future, work = self._waiting.popleft()
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(work())
                except BaseException as error:
                    future.set_exception(error)


def threaded_map(
    work: Callable[[T], R], items: Iterable[T], workers: int = CORES, ahead: int = 0, remote: bool = False
) -> Iterator[R]:
    """`map` on threads, in order. Unlike `Executor.map` it reads only a little ahead, so memory stays flat.

    With `ahead`, so many results are kept ready for a reader that takes them in bursts, as a GPU's batches do. Without,
    each is given as soon as it is there. `remote` work waits for another process, perhaps for minutes, so a process
    that is stopped does not wait for it.
    """
    pool = _DaemonThreads(workers) if remote else ThreadPoolExecutor(workers)
    pending: deque[Future[R]] = deque()
    try:
        for item in items:
            pending.append(pool.submit(work, item))
            while len(pending) > max(ahead, 2 * workers) or (not ahead and pending and pending[0].done()):
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        for future in pending:
            future.cancel()
        pool.shutdown(wait=False)


def threaded_in_bulk(work: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """`threaded_map` in batches, for work so small that handing a piece to a thread costs more than the piece."""
    return chain.from_iterable(threaded_map(lambda part: list(map(work, part)), batches(items, 32)))


def batches(
    items: Iterable[T], size: int | Callable[[T], int], alike: Callable[[T], Hashable] = lambda _: None
) -> Iterator[list[T]]:
    """Runs of up to `size` neighbours for which `alike` gives the same value. The size may depend on the first."""
    for _, run in groupby(items, alike):
        while first := list(islice(run, 1)):
            count = size(first[0]) if callable(size) else size
            yield [*first, *islice(run, count - 1)]  # noqa: B031  each use goes on where the last ended
