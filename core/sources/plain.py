"""Rows with `id`, `image`, `question`, `answer`, and optionally `choices` and an edit of their own."""

from typing import Any

from crossworld.sources.rows import Row, Source, text_of, texts_of

NAME = "plain"


def recognises(record: dict[str, Any]) -> bool:
    return "image" in record


def read(record: dict[str, Any], row: Row, source: Source) -> None:
    row.id = text_of(record.get("id"), "id") or row.id
    row.images = source.locate_all(record.get("image"))
    row.choices = texts_of(record.get("choices"), "choices")
    row.set_question(record.get("question"), "question")
    row.answer = text_of(record.get("answer"), "answer")
    edited = text_of(record.get("edited_image"), "edited_image")
    row.edited_image = source.locate(record["edited_image"]) if edited else None
    row.world = "A" if edited else None
    row.edited_answer = text_of(record.get("edited_answer"), "edited_answer")
    row.instruction = text_of(record.get("instruction"), "instruction") or None
