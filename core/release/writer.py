"""Writing a release folder."""

import json
import re
import shutil
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from pathlib import Path

import jinja2

from crossworld import files
from crossworld.parallel import threaded_map
from crossworld.records import Case
from crossworld.release import rows
from crossworld.release.manifest import NAME, Manifest, Recipe, ReviewRecord
from crossworld.store import Store

_COCO = "the photos are from COCO and keep their own Flickr licences"
_TERMS = {
    "aokvqa": f"A-OKVQA (Schwenk et al. 2022); {_COCO}",
    "vqav2": f"VQAv2 (Goyal et al. 2017); {_COCO}",
    "okvqa": f"OK-VQA (Marino et al. 2019); {_COCO}",
    "gqa": "GQA (Hudson and Manning 2019); the photos are from COCO and Flickr and keep their own licences",
}


def write_release(
    folder: Path, pairs: Callable[[], Iterable[Case]], recipe: Recipe, review: ReviewRecord | None, store: Store
) -> None:
    """`pairs` is read twice, so that it need not be held in memory."""
    carried = rows.carried_fields(case for case in pairs() if case.split == "train")
    splits, categories, sources = Counter(train=0, test=0), Counter[str](), Counter[str]()
    for split in splits:
        (folder / split).mkdir(parents=True)
    with ExitStack() as stack:
        tables = {name: stack.enter_context((folder / f"{name}.jsonl").open("wb")) for name in (*splits, "qc")}
        for case in pairs():
            assert case.split
            for name, blob in zip(rows.image_names(case), (case.world_a, case.attempt.world_b), strict=True):
                shutil.copyfile(store.path(blob), folder / name)
            own = rows.test_rows(case) if case.split == "test" else [rows.train_row(case, carried)]
            for table, row in (*((case.split, row) for row in own), ("qc", rows.qc_row(case))):
                tables[table].write(json.dumps(row).encode() + b"\n")
            splits[case.split] += 1
            categories[case.plan.category] += 1
            sources[case.task.data_source] += 1
    manifest = Manifest(
        **recipe.model_dump(include=set(Recipe.model_fields)),
        pairs=splits,
        review=review,
        categories=dict(sorted(categories.items())),
        data_sources=dict(sorted(sources.items())),
    )
    files.write(folder / "README.md", _card(manifest))
    names = sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())
    manifest.files = dict(zip(names, threaded_map(lambda name: files.checksum(folder / name), names), strict=True))
    files.write(folder / NAME, manifest.model_dump_json(indent=2) + "\n")


def _card(manifest: Manifest) -> str:
    pages = jinja2.Environment(loader=jinja2.PackageLoader(__package__), trim_blocks=True, keep_trailing_newline=True)
    pages.filters["code"] = _code
    return pages.get_template("card.md").render(manifest=manifest, terms=_TERMS)


def _code(name: str) -> str:
    """Nothing in a name may end its code span or its table cell."""
    return "`" + re.sub(r"[`|\s]", " ", name) + "`"
