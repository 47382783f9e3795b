"""Verify labelled edits with the cpu profile twice: on the canvas, and on the photos that other verifiers are shown.

The small verifiers scale every picture to one size, so a build gives them the canvas. Here they stand in for others.
"""

import argparse
import json
from collections import Counter
from pathlib import Path
from unittest import mock

import crossworld
from crossworld.models.model import Model
from crossworld.run.folder import Run


def kept(source, out):
    """How many of the good edits and of the bad ones a build keeps."""
    crossworld.build(source, out, profile="cpu", test_pairs=0)
    rows = [json.loads(line) for line in source.read_text().splitlines()]
    pairs = zip(rows, Run(out).cases(), strict=True)
    counts = Counter((row["expect"] == "keep", case.outcome == "kept") for row, case in pairs)
    return [f"{counts[good, True]} of {counts[good, True] + counts[good, False]}" for good in (True, False)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path, help="supplied edits, each with `expect`")
    parser.add_argument("--out", type=Path, default=Path("outputs/viewports"))
    args = parser.parse_args()
    on_canvas = kept(args.source, args.out / "canvas")
    with mock.patch.object(Model, "has_one_input_size", new=False):
        scaled = kept(args.source, args.out / "scaled")
    print("| shown | good edits kept | bad edits kept |\n| --- | --- | --- |")
    for name, counts in (("the canvas", on_canvas), ("the photo, scaled", scaled)):
        print(f"| {name} | {' | '.join(counts)} |")


if __name__ == "__main__":
    main()
