"""The items that work.py counts, and what the models say of them. It imports no Crossworld, as two versions use it.

Every other item is declined. The rest fail their first edit, at the first verifier, and pass their second.
"""

import json
import re
from itertools import cycle
from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image, ImageOps

_CANVAS = 1024
_MARK = 215, 20, 215  # by this colour the editor finds the thing in any window
_PAINTS = {"green": (30, 170, 50), "blue": (30, 60, 210)}


class Topic(NamedTuple):
    category: str
    question: str
    options: tuple[str, ...]  # the first is right in world A, and the second in world B


_COLOUR = Topic("color", "What color is the bag of person {}?", ("red", "blue", "green", "yellow"))
_COUNT = Topic("count", "How many cups stand on table {}?", ("2", "3", "1", "4"))
_SHAPE = Topic("shape", "What shape is the sign over door {}?", ("round", "square", "oval", "triangular"))
_PLACE = Topic(
    "spatial relation", "Where is the dog, seen from bench {}?", ("on the left", "on the right", "behind", "in front")
)
_KNOWLEDGE = Topic(
    "common-sense/knowledge", "What is the tool on shelf {} used for?", ("cutting", "writing", "eating", "cleaning")
)
_THERE = Topic("presence/absence", "Is there a kite above house {}?", ("yes", "no"))
_TOPICS = [_COLOUR, _COUNT, _SHAPE, _PLACE, _KNOWLEDGE, _THERE]
_TOPICS += [*_TOPICS[:-1], _THERE._replace(options=("no", "yes"))]


def write_source(folder, photos, boxes, size):
    """Write two items for each box, of which the first will give a pair. Gives the file."""
    folder.mkdir()
    rows = []
    for number, photo in zip(range(2 * len(boxes)), cycle(photos)):
        box, topic = boxes[number // 2], _topic_of(number)
        pixels = np.array(ImageOps.fit(Image.open(photo).convert("RGB"), size))
        Image.fromarray(_with_thing(pixels, box)).save(folder / f"{number}.jpg", quality=95)
        texts = {"question": topic.question.format(number), "choices": topic.options, "answer": topic.options[0]}
        rows.append({"id": number, "image": f"{number}.jpg", **texts, "thing": box, "size": size})
    (folder / "items.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    return folder / "items.jsonl"


def _topic_of(number):
    return _TOPICS[number // 2 % len(_TOPICS)]


def _with_thing(pixels, box):
    """The photo with a rounded patch in the box tinted, which keeps its detail."""
    height, width, _ = pixels.shape
    x0, y0, x1, y1 = np.array(box) * [width, height, width, height] / _CANVAS
    y, x = np.indices((height, width))
    inside = ((2 * x - x0 - x1) / (x1 - x0)) ** 4 + ((2 * y - y0 - y1) / (y1 - y0)) ** 4 < 1
    grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)[..., None] - 128.0
    pixels[..., 1] = np.maximum(pixels[..., 1], pixels[..., ::2].min(2))  # nothing else may be purple
    return np.where(inside[..., None], (_MARK + 0.4 * grey).clip(0, 255), pixels).astype(np.uint8)


def edited(pixels, instruction):
    """What the editor makes of a window. Its own trial has no thing, and comes back as it is."""
    paint = _PAINTS["green" if "green" in instruction else "blue"]
    red, green, blue = pixels.astype(float).transpose(2, 0, 1)
    cover = ((np.minimum(red, blue) - green - 30) / 110).clip(0, 1)[..., None]
    return (pixels + cover * np.subtract(paint, _MARK)).clip(0, 255).astype(np.uint8)


class Script:
    """The planner's replies and the verifiers' answers for one build."""

    def __init__(self, source):
        self._rows = [json.loads(line) for line in source.read_text().splitlines()]
        self._retried = set()

    def plan(self, prompt, sees_padding):
        """A reply in the form that the prompt shows."""
        number = int(re.search(r"Question: \D+(\d+)", prompt)[1])
        separators = (",", ":") if '"target":"' in prompt else (", ", ": ")
        if number % 2:
            why = "the answer rests on the whole scene"
            reply = {"decline": why} if '"decline"' in prompt else {"target": "none", "edit": why}
            return json.dumps(reply, separators=separators)
        if "These tries failed" in prompt:
            self._retried.add(number)
        topic, paint = _topic_of(number), "blue" if number in self._retried else "green"
        box = _in_thousandths(self._rows[number]["thing"], self._rows[number]["size"], sees_padding)
        reply = {"target": re.search(rf"^([A-E])\. {topic.options[1]}$", prompt, re.M)[1]}
        if '"kind"' in prompt:
            reply["kind"] = "recolour"
        reply["edit"] = f"Repaint the rounded purple thing in the middle {paint}, and keep its shading and outline."
        reply |= {"bbox_2d": [box] if '"kind"' in prompt else box, "category": topic.category}
        return json.dumps(reply, separators=separators)

    def answer(self, question, step):
        if re.search("Someone was asked|lay a caption", question):
            return "no"
        if step == "fidelity":
            return "yes"
        number = int(re.search(r"\d+", question)[0])
        has_flipped = step != "world A" and number in self._retried
        return _topic_of(number).options[has_flipped]


def _in_thousandths(box, size, sees_padding):
    share = size[1] / size[0] if sees_padding else 1  # of the height that the photo takes; none here is upright
    x0, y0, x1, y1 = np.array(box) / _CANVAS
    return [round(1000 * edge) for edge in (x0, (1 - share) / 2 + share * y0, x1, (1 - share) / 2 + share * y1)]
