"""What a second command does to the pairs and the settings of the first."""

import json
import shutil

import pytest
from support import scenes, stand_in
from support.scenes import contents, item, read_rows, write_rows

import crossworld
from crossworld.config import load_settings
from crossworld.filters import fidelity
from crossworld.reasons import Reason, Stop
from crossworld.run.folder import Run
from crossworld.run.reviews import Review, Reviews

pytestmark = pytest.mark.usefixtures("borrowing")

QUICK = {"checks": {"evidence": False, "fidelity": False, "closer_look": False}}
ALL_TRAIN = QUICK | {"test_pairs": 0}


def shipped(tmp_path, split=None):
    return sorted(pair.question for pair in crossworld.load_release(tmp_path / "run", split))


def decide(tmp_path, name, verdict):
    run = Run(tmp_path / "run")
    Reviews(run.reviews).add(Review(pair=next(c for c in run.cases() if c.id == name).pair_key, verdict=verdict))


def without_id(row):
    return {name: cell for name, cell in row.items() if name != "id"}


@pytest.mark.parametrize("name", [lambda place: {}, lambda place: {"id": place}, lambda place: {"id": f"q{place}"}])
def test_a_files_next_batch_and_new_rows_on_top_lose_no_pair(build, tmp_path, name):
    rows = [without_id(item(tmp_path, n, "blue")) for n in range(5)]
    for batch, total in ((rows[:2], 2), (rows[2:4], 4), ([rows[4], *rows[2:4]], 5)):
        funnel = build([row | name(place) for place, row in enumerate(batch)], **ALL_TRAIN)
        assert (funnel.train, funnel.departures) == (total, [])


def test_a_next_batch_with_the_same_ids_and_question_is_no_correction(build, tmp_path):
    for first in (0, 2):
        rows = [item(tmp_path, first + n, "blue", id=f"q{n}", question="What color is it?") for n in range(2)]
        assert build(rows, **ALL_TRAIN).train == first + 2


def test_new_questions_and_new_edits_for_the_same_photos_are_no_corrections(build, tmp_path):
    build([without_id(item(tmp_path, n, "blue")) for n in range(2)], **ALL_TRAIN)
    assert build([without_id(item(tmp_path, n, "green")) for n in range(2)]).train == 4
    assert build([without_id(item(tmp_path, n, "blue", question=f"Which hue has {n}?")) for n in range(2)]).train == 6


@pytest.mark.parametrize("keep_id", [dict, without_id])
@pytest.mark.parametrize("move", [shutil.move, shutil.copytree])
@pytest.mark.parametrize("correction", [{"question": "Which color has it?"}, {"choices": ["red", "blue", "pink"]}])
def test_a_row_that_is_corrected_in_a_moved_source_replaces_its_pair(build, tmp_path, keep_id, move, correction):
    (folder := tmp_path / "data").mkdir()
    rows = [keep_id(item(folder, n, "blue")) for n in range(3)]
    build([], source=write_rows(folder / "a.jsonl", rows), **ALL_TRAIN)
    move(folder, tmp_path / "moved")
    rows[1] |= correction
    funnel = build([], source=write_rows(tmp_path / "moved/a.jsonl", rows))
    assert (funnel.items, funnel.train) == (3, 3)
    assert [(one.number, one.cause) for one in funnel.departures] == [(2, "corrected")]
    assert "1 earlier train pair is gone, as a row" in funnel.notes[-1]
    assert read_rows(tmp_path / "run/departures.jsonl") == [one.model_dump() for one in funnel.departures]


def test_a_file_that_is_renamed_and_corrected_replaces_its_pair(build, tmp_path):
    row = without_id(item(tmp_path, 1, "blue"))
    build([], source=(first := write_rows(tmp_path / "a.jsonl", [row])), **ALL_TRAIN)
    first.unlink()
    assert [one.cause for one in build([row | {"choices": ["red", "blue"]}]).departures] == ["corrected"]


