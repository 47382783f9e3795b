"""Time the installed commands on a small run and a large one, whose files are of real size.

The runs are built with instant parts, so these are the times of commands that have no model to call.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from support import instant

import crossworld
from crossworld.app.cli.display import print_table
from crossworld.system import files


def command(arguments):
    return [Path(sys.executable).with_name("crossworld"), *arguments.split()]


def python(*lines):
    return [sys.executable, "-c", "\n".join(lines)]


BUILD = command("build-train items.jsonl --out run --config config.toml")
COMMANDS = {
    "--help": command("--help"),
    "inspect": command("inspect items.jsonl"),
    "validate": command("validate run"),
    "score --predictions": command("score run --predictions replies.jsonl"),
    "export --format datasets": command("export run --format datasets --out exported"),
    "review, until it is ready": python(
        "from pathlib import Path",
        "from crossworld.app.review.server import server_for",
        "from crossworld.run.folder import Run",
        "server_for(Run(Path('run')))",
    ),
    "build-train, unchanged": BUILD,
    "crossworld.build, unchanged": python("import crossworld", "crossworld.build('items.jsonl', 'run', 'config.toml')"),
    "regenerate-splits": command("regenerate-splits redrawn --test-fraction 0.3"),
    "crossworld.regenerate_splits": python("import crossworld", "crossworld.regenerate_splits('redrawn', None, 0.3)"),
}


def seconds_of(program, folder):
    """The seconds on the clock, and in brackets those of CPU time, which other work on the machine changes less."""
    environment = os.environ | {"PREFECT_HOME": str(folder / "prefect")}
    before = os.times()
    subprocess.run(program, cwd=folder, env=environment, stdout=subprocess.DEVNULL, check=True)
    after = os.times()
    cpu = after.children_user + after.children_system - before.children_user - before.children_system
    return f"{after.elapsed - before.elapsed:.1f} ({cpu:.1f})"


def prepare(folder, count, photo):
    """Build a run, and write a model's replies to its test split."""
    instant.write_source(folder, count, photo)
    seconds_of(BUILD, folder)
    pairs = crossworld.load_release(folder / "run", "test")
    replies = ({"pair_id": pair.id, "member": world, "model_answer": "A"} for pair in pairs for world in "AB")
    files.write_rows(folder / "replies.jsonl", replies)
    # On a copy, so that the command and the call both find the comparisons that the new split needs.
    shutil.copytree(folder / "run", folder / "redrawn")
    seconds_of(COMMANDS["crossworld.regenerate_splits"], folder)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photo", type=Path, help="a photo to make the items' photos from")
    parser.add_argument("--items", type=int, nargs="+", default=[25])
    parser.add_argument("--keep", type=Path, help="a folder in which to leave the runs")
    args = parser.parse_args()
    columns = []
    for count in args.items:
        with tempfile.TemporaryDirectory() as scratch:
            folder = (args.keep or Path(scratch)).absolute() / str(count)
            prepare(folder, count, args.photo)
            columns.append([seconds_of(program, folder) for program in COMMANDS.values()])
    print_table(
        ["seconds (of CPU)", *(f"{count:,} items" for count in args.items)], zip(COMMANDS, *columns, strict=True)
    )


if __name__ == "__main__":
    main()
