"""Finding copies of a photo, for the build, the splits and the audit alike.

Equal bytes are a match. For the others:

- `views` takes a picture apart into its whole and the pictures inside it, as `layout` finds them.
- `fingerprints` hashes and embeds each view, and `shortlist` and `sketches` propose its likely copies.
  Between large sets, `shortlist` asks `cells` and `hash_orders`, which both search the arrays of an `index`.
- `looks` gives the verdict on a pair: `geometry` lays one view on the other, and `ink` reads drawings closely.
- `pairing`, `walks` and `kin` decide which pairs get such a look, and `crowds` groups the saves of one picture.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from crossworld.filters.leakage.matcher import crowds, shortlist
from crossworld.filters.leakage.matcher.fingerprints import VERSION, Fingerprint, Photos, fingerprints_of
from crossworld.filters.leakage.matcher.looks import Evidence, Viewer
from crossworld.filters.leakage.matcher.pairing import Pairs, pairs_between
from crossworld.imaging import images
from crossworld.imaging.photos import unless_unreadable
from crossworld.models.model import Model
from crossworld.reasons import Stop
from crossworld.release.split import groups_of
from crossworld.run.store import Store
from crossworld.system import files
from crossworld.system.parallel import threaded_in_bulk, threaded_map

__all__ = ["VERSION", "Evidence", "Fingerprint", "Match", "Matcher", "Photos", "shortlist"]

_MAX_LISTED = 8  # saves of one picture that may each have a match of their own
_Found = tuple[tuple[str, str], Evidence]


@dataclass(frozen=True)
class Match:
    left: Path
    right: Path
    evidence: Evidence
    saves: tuple[Path, ...]  # all the files on the right that are the same picture as `right`, which is among them

    @property
    def is_copy(self) -> bool:
        return self.evidence.is_copy


class Matcher:
    def __init__(self, model: Model, store: Store) -> None:
        self.model, self.store = model, store

    def photos(self, paths: Sequence[Path]) -> Photos:
        """Fingerprint these files, so that they can be searched."""
        by_content: dict[str, list[Path]] = {}
        unreadable: dict[Path, Stop] = {}
        distinct = list(dict.fromkeys(paths))
        for path, digest in zip(distinct, threaded_in_bulk(unless_unreadable(self._digest), distinct), strict=True):
            if isinstance(digest, Stop):
                unreadable[path] = digest
            else:
                by_content.setdefault(digest, []).append(path)
        entries = self.store.remember(
            "fingerprints",
            Fingerprint,
            list(by_content),
            key=lambda digest: (VERSION, self.model.identity, digest),
            compute=lambda missing: self._fingerprints([by_content[digest][0] for digest in missing]),
        )
        prints = {}
        for digest, entry in zip(by_content, entries, strict=True):
            if isinstance(entry.result, Stop):
                unreadable |= dict.fromkeys(by_content[digest], entry.result)
            else:
                prints[digest] = entry.result
        return Photos(by_content, prints, unreadable)

    def prepare(self, paths: Sequence[Path]) -> None:
        """Store the fingerprints and the keypoints of these files, so that a later search need not decode them."""
        photos = self.photos(paths)
        for _ in threaded_map(Viewer(photos, self.store).details, range(len(photos.rows))):
            pass

    def search(self, left: Photos, right: Photos) -> list[Match]:
        """Find the copies between two sets, and the near misses. Give one set twice for the copies within it.

        Every file on the left that has a copy gets a match. One match stands for all the files on the right that
        have equal bytes, and for all the saves of a picture that has more than a few.
        """
        pairs = self._pairs(left, right)
        saves_of = crowds.saves_among(right, (pair for pair, evidence in pairs.items() if evidence.is_copy))
        matches, listed_crowds = [], set()
        # Equal bytes are the best evidence, so they come first and speak for a crowd.
        for ours, theirs in sorted(pairs, key=lambda pair: (pair[0], pair[0] != pair[1], pair[1])):
            evidence = pairs[ours, theirs]
            shown = right.paths[theirs][0]
            saves = saves_of[theirs] if evidence.is_copy else (shown,)
            if len(saves) > _MAX_LISTED:
                if (ours, saves[0]) in listed_crowds:
                    continue
                listed_crowds.add((ours, saves[0]))
            matches += [Match(path, shown, evidence, saves) for path in left.paths[ours]]
        return matches

    def copies_among(self, paths: Sequence[Path]) -> dict[Path, int]:
        """Give each photo a number that it shares with its copies, and with theirs.

        A collage shares it with each photo that it shows, since it could be put on no side of a split without them.
        """
        places = {path: n for n, path in enumerate(dict.fromkeys(paths))}
        links = []
        if len(places) > 1:
            photos = self.photos(list(places))
            for (ours, theirs), evidence in self._pairs(photos, photos).items():
                if evidence.is_copy:
                    linked = photos.paths[ours] if ours == theirs else photos.paths[ours][:1]
                    links += [(places[path], places[photos.paths[theirs][0]]) for path in linked]
        return dict(zip(places, groups_of(len(places), links), strict=True))

    def _pairs(self, left: Photos, right: Photos) -> Pairs:
        if not (left.prints and right.prints):
            return {}
        is_swapped = len(left.prints) > len(right.prints)
        few, many = (right, left) if is_swapped else (left, right)
        key = VERSION, self.model.identity, few.digests, many.digests
        compared = self.store.one("matches", list[_Found], key, lambda: self._compare(few, many))
        pairs = {pair[::-1]: evidence.swapped() for pair, evidence in compared} if is_swapped else dict(compared)
        return pairs | {(digest, digest): Evidence(method="bytes") for digest in few.prints.keys() & many.prints.keys()}

    def _fingerprints(self, paths: list[Path]) -> Iterator[Fingerprint | Stop]:
        return fingerprints_of(paths, self.model)

    def _compare(self, few: Photos, many: Photos) -> list[_Found]:
        return list(pairs_between(few, many, self.store).items())

    def _digest(self, path: Path) -> str:
        if path == self.store.path(path.name) and self.store.holds(path.name):  # which hashes it once in a command
            return path.stem
        return files.digest(images.read_bytes(path))
