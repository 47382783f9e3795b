"""Sparing a test the work on pixels that another run has done already.

Most tests of a build are about its bookkeeping, and start from the same few scenes. A store's key covers all that
shapes a result, so a run can take it from an earlier test's store. Plans, edits and answers are never borrowed.
"""

from pathlib import Path

from crossworld.run.store import Store
from crossworld.system import files

_WITH_IMAGE = {"canvases", "composed"}  # whose results start with the name of an image
_KINDS = _WITH_IMAGE | {"fingerprints", "details", "matches", "shortcuts", "trials"}
_first_to_ask = {}


def borrow_in_every_store(monkeypatch):
    remember, one = Store.remember, Store.one

    def remember_borrowing(store, kind, shape, requests, key, *others, **options):
        for request in requests if kind in _KINDS else ():
            _borrow(store, kind, shape, key(request))
        return remember(store, kind, shape, requests, key, *others, **options)

    def one_borrowing(store, kind, shape, key, compute):
        if kind in _KINDS:
            _borrow(store, kind, shape, key)
        return one(store, kind, shape, key, compute)

    monkeypatch.setattr(Store, "remember", remember_borrowing)
    monkeypatch.setattr(Store, "one", one_borrowing)


def _borrow(store, kind, shape, key):
    name = kind, files.key_of(key)
    lender = Store(_first_to_ask.setdefault(name, store.root))
    if lender.root == store.root or store.find(kind, shape, key) is not None:
        return
    if (result := lender.find(kind, shape, key)) is None:
        _first_to_ask[name] = store.root
        return
    if kind in _WITH_IMAGE and isinstance(result, tuple):
        store.put(lender.path(result[0]).read_bytes(), Path(result[0]).suffix)
    store.keep(kind, shape, key, result)
