"""The rows of a CWBench test split, each a question about one world."""

from pathlib import Path

from crossworld.sources.cells import Record, text_of
from crossworld.sources.format import Format
from crossworld.sources.rows import Row
from crossworld.sources.texts import Cells


def repeats_a_split(path: Path) -> bool:
    """Whether it is the table in a release's image folder that repeats train.jsonl or test.jsonl for `datasets`."""
    folder = path.absolute().parent
    if path.name != "metadata.parquet" or folder.name not in ("train", "test"):
        return False
    return folder.with_suffix(".jsonl").is_file() and folder.with_name("manifest.json").is_file()


class CwBenchTest(Format):
    name = "CWBench test split"

    @staticmethod
    def recognises(record: Record) -> bool:
        return {"images", "query", "pair_id"} <= record.keys()

    def read(self, record: Record, row: Row) -> None:
        row.world = record["member"] if record.get("member") in ("A", "B") else None
        row.set_id(text_of(record.get("question_id"), "question_id") or f"{record['pair_id']}_{row.world}")
        row.images = self.source.pictures(record.get("images"), row)
        row.set_texts(Cells(record["query"], record.get("response"), "response", is_letter=True))
