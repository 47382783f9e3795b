"""Making the two worlds' images for a batch of cases, through the store."""

from collections.abc import Sequence
from dataclasses import replace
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
from crossworld.run.store import Blob
from crossworld.system.parallel import threaded_map

_CANVAS_VERSION = 1  # part of the store's keys: raise it when `images` would pad or encode otherwise

# The picture, the size of the photo, whether its colour profile is ignored, and whether models get its padding.
WorldA = tuple[Blob, Size, bool, bool]
WorldB = tuple[Blob, Change]


def lay_world_a(cases: Sequence[Case], is_native: bool, tools: Tools) -> list[WorldA | Stop]:
    """Put each photo on the canvas, or with `is_native` store it at its own size."""
    store = tools.store

    def key(case: Case, native: bool) -> tuple[object, ...]:
        return _CANVAS_VERSION, DECODING, case.photo, native

    def lay(case: Case) -> WorldA:
        photo = Photo(case.task.image, case.photo)
        is_padded = any(store.find("canvases", tuple[str, Size, bool], key(case, native)) for native in (False, True))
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
        key=lambda case: (*key(case, is_native), "with padding settled"),
        compute=lambda missing: threaded_map(unless_unreadable(lay), missing),
        label="read photos",
    )


def run_editor(work: Sequence[tuple[Case, Job]], model: Model, tools: Tools) -> list[Blob | Stop]:
    """Have the editor do each job, and keep its raw picture."""
    kind = kind_of(model)

    def keep(edited: Any) -> Blob | Stop:
        return edited if isinstance(edited, Stop) else tools.store.put(images.to_png(edited), ".png")

    def key(job: Job) -> object:
        aim = job.window, job.size, job.prompt, job.plan.regions, job.plan.description, job.plan.recolouring
        parts = kind.version, model.identity, job.photo.key, aim, job.seed
        # The user's own editor may read any field of the job.
        return (*parts, job.plan, job.question, job.answer) if model.settings.part else parts

    return tools.stored(
        "edits",
        Blob,
        work,
        key=key,
        compute=lambda missing: threaded_map(keep, kind.open(model).edit_batch(missing)),
        order=lambda job: job.size,
        label=f"edit: {model.name}",
    )


def compose_world_b(cases: Sequence[Case], editor: Kind | None, tools: Tools) -> list[WorldB | Stop]:
    """Paste what each edit changed into its photo, and measure the change."""

    def may_stamp(case: Case) -> bool:
        return bool(case.supplied or (editor and editor.may_stamp))

    def is_redrawn_recolouring(case: Case) -> bool:
        return bool(case.plan.recolouring and editor and not editor.retouches)

    def make(case: Case) -> WorldB | Stop:
        photo, supplied, plan = Photo.of(case).load(), Photo.supplied_with(case), case.plan
        edit = supplied.load() if supplied else images.load(tools.store.path(case.attempt.edit))
        _, deviations = cv2.meanStdDev(edit)
        if deviations.max() < 1:
            return Stop(reason=Reason.BLANK_EDIT)
        if plan.recolouring and not is_redrawn_recolouring(case):
            composed = compose.compose_retouched(photo, edit, plan.regions)
        else:
            composed = compose.compose(photo, edit, case.attempt.window, plan.regions, plan.kind, may_stamp(case))
        return tools.store.put(images.to_jpeg(composed.canvas), ".jpg"), composed.change

    def key(case: Case) -> object:
        inputs = Photo.of(case).key, case.supplied or case.attempt.edit, case.attempt.window, case.plan.regions
        parts = _CANVAS_VERSION, compose.VERSION, inputs, case.plan.kind, may_stamp(case)
        return (*parts, "redrawn") if is_redrawn_recolouring(case) else parts

    return tools.stored(
        "composed",
        tuple[Blob, Change],
        [(case, case) for case in cases],
        key=key,
        compute=lambda missing: threaded_map(unless_unreadable(make), missing),
        label="compose",
    )
