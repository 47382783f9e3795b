import json
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image
from support import scenes, stand_in
from support.scenes import contents, item, read_rows

from crossworld import load_release
from crossworld.errors import InputError, ModelError
from crossworld.release.validate import validate
from crossworld.run.folder import Run

pytestmark = pytest.mark.usefixtures("borrowing")


def reasons(ledger):
    return {name: row["reason"] for name, row in ledger().items()}


def test_pairs_have_the_right_labels_and_differ_only_in_the_region(build, tmp_path):
    funnel = build([item(tmp_path, n) for n in range(5)])
    release = tmp_path / "run/release"
    assert (funnel.train, funnel.test) == (4, 1)
    assert validate(release) == []
    qc = {row["idx"]: row for row in read_rows(release / "qc.jsonl")}
    for row in read_rows(release / "train.jsonl"):
        trace, prompt = qc[row["extra_info"]["psr_ordinal"]], row["prompt"][0]["content"]
        a, b = (np.array(Image.open(release / row[world][0]["image"])) for world in ("images", "teacher_images"))
        assert a.shape == b.shape == (1024, 1024, 3)
        assert f"{row['reward_model']['ground_truth']}. {scenes.disc_colour(a)}\n" in prompt
        assert f"{trace['chosen_option']}. {scenes.disc_colour(b)}\n" in prompt
        x0, y0, x1, y1 = trace["region"]
        assert x1 - x0 < 320 and y1 - y0 < 320
        b[y0:y1, x0:x1] = a[y0:y1, x0:x1]
        assert (a == b).all()
    assert [row["member"] for row in read_rows(release / "test.jsonl")] == ["A", "B"]
    card = (release / "README.md").read_text()
    assert "model-verified" in card and "fail on world A are left out" in card
    assert not any(str(tmp_path).encode() in data or b"127.0.0.1" in data for data in contents(release).values())


def test_verifiers_see_neither_the_instruction_nor_the_options_in_one_order(build, server, tmp_path):
    build([item(tmp_path, 1)])
    asked = [r for r in server.requests if len(r.pictures) == 1 and r.text.startswith("Question: What color")]
    assert not any("Paint" in request.text for request in asked)
    assert {request.options["blue"] for request in asked if "Choices" in request.text} == set("ABCDE")
    assert {request.model for request in server.requests if "Paint the disc" in request.text} == {"painter", "beta"}


def test_a_second_run_calls_no_model_and_writes_the_same_bytes(build, server, tmp_path):
    rows = [item(tmp_path, 1), item(tmp_path, 2, "green"), item(tmp_path, 3, answer="blue"), item(tmp_path, 4)]
    assert build(rows).test == 1
    before, calls = contents(tmp_path / "run"), len(server.requests)
    build(rows, shard_size=1)
    assert len(server.requests) == calls
    assert contents(tmp_path / "run") == before


def test_a_changed_threshold_costs_no_model_time_and_a_changed_model_only_its_own(build, server, served, tmp_path):
    rows = [item(tmp_path, 1)]
    build(rows)
    server.requests.clear()
    stricter = build(rows, checks={"margin": 0.99})
    assert stricter.lost == {"world_a_wrong": 1} and any("1 earlier train pair is gone" in n for n in stricter.notes)
    assert server.requests == []
    assert build(rows, checks={"margin": 0.5}, verifiers=[served["verifiers"][0], f"{server.url}#gamma"]).kept == 1
    assert {request.model for request in server.requests} == {"gamma"}


def test_a_bad_row_or_image_costs_that_item_alone(build, ledger, tmp_path):
    rows = [item(tmp_path, n) for n in range(5)]
    rows[1]["image"], rows[3]["answer"] = "gone.jpg", "mauve"
    (tmp_path / "photo-2.png").write_bytes((tmp_path / "photo-2.png").read_bytes()[:900])
    funnel = build(rows)
    assert list(reasons(ledger).values()) == [None, "bad_image", "bad_image", "bad_row", None]
    assert [row["outcome"] for row in ledger().values()] == ["kept", "error", "error", "error", "kept"]
    assert "items.jsonl, line 2" in funnel.first_errors[0] and "gone.jpg" in funnel.first_errors[0]


