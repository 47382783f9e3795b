"""Builds with parts of the user's own. The examples of docs/parts.md are among them."""

import json
import os
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from support import examples, scenes, stand_in
from support.scenes import contents, item, write_rows

import crossworld
from crossworld import Editor, Filter, Planner, Verdict
from crossworld.app.review.index import PairIndex
from crossworld.errors import InputError
from crossworld.run.folder import Run

pytestmark = pytest.mark.usefixtures("borrowing")


class NoWord(Filter):
    def __init__(self, word, reason="has_word"):
        self.word, self.reason = word, reason

    def check(self, pair):
        return self.reason if self.word in pair.question else None


class Painter(Editor):
    def __init__(self, colour="blue"):
        self.colour, self.jobs = colour, 0

    def edit(self, job):
        self.jobs += 1
        return Image.fromarray(scenes.repainted(np.array(job.image), self.colour))


@pytest.fixture
def mine(tmp_path):
    """Builds from Python, with the documented examples at hand and no test split."""
    examples.write(tmp_path)

    def run(rows, config=None, **settings):
        source = write_rows(tmp_path / "items.jsonl", rows) if isinstance(rows, list) else rows
        return crossworld.build(source, tmp_path / "run", config and tmp_path / config, **settings)

    return run


@pytest.fixture
def quick(served):
    return served | {"test_pairs": 0}


def manifest(tmp_path):
    return json.loads((tmp_path / "run/release/manifest.json").read_text())


def shipped(tmp_path, split=None):
    return sorted(pair.source_id for pair in crossworld.load_release(tmp_path / "run", split))


def test_the_documented_filter_shows_everywhere(mine, quick, ledger, tmp_path):
    rows = [item(tmp_path, 1, "blue"), item(tmp_path, 2, "blue", question="What color is the gun?")]
    funnel = mine(rows, "filter.toml", **quick)
    assert funnel.lost == {"has_word": 1} and ("has_word", 1, "rejected by NoWord") in funnel.rows
    assert ledger()["item-2"]["reason"] == "has_word" and shipped(tmp_path) == ["item-1"]
    [part] = manifest(tmp_path)["parts"]
    assert (part["role"], part["name"], part["options"]) == ("filter", "mine.py:NoWord", {"word": "gun"})
    assert "`mine.py:NoWord`" in (tmp_path / "run/release/README.md").read_text()
    assert 'id="has_word"' in (tmp_path / "run/reports/index.html").read_text()
    assert PairIndex(Run(tmp_path / "run")).reasons == {"kept": 1, "has_word": 1}
    assert crossworld.validate(tmp_path / "run") == []


def test_a_filter_sees_the_pair_that_ships_and_cannot_change_it(build, tmp_path):
    seen = []

    class Meddler(Filter):
        def check(self, pair):
            seen.append(pair)
            pair.case.options, pair.case.attempts = (), []

    build([item(tmp_path, 1), item(tmp_path, 2, answer="green")], test_pairs=0, filters=[Meddler()])
    [ours], [theirs] = crossworld.load_release(tmp_path / "run"), seen
    for name in ("query", "question", "options", "answer_a", "answer_b", "category", "source_id"):
        assert getattr(theirs, name) == getattr(ours, name)
    assert theirs.image_a.read_bytes() == ours.image_a.read_bytes()
    assert theirs.image_b.read_bytes() == ours.image_b.read_bytes()


def test_filters_come_and_go_with_no_model_call_also_for_earlier_pairs(mine, quick, server, tmp_path):
    rows = [item(tmp_path, n) for n in range(3)]
    mine(rows, **quick)
    before, _ = contents(tmp_path / "run/release"), server.requests.clear()
    funnel = mine(rows, limit=1, filters=[NoWord("number 2")])
    assert shipped(tmp_path) == ["item-0", "item-1"] and [one.cause for one in funnel.departures] == ["has_word"]
    mine(rows, limit=1, filters=[NoWord("number 1")])
    assert shipped(tmp_path) == ["item-0", "item-2"]
    assert any("NoWord is no longer given" in line for line in mine(rows, limit=1).inputs)
    assert contents(tmp_path / "run/release") == before and server.requests == []


