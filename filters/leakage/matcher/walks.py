"""Going down the list of a view's neighbours, with as few close looks as will find its copies."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from crossworld.filters.leakage.matcher import geometry, shortlist
from crossworld.filters.leakage.matcher.index import Rows
from crossworld.filters.leakage.matcher.kin import Kin
from crossworld.filters.leakage.matcher.looks import Evidence, Look, Viewer

CROWD = 16  # copies of one view, at which its walk ends
_SAVES = 4  # the same for a view that has a crowd of close hashes
_NEAR_MISS = 0.8


class Effort(NamedTuple):
    patience: int  # unrelated neighbours at which a walk ends
    glances: int  # neighbours whose keypoints are compared with a photo's, if that found no copy
    kin: int  # drawings whose keypoints are compared with a drawing's


@dataclass
class Walk:
    """The search for the copies of one view. Our views are called rows, and theirs columns."""

    ours: Viewer
    row: int
    theirs: Viewer
    close_hashes: list[int]
    neighbours: Rows
    found: dict[int, Evidence] = field(default_factory=dict)  # copies and near misses, by column
    _read: dict[int, Look] = field(default_factory=dict)  # drawings whose ink has been compared, by column
    _verdicts: dict[str, Evidence] = field(default_factory=dict)  # of this and earlier searches, by their view's name

    @property
    def copies(self) -> list[int]:
        return [column for column, evidence in self.found.items() if evidence.is_copy]

    @property
    def is_crowded(self) -> bool:
        """Whether it found so many copies that it stopped, and there may be more."""
        return len(self.copies) >= (_SAVES if len(self.close_hashes) >= CROWD else CROWD)

    def run(self, effort: Effort) -> "Walk":
        columns = [*self.close_hashes, *self.neighbours[: shortlist.DEPTH].tolist()]
        if self.ours.view(self.row).is_drawing:
            is_drawing = self.theirs.photos.index.is_drawing
            drawings = [*self.neighbours[is_drawing[self.neighbours]].tolist(), *(c for c in columns if is_drawing[c])]
            self._among_kin(list(dict.fromkeys(drawings)), effort.kin)
            columns = [column for column in columns if not is_drawing[column]]
        columns = list(dict.fromkeys(columns))
        with self.ours.verdicts(self.row) as self._verdicts:
            self._among_photos(columns, effort.patience)
            if not self.copies and not self.ours.view(self.row).is_part:
                unsettled = [column for column in columns[: effort.glances] if not self._is_settled(column)]
                self._glance_at(unsettled, effort.patience)
        return self

    def _among_photos(self, columns: list[int], patience: int) -> None:
        """Go down the list, for as long as copies keep turning up."""
        misses = 0
        for column in columns:
            if self.is_crowded or (misses >= patience and column not in self.close_hashes):
                break
            if not self._is_settled(column):
                is_copy = self._look_at(column)
                if not is_copy and column not in self.close_hashes:
                    misses += 1

    def _glance_at(self, columns: list[int], skipped: int) -> None:
        """Look at the one neighbour whose keypoints fit best, since a heavy crop may rank far down."""
        if len(columns) > skipped:
            votes = geometry.votes(self.ours.details(self.row), [self.theirs.details(column) for column in columns])
            self._look_at(columns[skipped + int(votes[skipped:].argmax())])

    def _among_kin(self, columns: list[int], depth: int) -> None:
        own = self.ours.photos.owners[self.row]
        columns = [column for column in columns if self.theirs.photos.owners[column] != own]
        if not columns:
            return
        kin = Kin(self.ours, self.row, self.theirs, columns, depth)
        for clue in (kin.as_it_lies, kin.by_keypoints, kin.by_sliding):
            if not self.is_crowded:
                self._follow(clue())
        if self._read and not self.copies:
            self._follow(kin.lying_like(max(self._read.values(), key=lambda look: look.laid.likeness)))

    def _follow(self, looks: Iterator[Look]) -> None:
        """Follow one clue until it has named two drawings that are no copies."""
        misses = 0
        for look in looks:
            if not self._is_settled(look.column):
                before = self._read.get(look.column)
                is_new = before is None or look.laid.likeness > before.laid.likeness + 0.02
                if is_new and look.may_be_copy:
                    self._read[look.column] = look
                if not (is_new and self._note(look.column, look.evidence())):
                    misses += 1
            if misses >= 2 or self.is_crowded:
                break

    def _is_settled(self, column: int) -> bool:
        """Whether it is a view of this photo, or of one that has matched already."""
        owners = self.theirs.photos.owners
        return owners[column] in (self.ours.photos.owners[self.row], *(owners[copy] for copy in self.copies))

    def _look_at(self, column: int) -> bool:
        """Take a close look, unless an earlier search has. Says whether it is a copy."""
        if (name := self.theirs.name(column)) not in self._verdicts:
            self._verdicts[name] = Look(self.ours, self.row, self.theirs, column).evidence()
        return self._note(column, self._verdicts[name])

    def _note(self, column: int, evidence: Evidence) -> bool:
        """Keep what a look has shown, and say whether it is a copy."""
        if evidence.is_copy or (not evidence.parts and (evidence.similarity or 0) >= _NEAR_MISS):
            self.found[column] = evidence
        return evidence.is_copy
