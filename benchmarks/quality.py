"""Compare the defaults with whole-frame edits, full detail and FP8, in yield and time, on real weights and your items.

Each item gets one attempt, with the same plan and seed in every variant. Every variant keeps its own report.
"""

import argparse
import json
import shutil
from pathlib import Path

import harness
from support import random_models

from crossworld.app import reports
from crossworld.config import load_settings
from crossworld.flows.build_train import build_train
from crossworld.flows.executors.in_process import Executor
from crossworld.rates import wilson

_VARIANTS = {"default": {}, "whole-frame": {"windows": False}, "full-detail": {"checks": {"full_detail": True}}}


def row_of(name, funnel):
    low, high = wilson(funnel.kept, funnel.items)
    kept = f"{funnel.kept / funnel.items:.0%} ({low:.0%} to {high:.0%})"
    return [name, kept, funnel.seconds / funnel.items, 3600 * funnel.kept / funnel.seconds, json.dumps(funnel.lost)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path)
    parser.add_argument("--out", type=Path, default=Path("outputs/quality"))
    parser.add_argument("--images", type=Path)
    parser.add_argument("--config", type=Path)
    parser.add_argument("--limit", type=int, default=300)
    parser.add_argument("--tiny", action="store_true", help="tiny models, to check the benchmark itself on a CPU")
    args = parser.parse_args()
    flags = {"source": args.source, "images": args.images, "out": args.out, "limit": args.limit, "profile": "gpu"}
    editor = {"compile": not args.tiny}
    precisions = ["bf16"] if args.tiny else ["bf16", "fp8"]
    if args.tiny:
        qwen, gemma, klein = (
            str(random_models.save(builder(), harness.scratch() / builder.__name__))
            for builder in (random_models.qwen3_vl, random_models.gemma4, random_models.klein)
        )
        flags |= {"planner": qwen, "verifiers": [qwen, gemma], "limit": min(args.limit, 4)}
        editor |= {"model": klein}

    rows = []
    for precision in precisions:
        harness.unload()
        for variant, changed in _VARIANTS.items():
            name = f"{variant}-{precision}"
            editor["fp8"] = precision == "fp8"
            settings = load_settings(args.config, **flags, **changed, editor=editor, attempts=1, test_pairs=0)
            funnel = build_train(settings, Executor(), reports)  # `crossworld.build` would unload the models
            shutil.copytree(args.out / "reports", args.out / f"reports-{name}", dirs_exist_ok=True)
            rows.append(row_of(name, funnel))
    harness.report("Quality", ["variant", "kept", "seconds per item", "pairs per hour", "lost to"], rows, args.tiny)


if __name__ == "__main__":
    main()
