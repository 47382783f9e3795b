"""Verdicts on their way into a release: during a build, and across rebuilds and splits."""

import pytest
from starlette.testclient import TestClient
from support.scenes import item

import crossworld
from crossworld.app.review.server import server_for
from crossworld.flows.build import publish
from crossworld.run.folder import Run
from crossworld.run.reviews import Review, Reviews

pytestmark = pytest.mark.usefixtures("borrowing")


@pytest.fixture
def run(tmp_path):
    return Run(tmp_path / "run")


def decide(run, source_id, verdict):
    [case] = (case for case in run.cases() if case.id == source_id)
    Reviews(run.reviews).add(Review(pair=case.pair_key, verdict=verdict))


def card(run):
    return (run.release / "README.md").read_text()


def test_a_rejected_pair_leaves_at_the_next_build_or_split_until_that_is_undone(run, build, ledger, tmp_path):
    rows = [*(item(tmp_path, n, "blue") for n in range(4)), item(tmp_path, 4, "blue", edited_answer="green")]
    build(rows, test_pairs=2)
    in_test = next(name for name, row in ledger().items() if row["split"] == "test")
    decide(run, in_test, "reject")
    decide(run, "item-4", "accept")  # which the checks refused
    for _ in range(2):
        funnel = build(rows[::-1], test_pairs=2)
        assert (funnel.train, funnel.test, ledger()[in_test]["reason"]) == (2, 1, "rejected_in_review")
    assert crossworld.regenerate_splits(run.folder, test_pairs=1).kept == 3 and crossworld.validate(run.folder) == []
    assert "not checked by people" in card(run) and "The precision is not known" in card(run)
    decide(run, in_test, None)
    assert build(rows).kept == 4


def test_an_open_page_follows_builds_and_a_verdict_holds_for_the_pixels_seen(run, build, tmp_path, monkeypatch):
    rows = [item(tmp_path, n, "blue") for n in range(3)]
    build(rows, test_pairs=0)
    client = TestClient(server_for(run).config.app, base_url="http://127.0.0.1")
    first, second, third = sorted(run.cases(), key=lambda case: case.pair_key)

    def post(case, verdict):
        return client.post("/verdicts", json=[{"pair": case.pair_key, "verdict": verdict, "sampled": True}]).status_code

    def write_release_while_a_verdict_comes(*arguments, write=publish.write_release, **keywords):
        assert post(second, "accept") == 204 and third.task.question in client.get("/").text
        write(*arguments, **keywords)

    post(first, "reject")
    row = next(row for row in rows if row["id"] == first.id)
    row["id"] = "renamed"
    with monkeypatch.context() as patch:
        patch.setattr(publish, "write_release", write_release_while_a_verdict_comes)
        assert build(rows).lost == {"rejected_in_review": 1}
    assert "does not have them yet" in client.get("/result").text

    build(rows)
    assert "already have these verdicts" in client.get("/result").text
    assert "People saw 1 of the 2" in card(run) and "Precision: 50.0% (95% interval 33.3 to 66.7)" in card(run)

    post(third, "accept")
    build(rows)
    assert "saw and accepted all 2" in card(run) and "Precision before review: 66.7%" in card(run)

    row |= item(tmp_path, rows.index(row), "green", id="renamed")
    assert build(rows).kept == 3 and "People saw 2 of the 3" in card(run)
    assert post(first, "accept") == 409 and "green</b>" in client.get("/").text
