"""A run's folder: who may write to it, what it remembers, and how its release is replaced."""

import errno
import os
import shutil
import socket
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout
from pydantic import BaseModel, JsonValue, ValidationError

from crossworld.errors import CrossworldError, InputError, explain
from crossworld.records import Case, Wording
from crossworld.run import remembered
from crossworld.run.own_files import save_own_files
from crossworld.settings import Column, Leakage
from crossworld.sources.places import exists
from crossworld.system import files

FORMAT_VERSION = 1


class Layout(BaseModel):
    """How a file of rows is to be read."""

    images: Path | None = None
    columns: dict[Column, str] = {}


class ProtectedSet(Layout):
    path: Path
    held_out_only: bool = False  # it is a source too, so only the rows that are set aside from that are protected
    # Where a reader of the user's reads it: what it held then, so that later commands protect it without that code.
    snapshot: str | None = None


class PartName(BaseModel):
    """A part of the user's that the run was last built with. It is only ever named, and never loaded from here."""

    role: str
    name: str
    fingerprint: str
    given_in: str


class RunState(BaseModel):
    format_version: int = FORMAT_VERSION
    protected: list[ProtectedSet] = []
    leakage: Leakage = Leakage()
    settings: dict[str, JsonValue] = {}  # those of `remembered.REMEMBERED`
    parts: list[PartName] = []
    sources: dict[Path, Layout] = {}  # those that needed --images or --column
    rejected: dict[str, list[Wording]] = {}  # of the pairs that a review has ever rejected, by `Case.gist`


def read_cases(path: Path) -> Iterator[Case]:
    with path.open("rb") as file:
        for number, line in enumerate(file, 1):
            try:
                yield Case.model_validate_json(line)
            except ValidationError as error:
                raise InputError(f"{path}, line {number}: {explain(error)}") from None


def line_of(case: Case) -> bytes:
    return case.model_dump_json(ensure_ascii=True).encode() + b"\n"


def write_cases(path: Path, cases: Iterable[Case], by_number: bool = False) -> None:
    lines = ((case.number, line_of(case)) for case in cases)
    with files.replacing(path) as file:
        file.writelines(_sorted_on_disk(lines, path.parent) if by_number else (line for _, line in lines))


def _sorted_on_disk(lines: Iterable[tuple[int, bytes]], folder: Path) -> Iterator[bytes]:
    with tempfile.TemporaryFile(dir=folder) as spool:
        places = [(number, spool.tell(), spool.write(line)) for number, line in lines]
        for _, start, length in sorted(places):
            spool.seek(start)
            yield spool.read(length)


class Run:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.release, self.ledger, self.reports = folder / "release", folder / "ledger.jsonl", folder / "reports"
        self.store, self.splits, self.reviews = folder / "store", folder / "splits", folder / "reviews.jsonl"
        self.departures = folder / "departures.jsonl"
        self.set_aside = folder / "set-aside"  # the user's files that cannot stay in the release
        self.work = folder / ".work"  # scratch space of the command that holds the lock
        self.draft = self.work / "draft"  # the next release, ledger and reports, while they are written
        self._ready, self._state, self._lock = folder / ".ready", folder / remembered.STATE, folder / ".lock"
        self._is_new = False  # whether `claim` has made it a run
        self._new_folders: list[Path] = []  # that `claim` has made, the innermost first

    def snapshot_path(self, name: str) -> Path:
        return self.store / "sets" / name / "rows.jsonl"

    def state(self) -> RunState:
        try:
            state = RunState.model_validate_json(self._state.read_bytes())
        except FileNotFoundError:
            raise InputError(f"{self.folder} is not a Crossworld run: it has no {self._state.name}") from None
        except ValidationError as error:
            raise InputError(f"{self._state}: {explain(error)}") from None
        if state.format_version > FORMAT_VERSION:
            raise InputError(f"{self.folder} has format version {state.format_version}; upgrade Crossworld to open it")
        return state

    def checked_state(self) -> RunState:
        state = self.state()
        if gone := next((one.path for one in state.protected if not exists(one.path)), None):
            raise InputError(f"This run protects {gone}, which is gone. Put it back, or change it in {self._state}.")
        return state

    def save(self, state: RunState, as_draft: bool = False) -> None:
        files.write(self.draft / self._state.name if as_draft else self._state, state.model_dump_json(indent=2) + "\n")

    def cases(self) -> Iterator[Case]:
        return read_cases(self.ledger) if self.ledger.exists() else iter(())

    @contextmanager
    def claim(self) -> Iterator["Run"]:
        """Make the folder if need be, lock it, and finish what an interrupted command left."""
        self._refuse_strangers()
        self._new_folders = [folder for folder in (self.folder, *self.folder.parents) if not folder.exists()]
        self.folder.mkdir(parents=True, exist_ok=True)
        owner = self.work / "owner"
        try:
            lock = FileLock(self._lock).acquire(timeout=0)
        except Timeout:
            name = owner.read_text() if owner.exists() else "another process"
            raise InputError(
                f"{self.folder} is in use by {name}. Wait for it to end, or choose another --out."
            ) from None
        with lock:
            self._is_new = not self._state.exists()
            if self._is_new:
                self.save(RunState())
            self.checked_state()
            self._finish_swap()
            shutil.rmtree(self.work, ignore_errors=True)
            files.write(owner, f"process {os.getpid()} on {socket.gethostname()}")
            try:
                yield self
            except OSError as error:
                if error.errno not in (errno.ENOSPC, errno.EDQUOT):
                    raise
                raise CrossworldError(
                    f"The disk is full ({error}). Nothing is lost: free some space, and run the command again."
                ) from None
            finally:
                shutil.rmtree(self.work, ignore_errors=True)

    @contextmanager
    def unmade_on_error(self) -> Iterator[None]:
        """If the block refuses its input, remove all that `claim` has just made of a new run."""
        try:
            yield
        except InputError:
            if self._is_new:
                for folder in (self.store, self.work):
                    shutil.rmtree(folder, ignore_errors=True)
                with suppress(OSError):  # a folder holds something else by now
                    self._state.unlink()
                    self._lock.unlink(missing_ok=True)
                    for folder in self._new_folders:
                        folder.rmdir()
            raise

    def publish_draft(self) -> None:
        """Put the draft in place. The first rename commits it: from then on, this command or the next does the rest."""
        with (self.draft / self.ledger.name).open("r+b") as ledger:  # the one part that cannot be made again
            os.fsync(ledger.fileno())
        self.draft.rename(self._ready)
        self._finish_swap()

    def _finish_swap(self) -> None:
        if not self._ready.exists():
            return
        new_release = self._ready / self.release.name
        if new_release.is_dir() and self.release.is_dir() and not self.release.is_symlink():
            save_own_files(self.release, new_release, self.set_aside)
        replaced = self.work / "replaced"
        shutil.rmtree(replaced, ignore_errors=True)
        replaced.mkdir(parents=True)
        for part in sorted(self._ready.iterdir()):
            if (old := self.folder / part.name).is_dir():
                old.rename(replaced / part.name)
            part.replace(old)
        self._ready.rmdir()

    def _refuse_strangers(self) -> None:
        if not (self._state.exists() and b'"format_version"' in self._state.read_bytes()):
            files.refuse_strangers(self.folder, "is not a Crossworld run")
