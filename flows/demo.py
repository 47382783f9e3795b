"""The demo's items: our own questions on photos that scikit-image and scikit-learn ship."""

from importlib import resources
from pathlib import Path
from typing import Any

from crossworld.config import load_settings
from crossworld.imaging import images
from crossworld.run.folder import Run
from crossworld.system import files

DEMO_OUT = Path("outputs/demo")

_FLOWER = "flower.jpg"
_ITEMS = [
    ("suit", "astronaut.png", "What color is the astronaut's suit?", ["orange", "blue", "green", "purple"], "orange"),
    ("motorcycle", "motorcycle_left.png", "What color is the motorcycle?", ["red", "blue", "green", "purple"], "red"),
    ("flower", _FLOWER, "What color is the flower in the middle?", ["orange", "blue", "pink", "purple"], "orange"),
    ("cup", "coffee.png", "What color is the cup?", None, "red"),
    ("cat", "chelsea.png", "Which animal is this?", ["a cat", "a dog", "a fox", "a rabbit"], "a cat"),
]
# Its photo is the cup's, cropped, mirrored and saved as a JPEG. No byte is shared, and yet it is a leak.
_TEST_ITEM = "test-spoon", "spoon.jpg", "Is there a spoon?", None, "yes"
_VARIANTS = 3


def demo_photo(name: str) -> bytes:
    folder = resources.files("sklearn") / "datasets/images" if name == _FLOWER else resources.files("skimage") / "data"
    return (folder / name).read_bytes()


def or_the_demo(config: Path | None, flags: dict[str, Any]) -> dict[str, Any]:
    """A build's flags, which become the demo's if neither they nor the config name a source."""
    if flags.get("source"):
        return flags
    settings = load_settings(config, **flags)
    # Only with the demo's items: its protected set would switch off the default test split of any others.
    return flags if settings.source else demo_flags(settings.out) | flags


def demo_flags(out: Path | None) -> dict[str, Any]:
    """Write the demo's source and test set into its run's folder, and give the flags that build it."""
    with Run(out or DEMO_OUT).claim() as run:
        folder = run.folder / "input"
        for name, items in (("items", _ITEMS), ("test-set", [_TEST_ITEM])):
            rows = [dict(zip(("id", "image", "question", "choices", "answer"), item, strict=True)) for item in items]
            files.write_rows(folder / f"{name}.jsonl", rows)
        for _, photo, *_ in _ITEMS:
            files.write(folder / photo, demo_photo(photo))
        cup = images.load(folder / "coffee.png")
        files.write(folder / _TEST_ITEM[1], images.to_jpeg(cup[20:-20, -40:60:-1].copy()))
        has_split = any(case.test_order for case in run.cases())  # which the user may have drawn anew
    flags = {"source": folder / "items.jsonl", "protect": folder / "test-set.jsonl", "out": run.folder}
    return flags | {"profile": "cpu", "variants": _VARIANTS, "test_pairs": None if has_split else _VARIANTS}