def test_a_later_filter_leaves_the_test_split_until_it_is_drawn_anew(build, tmp_path):
    rows = [item(tmp_path, n, "blue") for n in range(3)]
    build(rows, test_pairs=1)
    [held] = shipped(tmp_path, "test")
    funnel = build(rows, filters=[NoWord(f"number {held[-1]}")])
    assert shipped(tmp_path, "test") == [held] and any("does not pass your filters" in note for note in funnel.notes)
    assert "which 1 of its pairs has not passed" in (tmp_path / "run/release/README.md").read_text()
    assert crossworld.regenerate_splits(tmp_path / "run", test_pairs=1).lost == {"has_word": 1}
    assert held not in shipped(tmp_path) and "test_against_filters" not in manifest(tmp_path)
    build(rows, filters=[])
    assert held in shipped(tmp_path, "train")


def test_a_filter_that_needs_no_edit_saves_it_and_counts_for_the_pairs_wanted(build, server, tmp_path):
    class Early(NoWord):
        before_edit = True

    rows = [item(tmp_path, n) for n in range(4)]
    funnel = build(rows, test_pairs=0, pairs=2, filters=[NoWord("number 1"), Early("number 0")])
    assert funnel.lost == {"has_word": 2} and shipped(tmp_path) == ["item-2", "item-3"]
    assert not any("number 0" in request.text for request in server.requests)


def test_scores_reach_the_ledger_the_report_and_the_filters_that_need_them(mine, quick, ledger, tmp_path):
    class Sure(Filter):
        needs = ("Flip", "PixelGates")

        def check(self, pair):
            return Verdict(scores={"of": sorted(pair.scores), "sure": pair.scores["Flip"]["margin_b"] > 0.9})

    documented = [f"{tmp_path}/mine.py:{name}" for name in ("Brightness", "NotDark")]
    mine([item(tmp_path, 1, "blue")], filters=[*documented, Sure()], **quick)
    scores = ledger()["item-1"]["filter_scores"]
    assert 40 < scores["Brightness"]["mean"] < 128 and scores["Sure"] == {"of": ["Flip", "PixelGates"], "sure": True}
    assert "Brightness: mean" in (tmp_path / "run/reports/index.html").read_text()
    with pytest.raises(InputError, match="NotDark needs the scores of Brightness"):
        mine([item(tmp_path, 1, "blue")], filters=documented[::-1], **quick)


def test_a_filters_calls_of_a_model_are_stored(mine, quick, server, tmp_path):
    measured = []

    class Slow(Filter):
        def check_batch(self, pairs, tools):
            sizes = tools.remember("size", lambda new: measured.extend(new) or [np.float32(2)] * len(new), pairs)
            return [None if size == 2 else "wrong" for size in sizes]

    def sees_a_person_by_green(request):
        if "person" not in request.text:
            return stand_in.sensible(request)
        return {"yes" if scenes.disc_colour(request.pictures[0]) == "green" else "no": 0.9}

    server.behave = sees_a_person_by_green
    rows = [item(tmp_path, 1, "blue"), item(tmp_path, 2, "green")]
    filters = [Slow(), {"use": f"{tmp_path}/mine.py:NoPerson", "model": f"{server.url}#gamma"}]
    for _ in range(2):
        server.requests.clear()
        assert mine(rows, filters=filters, **quick).lost == {"shows_person": 1}
    assert server.requests == [] and len(measured) == 2
    assert server.url not in (tmp_path / "run/release/manifest.json").read_text()


@pytest.mark.parametrize("reason", ["overlaps_test", "kept", "bad_row", "../<b>x</b>"])
def test_no_reason_passes_for_a_built_in_one_or_leaves_its_page(build, tmp_path, monkeypatch, reason):
    monkeypatch.setattr("crossworld.app.reports.run_page.ON_INDEX", 1)
    funnel = build([item(tmp_path, n, "blue") for n in range(2)], test_pairs=0, filters=[NoWord("disc", reason)])
    assert funnel.lost == {reason if "<" in reason else f"NoWord.{reason}": 2} and not funnel.errors
    pages = contents(tmp_path / "run/reports")
    assert shipped(tmp_path) == [] and len(pages) == 4 and not any(b"<b>x" in page for page in pages.values())


