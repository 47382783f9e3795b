"""Building the set that a user wants: by quota, from bare photos, with variants, and hard for a model."""

import json
from collections import Counter

import pytest
from support import mixed, scenes, stand_in
from support.scenes import contents, read_rows

import crossworld
from crossworld.categories import Category
from crossworld.errors import InputError
from crossworld.run.folder import Run
from crossworld.run.reviews import Review, Reviews

pytestmark = pytest.mark.usefixtures("borrowing")

COUNT, COLOR, SHAPE, PRESENCE = Category.COUNT, Category.COLOR, Category.SHAPE, Category.PRESENCE


@pytest.fixture
def rows_of(tmp_path):
    return lambda *categories: [mixed.row(tmp_path, number, about) for number, about in enumerate(categories, 1)]


@pytest.fixture
def make(build):
    return lambda rows, **flags: build(rows, **mixed.parts() | {"test_pairs": 0} | flags)


@pytest.fixture
def cases(tmp_path):
    return lambda: list(Run(tmp_path / "run").cases())


def shipped(cases):
    return [(case.id, case.task.answer, case.plan.target) for case in cases() if case.split]


def edits(folder):
    return len(list((folder / "run/store/edits").rglob("*.json")))


def test_quotas_are_met_exactly_and_can_be_raised(make, rows_of, cases, tmp_path):
    rows = rows_of(COLOR, COLOR, PRESENCE, PRESENCE, PRESENCE, COUNT, COUNT, SHAPE, COLOR)  # only item 5 is a no
    quota = {"colour": 1, "presence": 3, "count": 2, "shape": 2}
    funnel = make(rows, quota=quota)
    wanted = [("1", "red", "yellow"), ("3", "yes", "no"), ("4", "yes", "no"), ("5", "no", "yes")]
    wanted += [("6", "2", "4"), ("7", "2", "1"), ("8", "round", "square")]
    assert shipped(cases) == wanted and edits(tmp_path) == 7 and funnel.lost == {"quota_full": 2}
    assert "Quota for shape: 1 of 2. Short by 1, which would take about 9 more items like these." in str(funnel)

    before = contents(tmp_path / "run")
    make(rows, quota=quota, shard_size=2)
    assert contents(tmp_path / "run") == before
    assert not make(rows[::-1], quota={"color": 2}).departures
    assert shipped(cases) == [*wanted, ("9", "red", "yellow")]


def test_a_pair_that_the_split_or_a_review_takes_is_made_up_for(make, rows_of, cases, tmp_path):
    rows = rows_of(*[COLOR] * 6)
    rows[1] |= {"image": rows[0]["image"]}
    rows[2] |= {"question": rows[1]["question"]}  # so that 1, 2 and 3 are a chain, which the split must cut
    funnel = make(rows, quota={"color": 3}, test_pairs=1)
    assert (funnel.train, funnel.test, funnel.lost["overlaps_test"]) == (2, 1, 1)
    rejected = next(case for case in cases() if case.split == "train")
    Reviews(Run(tmp_path / "run").reviews).add(Review(pair=rejected.pair_key, verdict="reject"))
    funnel = make(rows, quota={"color": 3}, test_pairs=None)
    assert (funnel.train, funnel.test, funnel.lost["rejected_in_review"]) == (2, 1, 1)


def test_a_pair_that_a_model_fails_on_keeps_its_place_in_the_quota(build, server, served, tmp_path):
    rows = [scenes.item(tmp_path, number, "blue", size=(160, 120)) for number in (1, 2)]
    build(rows, quota={"color": 1}, test_pairs=0)
    server.behave = lambda request: 400 if "number 1" in request.text else stand_in.sensible(request)
    funnel = build(rows, quota={"color": 1}, verifiers=[served["verifiers"][0], f"{server.url}#gamma"])
    assert (funnel.kept, funnel.errors) == (1, 1)


def test_a_corrected_row_is_seen_although_its_quota_is_full(make, rows_of, cases):
    rows = rows_of(SHAPE, SHAPE)
    make(rows, quota={"shape": 1})
    rows[0]["answer"] = "oval"  # which the verifiers do not confirm
    assert [one.cause for one in make(rows, quota={"shape": 1}).departures] == ["corrected"]
    assert shipped(cases) == [("2", "round", "square")]


def test_bare_photos_get_the_questions_that_are_needed(make, cases, tmp_path):
    for number in (1, 2, 4, 6, 8):  # the first has no shape to ask about
        mixed.photo(tmp_path, number)
    flags = {"source": tmp_path / "photos", "quota": {"shape": 2, "presence": 2}}
    funnel = make([], **flags)
    assert [(one.name, one.pairs) for one in funnel.quotas] == [("shape", 2), ("presence/absence", 2)]
    assert funnel.lost == {"no_question": 1}
    assert Counter(answer for _, answer, _ in shipped(cases) if answer != "round") == {"yes": 1, "no": 1}
    release = tmp_path / "run/release"
    assert {row["extra_info"]["question_by"] for row in read_rows(release / "train.jsonl")} == {
        "model: support.mixed:AnyPlanner"
    }
    assert "model-written" in (release / "README.md").read_text()
    before = contents(release)
    assert not make([], source=tmp_path / "photos", quota={"count": 1}).departures
    assert all(contents(release)[name] == before[name] for name in before if name.endswith(".jpg"))


