import html
import json
import re

import numpy as np
import pytest
from support import scenes
from support.scenes import item, write_rows

import crossworld
from crossworld.app.reports import write_audit
from crossworld.errors import InputError
from crossworld.filters.leakage.audit import Audit
from crossworld.filters.leakage.shortcuts import bare_pair, find_shortcuts
from crossworld.imaging import images
from crossworld.imaging.geometry import Size
from crossworld.run.store import Store
from crossworld.text.answers import query

OPTIONS = ["red", "blue"]


@pytest.fixture
def published(tmp_path):
    """A release in the published shape. Each pair is given as the seeds of its worlds' grounds and its question."""

    def make(train, test):
        (folder := tmp_path / "release").mkdir()

        def worlds(number, seeds):
            names = f"idx{number}_original.jpg", f"idx{number}_edited.jpg"
            pictures = (scenes.scene(seed, colour)[number:] for seed, colour in zip(seeds, OPTIONS, strict=True))
            return [scenes.save(picture, folder / name) for picture, name in zip(pictures, names, strict=True)]

        train_rows = [
            {
                "data_source": "x",
                "ability": "y",
                "prompt": [{"role": "user", "content": f"<image>\n{query(question, OPTIONS)}"}],
                "images": [{"image": a}],
                "teacher_images": [{"image": b}],
                "reward_model": {"style": "rule", "ground_truth": "A"},
                "extra_info": {"psr_ordinal": number},
            }
            for number, (*seeds, question) in enumerate(train)
            for a, b in [worlds(number, seeds)]
        ]
        test_rows = [
            {"pair_id": f"p{number}", "member": member, "images": [image], "query": query(question, OPTIONS[::-1])}
            | {"response": "BA"[member == "B"], "category": "color", "world_a_resolution": "x"}
            for number, (*seeds, question) in enumerate(test, 20)
            for member, image in zip("AB", worlds(number, seeds), strict=True)
        ]
        write_rows(folder / "train.jsonl", train_rows), write_rows(folder / "test.jsonl", test_rows)
        return folder

    return make


def audit(tmp_path, audited, *against, **leakage):
    return crossworld.audit(audited, tmp_path / "audit", against, leakage=leakage)


def test_the_two_worlds_of_one_pair_are_no_finding(published, tmp_path):
    assert audit(tmp_path, published([(1, 1, "One?"), (1, 1, "One?")], [(2, 2, "Two?"), (2, 2, "Three?")])).passed


def test_all_four_combinations_of_worlds_and_the_questions_are_compared(published, tmp_path):
    train = [(1, 2, "a?"), (3, 4, "b?"), (5, 6, "c?"), (7, 8, "d?"), (9, 10, "Is <b>it</b> red?")]
    test = [(1, 11, "e?"), (12, 3, "f?"), (6, 13, "g?"), (14, 8, "h?"), (15, 16, "is <B>it</B>  RED")]
    result = audit(tmp_path, published(train, test))
    assert result.comparisons[0].findings == {f"photos, {a} to {b}": 1 for a in "AB" for b in "AB"} | {"questions": 1}
    saved = json.loads((tmp_path / "audit/leakage.json").read_text())
    assert not saved["passed"] and len(saved["findings"]) == 5
    assert all(
        f["evidence"]["method"] and f[s]["id"] and f[s]["image"] for f in saved["findings"] for s in ("left", "right")
    )
    page = (tmp_path / "audit/leakage.html").read_text()
    assert page.count('src="data:image/jpeg') == page.count("src=") >= 10 and "<b>it" not in page
    assert "lies in no run" in result.remedies[0].text and "Any benchmark: none was named" in page


@pytest.mark.parametrize("damage", [lambda path: path.unlink(), lambda path: path.write_bytes(path.read_bytes()[:999])])
def test_an_unreadable_image_fails_the_audit(published, tmp_path, damage):
    release = published([(1, 1, "One?")], [(2, 2, "Two?")])
    damage(release / "idx0_edited.jpg")
    result = audit(tmp_path, release)
    assert not result.passed and not result.findings and "train.jsonl, line 1" in result.unreadable[0]


def test_any_set_can_be_compared_with_any_others(tmp_path):
    source = write_rows(tmp_path / "items.jsonl", [item(tmp_path, n) for n in range(3)])
    (folder := tmp_path / "pictures").mkdir()
    scenes.save(np.rot90(scenes.scene(1)), folder / "turned.jpg")
    other = write_rows(
        tmp_path / "other.jsonl", [item(tmp_path, 9, question="what color is disc number 2", choices=OPTIONS)]
    )
    result = audit(tmp_path, source, folder, other, tmp_path / "photo-9.png")
    assert result.remedies[0].command == f"crossworld build-train {source} --out RUN --protect {folder} {other}"
    assert [one.questions for one in result.comparisons] == [(3, 0), (3, 1), (3, 0)]
    assert (tmp_path / "audit/leakage.html").read_text().count("(not compared)") == 2
    found = {(one.kind, one.left.id, one.right.id) for one in result.findings}
    assert found == {("image", "item-1", "turned.jpg"), ("question", "item-2", "item-9")}
    assert audit(tmp_path, source, other, questions="question+options").passed
    with pytest.raises(InputError, match="--against"):
        audit(tmp_path, source)


def flagged(
    tmp_path, spoil=lambda pixels: pixels, suffix="png", answers=lambda n: (OPTIONS[n % 2], OPTIONS[1 - n % 2])
):
    """Each colour is world B's as often as world A's, so only `spoil` can give B away."""
    pairs = []
    for n in range(24):
        paths = tmp_path / f"{n}a.png", tmp_path / f"{n}b.{suffix}"
        if not paths[0].exists():
            scenes.save(scenes.scene(n, OPTIONS[n % 2]), paths[0])
        scenes.save(spoil(scenes.scene(n, OPTIONS[1 - n % 2])), paths[1])
        pairs.append(bare_pair(paths, answers(n), sorted(answers(n))))
    shortcuts = find_shortcuts(pairs, Store(tmp_path / "store"))
    write_audit(tmp_path, Audit(questions="question", shortcuts=shortcuts))
    page = (tmp_path / "leakage.html").read_text()
    advised = ", ".join(re.findall("<li><b>(.+?)</b>", html.unescape(page)))
    assert set(filter(None, advised.split(", "))) == set(shortcuts.flagged)
    assert ("In scoring" in page) == bool(shortcuts.flagged) == ("No shortcut found" not in page)
    return set(shortcuts.flagged)


def stamp(pixels):
    pixels[-5:, -25:] = 255, 0, 255
    return pixels


def grain(pixels):
    middle = pixels[100:140, 140:180]
    middle[...] = (middle + np.random.default_rng(0).integers(0, 12, (40, 40, 1))).astype(np.uint8)
    return pixels


def test_each_kind_of_giveaway_is_flagged_and_a_clean_set_is_not(tmp_path):
    assert flagged(tmp_path) == set()
    assert "size" in flagged(tmp_path, lambda pixels: images.resize(pixels, Size(400, 300)))
    assert {"format", "file size"} <= flagged(tmp_path, suffix="jpg")
    assert "corners" in flagged(tmp_path, stamp)
    assert "edited region's statistics" in flagged(tmp_path, grain)
    skews = {"letters in world A", "letters in world B", "yes and no between the worlds"}
    assert flagged(tmp_path, answers=lambda _: ("no", "yes")) == skews
