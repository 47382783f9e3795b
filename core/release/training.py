"""The exports that trainers read. Their image paths are absolute, as a trainer resolves them from where it runs."""

import inspect
import json
from pathlib import Path

import pyarrow as pa

from crossworld.records import LETTERS
from crossworld.release import tables
from crossworld.release.reader import ReleaseReader
from crossworld.release.rows import Json
from crossworld.release.tables import SPLITS, World, worlds_of
from crossworld.release.templating import render
from crossworld.system import files
from crossworld.text import choices
from crossworld.text.answers import letter_in
from crossworld.text.questions import NUMBER_WORDS

_TURNS = pa.list_(pa.struct({"role": pa.string(), "content": pa.string()}))


def write_verl(release: ReleaseReader, out: Path) -> None:
    """Write the train rows as the release has them, a row per pair, with CWAD's file of world B's answers."""
    rows = _train_rows(release)
    folder = release.folder.resolve()
    for row in rows:
        for entry in (*row["images"], *row["teacher_images"]):
            entry["image"] = str(folder / entry["image"])
    if rows and (folder / "qc.jsonl").is_file():
        numbers = {listing.number for pair, listing in release.listings if pair.split == "train"}
        files.write_rows(out / "qc.jsonl", (row for row in _rows_in(folder / "qc.jsonl") if row["idx"] in numbers))
    _write_for_verl(release, rows, out)


def write_verl_worlds(release: ReleaseReader, out: Path) -> None:
    """Write a train row for each world, so that a trainer which knows nothing of `teacher_images` sees both."""
    by_pair = {pair.id: row for pair, row in zip(release.pairs_in("train"), _train_rows(release), strict=True)}
    rows = []
    for world in worlds_of(release, "train"):
        own = by_pair[world.pair.id]
        rows.append(_verl_row(release, world, own["data_source"], own["ability"]))
    _write_for_verl(release, rows, out)


def _train_rows(release: ReleaseReader) -> list[Json]:
    return _rows_in(release.folder / "train.jsonl") if release.pairs_in("train") else []


def _rows_in(table: Path) -> list[Json]:
    return [json.loads(line) for line in table.read_bytes().splitlines() if line.strip()]


def _write_for_verl(release: ReleaseReader, train_rows: list[Json], out: Path) -> None:
    test_rows = [
        _verl_row(release, world, "cwbench", "visual_question_answering") for world in worlds_of(release, "test")
    ]
    tables.write_plain(out / "train.parquet", train_rows)
    tables.write_plain(out / "test.parquet", test_rows)
    files.write(out / "reward.py", _reward_code())


def _verl_row(release: ReleaseReader, world: World, data_source: str, ability: str) -> Json:
    return {
        "data_source": data_source,
        "ability": ability,
        "prompt": [{"role": "user", "content": f"<image>\n{world.pair.query}"}],
        "images": [{"image": str(world.image)}],
        "reward_model": {"style": "rule", "ground_truth": world.answer},
        "extra_info": _about(release, world),
    }


def _about(release: ReleaseReader, world: World) -> Json:
    pair = world.pair
    about = {"pair_id": pair.id, "member": world.member, "category": pair.category, "source_id": pair.source_id}
    return about | release.author_of(pair)


def _reward_code() -> str:
    """verl's reward function, with the code by which `score` reads a reply.

    It is copied in, because verl needs an older transformers, and so Crossworld cannot be installed beside it.
    """
    reading = inspect.getsource(choices).removeprefix(f'"""{choices.__doc__}"""').lstrip()
    reading = reading.replace("from crossworld.text.questions import NUMBER_WORDS", f"{NUMBER_WORDS = }")
    return render("reward.py.jinja", reading=reading, letters=LETTERS, official_rule=inspect.getsource(letter_in))


def write_messages(release: ReleaseReader, out: Path) -> None:
    """Write a conversation for each world, as LLaMA-Factory and ms-swift read it."""
    registered = {}
    for split in SPLITS:
        if rows := [_conversation(release, world, str(world.image)) for world in worlds_of(release, split)]:
            files.write_rows(out / f"{split}.jsonl", rows)
            registered[f"crossworld_{split}"] = _llama_factory_entry(f"{split}.jsonl")
    files.write(out / "dataset_info.json", json.dumps(registered, indent=2) + "\n")


def write_messages_for_verl(release: ReleaseReader, out: Path) -> None:
    """verl's supervised trainer takes only parquet, and an image only as a table."""
    for split in SPLITS:
        rows = [_conversation(release, world, {"image": str(world.image)}) for world in worlds_of(release, split)]
        tables.write_plain(out / f"{split}.parquet", rows)


def _conversation(release: ReleaseReader, world: World, image: object) -> Json:
    turns = [
        {"role": "user", "content": f"<image>{world.pair.query}"},
        {"role": "assistant", "content": world.answer},
    ]
    return {"id": world.id, "messages": turns, "images": [image]} | _about(release, world)


def _llama_factory_entry(file_name: str) -> Json:
    return {
        "file_name": file_name,
        "formatting": "sharegpt",
        "columns": {"messages": "messages", "images": "images"},
        "tags": {"role_tag": "role", "content_tag": "content", "user_tag": "user", "assistant_tag": "assistant"},
    }


def write_messages_for_trl(release: ReleaseReader, out: Path) -> None:
    """TRL places the image itself, so <image> would be text to it. With `completion`, it learns only the reply."""
    columns = {"id": pa.string(), "prompt": _TURNS, "completion": _TURNS, "image": tables.IMAGE}
    for split in SPLITS:
        if worlds := list(worlds_of(release, split)):
            about = dict.fromkeys(_about(release, worlds[0]), pa.string())
            rows = (_completion(world) | _about(release, world) for world in worlds)
            tables.write_with_images(out / f"{split}.parquet", columns | about, rows)


def _completion(world: World) -> Json:
    return {
        "id": world.id,
        "prompt": [{"role": "user", "content": world.pair.query}],
        "completion": [{"role": "assistant", "content": world.answer}],
        "image": {"bytes": None, "path": str(world.image)},
    }
