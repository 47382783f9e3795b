"""A file of a model's replies to a test split, ours or CWAD's."""

from pathlib import Path

from crossworld.errors import InputError
from crossworld.release.pairs import Pair
from crossworld.sources.cells import RowError
from crossworld.sources.files import records_in

Replies = dict[tuple[str, str], str]  # by pair id and member


def read_predictions(path: Path, pairs: list[Pair], question_ids: dict[str, tuple[str, str]]) -> Replies:
    members = {(pair.id, member) for pair in pairs for member in "AB"}
    by_id = {f"{pair_id}_{member}": (pair_id, member) for pair_id, member in members} | question_ids
    replies: Replies = {}
    for place, row in records_in(path, {"model_answer": "model_answer"}):
        if isinstance(row, RowError):
            raise InputError(f"{path}, {place}: {row}")
        if "model_answer" not in row:
            raise InputError(f"{path}, {place}: it has no `model_answer`")
        named = str(row.get("pair_id")).strip(), str(row.get("member")).strip().upper()
        if (key := named if named in members else by_id.get(str(row.get("question_id")).strip())) is None:
            raise InputError(
                f"{path}, {place}: neither its `question_id` nor its `pair_id` and `member` are in the release"
            )
        reply = "" if row["model_answer"] is None else str(row["model_answer"])
        if replies.setdefault(key, reply) != reply:
            raise InputError(f"{path}, {place}: a second, different reply for member {key[1]} of pair {key[0]}")
    return replies
