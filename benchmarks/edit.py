"""The product's edit and compose steps against the stock FLUX.2-klein pipeline on the whole frame.

Run it twice: the second run's warm-up is the one with a warm compile cache.
"""

import harness
import random_models
import stock

from crossworld import files
from crossworld.context import Context
from crossworld.flows import steps
from crossworld.geometry import Size
from crossworld.records import Attempt, Case, Item, Plan
from crossworld.settings import load_settings

SIZES = Size(1024, 1024), Size(640, 480)


def cases(photos, size):
    return [
        Case(
            id=path.name,
            number=number,
            origin="",
            item=Item(image=path, question=harness.QUESTION, answer="red", data_source=""),
            photo=files.digest(path.read_bytes()),
            size=size,
            attempts=[
                Attempt(
                    number=1,
                    seed=number,
                    plan=Plan(target="blue", instruction=harness.INSTRUCTION, category="color", region=box),
                )
            ],
        )
        for number, (path, box) in enumerate(photos)
    ]


def ours(model, photos, size, windows):
    """Milliseconds per photo for the edit step and for compose, from files on disk to world B in the store."""
    settings = load_settings(profile="gpu", windows=windows)
    context, work, seconds = (
        Context(settings=settings, folder=harness.scratch(), verifiers=(), editor=model),
        cases(photos, size),
        {},
    )
    for step in (steps.edit, steps.compose):
        with harness.timed(seconds, step):
            step(work, context)
    assert all(case.attempt.world_b for case in work), [case.attempt.stop for case in work]
    return [1000 * spent / len(work) for spent in seconds.values()]


def main():
    args = harness.arguments(__doc__, count=50, tiny_count=3)[1]()
    photos = {size: harness.photos(args.data, args.count, size) for size in SIZES}
    rows, baseline, warm_up = [], {}, {}

    pipeline = harness.build(random_models.klein, args.tiny)
    for size in SIZES:
        sample = photos[size][:10]  # every whole frame takes the same time
        stock.edit(pipeline, sample[0][0], harness.INSTRUCTION)
        with harness.timed(baseline, size):
            for path, _ in sample:
                stock.edit(pipeline, path, harness.INSTRUCTION).save(harness.scratch() / "edit.jpg", quality=95)
        baseline[size] *= 1000 / len(sample)
        rows.append(["stock pipeline", "{}×{}".format(*size), "whole frame", baseline[size], "", 1.0])
    del pipeline

    variants = {"short job": {"compile": False}}
    if not args.tiny:
        variants |= {"default": {"compile": True}, "fastest (fp8)": {"compile": True, "fp8": True}}
    for name, settings in variants.items():
        harness.unload()
        pipeline = harness.build(random_models.klein, args.tiny)
        with harness.timed(warm_up, name):
            model = harness.install(pipeline, **settings)
        ours(model, photos[SIZES[0]][:2], SIZES[0], windows=True)
        for size, windows in ((SIZES[0], True), (SIZES[0], False), (SIZES[1], True)):
            edit, compose = ours(model, photos[size], size, windows)
            area = "windows" if windows else "whole frame"
            rows.append([name, "{}×{}".format(*size), area, edit + compose, compose, baseline[size] / (edit + compose)])
        del pipeline
    harness.report("Edit", ["setting", "photos", "area", "ms per photo", "of it compose", "× stock"], rows, args.tiny)
    harness.report("Warm-up", ["setting", "seconds"], warm_up.items(), args.tiny)


if __name__ == "__main__":
    main()
