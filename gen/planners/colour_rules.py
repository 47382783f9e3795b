"""The planner of the cpu profile: rules for colour questions, with a detector to find the thing."""

from collections.abc import Iterator, Sequence
from functools import reduce
from pathlib import Path

import numpy as np

from crossworld import files, images
from crossworld.gen import masks
from crossworld.gen.colours import NEUTRALS, Shades, alike, too_dark_for
from crossworld.gen.planners.base import Planner, declined, earlier_attempts
from crossworld.gen.planners.colour_questions import Subject, subject_of
from crossworld.gen.planners.things import VEHICLES, Thing, thing_for
from crossworld.geometry import Box, frame
from crossworld.parallel import threaded_map
from crossworld.questions import COLOURS, colour_named
from crossworld.reasons import Reason, Stop
from crossworld.records import Case, Category, Plan, Recolouring, Record
from crossworld.text import normalise

_MIN_SCORE = 0.7
_MIN_AREA = 0.002  # of the photo
_MIN_SHARE = 0.1  # of its box that a thing's colour must fill


class Detection(Record):
    label: str
    score: float
    box: Box


class ColourRules(Planner):
    def load(self) -> None:
        self._detect([])

    def screen(self, case: Case) -> Stop | None:
        understood = _understand(case)
        return understood if isinstance(understood, Stop) else None

    def plan(self, cases: Sequence[Case]) -> list[Plan | Stop]:
        found = self.context.remember(
            "detections",
            list[Detection],
            [(case, case) for case in cases],
            key=lambda case: (self.model.identity, case.photo),
            compute=lambda missing: self._detect([case.task.image for case in missing]),
            label=f"detect: {self.model.name}",
        )
        return list(threaded_map(lambda pair: plan_recolouring(*pair), zip(cases, found, strict=True)))

    def _detect(self, photos: list[Path]) -> Iterator[list[Detection] | Stop]:
        from crossworld.gen.planners.detector import detect

        return detect(self.model, photos)


def _understand(case: Case) -> tuple[Subject, Thing] | Stop:
    is_yes_no = {normalise(option) for option in case.options} == {"yes", "no"}
    is_choice = colour_named(case.task.answer) and sum(bool(colour_named(option)) for option in case.options) > 1
    subject = subject_of(case.task.question, is_yes_no) if is_yes_no or is_choice else None
    if not subject:
        return declined("the colour rules plan only questions about the colour of a thing")
    thing = thing_for(subject)
    return (subject, thing) if thing else declined(f"painting the {subject.name} would not look like a photo")


def plan_recolouring(case: Case, detections: list[Detection] | Stop) -> Plan | Stop:
    understood = _understand(case)
    if isinstance(understood, Stop):
        return understood
    if isinstance(detections, Stop):
        return detections
    subject, thing = understood
    earlier = earlier_attempts(case)
    if any(attempt.stop and attempt.stop.reason is Reason.EDITOR_DECLINED for attempt in earlier):
        return declined("another colour would not make the thing easier to paint")

    shades = Shades.of(images.load(case.task.image))
    if np.quantile(shades.chroma, 0.99) < 0.06:
        return declined("the photo is black and white")
    places = _places(detections, subject, thing, shades)
    if not places:
        return declined(f"the detector finds no {' or '.join(thing.labels)}")
    old = subject.colour if normalise(case.task.answer) == "yes" else colour_named(case.task.answer)
    if not old:  # the answer is "no", which tells only what colour the thing is not
        places.sort(key=lambda box: -box.area)
        if len(places) > 1 and places[1].area > 0.3 * places[0].area:
            return declined(f"cannot tell which {subject.name} is meant")
        places = places[:1]
        old = _main_colour(shades, places[0], thing)
        if not old or alike(old, subject.colour or ""):
            return declined(f"cannot tell what colour the {subject.name} has now")
    if old in NEUTRALS and VEHICLES.intersection(thing.labels):
        return declined(f"{old} paint cannot be told from the windows, tyres and chrome around it")
    boxes = _whole_things(shades, places, old, subject) if thing.is_whole else _patch(shades, places, old, thing)
    if not boxes:
        return declined(f"cannot single out the {old} {subject.name}")

    tried = {attempt.plan.recolouring.new for attempt in earlier if attempt.plan and attempt.plan.recolouring}
    region = reduce(Box.join, boxes)
    value = float(np.median(shades.value[region.slices][shades.called(old)[region.slices]]))
    targets = {c: o for c, o in _targets(case, subject, old).items() if c not in tried and not too_dark_for(c, value)}
    if not targets:
        return declined(f"no other option is a colour that the {old} {subject.name} can take")
    # Painting black, white or grey loses more of a photo's detail, and so does brightening it: those wait.
    new = min(
        targets,
        key=lambda c: (
            alike(c, old),
            c in (*NEUTRALS, "brown"),
            too_dark_for(c, 0.8 * value),
            files.seed_of(case.attempt.seed, c),
        ),
    )
    return Plan(
        target=targets[new],
        instruction=f"Make the {old} {subject.name} {new}.",
        category=Category.COLOR,
        region=region,
        recolouring=Recolouring(
            old=old,
            new=new,
            boxes=tuple(boxes),
            detected=thing.is_whole,
            is_worn=thing.labels == ("person",),
            spared=_bystanders(detections, region, subject, thing),
        ),
    )


