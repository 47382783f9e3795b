"""VL-RewardBench and WildVision-Bench: their arithmetic on worked cases, and the commands on files in their layout."""

import json
import re

import pyarrow as pa
import pyarrow.parquet
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import scenes
from support.scenes import read_rows, write_rows

from crossworld.app.evaluation.scoring.rewardbench import preferred, score_votes
from crossworld.app.evaluation.scoring.wildvision import VERDICTS, score_verdicts, verdict_in
from crossworld.imaging import images

SMOLVLM = "HuggingFaceTB/SmolVLM-256M-Instruct"
RIGHT, WRONG = "The disc is red.", "The disc is blue."


def parquet(path, rows):
    pictures = ({"bytes": images.to_png(scenes.scene(n)), "path": None} for n in range(len(rows)))
    pyarrow.parquet.write_table(pa.Table.from_pylist([row | {"image": next(pictures)} for row in rows]), path)
    return path


@pytest.fixture
def preferences():
    return [
        {"id": name, "query": f"<image>\nWhat is {{shown}} {n}?", "models": ["m", "n"], "query_source": "made"}
        | {"response": [RIGHT, WRONG][:: 1 if n % 2 else -1], "human_ranking": [0, 1][:: 1 if n % 2 else -1]}
        for n, name in enumerate(["RLAIF-V-1", "mmmu_pro_1", "wild_1", "wild_1"])
    ]


@pytest.fixture
def questions(tmp_path):
    rows = [{"question_id": f"q{n}", "instruction": f"Describe disc {n}.", "claude3_sonnet": RIGHT} for n in range(4)]
    rows[3]["claude3_sonnet"] = None
    return parquet(tmp_path / "wild.parquet", rows)


def test_rewardbench_on_a_worked_case():
    yes, no = True, False
    score = score_votes(
        [
            ("RLHF-V-1", [yes, yes, no]),
            ("hallucination_pair-2", [no, no, None]),
            ("RLAIF-V-3", [yes, None, None]),  # one vote of three is no majority
            ("mathverse_4", [yes, yes, yes]),
            ("vlfeedback_5", [yes, no, None]),
            ("mmmuish_6", [no]),
            ("7", [yes, no]),
        ]
    )
    assert {name: rate.percent for name, rate in score.official.groups.items()} == {
        "general": 0,
        "hallucination": 50,
        "reasoning": 100,
    }
    assert (score.official.pooled.percent, score.official.macro, score.ties, score.unreadable) == (50, 50, 2, 1)
    assert (score.strict.pooled.percent, score.strict.macro) == (28.57, 44.44)


@pytest.mark.parametrize(
    ("reply", "place"),
    [
        ("Response 1 is better at first sight, but wrong.\n**Better:** 2", 1),
        ("Better: Response 1.", 0),
        ("Overall Judgment: Answer 2 is slightly better.", 1),
        ("<think>Better: 1</think> 2", 1),
        ("Response 2 is better.\n1. It is true.", 1),
        ("Better: 1 or 2", None),
        ("There are 2 discs.", None),
        ("Better: 12", None),
    ],
)
def test_reading_a_preference(reply, place):
    assert preferred(reply) == place


def test_wildvision_on_a_worked_case():
    replies = [
        ["[[B>>A]]"],
        ["[[B>A]] so [[B>A]]"],
        ["[[A>B]] or [[A=B]]", "[[B>A]]"],
        ["[[A>>B]]"],
        ["?", "?", "[[B>A]]"],
    ]
    score = score_verdicts(dict(zip("abcde", map(verdict_in, replies), strict=True)))
    assert (score.reward, score.win_rate.percent, score.no_verdict) == (20, 60, ["e"])
    assert list(score.verdicts.values()) == [1, 2, 1, 0, 1]


