"""Making the two worlds' images for a batch of cases, through the store."""

from collections.abc import Sequence
from pathlib import Path

import cv2

from crossworld import files, images
from crossworld.context import Context
from crossworld.errors import ImageError
from crossworld.gen import compose
from crossworld.gen.editors import kind_of
from crossworld.gen.editors.base import Job
from crossworld.gen.editors.windows import window_for
from crossworld.geometry import CANVAS, Size, frame
from crossworld.parallel import threaded_map
from crossworld.reasons import Reason, Stop
from crossworld.records import Case, Change
from crossworld.store import Blob

_CANVAS_VERSION = 1  # part of the store's keys: raise it when `images` would decode, pad or encode otherwise


def lay_world_a(cases: Sequence[Case], context: Context) -> list[Stop | None]:
    is_native = context.settings.world_a_resolution == "native"

    def lay(case: Case) -> tuple[Blob, Size] | Stop:
        try:
            photo = _as_read(case.task.image, case.photo)
            images.check_size(size := images.size_of(photo), case.task.image)
            world = _as_read(case.task.image, case.photo, images.MAX_NATIVE) if is_native else images.to_canvas(photo)
        except ImageError as error:
            return Stop(reason=Reason.BAD_IMAGE, detail=f"{case.origin}: {error}")
        return context.store.put(images.to_jpeg(world), ".jpg"), size

    results = context.remember(
        "canvases",
        tuple[Blob, Size],
        [(case, case) for case in cases],
        key=lambda case: (_CANVAS_VERSION, case.photo, is_native),
        compute=lambda missing: threaded_map(lay, missing),
        label="read photos",
    )
    for case, result in zip(cases, results, strict=True):
        if not isinstance(result, Stop):
            (case.world_a, case.size), case.is_native = result, is_native
    return _stops(results)


def run_editor(cases: Sequence[Case], context: Context) -> list[Stop | None]:
    model = context.editor
    assert model, "a run has an editor whenever an item has no edit of its own"
    kind = kind_of(model)

    def job_for(case: Case) -> Job:
        assert case.size
        window = window_for(case, context.settings) if kind.windowed else frame(case.size)
        case.attempt.window = window
        return Job(case.task.image, window, case.plan, case.attempt.seed)

    def keep(edited: images.Pixels | Stop) -> Blob | Stop:
        return edited if isinstance(edited, Stop) else context.store.put(images.to_png(edited), ".png")

    def key(job: Job) -> object:
        aim = job.window, job.size, job.prompt, job.plan.regions, job.plan.description, job.plan.recolouring
        return kind.version, model.identity, photos[job.photo], aim, job.seed

    photos = {case.task.image: case.photo for case in cases}
    results = context.remember(
        "edits",
        Blob,
        [(case, job_for(case)) for case in cases],
        key=key,
        compute=lambda missing: threaded_map(keep, kind.open(model).edit(missing)),
        order=lambda job: job.size,
        label=f"edit: {model.name}",
    )
    for case, result in zip(cases, results, strict=True):
        case.attempt.edit = None if isinstance(result, Stop) else result
    return _stops(results)


def compose_world_b(cases: Sequence[Case], context: Context) -> list[Stop | None]:
    def may_stamp(case: Case) -> bool:
        return bool(case.supplied or (context.editor and kind_of(context.editor).may_stamp))

    def make(case: Case) -> tuple[Blob, Change] | Stop:
        try:
            photo, supplied = _as_read(case.task.image, case.photo), case.task.edited_image
            edit = _as_read(supplied, case.supplied) if supplied else images.load(context.store.path(case.attempt.edit))
        except ImageError as error:
            return Stop(reason=Reason.BAD_IMAGE, detail=f"{case.origin}: {error}")
        if cv2.meanStdDev(edit)[1].max() < 1:
            return Stop(reason=Reason.BLANK_EDIT)
        plan = case.plan
        if plan.recolouring:
            composed = compose.compose_retouched(photo, edit, plan.regions)
        else:
            composed = compose.compose(photo, edit, case.attempt.window, plan.regions, plan.kind, may_stamp(case))
        return context.store.put(images.to_jpeg(composed.canvas), ".jpg"), composed.change

    def key(case: Case) -> object:
        inputs = case.photo, case.supplied or case.attempt.edit, case.attempt.window, case.plan.regions
        return _CANVAS_VERSION, compose.VERSION, inputs, case.plan.kind, may_stamp(case)

    work = [(case, case) for case in cases]
    results = context.remember(
        "composed", tuple[Blob, Change], work, key, lambda missing: threaded_map(make, missing), label="compose"
    )
    for case, result in zip(cases, results, strict=True):
        if not isinstance(result, Stop):
            case.attempt.world_b, case.attempt.change = result
    return _stops(results)


def _as_read(path: Path, digest: str | None, longest: int = CANVAS) -> images.Pixels:
    """Results are stored under the digest, so they must not be made from other pixels."""
    if files.digest(data := images.read_bytes(path)) != digest:
        raise ImageError(f"{path}: it changed while the run was reading it")
    return images.decode(data, path, longest)


def _stops(results: Sequence[object]) -> list[Stop | None]:
    return [result if isinstance(result, Stop) else None for result in results]
