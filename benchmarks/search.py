"""The matcher's search at scale, with every fingerprint cached.

No set of 110,000 photos is at hand, so each stand-in is a small file whose cached fingerprint is a blend of three
real photos', and whose keypoints are a real photo's. Nearly all have neighbours, so the search spends all its looks.
"""

import argparse
import os
import resource
import time
from pathlib import Path

import harness
import numpy as np

from crossworld import files
from crossworld.filters.matcher import VERSION, Fingerprint, Matcher
from crossworld.models import resolve
from crossworld.settings import Leakage
from crossworld.store import Store


def stand_ins(matcher, real, details, count, name):
    chance, folder, store = np.random.default_rng(count), harness.scratch(), matcher.store
    paths = []
    for number in range(count):
        (path := folder / f"{number}.jpg").write_bytes(data := f"{name} {number}".encode())
        blend = real.index.vectors[:, chance.choice(len(real.prints), 3)].sum(axis=1)
        vectors = (blend / np.linalg.norm(blend, axis=1, keepdims=True)).astype(np.float16).tobytes()
        made = Fingerprint(hashes=chance.integers(1, 2**64, 8, np.uint64).tolist(), vectors=vectors)
        store.one("fingerprints", Fingerprint, (VERSION, matcher.model.identity, files.digest(data)), lambda m=made: m)
        link = store._entry_path("details", files.key_of((VERSION, files.digest(data))))
        link.parent.mkdir(exist_ok=True)
        os.link(store._entry_path("details", files.key_of((VERSION, details[number % len(details)]))), link)
        paths.append(path)
    return paths


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path)
    parser.add_argument("--sizes", type=int, nargs=2, default=(100_000, 10_000))
    args = parser.parse_args()
    matcher, seconds = Matcher(resolve("leakage.model", Leakage().model), Store(harness.scratch())), {}
    real = matcher.photos(sorted(args.photos.glob("*.jpg")))
    for digest in real.digests:
        matcher._details(real, digest)
    sides = [stand_ins(matcher, real, real.digests[n::2], count, n) for n, count in enumerate(args.sizes)]

    started = time.perf_counter()
    with harness.timed(seconds, "read the fingerprints"):
        left, right = map(matcher.photos, sides)
    with harness.timed(seconds, "search"):
        matcher.search(left, right)
    seconds["all"] = time.perf_counter() - started
    harness.report("{:,} against {:,}".format(*args.sizes), ["part", "seconds"], seconds.items())
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.1f} GB")


if __name__ == "__main__":
    main()
