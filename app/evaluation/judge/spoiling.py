"""Negatives made from true pairs, the kinds in equal shares."""

import math
import random
from collections.abc import Iterator
from functools import lru_cache
from itertools import product
from pathlib import Path
from typing import cast

from crossworld.app.evaluation.judge import negatives
from crossworld.app.evaluation.judge.labelled import Sample, as_world, compose_supplied
from crossworld.flows.build.steps import Steps
from crossworld.imaging import images
from crossworld.imaging.photos import Photo
from crossworld.imaging.viewport import Viewport
from crossworld.records import Case
from crossworld.run.store import Blob, Store
from crossworld.system import files
from crossworld.system.parallel import threaded_map

KINDS = ("unchanged", "swapped", "wrong_option", "unrelated", "half_done", "smeared", "caption")


def spoil(true: list[Sample], wanted: int | None, steps: Steps) -> list[Sample]:
    """Make negatives, of each kind at most one for each pair. Pairs with two options have no wrong one to give."""
    seed = steps.settings.seed
    true = sorted((one for one in true if not one.case.stop), key=lambda one: files.seed_of(seed, one.case.pair_key))
    chosen = true if wanted is None else true[: math.ceil(wanted / len(KINDS))]
    # Each pair gives one wrong option before any gives a second.
    offers = [(turn, one, option) for one in true for turn, option in enumerate(_other_options(one.case, seed))]
    offers.sort(key=lambda offer: offer[0])
    wrong = [_with_target(one, option) for _, one, option in offers[: len(chosen)]]
    repainted = _repaint(list(product(chosen, negatives.SPOILERS)), true, steps)
    return [*map(_swapped, chosen), *wrong, *repainted]


def _copy(sample: Sample, kind: str) -> Sample:
    return Sample(sample.case.model_copy(update={"id": f"{sample.case.id}, {kind}"}, deep=True), kind, sample.photo)


def _swapped(sample: Sample) -> Sample:
    """The pair with its two worlds exchanged."""
    made = _copy(sample, "swapped")
    made.case.world_a, made.case.attempt.world_b = sample.case.attempt.world_b, sample.case.world_a
    return made


def _other_options(case: Case, seed: int) -> list[str]:
    others = set(case.options) - {case.task.answer, case.plan.target}
    return sorted(others, key=lambda option: files.seed_of(seed, case.pair_key, option))


def _with_target(sample: Sample, option: str) -> Sample:
    made = _copy(sample, "wrong_option")
    made.case.attempt.plan = sample.case.plan.model_copy(update={"target": option})
    return made


def _repaint(chosen: list[tuple[Sample, str]], true: list[Sample], steps: Steps) -> Iterator[Sample]:
    """Paint the negatives of these kinds, and take each through compose as a supplied edit would go."""
    store, by_key = steps.store, {one.case.pair_key: one.case for one in true}
    good = lru_cache(16)(lambda key: _good_edit(by_key[key], store))

    def recipe(sample: Sample, kind: str) -> tuple[str, str, str, int]:
        """What makes a negative: its pair, the pair that an unrelated edit comes from, its kind and a seed."""
        seed = files.seed_of(steps.settings.seed, sample.case.pair_key, kind)
        target = sample.case.plan.target
        others = [one for one in true if one.photo != sample.photo and one.case.plan.target != target] or true
        other = random.Random(seed).choice(others) if kind == "unrelated" else sample
        return sample.case.pair_key, other.case.pair_key, kind, seed

    def paint(recipe: tuple[str, str, str, int]) -> tuple[Blob, Blob]:
        own, other, kind, seed = recipe
        spoilt = negatives.SPOILERS[kind](good(own), good(other), random.Random(seed))
        return store.put(images.to_png(good(own).before), ".png"), store.put(images.to_png(spoilt), ".png")

    painted = store.remember(
        "negatives",
        tuple[Blob, Blob],
        [recipe(*one) for one in chosen],
        key=lambda one: (negatives.VERSION, one),
        compute=lambda missing: threaded_map(paint, missing),
        order=lambda one: one[0],
    )
    made = [_copy(*one) for one in chosen]
    for sample, entry in zip(made, painted, strict=True):
        case = sample.case
        before, after = cast(tuple[Blob, Blob], entry.result)
        given = {"image": store.path(before), "edited_image": store.path(after), "edited_answer": case.plan.target}
        case.item = case.task.model_copy(update=given)
        case.photo, case.supplied = Path(before).stem, Path(after).stem  # a stored file is named for its hash
        case.attempts = []
    compose_supplied([sample.case for sample in made], steps)
    for sample, (source, _) in zip(made, chosen, strict=True):
        attempt = sample.case.attempt
        attempt.plan = source.case.plan.model_copy(update={"recolouring": None})
        if not source.case.attempt.change and (edit := Photo.supplied_with(sample.case)):
            attempt.change, attempt.world_b = None, as_world(edit, store)
            sample.case.stop = attempt.stop = None
        yield sample


def _good_edit(case: Case, store: Store) -> negatives.GoodEdit:
    assert case.size
    viewport = Viewport(photo=case.size, size=case.size)
    before, after = (viewport.cut_from(store.path(world)) for world in (case.world_a, case.attempt.world_b))
    return negatives.GoodEdit(before, after, case.task.question, case.plan.target, case.plan.category)
