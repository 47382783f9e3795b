"""Time the whole gpu profile against a script that takes one item at a time through the stock libraries.

Random weights cannot plan, edit or judge. So each model is wrapped in a part that has it do the real work, and then
gives a fixed result: a plan with a real edit's box, an edit that passes, or a firm belief. The script makes the same
plan of 64 tokens, one edit and the same checks, with the same prompts, on the canvas.
"""

from dataclasses import replace

import cv2
import harness
import numpy as np
import stock
from PIL import Image
from step_times import TimedExecutor
from support import instant, random_models

from crossworld import Editor, Planner
from crossworld.app import reports
from crossworld.config import load_settings
from crossworld.filters.fidelity import fidelity_questions
from crossworld.filters.flip import questions_on_b
from crossworld.flows.build_train import build_train
from crossworld.flows.executors.in_process import Executor
from crossworld.gen.editors.klein import KleinEditor
from crossworld.gen.planners.prompts import plan_prompt
from crossworld.gen.planners.vlm import planners_viewport
from crossworld.imaging.geometry import Size
from crossworld.models.vlm import Prompt, Vlm, open_vlm
from crossworld.run.folder import Run
from crossworld.run.store import Store
from crossworld.system import files
from crossworld.system.parallel import threaded_map

PHOTO_SIZE = Size(1024, 1024)
PLAN_TOKENS = 64
PLAN_SIDE = 768  # of the picture that the script shows its planner
WHOLE_SHARD = 512  # as a part's batch size, it leaves the batching to the model inside
CHECKS = {
    "closer_look": False,  # the script takes none either
    "max_left_over": 1000,  # a box is painted, and not a thing, so the old colour goes on around it
}


class FixedPlanner(Planner):
    batch_size = WHOLE_SHARD

    def __init__(self, model, boxes):
        self.model, self.boxes = model, boxes

    def plan_batch(self, tasks, tools):
        prompts = [
            Prompt((tools.store.path(case.world_a),), plan_prompt(case), PLAN_TOKENS, viewport=planners_viewport(case))
            for case in (task.case for task in tasks)
        ]
        harness.results_of(open_vlm(self.model).write(prompts))
        return [harness.plan_for(self.boxes[task.image_path]) for task in tasks]


class FixedEditor(Editor):
    batch_size = WHOLE_SHARD

    def __init__(self, model):
        self.model = model

    def edit_batch(self, jobs):
        harness.results_of(KleinEditor(self.model).edit_batch(jobs))
        return threaded_map(recoloured, jobs)


