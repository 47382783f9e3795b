"""The store of a build that version 0.5.0 never finished. Its models saw the whole canvas. Never make it anew."""

import tarfile
from pathlib import Path

from support.scenes import item, read_rows, write_rows

import crossworld
from crossworld.system import files

WORLD_B = "f969aff6a8dd9b943d13f61c13a76a857ce3d85ae434ce653846d64444a1d45a"


def test_its_results_are_not_made_again_and_only_a_new_photo_is_shown_without_padding(server, tmp_path):
    with tarfile.open(Path(__file__).with_name("version-0.5-store.tar.xz")) as archive:
        archive.extractall(tmp_path, filter="data")
    (tmp_path / "run/run.json").write_text('{"format_version": 1}')
    source = write_rows(tmp_path / "items.jsonl", [*read_rows(tmp_path / "items.jsonl"), item(tmp_path, 2)])
    alpha, beta, painter = ({"model": f"{server.url}#{name}", "revision": "1"} for name in ("alpha", "beta", "painter"))
    models = {"profile": "gpu", "planner": alpha, "editor": painter, "verifiers": [alpha, beta]}

    funnel = crossworld.build(source, tmp_path / "run", **models, test_pairs=0)

    assert (funnel.by_attempt, funnel.lost) == ({1: 1, 2: 1}, {"world_a_wrong": 1})
    assert files.checksum(tmp_path / "run/release/train/idx1_edited.jpg") == WORLD_B
    assert all("number 2?" in request.text for request in server.requests if "What color" in request.text)
    assert [request.model for request in server.requests].count("painter") == 1
    assert sum("The order was" in request.text for request in server.requests) == 2  # one pair's two orders
    assert ["shown_size" in row for row in read_rows(tmp_path / "run/ledger.jsonl")] == [False, False, True]
