"""Making the two worlds' images for a batch of cases, through the store."""

import threading
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Any

import cv2

from crossworld.gen import compose
from crossworld.gen.editors import Kind, kind_of
from crossworld.gen.editors.base import Job
from crossworld.imaging import images
from crossworld.imaging.geometry import Size
from crossworld.imaging.photos import DECODING, Photo, unless_unreadable
from crossworld.models.model import Model
from crossworld.parts.tools import Tools
from crossworld.reasons import Reason, Stop
from crossworld.records import Case, Change
from crossworld.run.store import Blob, Store
from crossworld.system.gpus import gpu_count
from crossworld.system.parallel import CORES, threaded_map

_CANVAS_VERSION = 1  # part of the store's keys: raise it when `images` would pad or encode otherwise

# The picture, the size of the photo, whether its colour profile is ignored, and whether models get its padding.
WorldA = tuple[Blob, Size, bool, bool]
WorldB = tuple[Blob, Change]


def lay_world_a(cases: Sequence[Case], is_native: bool, tools: Tools) -> list[WorldA | Stop]:
    """Put each photo on the canvas, or with `is_native` store it at its own size."""
    store = tools.store

    def lay(case: Case) -> WorldA:
        photo = Photo(case.task.image, case.photo)
        # These are the keys of earlier versions, so they stay as they are when today's change.
        is_padded = any(
            store.find("canvases", tuple[str, Size, bool], (1, 2, case.photo, native)) for native in (False, True)
        )
        earlier = {
            native: store.find("canvases", tuple[str, Size], (1, case.photo, native)) for native in (False, True)
        }
        # A world that an earlier version laid stays as it is, with its edits and reviews, unless it was misread.
        if any(earlier.values()) and not images.is_rescaled(photo.read(), photo.path):
            photo, is_padded = replace(photo, ignores_profile=True), True
            if (stored := earlier[is_native]) and store.holds(stored[0]):
                return *stored, True, True
        pixels = photo.load()
        images.check_size(images.size_of(pixels), photo.path)
        world = photo.load(images.MAX_NATIVE) if is_native else images.to_canvas(pixels)
        return store.put(images.to_jpeg(world), ".jpg"), images.size_of(pixels), photo.ignores_profile, is_padded

    return tools.stored(
        "canvases",
        tuple[Blob, Size, bool, bool],
        [(case, case) for case in cases],
        key=lambda case: (_CANVAS_VERSION, DECODING, case.photo, is_native, "with padding settled"),
        compute=lambda missing: threaded_map(unless_unreadable(lay), missing),
        label="read photos",
    )


def run_editor(work: Sequence[tuple[Case, Job]], model: Model, tools: Tools) -> list[Blob | Stop]:
    """Have the editor do each job, and keep its raw picture."""
    kind = kind_of(model)
    composer, case_of = _Composer(kind, tools.store), {id(job): case for case, job in work}

    def keep(edited: Any) -> Blob | Stop:
        return edited if isinstance(edited, Stop) else tools.store.put(images.to_png(edited), ".png")

    def edit(jobs: list[Job]) -> Iterator[Blob | Stop]:
        edits = threaded_map(keep, kind.open(model).edit_batch(jobs))
        leaves_cpu_idle = model.is_served or gpu_count()
        return composer.meanwhile([case_of[id(job)] for job in jobs], edits) if leaves_cpu_idle else edits

    def key(job: Job) -> object:
        aim = job.window, job.size, job.prompt, job.plan.regions, job.plan.description, job.plan.recolouring
        parts = kind.version, model.identity, job.photo.key, aim, job.seed
        # The user's own editor may read any field of the job.
        return (*parts, job.plan, job.question, job.answer) if model.settings.part else parts

    return tools.stored("edits", Blob, work, key, edit, order=lambda job: job.size, label=f"edit: {model.name}")


def compose_world_b(cases: Sequence[Case], editor: Kind | None, tools: Tools) -> list[WorldB | Stop]:
    """Paste what each edit changed into its photo, and measure the change."""
    composer = _Composer(editor, tools.store)

    def make(case: Case) -> WorldB | Stop:
        return composer.make(case, case.attempt.edit)

    return tools.stored(
        "composed",
        tuple[Blob, Change],
        [(case, case) for case in cases],
        key=lambda case: composer.key(case, case.attempt.edit),
        compute=lambda missing: threaded_map(unless_unreadable(make), missing),
        label="compose",
    )


@dataclass
class _Composer:
    """Makes a case's world B from an editor's picture, or from the one that its row supplied."""

    editor: Kind | None
    store: Store

    def make(self, case: Case, raw: Blob | None) -> WorldB | Stop:
        photo, supplied, plan = Photo.of(case).load(), Photo.supplied_with(case), case.plan
        edit = supplied.load() if supplied else images.load(self.store.path(raw))
        _, deviations = cv2.meanStdDev(edit)
        if deviations.max() < 1:
            return Stop(reason=Reason.BLANK_EDIT)
        if plan.recolouring and not self._is_redrawn_recolouring(case):
            composed = compose.compose_retouched(photo, edit, plan.regions)
        else:
            composed = compose.compose(photo, edit, case.attempt.window, plan.regions, plan.kind, self._may_stamp(case))
        return self.store.put(images.to_jpeg(composed.canvas), ".jpg"), composed.change

    def key(self, case: Case, raw: Blob | None) -> object:
        inputs = Photo.of(case).key, case.supplied or raw, case.attempt.window, case.plan.regions
        parts = _CANVAS_VERSION, compose.VERSION, inputs, case.plan.kind, self._may_stamp(case)
        return (*parts, "redrawn") if self._is_redrawn_recolouring(case) else parts

    def meanwhile(self, cases: Sequence[Case], edits: Iterable[Blob | Stop]) -> Iterator[Blob | Stop]:
        """Pass the edits on, and compose each into the store while the editor makes the next ones.

        One that fails here is tried again by `compose_world_b`, which reports why.
        """
        room = threading.Semaphore(2 * CORES)  # if the CPU cannot keep up, the wait counts as the editor's time
        with ThreadPoolExecutor(CORES) as pool:
            for case, raw in zip(cases, edits, strict=True):
                yield raw
                if not isinstance(raw, Stop):
                    room.acquire()
                    pool.submit(self._into_store, case, raw).add_done_callback(lambda _: room.release())

    def _into_store(self, case: Case, raw: Blob) -> None:
        shape: Any = tuple[Blob, Change]  # a stop is stored in its place
        self.store.one("composed", shape, self.key(case, raw), lambda: self.make(case, raw))

    def _may_stamp(self, case: Case) -> bool:
        return bool(case.supplied or (self.editor and self.editor.may_stamp))

    def _is_redrawn_recolouring(self, case: Case) -> bool:
        return bool(case.plan.recolouring and self.editor and not self.editor.retouches)
