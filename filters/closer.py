"""A closer look: on the edited region alone, no verifier may go back to the old answer.

It can only refuse. A crop hides the scene, so it cannot show that the edit hit the thing that was asked about.
Nor can it show a count, but it does show whether a thing that was added is one of those that are counted.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from crossworld.filters.asking import Asked, ask, says
from crossworld.filters.base import Candidate, Filter, Verdict
from crossworld.filters.flip import question_of
from crossworld.imaging import images
from crossworld.imaging.geometry import CANVAS, Box, placement
from crossworld.imaging.viewport import Viewport, with_pixels
from crossworld.models.model import Model
from crossworld.models.vlm import YES_NO, Question
from crossworld.parts.tools import Tools
from crossworld.reasons import Reason, Stop
from crossworld.records import Belief, Case, Category, EditKind
from crossworld.run.store import Blob
from crossworld.system.parallel import threaded_map

_LOCAL = Category.COLOR, Category.SHAPE, Category.PRESENCE  # the others need the whole scene
_MIN_SIDE = 384
_SHOWN_PIXELS = 512 * 512
_ROOM = 1.3  # the crop's side, against the region's longer one
_MAX_SHARE = 0.4  # of the photo; a larger crop shows nothing new


@dataclass
class CloserLook(Filter):
    verifiers: Sequence[Model]
    margin: float

    def check_batch(self, pairs: Sequence[Candidate], tools: Tools) -> list[Verdict]:
        cases = [pair.case for pair in pairs]
        crops = _close_ups([(case, case.attempt.world_b) for case in cases], tools)
        verdicts = [Verdict(crop=crop) for crop in crops]
        for verifier in self.verifiers:
            for case, verdict, belief in _look(verifier, cases, crops, verdicts, tools):
                verdict.on_b[verifier.name] = {"closer": belief}
                if not _holds(case, belief, self.margin):
                    verdict.stop = Stop(reason=Reason.STILL_TRUE, detail=f"up close, {says(verifier.name, belief)}")
        self._check_written_answers(cases, verdicts, tools)
        return verdicts

    def _check_written_answers(self, cases: Sequence[Case], verdicts: Sequence[Verdict], tools: Tools) -> None:
        """Where a model wrote the question, world A gets the same look."""
        worlds = [
            (
                case,
                case.world_a if case.task.written_by and not (verdict.stop or _about_the_added_thing(case)) else None,
            )
            for case, verdict in zip(cases, verdicts, strict=True)
        ]
        crops = _close_ups(worlds, tools)
        for verifier in self.verifiers:
            for case, verdict, belief in _look(verifier, cases, crops, verdicts, tools):
                verdict.on_a[verifier.name] = {"closer": belief}
                if belief.odds(case.task.answer, case.plan.target) < 1:
                    verdict.stop = Stop(reason=Reason.WORLD_A_WRONG, detail=f"up close, {says(verifier.name, belief)}")


def _look(
    verifier: Model, cases: Sequence[Case], crops: Sequence[Blob | None], verdicts: Sequence[Verdict], tools: Tools
) -> Iterator[tuple[Case, Verdict, Belief]]:
    """What the verifier believes of each crop whose pair has not been refused yet."""
    remaining = [
        (case, crop, one) for case, crop, one in zip(cases, crops, verdicts, strict=True) if crop and not one.stop
    ]
    asked = [
        Asked(case, (tools.store.path(crop),), {"closer": _question(case)}, _viewport(case))
        for case, crop, _ in remaining
    ]
    for (case, _, verdict), beliefs in zip(remaining, ask(verifier, asked, tools, "closer look"), strict=True):
        if isinstance(beliefs, Stop):
            verdict.stop = beliefs
        else:
            yield case, verdict, beliefs["closer"]


def _close_ups(worlds: Sequence[tuple[Case, Blob | None]], tools: Tools) -> list[Blob | None]:
    """The edited region of each world, enlarged to the canvas. None where a close-up would tell nothing."""

    def enlarge(request: tuple[Blob | None, Box]) -> Blob:
        world, box = request
        pixels = images.load(tools.store.path(world))
        if images.size_of(pixels) != (CANVAS, CANVAS):  # a world A at its own size
            pixels = images.to_canvas(pixels)
        return tools.store.put(images.to_jpeg(images.to_canvas(pixels[box.slices])), ".jpg")

    boxes = [_crop(case) if world else None for case, world in worlds]
    work = [(case, (world, box)) for (case, world), box in zip(worlds, boxes, strict=True) if box]
    made = iter(
        tools.stored("crops", Blob, work, lambda one: one, lambda new: threaded_map(enlarge, new), label="crop")
    )
    return [str(next(made)) if box else None for box in boxes]


def _viewport(case: Case) -> Viewport | None:
    box = _crop(case)
    assert box
    return None if case.is_shown_padded else Viewport(box.size, with_pixels(box.size, _SHOWN_PIXELS))


def _question(case: Case) -> Question:
    return _about_the_added_thing(case) or question_of(case)


def _holds(case: Case, belief: Belief, margin: float) -> bool:
    if _about_the_added_thing(case):
        return belief.confirms("yes", margin)
    return belief.odds(case.plan.target, case.task.answer) >= 1


def _about_the_added_thing(case: Case) -> Question | None:
    """Turn a question of how many into one of whether any, where a thing was added.

    Asked how many children sit on a seesaw, verifiers also count one on the grass. Asked whether any do, less so.
    """
    found = re.fullmatch(r"how many (.+?) are (?!there\b)(.+)", case.task.without_hint, re.I)
    if found and case.plan.kind is EditKind.ADD:
        return Question(f"Are any {found[1]} {found[2]}", YES_NO)
    return None


def _crop(case: Case) -> Box | None:
    """A box around the edited region, within the photo."""
    can_be_seen_alone = case.plan.category in _LOCAL or _about_the_added_thing(case)
    if not (case.attempt.change and case.size and can_be_seen_alone):
        return None
    region, photo = case.attempt.change.region, placement(case.size)
    width, height = (min(max(_MIN_SIDE, round(_ROOM * max(region.size))), side) for side in photo.size)
    x = min(max((region.x0 + region.x1 - width) // 2, photo.x0), photo.x1 - width)
    y = min(max((region.y0 + region.y1 - height) // 2, photo.y0), photo.y1 - height)
    return Box(x, y, x + width, y + height) if width * height <= _MAX_SHARE * photo.area else None
