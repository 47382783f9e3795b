"""Scoring by running a model, and comparing two."""

import json
import re

import pytest
from support import releases, scenes

import crossworld
from crossworld.app.evaluation.scoring.cwpa import Mark, compare, figures_of
from crossworld.errors import InputError
from crossworld.rates import sign_test


def player(request):
    """Alpha looks; the others always say red."""
    colour = scenes.disc_colour(request.pictures[0]) if request.pictures and request.model == "alpha" else "red"
    return f"Answer: {re.search(rf'^([A-E]). {colour}', request.text, re.MULTILINE)[1]}"


@pytest.fixture
def release(server, tmp_path_factory, tmp_path):
    server.behave = player
    return releases.copy_of_run(tmp_path_factory, tmp_path / "run")


def test_two_models_are_run_and_compared_and_a_verifier_is_named(release, command, server, tmp_path):
    run = [
        "score",
        release,
        "--out",
        tmp_path / "out",
        *(f"--model={server.url}#{name}" for name in ("alpha", "gamma")),
    ]
    score = json.loads(command(*run, "--json").stdout)
    assert [score[name] for name in ("pairs", "accuracy_a", "accuracy_b", "cwpa", "cwfr")] == [4, 100, 100, 100, 0]
    assert (score["no_image"]["accuracy_a"], score["no_image"]["accuracy_b"]) == (100, 0)
    assert (score["versus"]["cwfr"], score["difference"]["cwpa"], score["difference"]["p_values"]["cwpa"]) == (
        100,
        100,
        0.125,
    )
    assert "verifiers" in score["notes"][0] and "verifier" not in str(score["versus"]["notes"])
    assert len(server.requests) == 2 * 4 * 3
    assert "first less second" in command(*run).stdout and len(server.requests) == 24
    [saved] = (tmp_path / "out").glob("*alpha*")
    again = crossworld.score(release, saved)
    assert (again.cwpa, again.no_image.accuracy_a, again.notes) == (100, 100, score["notes"][:1])


def test_a_failed_request_is_wrong_and_is_asked_again(release, command, server, tmp_path):
    (table := tmp_path / "model.toml").write_text(f'model = "{server.url}#alpha"\nretries = 0')
    run = ["score", release, "--model", table, "--out", tmp_path / "out", "--json"]
    question = crossworld.load_release(release, "test")[0].question
    server.behave = lambda request: 500 if question in request.text else player(request)
    result = command(*run)
    assert (result.exit_code, json.loads(result.stdout)["failed"]) == (1, 2)
    server.behave = player
    assert json.loads(command(*run).stdout)["cwpa"] == 100
    assert command("score", release).exit_code == 2


def test_replies_to_another_draw_of_the_split_are_refused(release, tmp_path):
    def scored(**changes):
        first, *rest = (row | {"model_answer": row["response"]} for row in rows)
        return crossworld.score(release, scenes.write_rows(tmp_path / "p.jsonl", [first | changes, *rest]))

    rows = scenes.read_rows(release / "release/test.jsonl")
    query = rows[0]["query"]
    assert scored(query=f"<image>\n{query} Think first.", response="It is red.").cwpa == 100
    for changes, cause in (
        ({"query": query.replace(". red", ". pink")}, "is 'red', but not in this row's `query`"),
        ({"query": query.replace("color", "size")}, "`query` does not"),
        ({"response": rows[1]["response"]}, "its `response` is"),
    ):
        with pytest.raises(InputError, match=rf"p\.jsonl, line 1: .*{cause}"):
            scored(**changes)


def test_the_paired_comparison_on_a_worked_case():
    ours = {n: Mark(True, n < 9, item=n) for n in range(20)}
    theirs = {n: Mark(True, n in (0, 19), item=n) for n in range(21)}
    gap = compare(ours, theirs)
    assert (gap.pairs, gap.cwpa, gap.accuracy_a, gap.p_values["cwpa"], gap.p_values["accuracy_a"]) == (
        20,
        35,
        0,
        0.0391,
        1,
    )
    assert 0 < gap.intervals["cwpa"][0] < 35 < gap.intervals["cwpa"][1]
    assert sign_test(5100, 4900) == pytest.approx(0.0466, abs=1e-4)


def test_variants_that_fare_alike_narrow_no_interval():
    def marks(right, variants):
        return {(n, variant): Mark(True, n < right, item=n) for n in range(20) for variant in range(variants)}

    assert figures_of(marks(9, variants=3)).intervals == figures_of(marks(9, variants=1)).intervals
    alone, thrice = (compare(marks(9, variants), marks(2, variants)) for variants in (1, 3))
    assert thrice == alone.model_copy(update={"pairs": 60})


def test_variants_count_as_one_item_and_the_model_that_the_set_is_hard_for_is_named(release, tmp_path):
    pairs = crossworld.load_release(release, "test")
    rows = [{"pair_id": pair.id, "member": member, "model_answer": pair.answer_a} for pair in pairs for member in "AB"]
    replies = scenes.write_rows(tmp_path / "student.jsonl", rows)
    assert crossworld.score(release, replies).intervals["cwpa"] == (0, 48.99)
    table, path = release / "release/test.jsonl", release / "release/manifest.json"
    one_item = {"source_id": "item", "query": pairs[0].query}
    scenes.write_rows(table, [row | one_item for row in scenes.read_rows(table)])
    manifest = json.loads(path.read_text())
    manifest["models"].append(manifest["models"][0] | {"role": "hard-for", "name": "lab/student"})
    path.write_text(json.dumps(manifest))
    score = crossworld.score(release, replies)
    assert score.intervals["cwpa"] == (0, 79.35) and "chosen to be hard for" in score.notes[0]


def test_the_figure_as_a_person_reads_the_replies_stands_beside_the_official_one(release, command, tmp_path):
    def scored(style, *flags):
        rows = [
            {"pair_id": pair.id, "member": member, "model_answer": style.format(letter, pair.option(letter))}
            for pair in crossworld.load_release(release, "test")
            for member, letter in (("A", pair.answer_a), ("B", pair.answer_b))
        ]
        return command("score", release, "--predictions", scenes.write_rows(tmp_path / "p.jsonl", rows), *flags).stdout

    in_words = json.loads(scored("It is {1}.", "--json"))
    assert (in_words["cwpa"], in_words["read_differently"], in_words["as_read"]["cwpa"]) == (0, 8, 100)
    assert re.search(r"all +4 +0.00.*\nall, as read +4 +100.00", scored("It is {1}."))
    plain = json.loads(scored("答案是{0}", "--json"))
    assert (plain["cwpa"], plain["as_read"]) == (100, None) and "as read" not in scored("{0}")
