"""VL-RewardBench: a model judges pairs of responses, or its saved verdicts are scored."""

from collections import defaultdict
from pathlib import Path
from typing import Any, Literal

from pydantic import field_validator

from crossworld.app.evaluation.judge.tables import Listed, TableRow, Text, read_table
from crossworld.app.evaluation.scoring.rewardbench import RewardBenchScore, preferred, score_votes
from crossworld.config import model_settings
from crossworld.errors import InputError
from crossworld.imaging import images
from crossworld.models.finding import resolve
from crossworld.models.vlm import Prompt
from crossworld.models.vlm.asking import written
from crossworld.reasons import Stop
from crossworld.run.store import Store
from crossworld.system import files
from crossworld.text.counting import counted

_TEMPERATURE = 0.2
_PROMPT = """Two assistants were shown this image and were asked the same thing.

Request: {query}

Response 1: {first}

Response 2: {second}

Check each response against the image. What is true of the image matters most, then sound reasoning, then how fully \
the request is met. Length and order do not matter. Give your reasons in a few sentences, and choose even if it is \
close. Which response is better? End with "Better: Response" and its number."""

_OFFICIAL_VOTES = {"agree": True, "reject": False, "doesntMatch": None}
Key = tuple[str, ...]


class _Row(TableRow):
    id: str
    query: str
    response: Listed[tuple[str, str]]

    @property
    def key(self) -> Key:
        return self.id, self.query, *sorted(self.response)


class _Case(_Row):
    human_ranking: Listed[tuple[int, int]]

    @field_validator("human_ranking")
    @classmethod
    def _has_a_winner(cls, ranking: tuple[int, int]) -> tuple[int, int]:
        if sorted(ranking) != [0, 1]:
            raise ValueError("it must be [0, 1] or [1, 0]")
        return ranking


class _Saved(_Row):
    """One verdict: ours has `first` and `reply`, and the official script's has `meta`."""

    first: Literal[0, 1, "0", "1"] | None = None  # the response that was shown first
    reply: Text | None = None
    meta: dict[str, Any] | None = None


def vl_rewardbench(
    data: Path,
    model: Path | str | None,
    outputs: Path | None,
    out: Path,
    repeats: int,
    limit: int | None,
    seed: int,
    max_tokens: int,
) -> RewardBenchScore:
    if bool(model) == bool(outputs):
        raise InputError("Give either --model or --outputs.")
    if outputs:
        return _score(read_table(data, _Case), read_table(outputs, _Saved), outputs, limit)
    judge = resolve("--model", model_settings(model or ""))
    store = Store.in_results(out)
    cases = {case.key: case for case in read_table(data, _Case, store, limit)}.values()
    turns = [(case, files.seed_of(seed, case.key, turn) % 2**31) for case in cases for turn in range(repeats)]
    replies = written(judge, [_prompt(case, draw, max_tokens) for case, draw in turns], store, "judge")
    failed = {case.key: reply for (case, _), reply in zip(turns, replies, strict=True) if isinstance(reply, Stop)}
    saved = [
        _Saved.model_validate(case.model_dump() | {"first": draw % 2, "reply": reply})
        for (case, draw), reply in zip(turns, replies, strict=True)
        if case.key not in failed
    ]
    path = out / f"vl-rewardbench-{judge.file_name}.jsonl"
    files.write_rows(path, (row.model_dump(include={"id", "query", "response", "first", "reply"}) for row in saved))
    failure = ""
    if failed:
        failure = f"The model failed on {counted(len(failed), 'row')}, as in: {next(iter(failed.values())).detail}"
    if not saved:
        raise InputError(failure)
    score = _score([case for case in cases if case.key not in failed], saved, path, None)
    score.errors = len(failed)
    if failed:
        score.notes.append(failure)
    score.notes.append(f"The verdicts are in {path}")
    return score


def _prompt(case: _Case, draw: int, max_tokens: int) -> Prompt:
    assert case.picture
    first, second = reversed(case.response) if draw % 2 else case.response
    text = _PROMPT.format(query=case.query.replace("<image>", "").strip(), first=first, second=second)
    return Prompt((case.picture,), text, max_tokens, side=images.MAX_NATIVE, temperature=_TEMPERATURE, seed=draw)


def _score(cases: list[_Case], saved: list[_Saved], path: Path, limit: int | None) -> RewardBenchScore:
    """Score the verdicts that are saved in `path`, on the first `limit` cases."""
    by_key = {case.key: case for case in cases}
    votes = defaultdict(list)
    for row in saved:
        if not (case := by_key.get(row.key)):
            raise InputError(f"{row.place}: no row of the benchmark has its id, query and responses")
        votes[row.key].append(_agrees_with_people(row, case))
    wanted = {case.key: case for case in cases[:limit]}
    if all(vote is None for key in wanted for vote in votes.get(key, ())):
        raise InputError(
            f"{path}: no verdict can be read for the {counted(len(wanted), 'row')} to score. "
            "If the judge's replies are cut short, let it write more tokens."
        )
    score = score_votes([(case.id, votes.get(key, [None])) for key, case in wanted.items()])
    if missing := len(wanted.keys() - votes.keys()):
        score.notes.append(f"{counted(missing, 'row has', 'rows have')} no saved verdict, which counts as unreadable.")
    if repeated := len(cases[:limit]) - len(wanted):
        score.notes.append(f"{counted(repeated, 'row repeats', 'rows repeat')} another. Such rows count once.")
    return score


def _agrees_with_people(row: _Saved, case: _Case) -> bool | None:
    if row.first is not None and "reply" in row.model_fields_set:
        if (place := preferred(row.reply or "")) is None:
            return None
        as_shown = row.response[::-1] if int(row.first) else row.response
        return as_shown[place] == case.response[case.human_ranking.index(0)]
    if (status := str((row.meta or {}).get("flag_status"))) in _OFFICIAL_VOTES:
        return _OFFICIAL_VOTES[status]
    raise InputError(f"{row.place}: it needs `first` and `reply`, or the official script's `meta.flag_status`")
