"""Batches, and threads that keep the CPU's work ahead of the GPU's."""

import os
from collections import deque
from collections.abc import Callable, Hashable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import groupby, islice
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def threaded_map(work: Callable[[T], R], items: Iterable[T], workers: int = CORES, ahead: int = 0) -> Iterator[R]:
    """`map` on threads, in order. Unlike `Executor.map` it reads only a little ahead, so memory stays flat."""
    pool = ThreadPoolExecutor(workers)
    pending: deque[Future[R]] = deque()
    try:
        for item in items:
            pending.append(pool.submit(work, item))
            while pending and (pending[0].done() or len(pending) > max(ahead, 2 * workers)):
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def batches(items: Iterable[T], size: int, alike: Callable[[T], Hashable] = lambda _: None) -> Iterator[list[T]]:
    """Runs of up to `size` neighbours for which `alike` gives the same value."""
    for _, run in groupby(items, alike):
        while batch := list(islice(run, size)):
            yield batch
