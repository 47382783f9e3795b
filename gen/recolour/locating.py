"""Finding in a photo the thing that a colour question asks about."""

from collections.abc import Sequence

import numpy as np

from crossworld.gen.colours import NEUTRALS, Shades
from crossworld.gen.recolour.questions import Subject
from crossworld.gen.recolour.things import Thing
from crossworld.imaging import images, masks
from crossworld.imaging.geometry import Box, frame
from crossworld.records import Record
from crossworld.text.questions import COLOURS

_MIN_SCORE = 0.7
_MIN_AREA = 0.002  # of the photo
_MIN_SHARE = 0.1  # of its box that a thing's colour must fill


class Detection(Record):
    label: str
    score: float
    box: Box


def places_of(
    detections: list[Detection], subject: Subject, thing: Thing, shades: Shades, regions: Sequence[Box] = ()
) -> list[Box]:
    """The boxes in which the thing may be. `regions` are those that its row names."""
    if regions and not thing.is_whole:
        return list(regions)
    if regions:
        detections = [one for one in detections if any(one.box.clip(box).area > one.box.area / 2 for box in regions)]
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
        outermost = min if subject.side == "left" else max
        boxes = [outermost(prominent, key=lambda box: box.x0 + box.x1)]
    top, bottom = thing.heights
    return [Box.around(b.x0, b.y0 + top * b.size.height, b.x1, b.y0 + bottom * b.size.height) for b in boxes]


def main_colour(shades: Shades, box: Box, thing: Thing) -> str | None:
    if not thing.is_whole and (thing.labels != ("person",) or box == frame(images.size_of(shades.hue))):
        return None
    middle = box.grow(-min(box.size) // 6).slices
    # Windows and tyres are neutral, and skin is brown, whatever the thing's own colour.
    weights = {colour: 0.5 if colour in (*NEUTRALS, "brown") else 1 for colour in COLOURS}
    shares = {colour: weight * shades.called(colour)[middle].mean() for colour, weight in weights.items()}
    best = max(shares, key=shares.__getitem__)
    return best if shares[best] >= 0.2 and best != "brown" else None


def whole_things(shades: Shades, places: list[Box], old: str, subject: Subject) -> list[Box]:
    """Every box that the question may mean, since one left in the old colour would keep the old answer true."""
    coloured = shades.called(old)
    amounts = {box: coloured[box.slices].sum() for box in places if coloured[box.slices].mean() >= _MIN_SHARE}
    return [box for box, amount in amounts.items() if subject.every or amount >= 0.25 * max(amounts.values())]


def patch_of(shades: Shades, places: list[Box], old: str, thing: Thing) -> list[Box]:
    """Find a thing that no detector knows as a patch of its colour, if little else there has that colour."""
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
    chosen = patches[:1]
    if thing.labels == ("person",) and old != "white":
        main = images.bounding_box(patches[0])
        owner = max(places, key=lambda box: (box.clip(main).area, -box.area))
        turn = shades.turn_from(shades.usual_hue(coloured & patches[0]))
        for patch in patches[1:]:
            if patch[owner.slices].sum() > 0.9 * patch.sum() and np.median(turn[coloured & patch]) < 8:
                chosen.append(patch)
    needed = 0.75 if places == [frame(size)] else 0.6
    is_alone = sum(coloured[patch].sum() for patch in chosen) >= needed * coloured.sum()
    return [images.bounding_box(patch) for patch in chosen] if is_alone else []


def bystanders(detections: list[Detection], region: Box, subject: Subject, thing: Thing) -> tuple[Box, ...]:
    """What the outline may wrongly take in: people in front of an object, and objects on a patch with no owner."""

    def is_other(label: str) -> bool:
        return label == "person" if thing.is_whole else not (subject.every or thing.labels)

    boxes = (found.box for found in detections if found.score >= _MIN_SCORE and is_other(found.label))
    return tuple(box for box in boxes if box.clip(region).area and box.area < 0.6 * region.area)[:8]
