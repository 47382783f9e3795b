"""A-OKVQA as its authors publish it."""

from typing import Any

from crossworld.sources.rows import Row, RowError, Source, option_at, text_of, texts_of

NAME = "A-OKVQA"


def recognises(record: dict[str, Any]) -> bool:
    return {"question_id", "image_id", "choices"} <= record.keys()


def read(record: dict[str, Any], row: Row, source: Source) -> None:
    row.id = text_of(record.get("question_id"), "question_id") or row.id
    if not (photo := text_of(record.get("image_id"), "image_id")).isdecimal():
        raise RowError(f"`image_id` {photo!r} is not a number")
    split = text_of(record.get("split"), "split") or source.path.stem.rpartition("_")[2]
    row.images = [source.locate(f"{photo:0>12}.jpg", f"{split}2017")]
    row.question = text_of(record.get("question"), "question")
    row.choices = texts_of(record.get("choices"), "choices")
    if record.get("correct_choice_idx") is not None:  # the test split has no answers
        row.answer = option_at(row.choices, record["correct_choice_idx"], "correct_choice_idx")
    row.carried["data_source"] = "aokvqa"