def test_supplied_edits_are_rejected_for_their_true_reasons(build, ledger, server, tmp_path):
    moved = scenes.with_disc(scenes.ground(99), "blue")
    build(
        [
            item(tmp_path, 1, "blue", id="true"),
            item(tmp_path, 1, "blue", id="twin"),
            item(tmp_path, 1, "blue", id="other", edited_answer="green"),
            item(tmp_path, 2, "blue", id="same", edited_image="photo-2.png"),
            item(tmp_path, 3, "blue", id="new photo", edited_image=scenes.save(moved, tmp_path / "moved.png")),
            item(tmp_path, 4, "blue", id="black", edited_image=scenes.save(moved * 0, tmp_path / "black.png")),
        ]
    )
    assert reasons(ledger) == {
        "true": None,
        "twin": "duplicate",
        "other": "flipped_to_another_option",
        "same": "nothing_changed",
        "new photo": "too_much_changed",
        "black": "blank_edit",
    }
    assert not any(request.model == "painter" or "You plan" in request.text for request in server.requests)


@pytest.mark.parametrize(
    ("cue", "reply", "reason"),
    [
        ("cannot tell", {"cannot tell, or something else": 0.9}, "not_visible"),
        ("Someone was asked", {"yes": 0.9}, "old_answer_still_true"),
        ("Was that done", {"no": 0.9}, "unfaithful"),
        ("smears", {"no": 0.9}, "unrealistic"),
        ("a caption", {"yes": 0.9}, "caption"),
    ],
)
def test_each_check_of_the_gpu_profile_can_reject(build, server, tmp_path, cue, reply, reason):
    server.behave = lambda r: reply if cue in r.text and r.model == "beta" else stand_in.sensible(r)
    assert build([item(tmp_path, 1, "blue")]).lost == {reason: 1}


def test_with_no_judge_the_verifiers_are_asked_about_captions(build, server, tmp_path):
    def reads_blue_as_text(request):
        if "any text" in request.text:
            return {"yes" if scenes.disc_colour(request.pictures[0]) == "blue" else "no": 0.9}
        return stand_in.sensible(request)

    server.behave = reads_blue_as_text
    funnel = build([item(tmp_path, 1, "blue"), item(tmp_path, 2, "green")], checks={"fidelity": False})
    assert (funnel.kept, funnel.lost) == (1, {"caption": 1})


def test_world_a_can_ship_at_its_own_size(build, tmp_path):
    assert build([item(tmp_path, n) for n in range(2)], world_a_resolution="native", test_pairs=1).kept == 2
    row = read_rows(tmp_path / "run/release/test.jsonl")[0]
    assert (row["world_a_resolution"], Image.open(tmp_path / "run/release" / row["images"][0]).size) == (
        "native",
        scenes.SIZE,
    )


def test_a_narrow_lead_is_no_flip(build, server, tmp_path):
    def hesitant(request):
        reply = stand_in.sensible(request)
        return {"blue": 0.5, "red": 0.4} if reply == {"blue": 0.97} and request.model == "beta" else reply

    server.behave = hesitant
    assert build([item(tmp_path, 1, "blue")]).lost == {"weak_flip": 1}


def test_the_planner_hears_why_it_failed_and_the_last_attempt_takes_the_whole_photo(build, ledger, server, tmp_path):
    def behave(request):
        if request.model == "painter" and request.pictures[0].shape[1] < 1024:
            return request.pictures[0]
        if "You plan" in request.text and "failed" not in request.text:
            return '{"edit": "I would paint it blue."}'
        return stand_in.sensible(request)

    server.behave = behave
    assert build([item(tmp_path, 1, size=(1024, 768))]).by_attempt == {3: 1}
    attempts = ledger()["item-1"]["attempts"]
    assert [a["stop"] and a["stop"]["reason"] for a in attempts] == ["invalid_plan", "nothing_changed", None]
    assert [a["window"] for a in attempts] == [None, [316, 188, 708, 580], [0, 0, 1024, 768]]
    *_, crop_prompt, last_prompt = [request.text for request in server.requests if "You plan" in request.text]
    assert "only a close-up" in crop_prompt and "only a close-up" not in last_prompt
    assert "could not be used" in last_prompt and "the edit changed nothing" in last_prompt


@pytest.mark.parametrize(
    ("kind", "seen", "reason"),
    [("add", "blue", None), ("add", "red", "wrong_place"), ("recolour", "blue", "wrong_place")],
)
def test_an_edit_in_another_place_is_named_and_may_still_be_right(build, ledger, server, tmp_path, kind, seen, reason):
    def behave(request):
        if "You plan" in request.text:
            return json.dumps(json.loads(stand_in.plan(request, box=(50, 200, 250, 400))) | {"kind": kind})
        reply = stand_in.sensible(request)
        return {seen: 0.97} if isinstance(reply, dict) and "blue" in reply else reply

    server.behave = behave
    build([item(tmp_path, 1)], windows=False, attempts=1)
    assert reasons(ledger) == {"item-1": reason}
    page = (tmp_path / "run/reports/index.html").read_text()
    assert "another place than planned" in page and ledger()["item-1"]["attempts"][0]["edit"] in page


