"""What fast scoring is compared with plain scoring on, and how far they may differ."""

from pathlib import Path

import numpy as np
import torch
from PIL import Image

from crossworld.imaging import images
from crossworld.imaging.geometry import Size
from crossworld.imaging.viewport import Viewport
from crossworld.models.vlm.base import Question, Quiz
from crossworld.reasons import Stop
from crossworld.records import Belief

_VIEWPORT = Viewport(photo=Size(640, 480), size=Size(640, 480))
# How far rounding alone may move a probability. With SmolVLM-500M, bfloat16 moves one by up to 0.06.
ROUNDING = {torch.float32: 0.005, torch.float16: 0.03, torch.bfloat16: 0.12}


def scoring_gap(ones: list[Belief] | Stop, others: list[Belief] | Stop) -> float:
    """The largest difference in a probability between two scorings of one quiz, and 1 if either failed."""
    if isinstance(ones, Stop) or isinstance(others, Stop):
        return 1.0
    pairs = zip(ones, others, strict=True)
    return max(abs(one.chances[option] - other.chances[option]) for one, other in pairs for option in one.options)


def batch_like(quiz: Quiz, count: int, folder: Path) -> list[Quiz]:
    """Quizzes that share a batch, each with pictures of its own and with prompts that need other padding."""
    quizzes = []
    for number in range(count):
        paths = tuple(folder / f"{number}-{place}.bmp" for place in range(len(quiz.images)))
        for source, path in zip(quiz.images, paths, strict=True):
            picture = np.roll(images.load(source), number // 2, axis=2)
            Image.fromarray(255 - picture[::-1] if number % 2 else picture).save(path)
        # A sure answer stays sure under many a fault, so this question has no right one.
        text = "Look at all of it again. " * (number + 1) + "Which word suits the picture best?"
        quizzes.append(Quiz(paths, (*quiz.questions, Question(text, ("early", "late", "usual"))), _VIEWPORT))
    return quizzes
