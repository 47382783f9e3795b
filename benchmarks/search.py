"""Time the split's search for copies among many photos, and count the copies that the index loses.

No set of 100,000 photos is at hand, so real photos are hidden among `strangers`, and sought by real altered copies.
Half of them are odd ones out, which no stranger takes after: those are the hardest for the index.
"""

import argparse
import random
import resource
import shutil
import time
from collections import Counter
from pathlib import Path

import alterations
import harness
import numpy as np
from PIL import Image
from strangers import LendingStore, Strangers
from threadpoolctl import threadpool_limits

from crossworld.filters.leakage.matcher import Matcher, Photos, shortlist
from crossworld.filters.leakage.matcher.looks import Viewer
from crossworld.filters.leakage.matcher.pairing import effort_for
from crossworld.filters.leakage.matcher.walks import Walk
from crossworld.models.finding import resolve
from crossworld.settings import Leakage
from crossworld.system.parallel import threaded_map

SAMPLE = 1000  # views, from which the time for all is worked out where that would be minutes
FURTHER = {
    "crop to 40%": lambda photo, chance: alterations.crop(photo, 0.4, chance),
    "180° turn": lambda photo, _: photo.rotate(180),
}
KINDS = "JPEG 30", "local edit", "crop to 80%", "crop to 60%", "5° turn", "90° turn", alterations.PAIRS, *FURTHER


def altered_copies(originals, folder):
    """Each copy's file, with its kind and its original."""
    folder.mkdir(exist_ok=True)
    copies = {folder / f"{kind} {path.stem}.jpg": (kind, path) for kind in KINDS for path in originals}
    for copy, (kind, path) in copies.items():
        if not copy.exists():
            photo, chance = Image.open(path).convert("RGB"), random.Random(kind + path.name)
            altered = FURTHER[kind](photo, chance) if kind in FURTHER else alterations.altered(photo, kind, chance)
            altered.save(copy, quality=90)
    return copies


def seconds(work, times=1):
    started, cpu_before = time.perf_counter(), time.process_time()
    work()
    return f"{times * (time.process_time() - cpu_before):,.1f}, {times * (time.perf_counter() - started):,.1f}"


def copies_found(ours, theirs, lists, store):
    """The pairs of digests that close looks confirm, with the effort of a split of their size."""
    viewers, effort = (Viewer(ours, store), Viewer(theirs, store)), effort_for(theirs)
    walks = (Walk(viewers[0], row, viewers[1], hashes, neighbours) for row, hashes, neighbours in lists)
    with threadpool_limits(1, "blas"):  # as the matcher does
        walked = threaded_map(lambda walk: walk.run(effort), walks)
        return {(ours.owners[walk.row], theirs.owners[column]) for walk in walked for column in walk.copies}


def times_within(photos, store):
    index, rows = photos.index, np.arange(len(photos.rows))
    sample = rows[:: max(1, len(rows) // SAMPLE)]
    share, in_sample, lists = len(rows) / len(sample), set(sample.tolist()), []

    def by_index():
        lists.extend(one for one in shortlist.indexed(index, index, rows) if one[0] in in_sample)

    def look():
        copies_found(photos, photos, lists, store)

    times = {
        "shortlists, each with each*": seconds(lambda: list(shortlist.exact(index, index, sample)), share),
        "shortlists, by the index": seconds(by_index),
        "close looks at those*": seconds(look, share),
        "the same looks, a second time*": seconds(look, share),
    }
    return times | {"views": f"{len(rows):,}"}


def similarities(photos):
    wholes = photos.index.upright[: min(photos.index.wholes, 2000)]
    return np.quantile((wholes @ wholes.T)[np.triu_indices(len(wholes), 1)], (0.5, 0.9, 0.99, 0.999)).tolist()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path)
    parser.add_argument("--sizes", type=int, nargs="+", default=(10_000, 100_000))
    parser.add_argument("--hidden", type=int, default=100, help="how many of the photos, from the last one back")
    parser.add_argument("--keep", type=Path, help="a folder for the copies and their fingerprints, to use them again")
    args = parser.parse_args()
    folder = args.keep or harness.scratch()
    store = LendingStore(folder / "store")
    matcher = Matcher(resolve("leakage.model", Leakage().model), store)
    paths = sorted(args.photos.glob("*.jpg"))
    real, originals = matcher.photos(paths), paths[-args.hidden :]
    copies = altered_copies(originals, folder / "copies")
    sought = matcher.photos(list(copies))
    digest_of = {path: digest for side in (real, sought) for digest, own in side.paths.items() for path in own}
    kind_of = {(digest_of[copy], digest_of[path]): kind for copy, (kind, path) in copies.items()}
    hidden = [digest_of[path] for path in originals]
    strangers = Strangers(real.only(real.prints.keys() - hidden[::2]), sorted(real.prints.keys() - hidden), store)

    times, found = [], {}
    for size in args.sizes:
        shutil.rmtree(store.root / "looks", ignore_errors=True)
        many = Photos(real.paths, strangers.make(size - len(hidden)) | real.only(hidden).prints, {})
        times.append(times_within(many, store))
        between = sought.index, many.index, np.arange(len(sought.rows))
        for name, search in (("each with each", shortlist.exact), ("index", shortlist.indexed)):
            found[f"{size:,}, {name}"] = copies_found(sought, many, search(*between), store) & kind_of.keys()

    rows = [["real photos", *similarities(real)], ["strangers", *similarities(many)]]
    harness.report("Similarity of two", ["", "median", "90%", "99%", "99.9%"], rows)
    rows = [[name, *(of_size[name] for of_size in times)] for name in times[0]]
    harness.report("Seconds of CPU and of the clock; * from a sample", ["", *map("{:,}".format, args.sizes)], rows)
    counts = [Counter(map(kind_of.get, pairs)) for pairs in found.values()]
    rows = [[kind, *(count[kind] for count in counts)] for kind in KINDS] + [["all", *map(len, found.values())]]
    harness.report(f"Copies found, of {len(hidden)} each", ["", *found], rows)
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.1f} GB")


if __name__ == "__main__":
    main()
