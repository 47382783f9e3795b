"""Sparing a test the work that another run has done already.

Most tests of a build are about its bookkeeping, and start from the same few scenes. A store's key covers all that
shapes a result, so a run can take the result from an earlier test's store. Plans and edits are never borrowed.
A test that is about the work itself opts out with `monkeypatch.undo()`.
"""

import threading
from pathlib import Path

from cachetools import LRUCache, cached

from crossworld.imaging import images
from crossworld.run.store import Store
from crossworld.system import files

_WITH_IMAGE = {"canvases", "composed"}  # whose results start with the name of an image
_ALWAYS = _WITH_IMAGE | {"fingerprints", "details", "matches", "shortcuts", "trials"}
_first_to_ask = {}  # a store's folder, by a result's kind and key
_usual_port = None
_decode = images.decode


def move_to_the_usual_port(server):
    """A model's URL is part of its results' keys."""
    global _usual_port
    if _usual_port:
        server.close()
        try:
            server.open(_usual_port)
        except OSError:  # another process has taken it
            server.open(0)
    _usual_port = server.server.server_port


def borrow_in_every_store(monkeypatch, answers_too):
    """`answers_too` is for a test that neither changes the verifiers' answers nor looks at the requests for them.

    The fixture takes that to be any test without the argument `server`, so its other fixtures must leave that alone.
    """
    remember, one = Store.remember, Store.one
    kinds = _ALWAYS | {"beliefs"} if answers_too else _ALWAYS

    def remember_borrowing(store, kind, shape, requests, key, *others, **options):
        for request in requests if kind in kinds else ():
            _borrow(store, kind, shape, key(request))
        return remember(store, kind, shape, requests, key, *others, **options)

    def one_borrowing(store, kind, shape, key, compute):
        if kind in kinds:
            _borrow(store, kind, shape, key)
        return one(store, kind, shape, key, compute)

    monkeypatch.setattr(Store, "remember", remember_borrowing)
    monkeypatch.setattr(Store, "one", one_borrowing)
    monkeypatch.setattr(images, "decode", lambda *arguments, **options: _decoded(*arguments, **options).copy())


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


def _whatever_its_path(data, path, *others, **options):
    return data, others, *options.items()


@cached(LRUCache(64), key=_whatever_its_path, lock=threading.Lock())
def _decoded(*arguments, **options):
    """Every build decodes every world several times: to validate it, for the shortcuts and for the report."""
    return _decode(*arguments, **options)
