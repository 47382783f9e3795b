"""Timing the steps of a build."""

import contextvars
import threading
import time
from collections import Counter

from crossworld.flows.executors.in_process import Executor


class TimedExecutor(Executor):
    """Has another executor run each step, and adds up the seconds by the step's name.

    With a `count` over 1 a build takes it for so many workers. They take turns, so that each step is timed alone.
    """

    def __init__(self, inner, count=1):
        self.inner, self.count = inner, count
        self.seconds, self.cpu_seconds = Counter(), Counter()
        self._turn, self._flow_context = threading.Lock(), contextvars.copy_context()

    def run(self, step, shard):
        with self._turn:
            started, cpu_before = time.perf_counter(), time.process_time()
            still_open = self._flow_context.run(self.inner.run, step, shard)
            self.seconds[step.__name__] += time.perf_counter() - started
            self.cpu_seconds[step.__name__] += time.process_time() - cpu_before
        return still_open
