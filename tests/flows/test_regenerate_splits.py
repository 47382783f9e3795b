import json
import random
import shlex
from collections import Counter
from pathlib import Path
from unittest.mock import Mock

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import releases, scenes
from support.scenes import contents, item, read_rows
from typer.testing import CliRunner

import crossworld
from crossworld import regenerate_splits
from crossworld.app import cli
from crossworld.errors import CrossworldError, InputError
from crossworld.flows.build import publish
from crossworld.gen.options import balanced_orders
from crossworld.release.validate import validate
from crossworld.run.folder import Run
from crossworld.run.reviews import Review, Reviews

pytestmark = pytest.mark.usefixtures("borrowing")
QUICK = {"checks": {"evidence": False, "fidelity": False}}


def side(ledger, name):
    return {source_id for source_id, row in ledger().items() if row["split"] == name}


def outside_store(run):
    return {name: data for name, data in contents(run).items() if not name.startswith("store")}


@pytest.fixture
def finished(tmp_path_factory, tmp_path):
    return Run(releases.copy_of_run(tmp_path_factory, tmp_path / "run"))


def cropped_twin(folder, number):
    """Another question on a crop of photo `number`."""
    worlds = [
        scenes.save(scenes.scene(number, c)[20:220, 30:290], folder / f"crop-{number}-{c}.png") for c in ("red", "blue")
    ]
    fields = {"id": f"twin-{number}", "question": f"Which color has twin {number}?", "edited_answer": "blue"}
    return item(folder, number, image=worlds[0], edited_image=worlds[1], **fields)


def test_a_new_draw_calls_no_model_and_its_bytes_depend_on_the_seed_alone(build, ledger, server, tmp_path):
    build([item(tmp_path, n, "blue") for n in range(8)], **QUICK)
    run, first_test = tmp_path / "run", side(ledger, "test")
    server.requests.clear()
    funnel = regenerate_splits(run, test_pairs=4, seed=1)
    drawn, test = contents(run / "release"), side(ledger, "test")
    assert (funnel.train, funnel.test, validate(run)) == (4, 4, [])
    assert f"{len(test - first_test)} of the 4 test pairs were in train before" in funnel.notes[0]
    assert f"Train now holds {len(first_test - test)} pair" in funnel.notes[1]
    assert {pair["source_id"] for pair in json.loads((run / "splits/1.json").read_text())["test"]} == first_test
    letters = Counter((row["member"], row["response"]) for row in read_rows(run / "release/test.jsonl"))
    assert len(letters) == 8
    assert any("in test with other letters" in note for note in regenerate_splits(run, test_fraction=0.7, seed=2).notes)
    regenerate_splits(run, test_fraction=0.5, seed=1)
    assert contents(run / "release") == drawn and server.requests == []
    assert sorted(path.name for path in (run / "splits").iterdir()) == ["1.json", "2.json", "3.json"]


def test_the_sources_order_does_not_change_the_split(build, tmp_path):
    rows = [item(tmp_path, n, "blue") for n in range(4)]
    tests = []
    for out, source in ((tmp_path / "one", rows), (tmp_path / "other", rows[::-1])):
        build(source, out=out, test_pairs=2, **QUICK)
        tests.append({(r["source_id"], r["query"], r["response"]) for r in read_rows(out / "release/test.jsonl")})
    assert tests[0] == tests[1]


def test_near_copies_never_straddle_and_dropped_pairs_return_under_another_draw(build, ledger, tmp_path):
    build([row for n in range(3) for row in (item(tmp_path, n, "blue"), cropped_twin(tmp_path, n))], **QUICK)
    for seed, size in enumerate((1, 2, 3, 4)):
        funnel = regenerate_splits(tmp_path / "run", test_pairs=size, seed=seed)
        assert not {name[-1] for name in side(ledger, "test")} & {name[-1] for name in side(ledger, "train")}
        assert (funnel.test, funnel.train) == (size, 6 - size - size % 2)
        assert all(name in funnel.notes[-1] for name in side(ledger, None))