def test_a_written_question_that_leaks_is_written_anew_and_stays(make, cases, tmp_path):
    row = {"image": mixed.photo(tmp_path, 1), "category": "color"}
    protected = scenes.write_rows(tmp_path / "test.jsonl", [mixed.row(tmp_path, 101, COLOR)])
    make([row], protect=protected)
    [case] = cases()
    [(dropped, stop)] = case.dropped_questions
    assert (dropped, stop.reason) == ("What color is disc 101?", "leaked_question")
    assert (case.task.question, case.outcome) == ("What color is disc 111?", "kept")
    before = (tmp_path / "run/ledger.jsonl").read_text()
    make([row])
    assert (tmp_path / "run/ledger.jsonl").read_text() == before


def test_variants_can_be_raised_and_stay_on_their_items_side(make, rows_of, cases, tmp_path):
    rows = rows_of(COLOR, SHAPE, PRESENCE)
    make(rows)
    first = {case.number: case.pair_key for case in cases()}
    funnel = make(rows, variants=2)
    assert not funnel.departures and first.items() < {case.number: case.pair_key for case in cases()}.items()
    assert shipped(cases)[3:] == [("1", "red", "green"), ("2", "round", "oval")] and edits(tmp_path) == 5
    assert [row["variant"] for row in read_rows(tmp_path / "run/release/qc.jsonl")] == [1, 1, 1, 2, 2]

    crossworld.regenerate_splits(tmp_path / "run", test_pairs=2)
    sides = {(case.id, case.split) for case in cases()}
    assert len(sides) == 3
    make(rows, variants=3, test_pairs=None)
    assert {(case.id, case.split) for case in cases() if case.split} == sides


def test_a_correction_takes_all_of_an_items_variants(make, rows_of, cases):
    rows = rows_of(SHAPE)
    assert make(rows, variants=2).kept == 2
    make([rows[0] | {"category": "count"}], variants=1, pairs=1)
    assert [case.plan.category for case in cases()] == [COUNT, COUNT]
    assert [one.cause for one in make([rows[0] | {"answer": "oval"}]).departures] == ["corrected"] * 2
    assert [case.reason for case in cases()] == ["world_a_wrong"]


def test_a_steered_row_does_not_repeat_a_plain_rows_pair(make, rows_of, cases):
    [plain] = rows_of(SHAPE)
    rows = [plain, plain | {"edited_answer": "square"}, plain | {"edited_answer": "oval"}]
    for _ in range(2):
        make(rows, quota={"shape": 2})
        assert [(case.number, case.reason) for case in cases()] == [(1, None), (2, "duplicate"), (3, None)]


def test_a_quota_that_lacks_a_direction_says_so_and_a_repeat_edits_no_more(make, rows_of, tmp_path):
    rows = rows_of(PRESENCE, PRESENCE, PRESENCE)
    for _ in range(2):
        [quota] = make(rows, quota={"presence": 4}).quotas
        assert "may never fill it" in str(quota) and 'lacks items that go "no to yes", so 2 others' in str(quota)
        assert edits(tmp_path) == 1


def test_hard_for_is_added_to_a_finished_run_and_taken_off_again(make, rows_of, cases, tmp_path):
    rows, release = rows_of(COLOR, COUNT), tmp_path / "run/release"
    make(rows)
    before = contents(release)
    funnel = make(rows[1:], hard_for="support.mixed:Student")  # the pair that is not read now meets it too
    assert funnel.lost == {"too_easy": 1} and edits(tmp_path) == 2
    [train], [qc] = read_rows(release / "train.jsonl"), read_rows(release / "qc.jsonl")
    letter = train["reward_model"]["ground_truth"]
    assert qc["hard_for"] == {"model": "support.mixed:Student", "answer_a": letter, "answer_b": letter}
    assert "hard-for" in [model["role"] for model in json.loads((release / "manifest.json").read_text())["models"]]
    assert "gets at least one world wrong" in (release / "README.md").read_text()
    make(rows, hard_for="none")
    assert contents(release) == before


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({"quota": {"shap": 1}}, "'shap' is no category"),
        ({"quota": {"color": 1, "Colour": 2}}, "color is given twice"),
        ({"quota": {"color": 5}, "pairs": 4}, "add up to 5"),
        ({"quota": {"color": 0}}, "Every --quota is 0"),
        ({"quota": {"color": 2}, "test_pairs": 3}, "more than the quotas' 2 pairs"),
        ({"balance": True}, "Give it with --pairs"),
        ({"hard_for": mixed.parts()["verifiers"][0]}, "it is a verifier"),
    ],
)
def test_a_request_that_cannot_be_met_is_refused(make, rows_of, flags, message):
    with pytest.raises(InputError, match=message):
        make(rows_of(COLOR), **flags)
