"""Instant parts for items of every category, and a lopsided source for them.

Each photo shows a disc. While it is red, the source's answer is right. Each other colour stands for a wrong option.
"""

import random
import re

import numpy as np
from PIL import Image
from support import instant, scenes

from crossworld import Editor, Planner
from crossworld.categories import Category, Direction
from crossworld.filters.flip import CANNOT_TELL
from crossworld.models.vlm import Vlm
from crossworld.system import files
from crossworld.system.parallel import threaded_map

_PAINTS = "blue", "green", "yellow"
_SIZE = 160, 120
QUESTIONS = {
    Category.KNOWLEDGE: ("What is disc {} used for?", ["play", "work"]),
    Category.PRESENCE: ("Is there a lid on disc {}?", ["yes", "no"]),
    Category.COLOR: ("What color is disc {}?", list(scenes.RGB)),
    Category.COUNT: ("How many dots has disc {}?", ["2", "1", "3", "4"]),
    Category.SPATIAL: ("On which side of disc {} is the mark?", ["left", "right"]),
    Category.SHAPE: ("What shape is the mark on disc {}?", ["round", "square", "oval"]),
}
_SHARES = 40, 27, 17, 10, 3.5, 2.5  # of a lopsided source, in that order


def row(folder, number, about, **fields):
    """Of the questions on presence, those whose number ends in 0 or 5 have the answer no."""
    question, choices = QUESTIONS[about]
    question = question.format(number)
    return {"id": number, "image": photo(folder, number), "question": question, "choices": choices} | (
        {"answer": _answer_to(question)} | fields
    )


def photo(folder, number):
    (folder / "photos").mkdir(exist_ok=True)
    Image.fromarray(scenes.scene(number, size=_SIZE)).save(folder / f"photos/{number}.jpg", quality=92)
    return f"photos/{number}.jpg"


def lopsided_rows(folder, count, seed):
    categories = random.Random(seed).choices(list(QUESTIONS), _SHARES, k=count)
    return list(threaded_map(lambda number: row(folder, number, categories[number]), range(count)))


def parts(failing=0.0):
    """Settings for a build. `failing` is the share of items that never flip; twice as many fail from no to yes."""
    verifiers = [{"use": f"support.mixed:{name}", "failing": failing} for name in ("Alpha", "Beta")]
    models = {"planner": "support.mixed:AnyPlanner", "editor": "support.mixed:Painter", "verifiers": verifiers}
    return {"profile": "gpu", "workers": 1, "checks": {"closer_look": False}} | models


def _category_of(question):
    return next((name for name, (form, _) in QUESTIONS.items() if question.startswith(form.partition("{")[0])), None)


def _answer_to(question):
    category, number = _category_of(question), int(re.search(r"\d+", question)[0])
    return "no" if category is Category.PRESENCE and number % 5 == 0 else QUESTIONS[category][1][0]


def _wrong_options(question, options):
    return sorted(set(options) - {_answer_to(question), CANNOT_TELL})


class AnyPlanner(Planner):
    def plan(self, task):
        target = task.targets[-1]  # left alone, it always makes a count larger
        paint = _PAINTS[_wrong_options(task.question, task.case.options).index(target)]
        box = 60, 40, 100, 80
        return task.make_plan(target, f"Paint the disc {paint}", [box], "recolour", _category_of(task.question))

    def write_question(self, photo):
        number = int(photo.image_path.stem)
        if photo.category is Category.SHAPE and number % 2:
            return "no_mark"
        form, options = QUESTIONS[photo.category]
        question = form.format(100 * number + 10 * len(photo.failures) + (photo.direction is not Direction.NO_TO_YES))
        return photo.make_question(question, options, _answer_to(question))


class Painter(Editor):
    def edit(self, job):
        return scenes.repainted(np.array(job.image), job.instruction.split()[-1])


class _Verifier(Vlm):
    def __init__(self, failing=0.0):
        self.failing = failing

    def choose(self, quizzes):
        for quiz in quizzes:
            yield [instant.sure_of(self._answer(question, quiz.images[-1]), question) for question in quiz.questions]

    def _answer(self, question, path):
        if not _category_of(question.text):
            return instant.approving_answer(question)
        answer = _answer_to(question.text)
        with Image.open(path) as picture:
            picture.draft("RGB", (1, 1))
            colour = scenes.disc_colour(np.array(picture))
        fails = files.seed_of(question.text) % 100 < 100 * self.failing * (2 if answer == "no" else 1)
        if colour == "red" or fails:
            return answer
        return _wrong_options(question.text, question.options)[_PAINTS.index(colour)]


class Alpha(_Verifier):
    """Verifiers must be of two families, and a part's family is its class."""


class Beta(_Verifier):
    """The second family."""


class Student(_Verifier):
    """For --hard-for: it cannot count, and gives world A's number in both worlds."""

    def _answer(self, question, path):
        is_count = _category_of(question.text) is Category.COUNT
        return _answer_to(question.text) if is_count else super()._answer(question, path)
