"""Count the model work of the gpu profile for each kept pair: operations, tokens, requests and bytes. It needs no GPU.

Two versions of Crossworld each build the items of work_mix.py, and work_recording.py notes what their models are given.
operations.py turns those shapes into operations at full size. The plain script asks what the earlier version sends to a
server, each request in a pass of its own, and edits the whole photo with the stock pipeline.
"""

import argparse
import io
import json
import os
import subprocess
import sys
import tarfile
import tempfile
from collections import Counter
from functools import cache
from pathlib import Path
from unittest import mock

import operations
import transformers
import work_mix
from PIL import Image
from support import random_models

_ROOT = Path(__file__).resolve().parents[1]
_SIZES = {"640×480": (640, 480), "1024×1024": (1024, 1024)}
_STEPS = "plan", "world A", "world B", "closer look", "fidelity"
_TOKENIZER = "HuggingFaceTB/SmolVLM-500M-Instruct"  # a real one, which favours neither version's prompts


def real_tokenizer(special=random_models.QWEN_TOKENS, template=random_models.QWEN_TEMPLATE):
    words = transformers.AutoTokenizer.from_pretrained(_TOKENIZER).backend_tokenizer
    return random_models.tokenizer_around(words, special, template)


def save_narrow_models(folder):
    """Save the two VLMs with few weights, and with processors that give a picture its real number of tokens."""
    with mock.patch.object(random_models, "tokenizer", real_tokenizer):
        qwen, gemma = random_models.qwen3_vl(), random_models.gemma4()
    qwen[1].image_processor.size = type(qwen[1].image_processor.size)(shortest_edge=256**2, longest_edge=4096**2)
    for network, processor in (qwen, gemma):
        random_models.save((network, processor), folder / network.config.model_type)


def package_of(revision, folder):
    """Check a commit out, and give a folder from which it imports as `crossworld`."""
    archive = subprocess.run(["git", "archive", revision], cwd=_ROOT, check=True, capture_output=True).stdout
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(folder / "tree", filter="data")
    (folder / "tree/core").rename(folder / "crossworld")
    for name in ("gen", "filters", "flows", "app"):
        if (folder / "tree" / name).is_dir():
            (folder / "tree" / name).rename(folder / "crossworld" / name)
    return folder


def record(out, models, sources, package=None):
    """The events of a version's builds, by the size of the photos."""
    environment = os.environ | ({"PYTHONPATH": str(package)} if package else {})
    command = [sys.executable, Path(__file__).with_name("work_recording.py"), models, out, *sources]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(done.stderr[-4000:])
    return json.loads((out / "events.json").read_text())


def work_of_build(events):
    work = Counter()
    for event in events:
        kind, step = event["kind"], event["step"]
        if kind in ("text", "head", "vision"):
            shapes = {name: value for name, value in event.items() if name not in ("kind", "step", "model")}
            work[step] += getattr(operations.of_vlm(event["model"]), kind)(**shapes)
            work["tokens"] += event.get("rows", 0) * event.get("tokens", 0)
        elif kind == "edit":
            work.update({"editor": operations.of_edit(*event["size"], text_layers=27), "editor bytes": event["bytes"]})
        elif kind == "request":
            work.update(requests=1, bytes=event["bytes"])
    return work


def work_of_script(events, size, models):
    @cache
    def processor_of(model):
        return transformers.AutoProcessor.from_pretrained(models / model)

    @cache
    def opening(model, *sizes):
        """The tokens of a chat that holds only these pictures, and the pictures' patches."""
        processor = processor_of(model)
        content = [{"type": "image", "image": Image.new("RGB", one)} for one in sizes]
        inputs = processor.apply_chat_template(
            [{"role": "user", "content": content}], add_generation_prompt=True, tokenize=True, return_dict=True
        )
        grids = inputs.get("image_grid_thw")
        patches = list(map(len, inputs["pixel_values"])) if grids is None else [int(one.prod()) for one in grids]
        return len(inputs["input_ids"][0]), patches

    work = Counter()
    reply = max(event["tokens"] for event in events if event["kind"] == "reply")
    for event in events:
        if event["kind"] == "edit":
            work["editor"] += operations.of_edit(*size, text_layers=36)
        elif event["kind"] == "request":
            model, written = event["model"], reply if event["step"] == "plan" else 1
            tokens, patches = opening(model, *map(tuple, event["pictures"]))
            tokens += len(processor_of(model).tokenizer.encode(event["text"])) + written - 1
            vlm = operations.of_vlm(model)
            work[event["step"]] += vlm.vision(patches) + vlm.text(1, tokens) + vlm.head(written)
            work["tokens"] += tokens
    return work


def report(title, sides, pairs):
    """Print a table with a column for each side, and the last one's share of the one before it."""
    for work in sides.values():
        work["VLMs"] = sum(work[step] for step in _STEPS)
    lines = {f"TFLOP: {name}": (name, 1e12) for name in (*_STEPS, "VLMs", "editor")}
    lines |= {"VLM tokens": ("tokens", 1), "chat requests": ("requests", 1), "MB in chat requests": ("bytes", 1e6)}
    lines["MB to a served editor"] = "editor bytes", 1e6
    print(f"For each kept pair, {title}:\n\n| | {' | '.join(sides)} | share |\n|{' --- |' * (len(sides) + 2)}")
    for label, (name, unit) in lines.items():
        figures = [work[name] / unit / pairs for work in sides.values()]
        cells = [f"{figure:,.{0 if figure >= 100 else 1}f}" if figure else "" for figure in figures]
        share = f"{figures[-1] / figures[-2]:.0%}" if figures[-2] else ""
        print(f"| {label} | {' | '.join(cells)} | {share} |")
    print()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder with photos/ and edit_boxes.json")
    parser.add_argument("--pairs", type=int, default=24, help="for each size of photo")
    parser.add_argument("--against", default="246329c", help="the commit to compare with")
    args = parser.parse_args()
    transformers.logging.disable_progress_bar()
    photos, boxes = sorted(args.data.glob("photos/*.jpg")), json.loads((args.data / "edit_boxes.json").read_text())

    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        save_narrow_models(models := folder / "models")
        sources = [
            work_mix.write_source(folder / name, photos, boxes[turn::2][: args.pairs], size)
            for turn, (name, size) in enumerate(_SIZES.items())
        ]
        earlier = record(folder / "earlier", models, sources, package_of(args.against, folder / "package"))
        now = record(folder / "now", models, sources)
        totals = {"plain script": Counter(), args.against: Counter(), "now": Counter()}
        for name, size in _SIZES.items():
            sides = work_of_script(earlier[name], size, models), work_of_build(earlier[name]), work_of_build(now[name])
            for total, side in zip(totals.values(), sides, strict=True):
                total.update(side)
            report(f"from {name} photos", dict(zip(totals, sides, strict=True)), args.pairs)
    report("from both", totals, len(_SIZES) * args.pairs)
    steps = [max(one["tokens"] for one in side["640×480"] if one["kind"] == "reply") for side in (earlier, now)]
    print("The planner's reply takes {} tokens, and now {}.".format(*steps))


if __name__ == "__main__":
    main()