@pytest.mark.parametrize(("old", "new"), [("purple", "violet"), ("2", "two"), ("yes", "Yes."), ("dog", "a dog")])
def test_two_spellings_of_one_answer_make_no_pair(build, tmp_path, old, new):
    row = item(tmp_path, 1, "blue", choices=None, answer=old, edited_answer=new)
    assert build([row]).lost == {"unsuitable": 1}


def test_a_supplied_answer_keeps_its_letter_when_it_is_spelt_anew(build, server, tmp_path):
    def behave(request):
        reply = stand_in.sensible(request)
        return {option.title(): chance for option, chance in reply.items()} if "Red" in request.options else reply

    server.behave = behave
    build([item(tmp_path, 1, "blue", choices=None, answer="Red")])
    [pair] = load_release(tmp_path / "run")
    assert (pair.option(pair.answer_a), pair.option(pair.answer_b)) == ("Red", "Blue")


def test_the_planner_may_decline_and_may_invent_options(build, ledger, server, tmp_path):
    def behave(request):
        if "three other answers" in request.text:
            return '```json\n{"wrong": ["Blue", "Green.", "red disc", "none of the above"]}\n```'
        if "You plan" in request.text:
            return '{"decline": "it cannot be seen"}'
        return {"red disc": 0.97} if "red disc" in request.options else stand_in.sensible(request)

    server.behave = behave
    build([item(tmp_path, 1, question="What is in the middle?", choices=None, answer="red disc")])
    [row] = ledger().values()
    assert sorted(row["options"]) == ["blue", "green", "red disc"]
    assert (row["reason"], row["stop"]["detail"], len(row["attempts"])) == ("planner_declined", "it cannot be seen", 1)


def test_leaks_cost_no_model_call_and_the_run_remembers_what_it_protects(build, ledger, server, tmp_path):
    (folder := tmp_path / "held-out").mkdir()
    Image.fromarray(scenes.scene(1)[:, ::-1]).resize((500, 375)).save(folder / "mirrored.jpg", quality=60)
    test_row = {"image": scenes.save(scenes.ground(50), tmp_path / "t.png"), "question": "what COLOR is disc number 2"}
    test_set = scenes.write_rows(tmp_path / "test.jsonl", [test_row])
    rows = [item(tmp_path, n) for n in range(1, 8)]
    for flags in ({"protect": [folder, test_set]}, {}):
        funnel = build(rows, **flags)
        assert (funnel.train, funnel.test) == (5, 0)
        assert list(reasons(ledger).values())[:2] == ["leaked_photo", "leaked_question"]
    assert not any("number 1?" in request.text or "number 2?" in request.text for request in server.requests)


def test_an_earlier_release_can_be_protected(build, tmp_path):
    build([item(tmp_path, n) for n in range(5)], out=tmp_path / "first")
    rows = [item(tmp_path, n, question=f"Which color has disc {n}?") for n in range(6)]
    assert build(rows, protect=tmp_path / "first/release").lost == {"leaked_photo": 5}


def test_a_protected_set_that_cannot_be_read_stops_the_run(build, tmp_path):
    test_set = scenes.write_rows(tmp_path / "test.jsonl", [{"image": "gone.jpg", "question": "Why?"}])
    with pytest.raises(InputError, match=r"test.jsonl, line 1.*gone.jpg"):
        build([item(tmp_path, 1)], protect=test_set)
    assert build([item(tmp_path, 1)]).kept == 1


def test_pairs_stops_early_and_a_pilot_looks_ahead(build, ledger, server, tmp_path):
    rows = [item(tmp_path, n, "blue", answer="green" if n % 2 else "red") for n in range(20)]
    forecast = build(rows, limit=4).forecast
    assert (forecast.items, forecast.pairs) == (20, 10) and forecast.low < 10 < forecast.high and forecast.hours > 0
    assert build(rows, pairs=3).kept == 3
    assert list(ledger()) == [f"item-{n}" for n in range(5)]
    assert not any("number 10?" in request.text for request in server.requests)


def test_finished_pairs_are_not_dropped_unasked(build, ledger, tmp_path):
    rows = [item(tmp_path, n, "blue") for n in range(2)]
    build(rows)
    before = contents(tmp_path / "run/release")
    for smaller in ({"limit": 1}, {"pairs": 1}):
        assert "1 pair from an earlier command stays" in build(rows, **smaller).notes[0]
        assert contents(tmp_path / "run/release") == before
    (tmp_path / "photo-1.png").unlink()
    for _ in range(2):
        assert build(rows).errors == 1 and contents(tmp_path / "run/release") == before
    assert build(rows, limit=1, drop_earlier=True).kept == 1