@given(st.text().filter(lambda text: "[[" not in text), st.lists(st.sampled_from(list(VERDICTS)), max_size=3))
def test_a_verdict_needs_exactly_one_distinct_label(text, labels):
    found = verdict_in([text + " ".join(f"[[{label}]]" for label in labels)])
    assert found == (VERDICTS[labels[0]] if len(set(labels)) == 1 else None)
    assert preferred(text) in (0, 1, None) and preferred(f"{text}\nBetter: 2") == 1


def test_rewardbench_shuffles_repeats_resumes_and_scores_its_saved_verdicts(command, server, preferences, tmp_path):
    def sensible(request):
        return "Better: " + re.search(rf"Response (\d): {RIGHT}", request.text)[1]

    data = parquet(tmp_path / "bench.parquet", preferences)
    run = ["judge", "vl-rewardbench", data, "--model", f"{server.url}#alpha", "--out", tmp_path / "out", "--json"]
    server.behave = lambda request: 500 if "} 3?" in request.text else sensible(request)
    first = command(*run)
    assert (first.exit_code, json.loads(first.stdout)["errors"]) == (1, 1)
    assert {sensible(request) for request in server.requests} == {"Better: 1", "Better: 2"}
    assert {request.body["temperature"] for request in server.requests} == {0.2}
    server.behave, server.requests = sensible, []
    score = json.loads(command(*run).stdout)
    assert (score["rows"], score["official"]["macro"], len(server.requests)) == (4, 100, 5)
    [saved] = (tmp_path / "out").glob("*.jsonl")
    assert "4/4 = 100.0%" in command("judge", "vl-rewardbench", data, "--outputs", saved).stdout


def test_rewardbench_reads_the_official_outputs_and_names_bad_rows(command, preferences, tmp_path):
    data = parquet(tmp_path / "bench.parquet", preferences)
    rows = [
        row | {"meta": {"flag_status": flag}}
        for row, flag in zip(preferences, ["agree", "reject", "doesntMatch"], strict=False)
    ]
    run = ["judge", "vl-rewardbench", data, "--outputs", write_rows(tmp_path / "theirs.jsonl", rows)]
    score = json.loads(command(*run, "--json").stdout)
    assert (score["official"]["pooled"]["percent"], score["strict"]["pooled"]["percent"]) == (50, 25)
    assert score["official"]["macro"] is None
    write_rows(tmp_path / "theirs.jsonl", rows[2:])
    unreadable = command(*run)
    assert unreadable.exit_code == 2 and "theirs.jsonl: no verdict can be read" in unreadable.stderr
    parquet(data, [preferences[0] | {"human_ranking": [1, 1]}])
    assert "bench.parquet, row 1: human_ranking" in command(*run).stderr


def test_wildvision_answers_judges_twice_at_most_and_counts_the_gaps(command, server, questions, tmp_path):
    def behave(request):
        if request.model == "alpha":
            return "A red disc on grey."
        assert request.text.index(RIGHT) < request.text.index("A red disc on grey.")
        if "disc 0" in request.text or ("disc 1" in request.text and "last try" in request.text):
            return "[[B>>A]]"
        return "Hard to say."

    server.behave = behave
    common = ["judge", "wildvision", questions, "--json"]
    judged = [*common, "--judge", f"{server.url}#beta", "--out", tmp_path / "out"]
    score = json.loads(command(*judged, "--model", f"{server.url}#alpha").stdout)
    assert (score["rows"], score["reward"], score["no_verdict"], score["no_reference"]) == (3, 66.67, ["q2"], ["q3"])
    assert len(server.requests) == 3 + 5 and server.requests[0].text.startswith("Describe disc")
    [saved] = (tmp_path / "out").glob("*.jsonl")
    assert json.loads(command(*common, "--outputs", saved).stdout)["reward"] == 66.67
    answers = write_rows(tmp_path / "answers.jsonl", read_rows(saved)[:2])
    assert json.loads(command(*judged, "--answers", answers).stdout)["no_answer"] == ["q2"]
    assert len(server.requests) == 8


