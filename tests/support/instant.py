"""A planner, an editor and two verifiers that take next to no time, and items for them to work on.

Of five items, three are kept on the first attempt, one fails on world A, and one fails all three attempts.
"""

import os
import re
from pathlib import Path

import cv2
import numpy as np
import tomli_w
from PIL import Image
from support import scenes

from crossworld import Editor, Planner
from crossworld.models.vlm import Vlm
from crossworld.system import files
from crossworld.system.parallel import threaded_map

_FATES = "kept", "kept", "kept", "misread", "never flips"
_TILE = 16  # pixels: a JPEG block, and too small for the matcher to know a photo by


def write_source(folder, count, photo=None):
    """Write items.jsonl, its photos, and a config.toml that names the parts.

    Every photo shows a red disc. Its ground is drawn, and with `photo` gets that one's grain, for files of real size.
    """
    pixels = np.array(Image.open(photo).convert("RGB")) if photo else None

    def write_item(number):
        ground = _with_grain(pixels, number) if photo else scenes.ground(number)
        (path := folder / f"photos/{number // 1000}/{number}.jpg").parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(scenes.with_disc(ground, "red")).save(path, quality=90)
        image, question = str(path.relative_to(folder)), f"What color is disc {number}?"
        return {"id": number, "image": image, "question": question, "choices": list(scenes.RGB), "answer": "red"}

    def part(kind):
        return {"use": f"support.instant:{kind.__name__}"}

    files.write_rows(folder / "items.jsonl", threaded_map(write_item, range(count)))
    parts = {"planner": part(DiscPlanner), "editor": part(DiscEditor), "verifiers": [part(Alpha), part(Beta)]}
    files.write(folder / "config.toml", tomli_w.dumps({"profile": "gpu", "workers": 1} | parts))
    if not (folder / "support").exists():  # a config's modules are looked for beside it
        (folder / "support").symlink_to(Path(__file__).resolve().parent)


def kept_of(count):
    """How many of so many items give a pair."""
    return sum(_fate_of(number) == "kept" for number in range(count))


def _fate_of(number):
    return _FATES[number % len(_FATES)]


def _with_grain(pixels, seed):
    """A drawn ground under the photo's fine detail. Whole tiles would have seams, and pass for a collage."""
    grain = _shuffled(pixels - cv2.GaussianBlur(pixels.astype(np.float32), (0, 0), 1), seed)
    return (scenes.ground(seed, grain.shape[1::-1]) + grain).clip(0, 255).astype(np.uint8)


def _shuffled(pixels, seed):
    """The photo with its tiles in a random order."""
    rows, columns = (side // _TILE for side in pixels.shape[:2])
    tiles = pixels[: rows * _TILE, : columns * _TILE].reshape(rows, _TILE, columns, _TILE, 3).swapaxes(1, 2)
    tiles = np.random.default_rng(seed).permutation(tiles.reshape(-1, _TILE, _TILE, 3))
    return tiles.reshape(rows, columns, _TILE, _TILE, 3).swapaxes(1, 2).reshape(rows * _TILE, columns * _TILE, 3)


class _Logging:
    def __init__(self, log=None):
        """Each result writes a byte to the file descriptor `log`."""
        self.log = log

    def logged(self, result):
        if self.log:
            os.write(self.log, b".")
        return result


class DiscPlanner(_Logging, Planner):
    def plan(self, task):
        width, height = task.case.size
        x, y, reach = width // 2, height // 2, min(width, height) // 7 + 2
        return self.logged(
            task.make_plan("blue", "Paint the disc blue", [(x - reach, y - reach, x + reach, y + reach)])
        )


class DiscEditor(_Logging, Editor):
    def edit(self, job):
        pixels = np.array(job.image)
        pixels[job.box.slices] = scenes.repainted(pixels[job.box.slices], "blue")
        return self.logged(pixels)


class _Verifier(_Logging, Vlm):
    def choose(self, quizzes):
        for quiz in quizzes:
            yield self.logged([sure_of(_answer(question, quiz.images[-1]), question) for question in quiz.questions])


class Alpha(_Verifier):
    """Verifiers must be of two families, and a part's family is its class."""


class Beta(_Verifier):
    """The second family."""


def _answer(question, path):
    if question.is_yes_no:
        return approving_answer(question)
    fate = _fate_of(int(re.search(r"\d+", question.text)[0]))
    if fate == "misread":
        return "green"
    if fate == "never flips":
        return "red"
    with Image.open(path) as picture:
        picture.draft("RGB", (1, 1))  # decodes it at an eighth of its size
        return scenes.disc_colour(np.array(picture))


def approving_answer(question):
    """The answer to one of the pipeline's own yes-or-no questions that lets a pair pass."""
    return "no" if re.search("caption|Someone", question.text) else "yes"


def sure_of(answer, question):
    """A firm belief in one of the question's options, in whatever order they stand."""
    weights = [75 if option == answer else 1 for option in question.options]
    turns = range(1 if question.is_yes_no else len(weights))
    return question.belief([weights[turn:] + weights[:turn] for turn in turns])
