"""A file of a model's replies to a test split, ours or CWAD's."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from crossworld.errors import InputError
from crossworld.pairs import Pair
from crossworld.records import LETTERS
from crossworld.sources.files import sound_records
from crossworld.system import files
from crossworld.text.keys import question_key

FAILED = "[API_ERROR]", "[FUTURE_ERROR]"  # how a reply starts if the request for it failed

Replies = dict[tuple[str, str], str]  # by pair id and member


@dataclass
class Predictions:
    name: str  # the model's if it is known, else the file's
    replies: Replies = field(default_factory=dict)
    no_image: Replies = field(default_factory=dict)  # to the question alone
    revision: str | None = None

    @classmethod
    def read(cls, path: Path, pairs: list[Pair], question_ids: dict[str, tuple[str, str]]) -> "Predictions":
        members = {(pair.id, member) for pair in pairs for member in "AB"}
        by_id = {f"{pair_id}_{member}": (pair_id, member) for pair_id, member in members} | question_ids
        pair_of = {pair.id: pair for pair in pairs}
        found = cls(path.name)
        for place, row in sound_records(path, "model_answer"):
            named = str(row.get("pair_id")).strip(), str(row.get("member")).strip().upper()
            key = named if named in members else by_id.get(str(row.get("question_id")).strip())
            if key is None:
                raise InputError(
                    f"{place}: neither its `question_id` nor its `pair_id` and `member` are in the release"
                )
            if conflict := _conflict(row, pair_of[key[0]], key[1]):
                raise InputError(
                    f"{place}: {conflict}. The replies seem to be to another draw of the test split, "
                    "so score them on that release, or ask the model again."
                )
            if isinstance(row["model_answer"], list | dict):
                raise InputError(f"{place}: its `model_answer` must be the text of one reply")
            reply = "" if row["model_answer"] is None else str(row["model_answer"])
            if found.replies.setdefault(key, reply) != reply:
                raise InputError(f"{place}: a second, different reply for member {key[1]} of pair {key[0]}")
            if row.get("no_image_answer") is not None:
                found.no_image[key] = str(row["no_image_answer"])
            found.name = str(row.get("model") or found.name)
        if not any((pair.id, "A") in found.replies and (pair.id, "B") in found.replies for pair in pairs):
            raise InputError(f"{path} has replies for both members of no pair.")
        return found

    def write(self, path: Path, pairs: list[Pair]) -> None:
        """Save each reply with its query, by which `read` tells that a later draw has changed the letters."""
        queries = {pair.id: pair.query for pair in pairs}
        rows = []
        for (pair_id, member), reply in self.replies.items():
            answers = {"model_answer": reply, "no_image_answer": self.no_image[pair_id, member]}
            rows.append({"pair_id": pair_id, "member": member, "model": self.name, "query": queries[pair_id]} | answers)
        files.write_rows(path, rows)


def _conflict(row: dict[str, Any], pair: Pair, member: str) -> str | None:
    """How the row's own copy of the test row contradicts the split. A prompt's words around the query do not."""
    query, response = row.get("query"), str(row.get("response")).strip()
    if isinstance(query, str) and re.search(r"^A\. ", query, re.MULTILINE):
        for letter, option in zip(LETTERS, pair.options, strict=False):
            if " ".join(f"{letter}. {option}".split()) not in " ".join(query.split()):
                return f"option {letter} of pair {pair.id} is {option!r}, but not in this row's `query`"
        if question_key(pair.question) not in question_key(query):
            return f"pair {pair.id} asks {pair.question!r}, but this row's `query` does not"
    right = pair.answer_a if member == "A" else pair.answer_b
    if response in list(LETTERS) and response != right:
        return f"the right letter for member {member} of pair {pair.id} is {right}, but its `response` is {response}"
    return None