@pytest.mark.parametrize(
    ("fault", "said"),
    [(lambda: {}["x"], "KeyError: 'x' (test_parts.py, line"), (lambda: True, "it gave True"), (sys.exit, "SystemExit")],
)
def test_a_fault_in_a_filter_costs_one_item_until_it_is_mended(build, ledger, tmp_path, fault, said):
    class Faulty(Filter):
        def check_batch(self, pairs, tools):
            return [fault() if pair.source_id == "item-1" else None for pair in pairs]

    rows = [item(tmp_path, n, "blue") for n in range(3)]
    funnel = build(rows, test_pairs=0, filters=[Faulty()])
    assert funnel.lost == {"part_error": 1} and funnel.errors == 1 and shipped(tmp_path) == ["item-0", "item-2"]
    assert "items.jsonl, line 2: test_parts.py:Faulty" in funnel.first_errors[0] and said in funnel.first_errors[0]
    build(rows, limit=1, filters=[Faulty()])
    assert build(rows, limit=1, filters=[]).kept == 3


class Flaky(Filter):
    def check(self, pair):
        with Path(os.environ["CALLS"]).open("a") as calls:  # a path in its options would count as a change
            calls.write(pair.source_id + " ")
        if os.environ.get("IS_DOWN"):
            raise TimeoutError("no answer")


@pytest.mark.parametrize("limit", [None, 1])
def test_an_exception_takes_out_only_pairs_that_never_passed_the_filter(build, tmp_path, monkeypatch, limit):
    monkeypatch.setenv("CALLS", str(tmp_path / "calls"))
    rows = [item(tmp_path, n, "blue") for n in range(3)]
    build(rows, test_pairs=1)
    monkeypatch.setenv("IS_DOWN", "1")
    funnel = build(rows, limit=limit, filters=[Flaky()])
    assert (funnel.train, funnel.test, funnel.errors) == (0, 1, 3) and "TimeoutError" in funnel.spared[0]
    assert sorted((tmp_path / "calls").read_text().split()) == ["item-0", "item-1", "item-2"]
    monkeypatch.delenv("IS_DOWN")
    assert build(rows, limit=limit, filters=[Flaky()]).kept == 3
    passed = contents(tmp_path / "run/release")
    monkeypatch.setenv("IS_DOWN", "1")
    assert build(rows, limit=limit, filters=[Flaky()]).errors == 3 and contents(tmp_path / "run/release") == passed


def test_a_plain_rows_extra_info_reaches_filters_and_not_the_release(build, tmp_path):
    class Open(Filter):
        def check(self, pair):
            return None if pair.extra_info["licence"] == "open-to-all" else "closed"

    rows = [item(tmp_path, n, "blue", extra_info={"licence": name}) for n, name in enumerate(["open-to-all", "nc"])]
    assert build(rows, test_pairs=0, filters=[Open()]).lost == {"closed": 1}
    assert "open-to-all" not in (tmp_path / "run/release/train.jsonl").read_text()


def test_a_batch_with_a_result_missing_shifts_no_verdict(build, tmp_path):
    class Skips(Filter):
        def check_batch(self, pairs, tools):
            return [NoWord("number 2").check(pair) for pair in pairs if pair.source_id != "item-0"]

    funnel = build([item(tmp_path, n, "blue") for n in range(3)], test_pairs=0, filters=[Skips()])
    assert funnel.lost == {"part_error": 1, "has_word": 1} and shipped(tmp_path) == ["item-1"]


def test_the_documented_editor_and_planner_make_pairs(mine, quick, ledger, tmp_path):
    (tmp_path / "both.toml").write_text(
        (tmp_path / "editor.toml").read_text() + (tmp_path / "planner.toml").read_text()
    )
    rows = [item(tmp_path, 1), item(tmp_path, 2, question="Which one?"), item(tmp_path, 3, choices=["red", "green"])]
    funnel = mine(rows, "both.toml", **{name: quick[name] for name in ("profile", "verifiers", "test_pairs")})
    assert funnel.lost == {"not_a_colour": 1, "only_blue": 1} and shipped(tmp_path) == ["item-1"]
    assert [len(ledger()[name]["attempts"]) for name in ("item-2", "item-3")] == [1, 3]
    assert [part["name"] for part in manifest(tmp_path)["parts"]] == ["mine.py:PaintTheMiddle", "mine.py:RedToBlue"]
    assert scenes.read_rows(tmp_path / "run/release/qc.jsonl")[0]["seed"] == -1


