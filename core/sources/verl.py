"""verl's rows, which are also the rows of a CWBench train split."""

from typing import Any

from crossworld.sources.rows import Row, Source, text_of

NAME = "verl"


def recognises(record: dict[str, Any]) -> bool:
    return {"images", "prompt"} <= record.keys()


def read(record: dict[str, Any], row: Row, source: Source) -> None:
    extra = record.get("extra_info") or {}
    row.id = text_of(extra.get("source_id"), "source_id") or row.id
    row.images = source.locate_all([entry["image"] for entry in record["images"]])
    row.other_images = source.locate_all([entry["image"] for entry in record.get("teacher_images") or []])
    row.world = "A" if row.other_images else None
    row.set_question([turn["content"] for turn in record["prompt"] if turn["role"] == "user"][-1], "prompt")
    row.answer = text_of((record.get("reward_model") or {}).get("ground_truth"), "ground_truth")
    row.carried |= {name: record[name] for name in ("data_source", "ability", "extra_info") if record.get(name)}
