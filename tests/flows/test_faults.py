"""Crashes, a full disk, damage and keys. Faults of one request or one row are in test_build_train."""

import json
import random
import shutil
import signal
from types import SimpleNamespace

import pytest
from support import disturbed, instant, stand_in
from support.scenes import contents, item

import crossworld
from crossworld.config import load_settings
from crossworld.errors import CrossworldError, InputError, ModelError
from crossworld.flows.build import intake
from crossworld.system.parallel import CORES


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    """A pilot, and a whole build on top of it, so that a fault has a release to damage."""
    instant.write_source(folder := tmp_path_factory.mktemp("faults"), 10)
    assert disturbed.build(folder, folder / "pilot", limit=5) == 0
    shutil.copytree(folder / "pilot", folder / "whole")
    assert disturbed.build(folder, folder / "whole") == 0
    return SimpleNamespace(
        folder=folder,
        releases=[contents(folder / name / "release") for name in ("pilot", "whole")],
        changes=(folder / "whole.changes").read_text().splitlines(),
        results=(folder / "whole.results").stat().st_size,
    )


def survives(undisturbed, out, fault, at):
    shutil.copytree(undisturbed.folder / "pilot", out)
    assert disturbed.build(undisturbed.folder, out, fault, at) == (-signal.SIGKILL if fault == "kill" else 2)
    # A kill before the rename that puts the new release in place finds the old one moved aside already.
    last_change = out.with_suffix(".changes").read_text().splitlines()[-1]
    if fault == "kill" and last_change == f"os.rename {out}/.ready/release":
        assert not (out / "release").exists()
        assert contents(out / ".ready/release") == undisturbed.releases[1]
    else:
        assert contents(out / "release") in undisturbed.releases
    assert disturbed.build(undisturbed.folder, out) == 0
    assert contents(out / "release") == undisturbed.releases[1]
    in_flight = 2 * CORES + 1
    assert 0 <= out.with_suffix(".results").stat().st_size - undisturbed.results <= in_flight


@pytest.mark.parametrize("tenth", range(10))
def test_a_kill_at_any_moment_loses_only_the_batch_in_flight(undisturbed, tmp_path, tenth):
    at = int((tenth + random.Random(tenth).random()) / 10 * len(undisturbed.changes))
    survives(undisturbed, tmp_path / "run", "kill", at)


def test_a_kill_at_each_moment_of_the_swap(undisturbed, tmp_path):
    first = next(n for n, change in enumerate(undisturbed.changes) if change.endswith("/draft"))
    moments = range(first, len(undisturbed.changes))
    assert len(moments) > 5
    for at in moments:
        survives(undisturbed, tmp_path / f"run-{at}", "kill", at)


def test_a_kill_while_the_split_is_drawn_changes_nothing(undisturbed, tmp_path):
    whole, struck = (shutil.copytree(undisturbed.folder / "whole", tmp_path / name) for name in ("whole", "struck"))
    assert disturbed.build(undisturbed.folder, whole, test_pairs=2) == 0
    shutil.copytree(whole / "store/fingerprints", struck / "store/fingerprints")  # spares importing torch again
    changes = [one for one in whole.with_suffix(".changes").read_text().splitlines() if "/fingerprints/" not in one]
    at = next(number for number, change in enumerate(changes) if "/matches/" in change)
    assert disturbed.build(undisturbed.folder, struck, "kill", at, test_pairs=2) == -signal.SIGKILL
    assert disturbed.build(undisturbed.folder, struck, test_pairs=2) == 0
    assert contents(struck / "release") == contents(whole / "release")


@pytest.mark.parametrize("share", [0.1, 0.5, 0.85, 0.98])
def test_a_full_disk_says_so_and_loses_nothing(undisturbed, tmp_path, share):
    writes = sum(change.startswith("open") for change in undisturbed.changes)
    survives(undisturbed, tmp_path / "run", "full disk", int(share * writes))


def test_a_damaged_image_of_an_earlier_pair_is_restored_from_the_release(build, ledger, tmp_path):
    rows = [item(tmp_path, n, "blue") for n in range(2)]
    build(rows, test_pairs=0)
    before = contents(tmp_path / "run/release")
    [image] = (tmp_path / "run/store").rglob(ledger()["item-1"]["attempts"][0]["world_b"])
    image.write_bytes(image.read_bytes()[:900])
    build(rows, limit=1, test_pairs=0)
    assert contents(tmp_path / "run/release") == before
    image.unlink()
    (tmp_path / "run/release/train/idx2_edited.jpg").write_bytes(b"")
    with pytest.raises(CrossworldError, match=r"damaged.*items\.jsonl"):
        crossworld.regenerate_splits(tmp_path / "run", test_pairs=0)


@pytest.mark.parametrize("fault", [429, "I would rather not.", b"<html>"])
@pytest.mark.parametrize("cue", ["You plan", "Leave everything else"])
@pytest.mark.usefixtures("borrowing")
def test_a_failing_planner_or_editor_is_retried_and_is_never_a_rejection(build, server, tmp_path, fault, cue):
    server.behave = lambda request: fault if cue in request.text else stand_in.sensible(request)
    assert build([item(tmp_path, 1)], test_pairs=0).lost == {"model_error": 1}
    assert sum(cue in request.text for request in server.requests) == 4


@pytest.mark.usefixtures("borrowing")
def test_a_run_in_which_everything_fails_stops_early(build, server, tmp_path, monkeypatch):
    row = item(tmp_path, 1)
    rows = [row | {"id": n, "question": f"What color is disc {n}?"} for n in range(200)]
    server.behave = lambda request: 400 if "What color" in request.text else stand_in.sensible(request)
    with pytest.raises(ModelError, match="in a row failed"):
        build(rows, test_pairs=0)
    assert len(server.requests) < 100
    monkeypatch.setattr(intake, "_GIVE_UP_AFTER", 50)
    with pytest.raises(InputError, match=r"first 50 items.*gone\.jpg"):
        build([row | {"image": "gone.jpg"} for row in rows], test_pairs=0)


@pytest.mark.parametrize(
    "model",
    [
        "http://me:open-sesame@127.0.0.1/v1",
        "http://127.0.0.1/v1?api_key=open-sesame",
        {"model": "m", "options": {"a": {"token": "open-sesame"}}},
    ],
)
def test_a_key_in_the_settings_is_refused_and_not_repeated(model):
    with pytest.raises(InputError, match="CROSSWORLD_API_KEY") as refusal:
        load_settings(profile="cpu", judge=model)
    assert "open-sesame" not in str(refusal.value)


@pytest.mark.parametrize("role", ["judge", "editor"])
def test_code_in_a_models_folder_is_never_run(build, tmp_path, role):
    (folder := tmp_path / "custom").mkdir()
    (folder / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    classes = dict.fromkeys(("AutoConfig", "AutoProcessor", "AutoModelForImageTextToText"), "own.Own")
    name, description = {
        "judge": ("config.json", {"model_type": "own", "auto_map": classes}),
        "editor": ("model_index.json", {"_class_name": "DDPMPipeline", "unet": ["own", "Own"]}),
    }[role]
    (folder / name).write_text(json.dumps(description))
    shutil.copytree(folder, folder / "unet")
    with pytest.raises(ModelError):
        build([item(tmp_path, 1)], test_pairs=0, **{role: folder})
    assert not (tmp_path / "ran").exists()
