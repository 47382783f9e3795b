import json
from collections import Counter
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import scenes, stand_in
from support.scenes import item, write_rows

from crossworld.app.evaluation.judge.labelled import Sample
from crossworld.app.evaluation.judge.trust import per_item
from crossworld.app.evaluation.judge.tuning import halves
from crossworld.config import load_settings
from crossworld.rates import Rate
from crossworld.records import Case
from crossworld.run.reviews import Review, Reviews

pytestmark = pytest.mark.usefixtures("borrowing")


@pytest.fixture
def judge(command, config, tmp_path):
    def run(*arguments):
        result = command("judge", "pairs", *arguments, "--config", config, "--out", tmp_path / "judged")
        return result, json.loads(path.read_text()) if (path := tmp_path / "judged/pairs.json").exists() else None

    return run


def labelled(tmp_path, count):
    rows = [item(tmp_path, n, ("blue", "green")[n % 2], expect="keep") for n in range(count)]
    return [*rows, rows[0] | {"id": "bad", "edited_answer": "yellow", "expect": "reject: another option"}]


def test_each_kind_is_made_and_counted_and_a_rerun_asks_nothing(judge, server, tmp_path):
    source = write_rows(tmp_path / "edits.jsonl", labelled(tmp_path, 2))
    result, report = judge(source)
    assert result.exit_code == 0 and "half_done" in result.stdout
    kinds = report["build"]["kinds"]
    assert Counter(rate["total"] for rate in kinds.values()) == {2: 7, 1: 1}
    assert (report["build"]["recall"]["count"], report["build"]["false_accepts"]["count"]) == (2, 0)
    assert report["panel"]["kinds"]["smeared"]["count"] + report["panel"]["kinds"]["half_done"]["count"] > 0
    assert set(report["verifiers"]) == {"alpha", "beta"} and set(report["categories"]) == {"color"}
    server.requests.clear()
    assert judge(source)[1] == report and server.requests == []


def test_tuning_tightens_until_the_precision_is_reached_and_a_build_takes_its_file(judge, server, tmp_path):
    def gullible(request):
        reply = stand_in.sensible(request)
        return {"yellow": 0.85} if reply == {"yellow": 0.97} else reply

    server.behave = gullible
    rows = [
        item(tmp_path, n, edit, expect=expect)
        for n in range(2)
        for edit, expect in (("blue", "keep"), ("yellow", "reject"))
    ]
    _, report = judge(write_rows(tmp_path / "edits.jsonl", rows), "--negatives", 0, "--precision", 0.99)
    assert report["build"]["false_accepts"]["count"] == 2
    assert report["tuning"]["reached"] and report["tuning"]["tested"]["false_accepts"]["count"] == 0
    settings = load_settings(tmp_path / "judged/precision-99.toml")
    assert (
        settings.checks.model_dump() == report["tuning"]["checks"] != load_settings(profile="gpu").checks.model_dump()
    )
    assert settings.verifiers[1].model.endswith("#beta")


def test_no_settings_are_written_for_a_precision_out_of_reach(judge, tmp_path):
    rows = [item(tmp_path, n // 2, ("blue", "green")[n % 2], expect=("keep", "reject")[n % 2]) for n in range(4)]
    result, _ = judge(write_rows(tmp_path / "edits.jsonl", rows), "--negatives", 0)
    assert "not reached" in result.stdout and not list((tmp_path / "judged").glob("*.toml"))


def test_a_release_and_a_runs_reviews_are_labelled_pairs(judge, build, tmp_path):
    build([item(tmp_path, n, "blue") for n in range(2)], test_pairs=1)
    assert "review" in judge(tmp_path / "run")[0].stderr
    assert judge(tmp_path / "run/release/test.jsonl", "--negatives", 0)[1]["build"]["recall"]["total"] == 1
    for row, verdict in zip(scenes.read_rows(tmp_path / "run/ledger.jsonl"), ("accept", "reject"), strict=True):
        Reviews(tmp_path / "run/reviews.jsonl").add(Review(pair=Case.model_validate(row).pair_key, verdict=verdict))
    figures = judge(tmp_path / "run")[1]["build"]
    assert (figures["recall"]["count"], figures["kinds"]["known_bad"]["count"], len(figures["kinds"])) == (1, 1, 8)


def test_a_models_error_is_neither_an_accept_nor_a_refusal(judge, server, tmp_path):
    server.behave = lambda request: 500 if "number 1?" in request.text else stand_in.sensible(request)
    result, report = judge(write_rows(tmp_path / "edits.jsonl", labelled(tmp_path, 2)), "--negatives", 0)
    assert (result.exit_code, report["errors"], report["build"]["recall"]["total"]) == (1, 1, 1)


@pytest.mark.parametrize(
    ("change", "cause"), [({"expect": "maybe"}, "keep or reject"), ({"image": "gone.png"}, "gone.png")]
)
def test_a_bad_row_is_named(judge, tmp_path, change, cause):
    rows = labelled(tmp_path, 1)
    result, _ = judge(write_rows(tmp_path / "edits.jsonl", [rows[0], rows[1] | change]))
    assert result.exit_code == 2 and "line 2" in result.stderr and cause in result.stderr


def test_three_attempts_give_a_bad_edit_three_chances():
    cases = [SimpleNamespace(verified=n == 0, task=SimpleNamespace(question="?")) for n in range(6)]
    assert per_item([Sample(case, "caption") for case in cases], attempts=3).percent == 50


def test_outcomes_that_agree_within_a_photo_widen_the_interval():
    apart, together = (Rate.over_groups((n // size, n < 20) for n in range(100)) for size in (1, 10))
    assert apart == Rate.of(20, 100) and apart.interval == (13.34, 28.88)
    assert together.interval == Rate.of(2, 10).interval


@given(st.lists(st.tuples(st.integers(0, 6), st.sampled_from(["true", "caption"]))), st.integers())
def test_no_photo_is_both_tuned_and_tested_on(made, seed):
    tuning, testing = halves([Sample(None, kind, photo) for photo, kind in made], seed)
    assert len(tuning) + len(testing) == len(made)
    assert {one.photo for one in tuning}.isdisjoint(one.photo for one in testing)
    assert bool(testing) == (len({photo for photo, _ in made}) > 1)
