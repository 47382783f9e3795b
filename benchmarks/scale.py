"""Time everything but the models: a build as a Prefect flow, with an instant planner, editor and verifiers.

Image coding, compose, the checks, the split and the release are real. So is the matcher, with its small embedder.
"""

import argparse
import os
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from step_times import TimedExecutor
from support import instant

import crossworld
from crossworld.app import reports
from crossworld.app.cli.display import print_table
from crossworld.flows.executors.choosing import run_build


def measure(folder, test_pairs, workers):
    """Build the folder's items, and give the figures by their names. Run it in a fresh process, for its memory."""
    os.environ |= {"PREFECT_LOGGING_LEVEL": "CRITICAL", "PREFECT_HOME": str(folder / "prefect")}
    from prefect import flow, get_client  # it reads the environment as it is imported

    from crossworld.flows.executors.prefect_tasks import TaskExecutor

    flags = {"source": folder / "items.jsonl", "out": folder / "run", "test_pairs": test_pairs}

    @flow(persist_result=False)
    def build():
        executor = TimedExecutor(TaskExecutor(), workers)
        return run_build(folder / "config.toml", flags, executor, reports), dict(executor.cpu_seconds)

    get_client(sync_client=True).hello()  # starts the temporary server, whose cost is the same at any size
    started, cpu_before = time.perf_counter(), time.process_time()
    funnel, steps = build()
    seconds, cpu_seconds = time.perf_counter() - started, time.process_time() - cpu_before
    assert funnel.kept == instant.kept_of(funnel.items), funnel.rows
    sizes = [path.stat().st_size for path in funnel.out.rglob("*") if path.is_file()]

    steps["read, split and release, on the driver"] = cpu_seconds - sum(steps.values())
    loading, draws = steps.pop("try_models"), {}
    for name in ("a new draw", "that draw again") if test_pairs != 0 else ():
        cpu_before = time.process_time()
        crossworld.regenerate_splits(funnel.out, test_pairs=funnel.test, seed=1)
        draws[f"CPU ms an item for {name}"] = 1000 * (time.process_time() - cpu_before) / funnel.items
    return {
        "seconds on the clock": seconds,
        "CPU seconds to load the embedder": loading,
        "CPU ms an item, without that": 1000 * (cpu_seconds - loading) / funnel.items,
        **{f"of that, {step}": 1000 * spent / funnel.items for step, spent in steps.items()},
        **draws,
        "peak memory, GB": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6,
        "files an item": len(sizes) / funnel.items,
        "kB an item": sum(sizes) / 1e3 / funnel.items,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--items", type=int, nargs="+", default=[150])
    parser.add_argument("--photo", type=Path, help="a photo to make the items' photos from, for files of real size")
    parser.add_argument("--test-pairs", type=int, help="0 leaves out the split, and with it the matcher")
    parser.add_argument("--workers", type=int, default=2, help="how many to act as; their steps all run here, in turn")
    parser.add_argument("--keep", type=Path, help="a folder in which to leave the runs")
    args = parser.parse_args()
    columns = []
    for count in args.items:
        with tempfile.TemporaryDirectory() as scratch, ProcessPoolExecutor(1, get_context("spawn")) as process:
            folder = (args.keep or Path(scratch)).absolute() / str(count)
            instant.write_source(folder, count, args.photo)
            columns.append(process.submit(measure, folder, args.test_pairs, args.workers).result())
    rows = [[name, *(f"{figures[name]:,.2f}" for figures in columns)] for name in columns[0]]
    print_table(["", *(f"{count:,} items" for count in args.items)], rows)


if __name__ == "__main__":
    main()
