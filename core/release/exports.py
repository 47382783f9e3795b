"""A release in the forms that other tools read."""

import base64
import csv
import re
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa

from crossworld.errors import InputError
from crossworld.imaging import images
from crossworld.records import LETTERS
from crossworld.release import export_folder, tables, training
from crossworld.release.cards import CARD, export_card
from crossworld.release.reader import ReleaseReader
from crossworld.release.rows import Json
from crossworld.release.tables import SPLITS, TEXTS, World, worlds_of
from crossworld.system import files
from crossworld.system.parallel import batches
from crossworld.system.progress import note
from crossworld.text.counting import counted

_SHARD = 1000  # pairs, or about half a gigabyte
_TSV_COLUMNS = "index", "image", "question", *LETTERS, "answer", "category", "pair_id", "member"


@dataclass(frozen=True)
class Form:
    write: Callable[[ReleaseReader, Path], None]
    splits: tuple[str, ...] = SPLITS
    needs_both_answers: bool = True


def export(release: Path | str, format: str, out: Path | str) -> list[Path]:
    """Write a release in one of FORMS into a new or empty folder, or over an earlier export of that form.

    Return its files, with the card last.
    """
    out = Path(out).resolve()
    reader = ReleaseReader(Path(release)).sound()
    if not (form := FORMS.get(format)):
        raise InputError(f"The forms are {', '.join(FORMS)}, not {format!r}.")
    if out.is_relative_to(reader.folder.resolve()):
        raise InputError(f"{out} lies in the release, which builds replace. Give --out a folder outside it.")
    earlier = export_folder.earlier_files(out, format)
    pairs, notes = _count_pairs(reader, form)
    if not any(pairs.values()):
        raise InputError(" ".join([f"{release} has no pairs to export in this form.", *notes]))
    draft = out.with_name(f".{out.name}.draft")
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir(parents=True)
    try:
        form.write(reader, draft)
        names = sorted(path.relative_to(draft) for path in draft.rglob("*") if path.is_file())
        files.write(draft / CARD, export_card(reader, format, pairs, notes))
        export_folder.put_in_place(draft, out, format, earlier)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
    for text in notes:
        note(text)
    return [*(out / name for name in names), out / CARD]


def _count_pairs(release: ReleaseReader, form: Form) -> tuple[dict[str, int], list[str]]:
    """How many pairs of each split the export holds, and a note on those that it cannot."""
    counts = {split: len(release.pairs_in(split)) if split in form.splits else 0 for split in SPLITS}
    unanswered = sum(not pair.answer_b for pair in release.pairs_in("train"))
    if not (unanswered and counts["train"] and form.needs_both_answers):
        return counts, []
    left_out = (
        f"{unanswered:,} of the release's {counted(counts['train'], 'train pair')} "
        f"{'is' if unanswered == 1 else 'are'} left out, "
        "as neither its train.jsonl nor a qc.jsonl gives the answer in world B."
    )
    return counts | {"train": counts["train"] - unanswered}, [left_out]


def _write_datasets(release: ReleaseReader, out: Path) -> None:
    for split in SPLITS:
        shards = list(batches(release.pairs_in(split), _SHARD))
        for number, shard in enumerate(shards):
            path = out / "data" / f"{split}-{number:05}-of-{len(shards):05}.parquet"
            tables.write_pairs_with_images(path, release, shard)


def _write_vlmevalkit(release: ReleaseReader, out: Path) -> None:
    with (out / "crossworld_test.tsv").open("w", encoding="utf-8", newline="") as file:
        columns = [*_TSV_COLUMNS, *tables.author_column(release)]
        table = csv.DictWriter(file, columns, delimiter="\t", lineterminator="\n")
        table.writeheader()
        for index, world in enumerate(worlds_of(release, "test")):
            pair = world.pair
            texts = {"question": pair.question, "pair_id": pair.id} | dict(zip(LETTERS, pair.options, strict=False))
            texts |= release.author_of(pair)
            picture = base64.b64encode(images.read_bytes(world.image)).decode()
            row = {"index": index, "image": picture, "answer": world.answer}
            row |= {"category": pair.category, "member": world.member}
            table.writerow(row | {name: _as_text(text) for name, text in texts.items()})


def _as_text(cell: str) -> str:
    """Put a space before a cell that a spreadsheet would run, or that pandas would take for empty, as "None"."""
    return f" {cell}" if re.match(r"[=+@]|-(?![\d.]+$)|(?i:none|null|nan|n/?a|#n/?a|<na>)$", cell) else cell


def _write_preferences(release: ReleaseReader, out: Path) -> None:
    columns = {"id": pa.string(), "query": pa.string(), "image": tables.IMAGE, "response": TEXTS, "models": TEXTS}
    columns |= {"human_ranking": pa.list_(pa.int64())}
    columns |= dict.fromkeys(("query_source", "judge", "rationale"), pa.string()) | tables.author_column(release)
    for split in SPLITS:
        if worlds := list(worlds_of(release, split)):
            rows = (_preference(world) | release.author_of(world.pair) for world in worlds)
            tables.write_with_images(out / f"{split}.parquet", columns, rows)


def _preference(world: World) -> Json:
    """A row that prefers the world's own answer to the other world's. Their order is drawn by the id."""
    pair = world.pair
    letters = [pair.answer_a, pair.answer_b]
    if files.seed_of(pair.id, world.member) % 2 == 0:
        letters.reverse()
    return {
        "id": f"crossworld_{world.id}",
        "query": pair.question,
        "image": tables.embedded(world.image),
        "response": [pair.option(letter) for letter in letters],
        "human_ranking": [int(letter != world.answer) for letter in letters],
        "models": ["crossworld"] * 2,
        "query_source": "crossworld",
        "judge": "model-labelled",
        "rationale": f"The better response is the answer in this world, {world.member}. The other is its twin's.",
    }


FORMS = {
    "verl": Form(training.write_verl, needs_both_answers=False),
    "verl-worlds": Form(training.write_verl_worlds),
    "messages": Form(training.write_messages),
    "messages-trl": Form(training.write_messages_for_trl),
    "messages-verl": Form(training.write_messages_for_verl),
    "datasets": Form(_write_datasets, needs_both_answers=False),
    "vlmevalkit": Form(_write_vlmevalkit, splits=("test",)),
    "vl-rewardbench": Form(_write_preferences),
}
