"""What the GPU benchmarks share: their flags, their photos, and random-weight models in the product's hands."""

import argparse
import gc
import json
import platform
import subprocess
import tempfile
import time
from contextlib import contextmanager
from itertools import cycle, islice
from pathlib import Path

import torch
from PIL import Image, ImageOps
from rich.console import Console
from rich.table import Table

from crossworld.device import DEVICE, memory
from crossworld.geometry import CANVAS, Box, frame
from crossworld.models import resolve
from crossworld.settings import ModelSettings

QUESTION, OPTIONS = "What color is the thing in the middle?", ("blue", "green", "red", "yellow")
INSTRUCTION = "Repaint the large red thing in the middle so that it is blue"
_scratch = tempfile.TemporaryDirectory()


def arguments(description, count, tiny_count):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="a folder with photos/ and edit_boxes.json")
    parser.add_argument("--tiny", action="store_true", help="tiny models, to check the benchmark itself on a CPU")
    parser.add_argument("--count", type=int, help=f"photos to time; by default {count}, or {tiny_count} with --tiny")

    def parse():
        args = parser.parse_args()
        args.count = args.count or (tiny_count if args.tiny else count)
        if not (args.tiny or DEVICE == "cuda" or getattr(args, "model", None)):
            parser.error("full-size models need a GPU; pass --tiny")
        return args

    return parser, parse


def scratch():
    return Path(tempfile.mkdtemp(dir=_scratch.name))


def photos(data, count, size, skip=0):
    """Real photos cut to `size`, each with a real edit's box."""
    boxes = cycle(Box(*box) for box in json.loads((data / "edit_boxes.json").read_text()))
    folder, made = scratch(), []
    for path, box in zip(islice(sorted((data / "photos").glob("*.jpg")), skip, skip + count), boxes, strict=False):
        ImageOps.fit(Image.open(path).convert("RGB"), size).save(folder / path.name, quality=95)
        made.append((folder / path.name, box.project(Box(0, 0, CANVAS, CANVAS), frame(size))))
    return made


def build(builder, tiny):
    """Straight on the device, since three full-size models would fill a small disk."""
    torch.set_default_dtype(torch.bfloat16 if DEVICE == "cuda" else torch.float32)
    try:
        with torch.device(DEVICE):
            built = builder(tiny)
    finally:
        torch.set_default_dtype(torch.float32)
    if not isinstance(built, tuple):
        built.scheduler = type(built.scheduler).from_config(built.scheduler.config)  # its tables belong on the CPU
        built.set_progress_bar_config(disable=True)
    return built


def install(built, **settings):
    """Hand a model to the product as if it had loaded it, and give the `Model` that names it."""
    from crossworld.gen.editors.klein import tune
    from crossworld.vlm.chat import adapt

    is_vlm = isinstance(built, tuple)
    folder = scratch() / (built[0].config.model_type if is_vlm else "klein")
    built[0].config.save_pretrained(folder) if is_vlm else built.save_config(folder)
    model = resolve("model", ModelSettings(model=str(folder), **settings))
    memory.hold(model, lambda _: adapt(*built) if is_vlm else tune(built, model))
    return model


def unload():
    memory.release()
    gc.collect()
    torch.compiler.reset()


@contextmanager
def timed(seconds, name):
    started = time.perf_counter()
    yield
    if DEVICE == "cuda":
        torch.cuda.synchronize()
    seconds[name] = seconds.get(name, 0) + time.perf_counter() - started


@contextmanager
def gpu_watch(figures):
    """Samples how busy and how full the GPU is."""
    if DEVICE != "cuda":
        yield
        return
    query = ["nvidia-smi", "--query-gpu=utilization.gpu,memory.used", "--format=csv,noheader,nounits", "-lms", "200"]
    query += ["--id", f"GPU-{torch.cuda.get_device_properties(0).uuid}"]
    with subprocess.Popen(query, stdout=subprocess.PIPE, text=True) as sampler:
        try:
            yield
        finally:
            sampler.terminate()
        busy, used = zip(*(map(float, line.split(",")) for line in sampler.stdout if "," in line), strict=True)
    figures |= {"GPU busy": f"{sum(busy) / len(busy):.0f}%", "GPU memory": f"{max(used) * 2**20 / 1e9:.1f} GB"}


def report(title, columns, rows, tiny=False):
    machine = (
        torch.cuda.get_device_name() if DEVICE == "cuda" else f"{torch.get_num_threads()} {platform.machine()} cores"
    )
    caveat = "Tiny models: these figures say nothing about real speed." if tiny else None
    table = Table(*columns, title=f"{title} ({machine}, torch {torch.__version__})", caption=caveat)
    for row in rows:
        table.add_row(*(f"{cell:,.2f}" if isinstance(cell, float) else str(cell) for cell in row))
    Console(width=120).print(table)
