"""A run and its release in format version 1, which every later version must open. Never make the archive anew."""

import json
import tarfile
from pathlib import Path

import pytest
from support.scenes import read_rows, write_rows

import crossworld
from crossworld.app.review.index import PairIndex
from crossworld.release.exports import FORMS
from crossworld.run.folder import Run


@pytest.fixture
def run(tmp_path):
    with tarfile.open(Path(__file__).with_name("version-1.tar.xz")) as archive:
        archive.extractall(tmp_path, filter="data")
    return Run(tmp_path / "run")


def test_its_release_opens(run, tmp_path):
    assert crossworld.validate(run.release) == []
    pairs = crossworld.load_release(run.release)
    assert {pair.source_id: pair.option(pair.answer_b) for pair in pairs} == {
        "item-1": "blue",
        "item-2": "green",
        "item-3": "blue",
    }
    [pair] = (pair for pair in pairs if pair.split == "test")
    replies = [{"pair_id": pair.id, "member": member, "model_answer": pair.answer_a} for member in "AB"]
    assert crossworld.score(run.release, write_rows(tmp_path / "replies.jsonl", replies)).cwfr == 100


def test_its_release_exports_in_every_form_with_its_own_account_of_itself(run, tmp_path):
    trust = (run.release / "README.md").read_text().partition("## How far to trust it")[2].partition("## Files")[0]
    for form in FORMS:
        *tables, card = crossworld.export(run.release, form, tmp_path / form)
        assert tables and trust in card.read_text() and "license: other\n" in card.read_text()


def test_its_ledger_and_reviews_open_and_are_applied(run):
    shelf = PairIndex(run)
    assert {shelf.case(card).id: shelf.reviews.verdict(card.key) for card in shelf.entries} == {
        "item-1": "accept",
        "item-2": None,
        "item-3": "reject",
        "wrong": None,
    }
    funnel = crossworld.regenerate_splits(run.folder, test_pairs=1)
    assert (funnel.train, funnel.test, funnel.lost["rejected_in_review"]) == (1, 1, 1)


def build_again(run, server):
    alpha, beta, painter = ({"model": f"{server.url}#{name}", "revision": "1"} for name in ("alpha", "beta", "painter"))
    models = {"profile": "gpu", "planner": alpha, "editor": painter, "verifiers": [alpha, beta]}
    return crossworld.build(run.folder.parent / "items.jsonl", run.folder, **models, checks={"closer_look": False})


def revisions(run):
    return [model["revision"] for model in json.loads((run.release / "manifest.json").read_text())["models"]]


def pictures(run):
    return {(path.name, path.read_bytes()) for path in run.release.rglob("*.jpg")}


def seeds(run):
    return {row["seed"] for row in read_rows(run.release / "qc.jsonl")}


def test_its_plans_edits_and_scores_are_not_made_again(run, server):
    before = pictures(run)
    assert build_again(run, server).kept == 2
    assert server.requests == []
    assert len(pictures(run)) == 4 and pictures(run) <= before
    assert set(revisions(run)) == {"1"}


def test_the_manifest_keeps_its_fields_and_their_order(run, server):
    before = json.loads((run.release / "manifest.json").read_text())
    build_again(run, server)
    after = json.loads((run.release / "manifest.json").read_text())
    assert list(after["settings"]) == list(before["settings"]) and "parts" not in after


def test_its_served_editor_got_no_seed_and_its_addresses_are_no_revisions(run, server):
    crossworld.regenerate_splits(run.folder, test_pairs=0)
    assert set(revisions(run)) == {"not known"} and seeds(run) == {-1}
    build_again(run, server)  # the editor would get seeds now, but its edits are the old ones
    assert seeds(run) == {-1} and server.requests == []


@pytest.mark.parametrize("name", ["run.json", "release/manifest.json"])
def test_a_later_version_is_refused_by_name(run, name):
    path = run.folder / name
    path.write_text(json.dumps(json.loads(path.read_text()) | {"format_version": 2}))
    with pytest.raises(crossworld.CrossworldError, match="format version 2"):
        crossworld.regenerate_splits(run.folder, test_pairs=1)