def test_a_corrected_test_pair_stays_until_the_next_draw_and_never_enters_train(build, ledger, tmp_path):
    rows = [item(tmp_path, n, "blue") for n in range(5)]
    build(rows, **QUICK)
    before = shipped(tmp_path, "test")
    row = next(row for row in rows if row["question"] in before)
    row["question"] = "Which color has it?"
    for _ in range(2):
        assert f"although a row was corrected: {row['id']}" in build(rows).notes[-1]
    assert shipped(tmp_path, "test") == before
    assert [one.cause for one in crossworld.regenerate_splits(tmp_path / "run", test_pairs=0).departures] == [
        "corrected"
    ]
    build(rows)
    assert shipped(tmp_path) == sorted(row["question"] for row in rows)


def test_protecting_a_copy_of_the_runs_test_split_leaves_it_as_it_is(build, tmp_path):
    rows = [item(tmp_path, n, "blue") for n in range(5)]
    build(rows, test_pairs=2, **QUICK)
    release = tmp_path / "run/release"
    before = (release / "test.jsonl").read_bytes(), contents(release / "test")
    shutil.copytree(release, tmp_path / "published")
    for protect in (tmp_path / "run", release / "test.jsonl", tmp_path / "published/test.jsonl"):
        funnel = build(rows, protect=protect)
        assert funnel.train == 3 and ((release / "test.jsonl").read_bytes(), contents(release / "test")) == before
    assert "2 test pairs occur in a protected set" in funnel.notes[-1]
    assert "which holds 2 of its pairs" in (release / "README.md").read_text()
    funnel = crossworld.regenerate_splits(tmp_path / "run", test_pairs=1)
    assert (funnel.kept, [one.cause for one in funnel.departures]) == (3, ["leaked_photo"] * 2)


@pytest.mark.parametrize("first", [{"test_pairs": 0}, {"limit": 2}])
def test_a_later_build_moves_no_train_pair_to_test_unasked(build, tmp_path, first):
    rows = [item(tmp_path, n, "blue") for n in range(5)]
    assert build(rows, **first, **QUICK).test == 0
    assert build(rows).test == 0
    assert build(rows, test_pairs=1).test == 1


def test_a_first_build_that_was_cut_short_remembers_its_test_size(build, server, tmp_path):
    rows = [item(tmp_path, n, "blue") for n in range(5)]
    server.behave = lambda request: 400
    assert build(rows, test_pairs=0, **QUICK).kept == 0
    server.behave = stand_in.sensible
    assert build(rows).train == 5


def test_a_bare_rerun_keeps_every_setting_that_shapes_the_release(build, server, tmp_path, capsys):
    rows = [item(tmp_path, n, "blue", question="What color?", choices=["red", "blue", str(n)]) for n in range(4)]
    source = write_rows(tmp_path / "a.jsonl", [{"ask": row.pop("question")} | row for row in rows])
    told = {"leakage": {"questions": "question+options"}, "seed": 7, "world_a_resolution": "native"}
    build([], source=source, columns={"question": "ask"}, test_pairs=1, **told, **QUICK)
    before, _, _ = contents(tmp_path / "run"), server.requests.clear(), capsys.readouterr()
    assert crossworld.build(source, tmp_path / "run").train == 3
    assert contents(tmp_path / "run") == before and server.requests == []
    assert "leakage.questions = question+options" in capsys.readouterr().err
    funnel = crossworld.build(source, tmp_path / "run", leakage={"questions": "question"})
    assert [one.cause for one in funnel.departures] == ["overlaps_test"] * 3
    assert "leakage.questions was question+options" in capsys.readouterr().err


def test_a_models_options_stay_with_that_model_and_another_profile_brings_its_own(build, served, tmp_path):
    build([item(tmp_path, 1, "blue")], editor={"model": served["editor"], "options": {"steps": 2}}, seed=3, **QUICK)
    out = tmp_path / "run"
    assert load_settings(out=out, editor=served["editor"]).editor.options == {"steps": 2}
    assert load_settings(out=out, editor="other").editor.options == {}
    assert load_settings(out=out, profile="cpu") == load_settings(
        out=out.with_name("new"), profile="cpu", seed=3
    ).model_copy(update={"out": out})