def test_an_editor_works_again_only_when_it_has_changed(mine, quick, tmp_path):
    rows, same, other = [item(tmp_path, 1)], Painter(), Painter("green")
    for _ in range(2):
        assert mine(rows, **quick | {"editor": same}).kept == 1 and same.jobs == 1
    funnel = mine(rows, editor=other, attempts=1)
    assert other.jobs == 1 and funnel.lost == {"flipped_to_another_option": 1}
    assert any("Painter have changed" in line for line in funnel.inputs)


def test_a_fault_in_an_editor_or_a_planner_costs_one_item(build, tmp_path):
    class Plans(Planner):
        def plan(self, task):
            number = int(task.question[-2])
            box = (400, 0, 500, 90) if number == 1 else (120, 80, 200, 160)
            return task.make_plan("red" if number == 0 else "blue", f"Paint disc {number} blue", [box] * (number != 4))

    class Paints(Painter):
        def edit(self, job):
            faults = {"2": lambda: 1 / 0, "3": lambda: np.zeros((64, 64, 3))}
            return faults.get(job.instruction.split()[2], lambda: Painter.edit(self, job))()

    funnel = build([item(tmp_path, n) for n in range(5)], test_pairs=0, planner=Plans(), editor=Paints())
    assert funnel.lost == {"part_error": 4} and shipped(tmp_path) == ["item-4"]
    causes = "Plans: ValueError: its target 'red'", "lie on the photo", "Paints: ZeroDivision", "array of float64"
    assert all(cause in error for cause, error in zip(causes, funnel.first_errors, strict=True))


@pytest.mark.models
def test_the_colour_rules_plan_for_any_editor(build, server, tmp_path):
    from skimage import data

    class Swaps(Editor):
        def edit(self, job):
            pixels = np.array(job.image)
            is_red = pixels[..., :1] > 2.0 * pixels[..., 1:2]
            return np.where(is_red & (np.array(job.mask_image)[..., None] > 0), pixels[..., ::-1], pixels)

    row = {"image": scenes.save(data.coffee(), tmp_path / "cup.png"), "question": "What color is the cup?"}
    server.behave = lambda request: {"red": 0.97}
    rows = [row | {"choices": ["red", "blue"], "answer": "red"}]
    build(rows, test_pairs=0, planner="facebook/detr-resnet-50", editor=Swaps(), attempts=1)
    [case] = Run(tmp_path / "run").cases()
    assert case.plan.recolouring and case.attempt.window.size != case.size and case.attempt.change.changed > 0.01


def test_the_documented_reader_reads_sources_and_keeps_protecting_without_its_code(mine, quick, tmp_path):
    def xml(name, numbers):
        options = "".join(f"<option>{colour}</option>" for colour in scenes.RGB)
        rows = [item(tmp_path, n, "blue") for n in numbers]
        names = "id", "image", "answer", "edited_image", "edited_answer"
        starts = ["<item " + " ".join(f'{name}="{row[name]}"' for name in names) + ">" for row in rows]
        texts = [
            f"{start}<question>{row['question']}</question>{options}</item>"
            for start, row in zip(starts, rows, strict=True)
        ]
        (tmp_path / name).write_text(f"<items>{''.join(texts)}{'<item/>' * (name == 'a.xml')}</items>")
        return tmp_path / name

    funnel = mine(xml("a.xml", [1, 2]), "reader.toml", protect=xml("bench.xml", [2, 3]), **quick)
    assert funnel.lost == {"part_error": 1, "leaked_question": 1} and "mine.py:Xml" in funnel.first_errors[0]
    (tmp_path / "mine.py").unlink()
    assert mine([item(tmp_path, 3, "blue", question="Which?")]).lost["leaked_photo"] == 1
    assert [part["role"] for part in manifest(tmp_path)["parts"]] == ["reader"]
    xml("bench.xml", [1, 2, 3])
    with pytest.raises(InputError, match=r"bench\.xml has changed"):
        crossworld.regenerate_splits(tmp_path / "run", test_pairs=0)