def _targets(case: Case, subject: Subject, old: str) -> dict[str, str]:
    """The colours that would make another option right, each with that option."""
    others = [option for option in case.options if option != case.task.answer]
    if not subject.colour:
        return {colour: option for option in others if (colour := colour_named(option)) and colour != old}
    return (
        {c: others[0] for c in COLOURS if not alike(c, old)} if subject.colour == old else {subject.colour: others[0]}
    )


def _places(detections: list[Detection], subject: Subject, thing: Thing, shades: Shades) -> list[Box]:
    """The boxes in which the thing may be."""
    whole = frame(images.size_of(shades.hue))
    sure = [found for found in detections if found.score >= _MIN_SCORE and found.box.area >= _MIN_AREA * whole.area]
    label = next((label for label in thing.labels if any(found.label == label for found in sure)), None)
    boxes: list[Box] = []
    for found in sorted(sure, key=lambda found: -found.score):
        if found.label == label and all(found.box.clip(b).area < 0.7 * found.box.join(b).area for b in boxes):
            boxes.append(found.box)
    if not boxes:
        return [] if thing.is_whole else [whole]
    if subject.side:
        prominent = [box for box in boxes if box.area >= 0.2 * max(other.area for other in boxes)]
        boxes = [(min if subject.side == "left" else max)(prominent, key=lambda box: box.x0 + box.x1)]
    top, bottom = thing.heights
    return [Box.around(b.x0, b.y0 + top * b.size.height, b.x1, b.y0 + bottom * b.size.height) for b in boxes]


def _main_colour(shades: Shades, box: Box, thing: Thing) -> str | None:
    if not thing.is_whole and (thing.labels != ("person",) or box == frame(images.size_of(shades.hue))):
        return None
    middle = box.grow(-min(box.size) // 6).slices
    # Windows and tyres are neutral, and skin is brown, whatever the thing's own colour.
    weights = {colour: 0.5 if colour in (*NEUTRALS, "brown") else 1 for colour in COLOURS}
    shares = {colour: weight * shades.called(colour)[middle].mean() for colour, weight in weights.items()}
    best = max(shares, key=shares.__getitem__)
    return best if shares[best] >= 0.2 and best != "brown" else None


def _whole_things(shades: Shades, places: list[Box], old: str, subject: Subject) -> list[Box]:
    """All that the question may mean, since one left in the old colour would keep the old answer true."""
    coloured = shades.called(old)
    amounts = {box: coloured[box.slices].sum() for box in places if coloured[box.slices].mean() >= _MIN_SHARE}
    return [box for box, amount in amounts.items() if subject.every or amount >= 0.25 * max(amounts.values())]


def _patch(shades: Shades, places: list[Box], old: str, thing: Thing) -> list[Box]:
    """With no detector for the thing, a patch is surely it only if little else there has its colour."""
    size = images.size_of(shades.hue)
    if old in (*NEUTRALS, "brown"):
        # Too much in any photo has these colours. On one person white is clothing, but black may be hair.
        if thing.labels != ("person",) or old != "white" or places == [frame(size)]:
            return []
        places = [max(places, key=lambda box: box.area)]
    coloured = shades.called(old) & np.any([masks.of_box(box, size) for box in places], axis=0)
    coloured = masks.grow(masks.shrink(coloured, 1), 1)
    patches = list(masks.pieces(masks.close(coloured, max(size) // 100), _MIN_AREA * coloured.size))
    if not patches:
        return []
    # An arm or a plate may cut a thing in two, so patches of the very same shade on the same owner belong to it.
    main = images.bounding_box(patches[0])
    owner = max(places, key=lambda box: (box.clip(main).area, -box.area))
    hue = shades.usual_hue(coloured & patches[0])
    chosen = patches[:1] + [
        patch
        for patch in patches[1:]
        if thing.labels == ("person",) and old != "white"
        if patch[owner.slices].sum() > 0.9 * patch.sum() and np.median(shades.turn_from(hue)[coloured & patch]) < 8
    ]
    needed = 0.75 if places == [frame(size)] else 0.6
    is_alone = sum(coloured[patch].sum() for patch in chosen) >= needed * coloured.sum()
    return [images.bounding_box(patch) for patch in chosen] if is_alone else []


def _bystanders(detections: list[Detection], region: Box, subject: Subject, thing: Thing) -> tuple[Box, ...]:
    """What the thing's outline may wrongly take in: people in front of an object, and objects on a patch."""

    def is_other(label: str) -> bool:
        return label == "person" if thing.is_whole else not subject.every and label not in thing.labels

    boxes = (found.box for found in detections if found.score >= _MIN_SCORE and is_other(found.label))
    return tuple(box for box in boxes if box.clip(region).area and box.area < 0.6 * region.area)[:8]