def test_later_builds_keep_the_test_split_and_protect_it(build, ledger, server, tmp_path):
    rows = [item(tmp_path, n, "blue") for n in range(5)]
    build(rows, **QUICK)
    [held_out], before = side(ledger, "test"), contents(tmp_path / "run/release/test")
    table, number = (tmp_path / "run/release/test.jsonl").read_bytes(), int(held_out[-1])
    later = [cropped_twin(tmp_path, number), item(tmp_path, 7, "blue", question=rows[number]["question"].upper())]
    later += [item(tmp_path, n, "blue") for n in range(10, 13)]
    snapshots = []
    for _ in range(2):
        funnel = build(later + rows, seed=5, **QUICK)
        snapshots.append(outside_store(tmp_path / "run"))
    assert (funnel.train, funnel.test, funnel.lost) == (7, 1, {"overlaps_test": 2}) and snapshots[0] == snapshots[1]
    assert contents(tmp_path / "run/release/test") == before
    assert (tmp_path / "run/release/test.jsonl").read_bytes() == table
    assert not any("twin" in request.text for request in server.requests)
    with pytest.raises(InputError, match="regenerate-splits"):
        build(rows, test_pairs=3)


def test_a_set_protected_later_also_clears_the_pairs_from_before(build, ledger, tmp_path):
    build([item(tmp_path, n, "blue") for n in range(2)], test_pairs=0, **QUICK)
    (held_out := tmp_path / "held-out").mkdir()
    scenes.save(scenes.scene(0)[10:, 10:], held_out / "copy.png")
    assert build([item(tmp_path, 5, "blue")], protect=held_out, **QUICK).lost == {"leaked_photo": 1}
    assert json.loads((tmp_path / "run/reports/leakage.json").read_text())["passed"]


def test_a_failed_audits_command_cleans_the_run_and_the_run_remembers_the_set(build, ledger, tmp_path, monkeypatch):
    rows, run = [item(tmp_path, n, "blue") for n in range(4)], tmp_path / "run"
    build(rows, test_pairs=2, **QUICK)
    for row in ledger().values():
        assert row["seconds"] == pytest.approx(sum(row["seconds_by_step"].values()))
        assert {"read photos", "compose", "verify B"} < row["seconds_by_step"].keys()
    in_train, stays_in_train = sorted(side(ledger, "train"))
    in_test, stays_in_test = sorted(side(ledger, "test"))
    leaks = [{"image": f"photo-{in_train[-1]}.png", "asks": "New?"}, {"asks": rows[int(in_test[-1])]["question"]}]
    bench = scenes.write_rows(tmp_path / "their $bench.jsonl", leaks)

    def audited():
        return crossworld.audit(run, tmp_path / "audit", bench, columns={"question": "asks"})

    [remedy] = audited().remedies
    saved = json.loads((tmp_path / "audit/leakage.json").read_text())
    assert [one["findings"].get("questions") for one in saved["comparisons"]] == [None, None, 1]
    assert "Leaks found in 2 pairs." in (tmp_path / "audit/leakage.html").read_text()
    assert "1 of train and 1 of test" in remedy.text and "--protect" in (tmp_path / "audit/leakage.html").read_text()
    monkeypatch.setattr(cli, "run_flow", lambda name, *given, **flags: getattr(crossworld, name)(*given, **flags))
    result = CliRunner().invoke(cli.app, shlex.split(remedy.command)[1:], catch_exceptions=False)
    assert result.exit_code == 0 and in_train in result.stdout and in_test in result.stdout
    assert (side(ledger, "train"), side(ledger, "test")) == ({stays_in_train}, {stays_in_test}) and audited().passed
    assert json.loads((run / "release/manifest.json").read_text())["protected"] == [bench.name]

    cleaned = outside_store(run)
    regenerate_splits(run, protect=bench)
    assert outside_store(run) == cleaned
    assert build(rows, **QUICK).lost == {"leaked_photo": 1, "leaked_question": 1}
    assert side(ledger, "test") == {stays_in_test}


def test_a_source_that_is_protected_later_gives_only_its_held_out_rows(build, tmp_path):
    rows = [item(tmp_path, n, "blue", split="train") for n in range(2)]
    build([*rows, item(tmp_path, 1, id="held", question="Another?", split="test")], test_pairs=0, **QUICK)
    funnel = regenerate_splits(tmp_path / "run", test_pairs=0, protect=tmp_path / "items.jsonl")
    assert funnel.lost == {"held_out": 1, "leaked_photo": 1} and not any(note[0] == "0" for note in funnel.notes)


def test_templated_questions_can_be_told_apart_by_their_options(build, tmp_path):
    extras = ["pink", "brown", "white", "black"]
    rows = [item(tmp_path, n, "blue", question="What color?", choices=["red", "blue", e]) for n, e in enumerate(extras)]
    with pytest.raises(InputError, match="train would be empty"):
        build(rows, test_pairs=1, **QUICK)
    assert build(rows, test_pairs=1, leakage={"questions": "question+options"}, **QUICK).train == 3
    assert regenerate_splits(tmp_path / "run", test_pairs=2).train == 2


