"""What a build reads, decodes and compares, it does once, and on a worker if it has several."""

import base64
from collections import Counter
from unittest.mock import Mock

import pytest
from support.scenes import item, write_rows

from crossworld.app import reports
from crossworld.config import load_settings
from crossworld.errors import InputError
from crossworld.filters.leakage.matcher import views, walks
from crossworld.flows.build import intake, joining
from crossworld.flows.build_train import build_train
from crossworld.flows.executors.in_process import Executor
from crossworld.flows.regenerate_splits import regenerate_splits
from crossworld.release import validate
from crossworld.run.folder import Run
from crossworld.run.store import Store
from crossworld.sources import Reading


class TwoWorkers(Executor):
    count = 2


def test_the_driver_decodes_nothing_for_the_split_and_no_look_is_taken_twice(served, tmp_path, monkeypatch):
    source = write_rows(tmp_path / "items.jsonl", [item(tmp_path, n, "blue") for n in range(3)])
    checks = {"evidence": False, "fidelity": False, "closer_look": False}
    settings = load_settings(**served, source=source, out=tmp_path / "run", test_pairs=1, checks=checks)
    looks, look = Counter(), walks.Look

    def counted(ours, row, theirs, column):
        looks[ours.name(row), theirs.name(column)] += 1
        return look(ours, row, theirs, column)

    def forbid_decoding(*arguments):
        monkeypatch.setattr(views, "load", Mock(side_effect=AssertionError))
        monkeypatch.setattr(validate, "images", Mock(read_bytes=validate.images.read_bytes, spec=["read_bytes"]))
        return joining.join_with_earlier(*arguments)

    monkeypatch.setattr(walks, "Look", counted)
    monkeypatch.setitem(build_train.__globals__, "join_with_earlier", forbid_decoding)
    assert build_train(settings, TwoWorkers(), reports).test == 1
    assert regenerate_splits(Run(tmp_path / "run"), 2, None, 1, {}, reports).test == 2
    assert set(looks.values()) == {1}


@pytest.mark.parametrize(("embeds", "pairs", "reads"), [(False, 1, 1), (True, None, 1), (True, 1, 2)])
def test_a_source_is_read_once_unless_few_of_its_embedded_images_may_be_needed(
    tmp_path, monkeypatch, embeds, pairs, reads
):
    rows = [item(tmp_path, n, size=(64, 48)) for n in range(3)]
    photos = [(tmp_path / row["image"]).read_bytes() for row in rows]
    if embeds:
        rows = [row | {"image": base64.b64encode(photo).decode()} for row, photo in zip(rows, photos, strict=True)]
    settings = load_settings(source=write_rows(tmp_path / "items.jsonl", [*rows, {"question": "Where?"}]), pairs=pairs)
    calls, source, store = [], Reading.source, Store(tmp_path / "store")
    monkeypatch.setattr(Reading, "source", lambda *arguments: calls.append(1) or source(*arguments))
    sources = intake.Sources(settings, store, tmp_path)
    assert store.root.exists() == (embeds and not pairs)
    *cases, last = sources.read()
    assert [case.task.image.read_bytes() for case in cases] == photos and "items.jsonl" in last.stop.detail
    assert len(calls) == reads


def test_a_refused_source_leaves_nothing_behind_and_an_earlier_run_whole(tmp_path):
    (source := tmp_path / "items.parquet").write_bytes(b"PAR1 and no more")
    with Run(tmp_path / "earlier").claim() as earlier:
        kept = Store(earlier.store).keep_source_image(b"a photo")
    (tmp_path / "empty").mkdir()
    for out in ("new/run", "empty", "earlier"):
        with pytest.raises(InputError, match=r"items\.parquet"):
            build_train(load_settings(source=source, out=tmp_path / out), Executor(), reports)
    assert not (tmp_path / "new").exists() and not list((tmp_path / "empty").iterdir())
    assert kept.exists() and earlier.state()