@pytest.mark.parametrize(
    ("games", "status", "message"),
    [
        ([{"judgement": "So: [[B>A]]", "score": "B>A"}], 0, "Reward: 50.0"),
        ([{"judgement": "[[A>B]] or [[B>>A]]", "score": "B>>A"}], 0, "Reward: 100.0"),
        ([{"judgement": "[[A=B]]"}], 0, "Reward: 0.0"),
        ([{"judgment": "[[A>B]]"}], 0, "Reward: -50.0"),
        ([{"score": "A>>B"}, {"score": "B>A"}], 0, "1 row has a second game"),
        ([{"judgement": "[[B>A]]", "score": None}], 2, "theirs.jsonl: no verdict"),
        ([{"verdict": "B>A"}], 2, "theirs.jsonl, line 1: its first game has no `score`"),
    ],
)
def test_wildvision_reads_the_official_outputs(command, questions, tmp_path, games, status, message):
    official = write_rows(tmp_path / "theirs.jsonl", [{"question_id": "q0", "games": games}])
    result = command("judge", "wildvision", questions, "--outputs", official)
    assert result.exit_code == status and message in result.output


@pytest.mark.parametrize(
    ("saved", "message"),
    [
        ({"judgments": "[[B>A]]"}, "Reward: 50.0"),
        ({"judgments": '["Unsure.", "[[A>B]]"]'}, "Reward: -50.0"),
        ({"judgments": '["Unsure." oops]'}, "line 1: `judgments` opens like a list"),
        ({"games": []}, "line 1: its `games` is empty"),
    ],
)
def test_wildvision_takes_a_single_reply_and_names_what_it_cannot_read(command, questions, tmp_path, saved, message):
    outputs = write_rows(tmp_path / "saved.jsonl", [{"question_id": "q0"} | saved])
    assert message in command("judge", "wildvision", questions, "--outputs", outputs).output


def test_wildvision_gives_a_line_of_the_leaderboard():
    """The counts and figures that it lists for gpt-4o."""
    points = [2] * 255 + [1] * 148 + [0] * 14 + [-1] * 72 + [-2] * 11
    score = score_verdicts({f"q{number}": point for number, point in enumerate(points)})
    assert (score.reward, score.win_rate.percent) == (56.4, 80.6)


def test_a_judge_that_never_gives_a_verdict_gets_no_score(command, server, preferences, questions, tmp_path):
    server.behave = lambda request: "Hard to say."
    model, data = f"{server.url}#alpha", parquet(tmp_path / "bench.parquet", preferences)
    for benchmark in (["vl-rewardbench", data, "-k", 1], ["wildvision", questions, "--judge", model]):
        result = command("judge", *benchmark, "--model", model, "--limit", 1, "--out", tmp_path / "out")
        assert result.exit_code == 2 and ".jsonl: no verdict" in result.stderr


def test_results_do_not_go_among_other_peoples_files(command, server, questions, tmp_path):
    result = command("judge", "wildvision", questions, "--model", server.url, "--judge", server.url, "--out", tmp_path)
    assert result.exit_code == 2 and "new or empty folder" in result.stderr


@pytest.mark.models
def test_both_benchmarks_run_on_real_smolvlm(command, preferences, questions, tmp_path):
    flags = ["--model", SMOLVLM, "--limit", 2, "--max-tokens", 12, "--out", tmp_path / "out", "--json"]
    data = parquet(tmp_path / "b.parquet", preferences)
    for benchmark in (["vl-rewardbench", data, "-k", 1], ["wildvision", questions, "--judge", SMOLVLM]):
        result = command("judge", *benchmark, *flags)
        # So small a judge may name no verdict in so few tokens. Its replies are saved all the same.
        assert "no verdict" in result.stderr or json.loads(result.stdout)["rows"] == 2
    preferred_rows, judged_rows = map(read_rows, sorted((tmp_path / "out").glob("*.jsonl")))
    assert [bool(row["reply"]) for row in preferred_rows] == [True, True]
    assert [bool(row["output"] and row["judgments"]) for row in judged_rows] == [True, True]