def test_a_rerun_and_a_draw_that_fails_change_nothing(build, ledger, tmp_path, monkeypatch):
    rows = [item(tmp_path, n, "blue") for n in range(3)]
    build(rows, test_pairs=1, protect=scenes.write_rows(tmp_path / "bench.jsonl", [item(tmp_path, 9)]), **QUICK)
    before = outside_store(tmp_path / "run")
    build(rows, **QUICK)
    [held_out] = (f"photo-{name[-1]}.png" for name in side(ledger, "test"))
    for message, request in (
        ("only 3", {"test_pairs": 4}),
        ("are 3 color. None would fit", {"test_pairs": 2, "max_category_share": 0.5}),
        ("gone.jsonl", {"protect": tmp_path / "gone.jsonl"}),
        ("Every pair occurs", {"protect": tmp_path / "items.jsonl"}),
        ("No test pair would be left", {"protect": tmp_path / held_out}),
    ):
        with pytest.raises(InputError, match=message):
            regenerate_splits(tmp_path / "run", **request)
    for against, told in ((held_out, "--test-pairs 1 --protect"), ("items.jsonl", "Every pair leaks")):
        assert told in crossworld.audit(tmp_path / "run", tmp_path / "audit", tmp_path / against).lines[-1]
    monkeypatch.setattr(publish, "problems_of", lambda *_: ["broken"])
    with pytest.raises(CrossworldError, match="not put in place"):
        regenerate_splits(tmp_path / "run", test_pairs=2)
    assert outside_store(tmp_path / "run") == before


def test_a_users_files_outlive_the_release_and_none_that_may_hold_pairs_stays_in_it(finished, monkeypatch, capsys):
    staying = dict.fromkeys(("LICENSE", ".git/lfs/one.parquet", "assets/logo.png"), b"mine")
    leaving = dict.fromkeys(("README.md", "verl/train.parquet", "verl/reward.py", "train/idx9_edited.jpg"), b"mine too")
    for name, content in (staying | leaving).items():
        (finished.release / name).parent.mkdir(parents=True, exist_ok=True)
        (finished.release / name).write_bytes(content)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, "replace", Mock(side_effect=KeyboardInterrupt))  # in the middle of the swap
        regenerate_splits(finished.folder, test_pairs=1)
    with finished.claim():
        assert staying.items() < contents(finished.release).items() and validate(finished.release) == []
    assert contents(finished.set_aside) == {f"1/{name}": content for name, content in leaving.items()}
    assert "README.md, train/idx9_edited.jpg, verl." in capsys.readouterr().err


def test_a_review_is_applied_with_the_split_kept_and_does_not_block_cleaning(finished, monkeypatch):
    def test_split():
        return {case.number: case.test_order for case in finished.cases() if case.split == "test"}

    before = test_split()
    first, second, third, fourth = (case for case in finished.cases() if case.split == "test")
    Reviews(finished.reviews).add(Review(pair=first.pair_key, verdict="reject"))
    monkeypatch.setattr(cli, "run_flow", lambda name, *given, **flags: getattr(crossworld, name)(*given, **flags))
    result = CliRunner().invoke(cli.app, ["regenerate-splits", str(finished.folder)], catch_exceptions=False)
    assert test_split() | {first.number: first.test_order} == before != test_split()
    assert "against test (8, including those of 1 pair that a review took out)" in result.stdout

    Reviews(finished.reviews).add(*(Review(pair=case.pair_key, verdict="reject") for case in (second, third)))
    funnel = regenerate_splits(finished.folder, protect=fourth.task.image)
    assert (funnel.train, funnel.test) == (2, 0) and "no test pair is left" in funnel.notes[0]


@given(st.integers(1, 60), st.integers(2, 5), st.integers())
def test_letters_are_balanced_in_both_worlds(count, width, seed):
    options = tuple("vwxyz"[:width])
    pairs = {str(n): (options, tuple(random.Random(n).sample(options, 2))) for n in range(count)}
    orders = balanced_orders(pairs, seed)
    assert all(sorted(order) == list(options) for order in orders.values())
    for world in (0, 1):
        places = Counter(orders[key].index(answers[world]) for key, (_, answers) in pairs.items())
        assert max(places.values()) - min(places[place] for place in range(width)) <= 1
