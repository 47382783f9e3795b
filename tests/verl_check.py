"""Checks a release and its exports with verl's own code. `make check-verl` runs it, in verl's environment.

It takes the launch line from each export's card, and with those settings runs verl's check of them, its loader and its
reward manager. Nothing is trained.

Arguments: the release, and the folder that holds its `verl` and `verl-worlds` exports.
"""

import asyncio
import json
import os
import re
import shlex
import sys
import tempfile
from pathlib import Path

import hydra
import torch
from PIL import Image
from verl import DataProto
from verl.trainer.ppo.reward import load_reward_manager
from verl.trainer.ppo.utils import need_critic, need_reference_policy
from verl.utils.config import validate_config
from verl.utils.dataset.rl_dataset import RLHFDataset, collate_fn


class ByteTokenizer:
    """The reward manager needs a tokenizer only to turn a reply's tokens into text."""

    def decode(self, tokens, **_):
        return bytes(tokens.tolist()).decode()


def launch_settings(export):
    """verl's settings, as the launch line in an export's card gives them."""
    [line] = re.findall(r"python -m verl.trainer.main_ppo(.*?)```", (export / "README.md").read_text(), re.DOTALL)
    overrides = [word.replace("$PWD", str(export)) for word in shlex.split(line.replace("\\\n", " "))]
    with hydra.initialize_config_module("verl.trainer.config", version_base=None):
        config = hydra.compose("ppo_trainer", overrides)
    validate_config(config, need_reference_policy(config), need_critic(config))
    return config


def load(table, config):
    # verl leaves <image> as text unless it has a processor, and it calls none while it loads.
    loaded = RLHFDataset(str(table), tokenizer=None, processor=object(), config=config.data)
    return [loaded[number] for number in range(len(loaded))]


def picture_and_letter(row):
    [picture] = (part["image"] for part in row["raw_prompt"][0]["content"] if part["type"] == "image")
    Image.open(picture).verify()
    return Path(picture).resolve(), row["reward_model"]["ground_truth"]


async def reward_of(manager, row, reply):
    tokens = torch.tensor(list(reply.encode()))
    batch = DataProto.from_single_dict(collate_fn([row | {"responses": tokens, "attention_mask": tokens > 0}]))
    return (await manager.run_single(batch))["reward_score"]


async def check(table, config, expected):
    """Check that a table loads as the expected pictures and letters, and that only the right letter is rewarded."""
    rows = load(table, config)
    assert list(map(picture_and_letter, rows)) == expected
    manager = load_reward_manager(config, ByteTokenizer())
    for row, (_, right) in zip(rows, expected, strict=True):
        wrong = "B" if right == "A" else "A"
        replies = {right: 1, f"<think>{wrong}?</think> Answer: {right}": 1, wrong: 0, f"A look shows {wrong}.": 0}
        assert {reply: await reward_of(manager, row, reply) for reply in replies} == replies
    print(f"{table.parent.name}/{table.name}: {len(rows)} rows load with their images, and are rewarded rightly")


async def check_mixed_data(config):
    """Check that a row of one of verl's own data sets keeps verl's own reward."""
    row = {"data_source": "openai/gsm8k", "reward_model": {"ground_truth": "72"}, "extra_info": {}}
    manager = load_reward_manager(config, ByteTokenizer())
    assert [await reward_of(manager, row, reply) for reply in ("#### 72", "#### 7")] == [1, 0]


def rows_in(table):
    return [json.loads(line) for line in table.read_text().splitlines()]


async def main(release, exports):
    train = rows_in(release / "train.jsonl")
    assert train, "the release has no train pairs"
    world_a = [(release / row["images"][0]["image"], row["reward_model"]["ground_truth"]) for row in train]
    world_b = [(release / row["teacher_images"][0]["image"], row["extra_info"]["world_b_answer"]) for row in train]
    both = [world for pair in zip(world_a, world_b, strict=True) for world in pair]
    test = [(release / row["images"][0], row["response"]) for row in rows_in(release / "test.jsonl")]
    with tempfile.TemporaryDirectory() as elsewhere:
        os.chdir(elsewhere)  # an export works from any folder
        for form, expected in (("verl", world_a), ("verl-worlds", both)):
            config = launch_settings(exports / form)
            assert config.data.train_batch_size <= len(expected)  # verl drops a batch that is not full
            await check(Path(config.data.train_files), config, expected)
            await check(Path(config.data.val_files), config, test or expected)
        os.chdir(release)  # the paths in train.jsonl are relative
    await check(release / "train.jsonl", config, world_a)
    await check_mixed_data(config)


asyncio.run(main(*(Path(argument).resolve() for argument in sys.argv[1:])))
