"""Fill a balanced request from a lopsided source, with instant parts, and count the work that it took."""

import argparse
import tempfile
import time
from collections import Counter
from pathlib import Path

from support import mixed, scenes

import crossworld
from crossworld.app.cli.display import print_lines, print_table
from crossworld.run.folder import Run


def measure(folder, args, seed):
    source = scenes.write_rows(folder / "items.jsonl", mixed.lopsided_rows(folder, args.items, seed))
    request = {"pairs": args.pairs, "balance": True, "variants": args.variants, "test_pairs": args.test_pairs}
    started = time.perf_counter()
    funnel = crossworld.build(source, folder / "run", **mixed.parts(args.failing), **request)
    seconds = time.perf_counter() - started
    print_lines(*map(str, funnel.quotas))
    cases = list(Run(funnel.out).cases())
    made = sum(case.verified for case in cases)
    in_test = Counter(case.plan.category for case in cases if case.split == "test")
    return {
        "items read": funnel.items,
        "items edited": sum(any(attempt.edit for attempt in case.attempts) for case in cases),
        "pairs made": made,
        "pairs shipped": funnel.kept,
        "made beyond need, %": round(100 * (made / funnel.kept - 1), 1),
        "test pairs by category": " ".join(map(str, in_test.values())),
        "seconds": round(seconds),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--items", type=int, default=5000)
    parser.add_argument("--pairs", type=int, default=360)
    parser.add_argument("--test-pairs", type=int, default=60)
    parser.add_argument("--variants", type=int, default=1)
    parser.add_argument("--failing", type=float, default=0.35, help="the share of items that never flip")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0])
    args = parser.parse_args()
    columns = []
    for seed in args.seeds:
        with tempfile.TemporaryDirectory() as scratch:
            columns.append(measure(Path(scratch), args, seed))
    rows = [[name, *(figures[name] for figures in columns)] for name in columns[0]]
    print_table(["", *(f"seed {seed}" for seed in args.seeds)], rows)


if __name__ == "__main__":
    main()
