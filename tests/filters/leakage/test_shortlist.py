"""The index for large sets, beside the search that compares each with each."""

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from crossworld.filters.leakage.matcher import cells, shortlist
from crossworld.filters.leakage.matcher.index import Index, on_grid

WHOLES, PARTS, COPIES, WIDTH = 1500, 500, 200, 96
VIEWS = WHOLES + PARTS


def index_of(hashes, forms):
    unit = (forms / np.linalg.norm(forms, axis=1, keepdims=True)).astype(np.float32)
    return Index(hashes, on_grid(unit), is_drawing=np.arange(len(hashes)) % 50 == 7)


@pytest.fixture(scope="module")
def sets():
    """Copies, and the clustered set whose first rows they are copies of. Every other one of those is in no cluster."""
    chance = np.random.default_rng(0)
    forms = chance.choice(chance.normal(size=(40, WIDTH)), VIEWS + WHOLES) + chance.normal(size=(VIEWS + WHOLES, WIDTH))
    forms[:COPIES:2] = 1.4 * chance.normal(size=(COPIES // 2, WIDTH))
    hashes = chance.integers(1, 2**64, (VIEWS, 8), np.uint64)
    hashes[300:330], hashes[330:340] = hashes[300], 0  # the saves of one picture, and flat ones

    own_forms = np.vstack([forms[:COPIES], forms[VIEWS : VIEWS + COPIES]])
    own_forms[::5] = np.roll(own_forms, COPIES, axis=0)[::5]  # these copies are turned
    flips = np.uint64(1) << chance.integers(64, size=(COPIES, 8, 5)).astype(np.uint64)
    own_hashes = np.roll(hashes[:COPIES], 3, axis=1) ^ np.bitwise_xor.reduce(flips, axis=2)
    return index_of(own_hashes, own_forms + 0.8 * chance.normal(size=own_forms.shape)), index_of(hashes, forms)


@pytest.fixture(autouse=True)
def _small_is_large(monkeypatch):
    monkeypatch.setattr(shortlist, "LARGE", 100)
    monkeypatch.setattr(cells, "_CELL", 32)


def as_lists(shortlists):
    return {row: (hashes, neighbours.tolist()) for row, hashes, neighbours in shortlists}


def searched(ours, theirs, rows):
    return as_lists(one for batch in shortlist.shortlists(ours, theirs, rows) for one in batch)


def test_the_index_finds_each_copy_first_and_compares_few(sets, monkeypatch):
    compared, best = [], cells._best
    monkeypatch.setattr(cells, "_best", lambda block, *others: compared.append(block.size) or best(block, *others))
    found = searched(*sets, np.arange(COPIES))
    assert {row: (hashes, nearest[0]) for row, (hashes, nearest) in found.items()} == {
        n: ([n], n) for n in range(COPIES)
    }
    assert 0 < sum(compared) < 0.8 * COPIES * (2 * VIEWS + WHOLES)


def test_with_one_cell_the_index_gives_the_very_lists_of_the_full_search(sets, monkeypatch):
    monkeypatch.setattr(cells, "_CELL", 10**6)
    rows = np.r_[250:400, WHOLES - 50 : WHOLES + 50]
    found, exact = searched(sets[1], sets[1], rows), as_lists(shortlist.exact(sets[1], sets[1], rows))
    assert found[300][0] == list(range(300, 330)) and found[335][0] == []
    # A neighbour that is near both upright and turned takes two places, so only a list's very end may be lost.
    assert {row: (h, n[:24]) for row, (h, n) in found.items()} == {row: (h, n[:24]) for row, (h, n) in exact.items()}


def test_a_hash_that_is_only_fairly_close_counts_if_the_embedding_is_similar():
    ours = index_of(np.full((1, 8), 1 << 63, np.uint64), np.eye(3)[[0, 0]])
    hashes = np.array([[1 << 63 | flipped] * 8 for flipped in (0xFF, 0xFF00, 0xF0000)], np.uint64)
    theirs = index_of(hashes, np.eye(3)[[1, 1, 1, 0, 2, 2]])
    [(_, close, _)] = shortlist.indexed(ours, theirs, np.arange(1))
    assert close == [2, 0]


def test_the_lists_depend_on_neither_threads_nor_blocks(sets, monkeypatch):
    with threadpool_limits(2):
        first = searched(*sets, np.arange(COPIES))
    monkeypatch.setattr(cells, "threaded_map", map)
    monkeypatch.setattr(cells, "_BLOCK", 1)
    assert searched(*sets, np.arange(COPIES)) == first
    forms = sets[1].forms[:200]
    assert np.array_equal(forms @ forms.T, forms.astype(float) @ forms.T.astype(float))  # no sum is rounded


@pytest.mark.parametrize("is_drawing", [False, True])
def test_a_set_of_equal_flat_pictures_is_searched(is_drawing):
    flat = Index(np.zeros((120, 8), np.uint64), np.full((240, 4), 0.5, np.float32), np.full(120, is_drawing))
    found = searched(flat, flat, np.arange(120))
    assert len(found) == 120 and all(
        not hashes and nearest[:24] == list(range(24)) for hashes, nearest in found.values()
    )