def test_items_from_memory_give_the_same_pairs_as_a_file(mine, quick, server, tmp_path):
    rows = [item(tmp_path, n) for n in range(2)]
    crossworld.build(write_rows(tmp_path / "items.jsonl", rows), tmp_path / "from-file", **quick)
    pictures = (tmp_path / "photo-0.png").read_bytes(), Image.open(tmp_path / "photo-1.png")

    def items():
        return iter([*(row | {"image": picture} for row, picture in zip(rows, pictures, strict=True)), "no dict"])

    assert mine(items(), **quick).lost == {"bad_row": 1}
    ours, theirs = (crossworld.load_release(tmp_path / name) for name in ("run", "from-file"))
    assert [one.image_a.read_bytes() for one in ours] == [one.image_a.read_bytes() for one in theirs]
    server.requests.clear()
    assert mine(items()).kept == 2 and server.requests == []


def test_no_run_and_no_release_causes_code_to_be_loaded(mine, quick, command, tmp_path, monkeypatch):
    rows = [item(tmp_path, n) for n in range(2)]
    (tmp_path / "both.toml").write_text((tmp_path / "editor.toml").read_text() + (tmp_path / "filter.toml").read_text())
    mine(rows, "both.toml", **{name: value for name, value in quick.items() if name != "editor"})
    monkeypatch.chdir(run := tmp_path / "run")
    (tmp_path / "mine.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    shutil.copy(tmp_path / "mine.py", run)
    assert (
        crossworld.regenerate_splits(run, test_pairs=1).kept == 2 and crossworld.audit(run, tmp_path / "audit").passed
    )
    assert crossworld.export(run, "verl", tmp_path / "verl") and manifest(tmp_path)["parts"]
    result = command("build-train", tmp_path / "items.jsonl", "--out", run)
    assert result.exit_code == 2 and "built with mine.py:RedToBlue and mine.py:NoWord" in result.stderr
    with pytest.raises(InputError, match="never loads code"):
        mine(rows)

    state = json.loads((run / "run.json").read_text()) | {"parts": []}
    for editor in ("mine.py:RedToBlue", {"model": quick["editor"], "use": "mine.py:RedToBlue"}, {"part": "mine.py:X"}):
        state["settings"] |= {"editor": editor, "filters": ["mine.py:NoWord"]}
        (run / "run.json").write_text(json.dumps(state))
        with pytest.raises(crossworld.CrossworldError):
            mine(rows)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"filters": [NoWord]}, r"as in NoWord\(\)"),
        ({"filters": [lambda pair: None]}, "an object of a subclass"),
        ({"filters": [Painter()]}, "subclass of Filter"),
        ({"filters": Filter()}, "must have a method check or check_batch"),
        ({"editor": NoWord("x")}, "subclass of Editor"),
        ({"filter": [NoWord("x")]}, "Did you mean filters"),
        ({"editor": [Painter()]}, "only one"),
        ({"planner": Painter()}, "subclass of Planner"),
    ],
)
def test_a_part_in_the_wrong_shape_or_place_is_refused_before_any_work(
    build, server, tmp_path, settings, said, monkeypatch
):
    monkeypatch.undo()  # of the borrowing
    with pytest.raises(InputError, match=said):
        build([item(tmp_path, 1)], test_pairs=0, **settings)
    assert server.requests == server.trials == []


def test_use_overrides_the_guess_from_the_architecture(tiny):
    from crossworld.gen.editors import kind_of

    assert [kind_of(tiny("klein", use=use)).use for use in (None, "diffusion")] == ["klein", "diffusion"]
    assert tiny("klein").identity != tiny("klein", use="diffusion").identity
    with pytest.raises(crossworld.CrossworldError, match="must be one of served, recolour"):
        kind_of(tiny("klein", use="kline"))


def test_models_are_freed_when_the_build_returns(mine, served, tmp_path, monkeypatch):
    monkeypatch.undo()  # of the borrowing
    mine([item(tmp_path, 1, "blue")], **served)
    assert sys.modules["crossworld.models.memory"].memory._loaded == {}
