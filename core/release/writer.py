"""Writing a release folder."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from importlib import metadata
from pathlib import Path

from crossworld.records import Case
from crossworld.release import rows
from crossworld.release.cards import CARD, release_card
from crossworld.release.manifest import NAME, Manifest, Recipe
from crossworld.release.tables import write_image_folder_tables
from crossworld.run.reviews import ReviewRecord
from crossworld.run.store import Blob, Store
from crossworld.system import files
from crossworld.system.parallel import threaded_in_bulk


def write_release(
    folder: Path,
    pairs: Iterable[Case],
    columns: rows.Columns,
    recipe: Recipe,
    review: ReviewRecord | None,
    store: Store,
    earlier: Path,
) -> None:
    """Write a release's tables, images, card and manifest. `columns` must have seen all the pairs."""
    carried, making = columns.carried, columns.making
    splits, categories, sources = Counter(train=0, test=0), Counter[str](), Counter[str]()
    worlds: dict[str, Blob | None] = {}
    judged = 0
    for split in splits:
        (folder / split).mkdir(parents=True)
    with ExitStack() as stack:
        tables = {name: stack.enter_context((folder / f"{name}.jsonl").open("wb")) for name in (*splits, "qc")}
        for case in pairs:
            assert case.split
            worlds.update(zip(rows.image_names(case), (case.world_a, case.attempt.world_b), strict=True))
            own_rows = rows.test_rows(case, making) if case.split == "test" else [rows.train_row(case, carried, making)]
            tables[case.split].writelines(map(_line, own_rows))
            tables["qc"].write(_line(rows.qc_row(case, recipe.is_seeded, making)))
            splits[case.split] += 1
            categories[case.plan.category] += 1
            sources[case.task.data_source] += 1
            judged += any("real" in checks for checks in case.attempt.scores.values())
    manifest = Manifest(
        **recipe.model_dump(include=set(Recipe.model_fields)),
        crossworld_version=metadata.version("crossworld"),
        pairs=splits,
        judged=judged,
        review=review,
        making=making,
        categories=dict(sorted(categories.items())),
        data_sources=dict(sorted(sources.items())),
    )
    files.write(folder / CARD, release_card(manifest))
    folder_tables = write_image_folder_tables(folder)

    def finish(name: str) -> str:
        if name in worlds:
            return _place(store.path(worlds[name]), earlier / name, folder / name)
        return files.checksum(folder / name)

    names = sorted([*worlds, *folder_tables, CARD, *(f"{table}.jsonl" for table in tables)])
    manifest.files = dict(zip(names, threaded_in_bulk(finish, names), strict=True))
    files.write(folder / NAME, manifest.model_dump_json(indent=2) + "\n")


def _line(row: object) -> bytes:
    return json.dumps(row).encode() + b"\n"


def _place(stored: Path, earlier: Path, target: Path) -> str:
    """Copy a stored image to `target`, and give its checksum. The earlier release's file is linked if it is equal."""
    with suppress(OSError):  # there is none, or the file system has no links
        if (checksum := files.checksum(earlier)).startswith(stored.stem):
            target.hardlink_to(earlier)
            return checksum
    target.write_bytes(data := stored.read_bytes())
    return hashlib.sha256(data).hexdigest()