def test_a_model_error_costs_no_pair_even_where_its_row_has_a_duplicate(build, server, tmp_path):
    rows = [item(tmp_path, 1, "blue"), item(tmp_path, 1, "blue", id="again")]
    build(rows, **ALL_TRAIN)
    server.behave = lambda request: 400
    for flags in ({}, {"drop_earlier": True}):
        funnel = build(rows, checks={"fidelity": True}, **flags)
        assert (funnel.train, funnel.lost) == (1, {"model_error": 1, "duplicate": 1})


def test_a_test_pair_that_is_rejected_and_accepted_again_returns_to_test(build, ledger, tmp_path):
    rows = [item(tmp_path, n, "blue") for n in range(5)]
    build(rows, **QUICK)
    table = (tmp_path / "run/release/test.jsonl").read_bytes()
    name = next(name for name, row in ledger().items() if row["split"] == "test")
    decide(tmp_path, name, "reject")
    relative = item(tmp_path, int(name[-1]), "green", id="relative", question="Which hue is that?")
    for source in (rows, [*rows, relative]):
        funnel = build(source, drop_earlier=True)
        assert (funnel.train, funnel.test) == (4, 0)
    decide(tmp_path, name, "accept")
    assert build(rows).train == 4 and (tmp_path / "run/release/test.jsonl").read_bytes() == table


def test_a_pair_that_an_earlier_version_took_out_of_an_unknown_split_stays_out_of_train(build, ledger, tmp_path):
    rows = [item(tmp_path, n, "blue") for n in range(5)]
    build(rows, test_pairs=2, **QUICK)
    name = next(name for name, row in ledger().items() if row["split"] == "test")
    as_it_was_written = {"split": None, "test_order": None, "stop": {"reason": "rejected_in_review"}}
    lines = [row | as_it_was_written if row["id"] == name else row for row in ledger().values()]
    write_rows(tmp_path / "run/ledger.jsonl", lines)
    for verdict in ("reject", "accept"):
        decide(tmp_path, name, verdict)
        assert build(rows).train == 3


@pytest.mark.parametrize("edit", ["blue", None])
def test_a_rejected_pair_stays_out_however_it_is_spelt(build, ledger, tmp_path, edit):
    row = item(tmp_path, 1, edit)
    build([row], **ALL_TRAIN)
    seed = ledger()["item-1"]["attempts"][0]["seed"]
    decide(tmp_path, "item-1", "reject")
    build([item(tmp_path, 2, "blue")], drop_earlier=True)
    for question in ("What color is disc number 1 ?", "what color is disc number 1"):
        assert build([row | {"question": question}]).lost == {"rejected_in_review": 1}
        assert ledger()["item-1"]["attempts"][0]["seed"] == seed
    decide(tmp_path, "item-1", "accept")
    build([row | {"question": question}])
    assert question in shipped(tmp_path)


def test_a_pair_whose_failed_attempts_were_dropped_meets_a_new_check(build, server, tmp_path, monkeypatch):
    def fails_at_first(request):
        is_first_plan = "You plan" in request.text and "failed" not in request.text
        if request.model == "painter" and "green" in request.text:
            return request.pictures[0]
        return stand_in.plan(request, "green") if is_first_plan else stand_in.sensible(request)

    server.behave, rows = fails_at_first, [item(tmp_path, 1)]
    assert build(rows, attempts=2, drop_rejected_images=True).by_attempt == {2: 1}
    before, _ = (tmp_path / "run/ledger.jsonl").read_bytes(), server.requests.clear()
    assert build(rows).kept == 1 and server.requests == []
    after = json.loads((tmp_path / "run/ledger.jsonl").read_bytes())
    timeless = {"seconds": 0, "seconds_by_step": {}}
    assert after | timeless == json.loads(before) | timeless
    monkeypatch.setattr(fidelity, "fidelity_verdict", lambda *_: Stop(reason=Reason.CAPTION))
    assert build(rows).lost == {"caption": 1}


def test_a_photo_that_is_changed_in_place_replaces_its_pair(build, tmp_path):
    rows = [item(tmp_path, 1)]
    build(rows, **QUICK)
    scenes.save(scenes.scene(2), tmp_path / rows[0]["image"])
    assert [one.cause for one in build(rows).departures] == ["corrected"]
