"""The product's scoring against one `generate` call per option order, and whether both give the same verdicts."""

import harness
import random_models
import stock
import torch
from PIL import Image

from crossworld import images
from crossworld.geometry import Size
from crossworld.models import resolve
from crossworld.settings import ModelSettings
from crossworld.vlm import Question, Quiz, open_vlm

QUESTION = Question(harness.QUESTION, harness.OPTIONS)


def plain_logits(vlm, world, lead_in=""):
    return torch.stack([stock.generate(vlm, [Image.open(world)], text, lead_in=lead_in) for text in QUESTION.prompts])


def main():
    parser, parse = harness.arguments(__doc__, count=32, tiny_count=4)
    parser.add_argument("--model", help="a real model, such as HuggingFaceTB/SmolVLM-500M-Instruct")
    parser.add_argument("--dtype", default="auto", help="of --model, on both sides")
    args = parse()
    if args.model:
        model = resolve("verifiers[0]", ModelSettings(model=args.model, dtype=args.dtype))
    else:
        model = harness.install(harness.build(random_models.qwen3_vl, args.tiny))
    vlm, seconds = open_vlm(model), {}
    worlds = [path for path, _ in harness.photos(args.data, args.count, Size(640, 480))]
    for world in worlds:
        world.write_bytes(images.to_jpeg(images.to_canvas(images.load(world))))
    quizzes = [Quiz((world,), (QUESTION,)) for world in worlds]

    list(vlm.choose(quizzes[:4]))
    plain_logits(vlm, worlds[0])
    with harness.timed(seconds, "one generate call per order"):
        outright = [plain_logits(vlm, world) for world in worlds]
    with harness.timed(seconds, "crossworld"):
        fast = [beliefs[0] for beliefs in vlm.choose(quizzes)]

    # Not timed: the baseline would need a second call to hear a reply that opens with "Answer:".
    both = (
        torch.stack([logits, plain_logits(vlm, world, "Answer:")], 1)
        for world, logits in zip(worlds, outright, strict=True)
    )
    plain = [QUESTION.belief(vlm.label_weights(logits)[:, : len(QUESTION.options)].tolist()) for logits in both]
    pairs = list(zip(fast, plain, strict=True))
    slowest = max(seconds.values())
    rows = [[name, 1000 * spent / len(worlds), slowest / spent] for name, spent in seconds.items()]
    harness.report(
        f"Verify: {model.name}, {vlm.network.dtype}", ["four orders", "ms per image", "speed"], rows, args.tiny
    )
    print(f"The same answer on {sum(a.choice == b.choice for a, b in pairs)} of {len(pairs)} images.")
    gap = max(abs(a.chances[option] - b.chances[option]) for a, b in pairs for option in a.options)
    print(f"Largest difference in a probability: {gap:.4f}")


if __name__ == "__main__":
    main()