def recoloured(job):
    """The job's picture with the middle of its box in another colour, and as light as before."""
    pixels = job.picture()
    middle = job.box.grow(-min(job.box.size) // 6).slices
    colours = cv2.cvtColor(pixels[middle], cv2.COLOR_RGB2YCrCb)
    is_blue = colours[..., 2].mean() > 150
    colours[..., 2] = 60 if is_blue else 210
    edited = np.array(pixels)
    edited[middle] = cv2.cvtColor(colours, cv2.COLOR_YCrCb2RGB)
    return edited


class FixedVerifier(Vlm):
    def choose(self, quizzes):
        quizzes = [replace(quiz, hoped_for=None) for quiz in quizzes]  # or a random answer would spare it work
        for quiz, beliefs in zip(quizzes, open_vlm(self.model).choose(quizzes), strict=True):
            harness.results_of([beliefs])
            colour = "red" if len(quiz.questions) == 1 else "blue"  # only world B is asked for evidence
            yield [
                instant.sure_of(instant.approving_answer(question) if question.is_yes_no else colour, question)
                for question in quiz.questions
            ]


class FixedQwen(FixedVerifier):
    """A part's family is its class, and verifiers must be of two."""


class FixedGemma(FixedVerifier):
    """As the last verifier, it is also the judge."""


def time_product(photos, qwen, gemma, klein, windows=True):
    """Give the seconds per item for each step, and the run."""
    source, run = harness.scratch() / "items.jsonl", Run(harness.scratch())
    row = {"question": harness.QUESTION, "choices": harness.OPTIONS, "answer": "red"}
    files.write_rows(source, (row | {"image": str(path)} for path, _ in photos))
    settings = load_settings(
        profile="gpu",
        source=source,
        out=run.folder,
        test_pairs=0,
        planner=FixedPlanner(qwen, dict(photos)),
        editor=FixedEditor(klein),
        verifiers=[FixedQwen(qwen), FixedGemma(gemma)],
        checks=CHECKS,
        windows=windows,
    )
    executor, whole = TimedExecutor(Executor()), {}
    with harness.timed(whole, "all"):
        funnel = build_train(settings, executor, reports)  # `crossworld.build` would unload the models
    assert all(case.is_pair and len(case.attempts) == 1 for case in run.cases()), funnel.rows
    seconds = {step: executor.seconds[step] for step in ("screen", "plan", "edit", "compose", "verify")}
    seconds["the rest"] = whole["all"] - sum(seconds.values())
    return {name: spent / len(photos) for name, spent in (seconds | whole).items()}, run


def time_script(cases, store, qwen, gemma, pipeline):
    """Give the seconds per item for each step."""

    def ask(vlm, pictures, questions):
        for question in questions:
            for text in question.prompts:
                stock.generate(vlm, pictures, text)

    seconds = {}
    for case in cases:
        world_a = Image.open(store.path(case.world_a))
        questions = questions_on_b(case, evidence=True)
        with harness.timed(seconds, "plan"):  # the product verifies world A in this step
            for vlm in (qwen, gemma):
                ask(vlm, [world_a], [questions["answer"]])
            stock.generate(qwen, [world_a.resize((PLAN_SIDE, PLAN_SIDE))], plan_prompt(case), PLAN_TOKENS)
        with harness.timed(seconds, "edit"):
            world_b = stock.edit(pipeline, Image.open(case.task.image), harness.INSTRUCTION)
        with harness.timed(seconds, "verify"):
            for vlm in (qwen, gemma):
                ask(vlm, [world_b], questions.values())
            ask(gemma, [world_a, world_b], fidelity_questions(case).values())
    seconds["all"] = sum(seconds.values())
    return {name: spent / len(cases) for name, spent in seconds.items()}


def main():
    args = harness.Parser(__doc__, count=128, tiny_count=3).parse()
    qwen = harness.install(harness.build(random_models.qwen3_vl, args.tiny))
    open_vlm(qwen).network.generation_config.min_new_tokens = PLAN_TOKENS
    gemma = harness.install(harness.build(random_models.gemma4, args.tiny))
    klein = harness.install(harness.build(random_models.klein, args.tiny), compile=not args.tiny)

    photos = harness.photos(args.data, args.count, PHOTO_SIZE)
    warm_up = harness.photos(args.data, 2 if args.tiny else 8, PHOTO_SIZE, skip=args.count)
    time_product(warm_up, qwen, gemma, klein)
    gpu = {}
    with harness.gpu_watch(gpu):
        windowed, run = time_product(photos, qwen, gemma, klein)
    whole, _ = time_product(photos[:32], qwen, gemma, klein, windows=False)

    vlms = open_vlm(qwen), open_vlm(gemma)
    harness.unload()
    pipeline = harness.build(random_models.klein, args.tiny)
    cases, store = list(run.cases()), Store(run.store)
    time_script(cases[:1], store, *vlms, pipeline)  # to warm up
    plain = time_script(cases[:6], store, *vlms, pipeline)

    sides = plain, windowed, whole
    rows = [[step, *(f"{side[step]:.3f}" if step in side else "" for side in sides)] for step in windowed]
    harness.report("Seconds per item", ["step", "script", "crossworld", "on the whole frame"], rows, args.tiny)
    attempt = sum(whole[step] for step in ("plan", "edit", "compose", "verify"))
    figures = {"× the script": plain["all"] / windowed["all"], "seconds for an attempt on the whole frame": attempt}
    harness.report("Pipeline", ["figure", "value"], (figures | gpu).items(), args.tiny)


if __name__ == "__main__":
    main()
