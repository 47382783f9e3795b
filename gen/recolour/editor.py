"""The editor of the cpu profile: it outlines a thing with SAM 2 and repaints it."""

from collections.abc import Iterator, Sequence

import numpy as np

from crossworld.gen.colours import NEUTRALS, Shades
from crossworld.gen.editors.base import Editor, Job
from crossworld.gen.recolour.outline import best_outline, flaw
from crossworld.gen.recolour.paint import find_coat, repaint
from crossworld.gen.recolour.segmenter import Segmenter
from crossworld.imaging import masks
from crossworld.imaging.images import Pixels
from crossworld.models.memory import memory
from crossworld.models.model import Model
from crossworld.reasons import Reason, Stop

_MIN_PIXELS = 200


class RecolourEditor(Editor):
    def __init__(self, model: Model) -> None:
        self.model = model
        self.segmenter = Segmenter(model)

    def edit_batch(self, jobs: Sequence[Job]) -> Iterator[Pixels | Stop]:
        def edit_all(batch: list[Job]) -> list[Pixels | Stop]:
            results = map(self._recolour, batch)
            return [Stop(reason=Reason.EDITOR_DECLINED, detail=r) if isinstance(r, str) else r for r in results]

        return memory.run_singly(self.model, edit_all, jobs, len(jobs))

    def _recolour(self, job: Job) -> Pixels | str:
        if not (wish := job.plan.recolouring):
            return "it can only carry out the plans of the colour rules"
        photo = job.picture(job.window.size)
        shades = Shades.of(photo)
        coloured = shades.called(wish.old)
        boxes = (*wish.boxes, *wish.spared)
        readings = self.segmenter.outlines(photo, boxes)
        chosen = [best_outline(*one, coloured, wish.detected) for one in zip(readings, boxes, strict=True)]
        outlines, confidences = zip(*chosen[: len(wish.boxes)], strict=True)
        spared = np.logical_or.reduce([np.zeros_like(coloured), *(person for person, _ in chosen[len(wish.boxes) :])])
        # A hue shows where the paint ends; with a neutral colour only the outline does.
        if min(confidences) < (0.88 if wish.old in (*NEUTRALS, "brown") else 0.6):
            return "the thing has no clear outline"
        outline = np.logical_or.reduce(outlines) & ~spared
        if (outline & coloured).sum() < _MIN_PIXELS:
            return f"too little of the thing is {wish.old}"
        coat = find_coat(photo, shades, outline, spared, wish.old, wish.is_worn)
        if not (wish.detected or wish.is_worn):
            # The patch was taken for the thing because it held nearly all of that colour, so all of it must be painted.
            patch = np.logical_or.reduce([masks.of_box(box, job.window.size) for box in wish.boxes])
            same = coloured & patch & ~spared & (shades.turn_from(shades.usual_hue(coat.core)) < 10)
            if (same & (coat.reach < 0.5)).sum() > 0.15 * same.sum():
                return f"the {wish.old} patch is more than one thing"
        return flaw(photo, shades, outline, coat, wish.old) or repaint(photo, coat, wish.new, job.seed)
