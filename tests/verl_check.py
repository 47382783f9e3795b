"""Loads a release with verl's own RLHFDataset. `make check-verl` runs it, in verl's environment.

Arguments: the release, and the folder of its verl export.
"""

import json
import os
import sys
import tempfile
from pathlib import Path

from omegaconf import OmegaConf
from PIL import Image
from verl.utils.dataset.rl_dataset import RLHFDataset

release, exported = (Path(argument).resolve() for argument in sys.argv[1:])
expected = [json.loads(line) for line in (release / "train.jsonl").read_text().splitlines()]
with tempfile.TemporaryDirectory() as elsewhere:
    # train.jsonl's paths are relative to the working directory; the export's work from anywhere.
    for table, folder in ((release / "train.jsonl", release), (exported / "train.parquet", elsewhere)):
        os.chdir(folder)
        config = OmegaConf.create({"filter_overlong_prompts": False, "cache_dir": elsewhere})
        # With no processor verl leaves <image> as text, and it calls none while it loads.
        rows = RLHFDataset(str(table), tokenizer=None, processor=object(), config=config)
        assert len(rows) == len(expected) > 0
        for number, wanted in enumerate(expected):
            row = rows[number]
            [picture] = (part for part in row["raw_prompt"][0]["content"] if part["type"] == "image")
            assert Image.open(picture["image"]).size == (1024, 1024)
            assert Image.open(row["teacher_images"][0]["image"]).size == (1024, 1024)
            assert row["reward_model"] == wanted["reward_model"]
        print(f"{table.name}: {len(rows)} rows load, with their images")
