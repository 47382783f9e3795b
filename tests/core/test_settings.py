from pathlib import Path

import pytest

from crossworld.config import load_settings
from crossworld.errors import InputError


def test_flags_override_the_file_and_the_file_the_profile(tmp_path):
    (tmp_path / "weights").mkdir()
    (config := tmp_path / "c.toml").write_text(
        'profile = "gpu"\nseed = 3\nlimit = 9\nsource = "items.jsonl"\nplanner = "weights"\n'
        "[editor]\nbatch_size = 2\n[checks]\nmargin = 0.7\n"
    )
    settings = load_settings(config, limit=5, seed=None)
    assert (settings.seed, settings.limit, settings.source) == (3, 5, (tmp_path / "items.jsonl",))
    assert settings.planner.model == str(tmp_path / "weights")
    assert (settings.editor.model, settings.editor.batch_size) == ("black-forest-labs/FLUX.2-klein-4B", 2)
    assert settings.checks.margin == 0.7 and settings.checks.fidelity


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[checks]\nmargn = 1", "checks.margn"),
        ('verifiers = ["a"]', "verifiers"),
        ("a = ", "line 1|end"),
        ('licence = "CC BY-NC 4.0"', "licence: .*such as .cc-by-nc-4.0"),
    ],
)
def test_a_mistake_names_the_file_and_the_setting(tmp_path, text, cause):
    (config := tmp_path / "c.toml").write_text(text)
    with pytest.raises(InputError, match=f"c.toml.*({cause})"):
        load_settings(config)


def test_the_settings_for_a_small_gpu_are_valid():
    settings = load_settings(Path(__file__).parents[2] / "docs/24gb.toml")
    assert settings.profile == "gpu" and settings.checks.fidelity
