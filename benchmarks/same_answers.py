"""Check that fast scoring equals plain scoring, and that writing in a padded batch equals writing alone.

Float32 shows whether the code is right. Bfloat16 shows whether the GPU's own kernels stay within rounding.
"""

from itertools import pairwise

import harness
import torch
from support import random_models

from crossworld.imaging.geometry import Size
from crossworld.imaging.viewport import Viewport
from crossworld.models.vlm import YES_NO, Prompt, Question, Quiz, open_vlm
from crossworld.models.vlm.comparing import ROUNDING, scoring_gap

PHOTO_SIZE = Size(640, 480)
QUESTIONS = Question(harness.QUESTION, harness.OPTIONS), Question("Is anything in the picture out of place?", YES_NO)


def scoring(vlm, shown):
    """The largest difference in a probability: between the two paths, and between two pictures."""
    quizzes = [Quiz(paths, QUESTIONS, Viewport(PHOTO_SIZE, PHOTO_SIZE)) for paths in shown]
    fast = harness.results_of(vlm.choose_fast(quizzes))
    plain = harness.results_of(vlm.choose_plainly(quizzes))
    return max(map(scoring_gap, fast, plain)), max(map(scoring_gap, plain, plain[1:]))


def chances_while_writing(vlm, prompts):
    """Each token's probability, by prompt and step."""
    steps = []
    with vlm.network.lm_head.register_forward_hook(lambda _, __, logits: steps.append(logits[:, -1].float().cpu())):
        harness.results_of(vlm.write(prompts))
    return torch.stack(steps, dim=1).softmax(-1)


def writing(vlm, worlds):
    """The largest share of probability that moves: between a batch and no batch, and between two pictures."""
    # A near tie would let two replies part ways, so every reply is made to repeat one token.
    vlm.network.generation_config.sequence_bias = [[vlm.tokenizer.encode("A", add_special_tokens=False), 1e4]]
    prompts = [Prompt((world,), "Plan one edit. " * (1 + 5 * n), max_tokens=8) for n, world in enumerate(worlds)]
    alone = torch.cat([chances_while_writing(vlm, [prompt]) for prompt in prompts])
    other = chances_while_writing(vlm, [Prompt((worlds[1],), prompts[0].text, max_tokens=8)])

    def moved(one, another):
        return float((one - another).abs().sum(-1).max() / 2)

    return moved(chances_while_writing(vlm, prompts), alone), moved(other, alone[:1])


def check(builder, dtype, worlds, tiny):
    model = harness.install(harness.build(builder, tiny, dtype), batch_size=len(worlds))
    vlm = open_vlm(model)
    gaps = {
        "fast scoring, one image": scoring(vlm, [(world,) for world in worlds]),
        "fast scoring, two images": scoring(vlm, pairwise(worlds)),
        "batched writing": writing(vlm, worlds),
    }
    return [harness.Match(f"{model.name}: {name}", dtype, *gap, ROUNDING[dtype]) for name, gap in gaps.items()]


def main():
    args = harness.Parser(__doc__, count=4, tiny_count=3).parse()
    worlds = harness.worlds(harness.photos(args.data, max(args.count, 3), PHOTO_SIZE))
    cases = [
        (builder, dtype, worlds, args.tiny)
        for builder in (random_models.qwen3_vl, random_models.gemma4)
        for dtype in (torch.float32, torch.bfloat16)
    ]
    harness.report_matches("Answers against the plain paths, in probability", check, cases, args.tiny)


if __name__ == "__main__":
    main()
