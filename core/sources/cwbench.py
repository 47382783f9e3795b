"""The rows of a CWBench test split, each a question about one world."""

from typing import Any

from crossworld.sources.rows import Row, Source, text_of

NAME = "CWBench test split"


def recognises(record: dict[str, Any]) -> bool:
    return {"images", "query"} <= record.keys()


def read(record: dict[str, Any], row: Row, source: Source) -> None:
    row.id = text_of(record.get("question_id"), "question_id") or row.id
    row.world = record["member"] if record.get("member") in ("A", "B") else None
    row.images = source.locate_all(record.get("images"))
    row.set_question(record.get("query"), "query")
    row.answer = text_of(record.get("response"), "response")
