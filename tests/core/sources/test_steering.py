"""Rows that steer their edit, and photos that come with no question."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import scenes

from crossworld.errors import InputError
from crossworld.sources import Reading, Row, RowError
from crossworld.sources.steering import read_region

ROW = {"image": "a.jpg", "question": "What color is the bus?", "answer": "red"}


def read(folder, **cells):
    [row] = Reading().source(scenes.write_rows(folder / "items.jsonl", [ROW | cells]))
    return row


@pytest.mark.parametrize(
    ("cells", "field", "value"),
    [
        ({"category": " Colour"}, "category", "color"),
        ({"category": "Spatial_Relation"}, "category", "spatial relation"),
        ({"instruction": "Make the bus green."}, "instruction", "Make the bus green."),
        ({"edited_answer": "green"}, "edited_answer", "green"),
        ({"region": [1, 2, 30, 40]}, "regions", ((1, 2, 30, 40),)),
        ({"region": "(0.1, .2; 0.5 1)"}, "regions", ((0.1, 0.2, 0.5, 1),)),
        ({"region": "[ 1.  2. 30. 40.]"}, "regions", ((1, 2, 30, 40),)),
        ({"region": "[(1, 2, 3, 4), (5, 6, 7, 8)]"}, "regions", ((1, 2, 3, 4), (5, 6, 7, 8))),
        ({"region": {"y0": 2, "x0": 1, "x1": 30, "y1": 40}}, "regions", ((1, 2, 30, 40),)),
        ({"region": "nan", "category": None, "instruction": ""}, "regions", ()),
    ],
)
def test_a_steering_cell_reads_as_it_is_meant(cells, field, value, tmp_path):
    row = read(tmp_path, **cells)
    assert getattr(row.item(), field) == value and not row.unused


@pytest.mark.parametrize(
    "cells", [{"category": "OCR"}, {"region": "West Africa"}, {"region": 3}, {"instruction": "Answer in one word."}]
)
def test_a_column_that_means_something_else_is_named_and_not_used(cells, tmp_path):
    row = read(tmp_path, **cells)
    assert row.item() == read(tmp_path).item() and f"`{next(iter(cells))}`" in row.unused[0]


@pytest.mark.parametrize("region", [[1, 2, 3], [50, 50, 20, 30], [-1, 0, 5, 5], "10%, 10%, 50%, 50%", {"x": 1, "w": 2}])
def test_a_doubtful_region_costs_its_row(region, tmp_path):
    with pytest.raises(RowError, match="`region`"):
        read(tmp_path, region=region).item()


@given(st.recursive(st.none() | st.floats() | st.text("0123456789.,[]() e-x"), lambda cell: st.lists(cell, max_size=5)))
def test_any_region_is_sound_boxes_or_refused(cell):
    row = Row("id", "origin")
    try:
        read_region(cell, row)
    except RowError as error:
        assert "`region`" in str(error)
    assert all(0 <= x0 < x1 < float("inf") and 0 <= y0 < y1 for x0, y0, x1, y1 in row.regions)


def test_a_folder_of_photos_is_a_source_and_its_test_folder_is_held_out(tmp_path):
    for name in ("a.JPG", "b/c.png", "test/cats/d.jpg", "._a.jpg", "__MACOSX/e.jpg", "notes.txt", "run/store/f.jpg"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "run/run.json").touch()
    rows = list(Reading().source(tmp_path))
    assert {row.id: row.is_held_out for row in rows} == {"a.JPG": False, "b/c.png": False, "test/cats/d.jpg": True}
    assert all(row.item().is_bare for row in rows)
    (tmp_path / "a.JPG.json").write_text('{"taken": 3}')
    assert len(list(Reading().source(tmp_path))) == 3
    (tmp_path / "labels.json").write_text('{"a.JPG": 3}')
    with pytest.raises(InputError, match=r"labels\.json: format not recognised"):
        list(Reading().source(tmp_path))
    assert {row.images[0].name: row.is_held_out for row in Reading().source(tmp_path / "**/*.png")} == {"c.png": False}
    assert [row.id for row in Reading().source(tmp_path / "**/*.jpg")] == ["test/cats/d.jpg"]


def test_a_pattern_holds_a_test_folder_out_too(tmp_path):
    for name in ("train/cats/a.jpg", "test/cats/a.jpg"):
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).touch()
    rows = Reading().source(tmp_path / "**/*.jpg")
    assert {row.id: row.is_held_out for row in rows} == {"train/cats/a.jpg": False, "test/cats/a.jpg": True}


def test_only_a_row_with_no_text_at_all_is_a_bare_photo(tmp_path):
    assert read(tmp_path, question="", answer=None).item().is_bare
    with pytest.raises(RowError, match="no question"):
        read(tmp_path, question="").item()
