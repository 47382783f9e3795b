"""Time the product's scoring against one `generate` call per option order, and compare its fast and plain answers."""

import copy

import harness
import stock
from PIL import Image
from support import random_models

from crossworld.imaging.geometry import Size
from crossworld.models import on_cpu
from crossworld.models.finding import resolve
from crossworld.models.vlm import Question, Quiz, open_vlm
from crossworld.models.vlm.comparing import scoring_gap
from crossworld.settings import ModelSettings

QUESTION = Question(harness.QUESTION, harness.OPTIONS)
COLUMNS = "model", "`generate`, ms", "plain, ms", "fast, ms", "× `generate`", "same answer", "largest difference"


def generate_each_order(vlm, worlds):
    for world in worlds:
        for text in QUESTION.prompts:
            stock.generate(vlm, [Image.open(world)], text)


def measure(model, worlds):
    vlm, seconds = open_vlm(model), {}
    quizzes = [Quiz((world,), (QUESTION,)) for world in worlds]
    list(vlm.choose_fast(quizzes[:4]))  # to warm up
    untuned = copy.copy(vlm)
    if on_cpu.is_tuned(vlm.network):
        untuned.network = type(vlm.network).from_pretrained(**model.location, dtype=vlm.network.dtype)
    generate_each_order(untuned, worlds[:1])
    with harness.timed(seconds, "generate"):
        generate_each_order(untuned, worlds)
    with harness.timed(seconds, "plain"):
        plain = list(vlm.choose_plainly(quizzes))
    with harness.timed(seconds, "fast"):
        fast = list(vlm.choose_fast(quizzes))
    same = sum(one.choice == other.choice for [one], [other] in zip(fast, plain, strict=True))
    return [
        f"{model.name}, {harness.dtype_name(vlm.network.dtype)}",
        *(1000 * spent / len(worlds) for spent in seconds.values()),
        seconds["generate"] / seconds["fast"],
        f"{same} of {len(worlds)}",
        f"{max(map(scoring_gap, fast, plain)):.4f}",
    ]


def main():
    parser = harness.Parser(__doc__, count=32, tiny_count=4)
    parser.add_argument("--model", help="a real model, such as HuggingFaceTB/SmolVLM-500M-Instruct")
    parser.add_argument("--dtype", default="auto", help="of --model, on both sides")
    args = parser.parse()
    worlds = harness.worlds(harness.photos(args.data, args.count, Size(640, 480)))
    on_cpu.KEPT_PICTURES = 0  # or the warm-up would spare the timed passes their work
    rows = []
    if args.model:
        rows.append(measure(resolve("verifiers[0]", ModelSettings(model=args.model, dtype=args.dtype)), worlds))
    else:
        for builder in (random_models.qwen3_vl, random_models.gemma4):
            harness.unload()
            rows.append(measure(harness.install(harness.build(builder, args.tiny)), worlds))
    harness.report("Scoring one image in four orders", COLUMNS, rows, args.tiny)


if __name__ == "__main__":
    main()