def test_another_source_adds_to_the_run_and_pairs_keep_their_numbers(build, ledger, tmp_path):
    rows = [item(tmp_path, n, "blue") for n in range(4)]
    build(rows[:2], test_pairs=0)
    build([], source=scenes.write_rows(tmp_path / "more.jsonl", rows[2:3]), test_pairs=0)
    assert build([rows[3], rows[1], rows[0]], test_pairs=0).train == 4
    assert {name: row["number"] for name, row in ledger().items()} == {f"item-{n}": n + 1 for n in range(4)}


def test_an_item_that_changed_replaces_its_old_pair(build, ledger, tmp_path):
    rows = [item(tmp_path, 1, "blue")]
    build(rows)
    scenes.save(scenes.scene(1, "green"), tmp_path / rows[0]["edited_image"])
    funnel = build(rows)
    assert (funnel.items, funnel.lost) == (1, {"flipped_to_another_option": 1})


def test_a_failing_server_gives_errors_that_the_next_run_takes_up(build, server, tmp_path):
    rows = [item(tmp_path, n, "blue") for n in range(2)]
    server.behave = lambda request: 500 if "number 1?" in request.text else stand_in.sensible(request)
    assert build(rows).lost == {"model_error": 1}
    server.behave = stand_in.sensible
    assert build(rows).kept == 2


def test_a_model_that_cannot_be_loaded_stops_the_run_and_names_its_setting(build, server, tmp_path):
    (broken := tmp_path / "broken").mkdir()
    (broken / "model_index.json").write_text(json.dumps({"_class_name": "Flux2KleinPipeline"}))
    for editor in (broken, tmp_path / "nowhere"):
        with pytest.raises(ModelError, match=r"`editor`.*--editor"):
            build([item(tmp_path, 1)], editor=editor)
    assert server.requests == []


def test_verifiers_must_be_of_two_families_and_the_planner_is_no_judge(build, server, tmp_path):
    with pytest.raises(InputError, match="one model family"):
        build([item(tmp_path, 1)], verifiers=[f"{server.url}#Qwen/Qwen3-VL-8B", f"{server.url}#qwen2.5-vl"])
    with pytest.raises(InputError, match="must not judge"):
        build([item(tmp_path, 1)], judge=f"{server.url}#alpha")


def test_other_peoples_files_are_never_overwritten(build, tmp_path):
    with pytest.raises(InputError, match="not a Crossworld run"):
        build([item(tmp_path, 1)], out=tmp_path)


def test_a_second_command_on_one_folder_is_refused_by_name(build, tmp_path):
    with Run(tmp_path / "run").claim(), pytest.raises(InputError, match=r"in use by process \d+"):
        build([item(tmp_path, 1)])


def test_an_interrupted_swap_is_finished_by_the_next_command(build, tmp_path):
    build([item(tmp_path, 1, "blue")])
    run = Run(tmp_path / "run")
    before = contents(run.release)
    (run.folder / ".ready").mkdir()
    run.release.rename(run.folder / ".ready/release")
    with run.claim():
        assert contents(run.release) == before


def test_damage_in_the_store_is_made_good(build, tmp_path, monkeypatch):
    monkeypatch.undo()  # of the borrowing
    rows = [item(tmp_path, 1)]
    build(rows)
    before = contents(tmp_path / "run/release")
    for pattern in ("images/*/*", "beliefs/*/*"):
        for path in (tmp_path / "run/store").glob(pattern):
            path.write_bytes(path.read_bytes()[:40])
        build(rows)
        assert contents(tmp_path / "run/release") == before


def test_the_report_shows_kept_and_rejected_pairs_and_keeps_text_as_text(build, tmp_path):
    hostile = "<script>alert(1)</script> What color is it?"
    build([item(tmp_path, 1, "blue", question=hostile), item(tmp_path, 2, "blue", edited_answer="green", id="../<b>")])
    page = (tmp_path / "run/reports/index.html").read_text()
    assert "<script>" not in page and "../<b>" not in page and "&lt;script&gt;" in page
    sources = [part.partition('"')[0] for part in page.split('<img src="')[1:]]
    assert len(sources) == 4 and all((tmp_path / "run/reports" / source).is_file() for source in sources)


def test_the_steps_load_neither_torch_nor_prefect():
    code = (
        "import sys, crossworld.flows.build_train, crossworld.app.cli; print({'torch', 'prefect'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
