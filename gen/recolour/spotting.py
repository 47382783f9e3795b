"""Finding, in a bare photo, the things that have one plain colour and a name that fits no other."""

from dataclasses import dataclass

import numpy as np

from crossworld.gen.colours import HUES, Shades, alike, name_beyond_doubt
from crossworld.gen.recolour.locating import Detection
from crossworld.gen.recolour.things import OFTEN_BROWN, OFTEN_HUED, OFTEN_WHITE, labels_for
from crossworld.imaging import images, masks
from crossworld.imaging.geometry import Box, frame
from crossworld.imaging.images import Mask

_MIN_SCORE = 0.8
_MIN_AREA = 0.002  # of the photo, for the paint itself
_MIN_SHARE = 0.055  # of its box that a thing's paint must fill
_MIN_DULL = 0.33  # likewise for white and brown, in the middle of the box, since they may be a wall or a floor
_MAX_SECOND = 0.5  # how much paint of another hue there may be, against the thing's own
_SPILL = 0.15  # the share of a patch that may lie outside the box. With more, it is the background.
_SMALL = 0.4  # of its area: a like thing under this is in the background
_STANDING = 1.8  # height against width, from which on a person's box holds the legs too


@dataclass(frozen=True)
class Spotted:
    names: tuple[str, ...]  # each says which thing is meant, as "the bus on the left" does
    colour: str
    box: Box  # around all that has to be painted
    pixels: int  # of its paint
    other_hues: tuple[str, ...]  # that it has a little of, and so are no plainly wrong answer


def spot(detections: list[Detection], shades: Shades) -> list[Spotted]:
    """The things to ask about: those with a hue first, and the largest of them first."""
    patches = {hue: masks.label(masks.grow(masks.shrink(shades.called(hue), 1), 1))[1] for hue in HUES}
    things = []
    for found in detections:
        is_known = found.label in OFTEN_HUED | OFTEN_WHITE | OFTEN_BROWN
        if found.score >= _MIN_SCORE and is_known and (names := _names_of(found, detections)):
            place = _torso_in(found.box) if found.label == "person" else found.box
            things += [_hued(found, place, names, shades, patches), _dull(found, place, names, shades)]
    return sorted(filter(None, things), key=lambda thing: (thing.colour not in HUES, -thing.pixels))


def _hued(
    found: Detection, place: Box, names: tuple[str, ...], shades: Shades, patches: dict[str, np.ndarray]
) -> Spotted | None:
    """The thing, if the paint in this place of it has one plain hue."""
    is_person = found.label == "person"
    paints = {hue: _own_patches(labels, found.box, place) for hue, labels in patches.items()}
    if is_person:  # skin and hair have a hue too, but no plain one
        paints = {hue: paint for hue, paint in paints.items() if paint.any() and name_beyond_doubt(shades, paint)}
    amounts = {hue: int(paint.sum()) for hue, paint in paints.items()}
    most = max(amounts, key=amounts.__getitem__, default="")
    if found.label not in OFTEN_HUED or amounts.get(most, 0) < max(
        _MIN_SHARE * place.area, _MIN_AREA * shades.hue.size
    ):
        return None
    colour = name_beyond_doubt(shades, paints[most])
    others = {hue: amount / amounts[most] for hue, amount in amounts.items() if not alike(hue, most)}
    if not colour or any(share > _MAX_SECOND for share in others.values()):
        return None
    box = images.bounding_box(paints[most]).grow(2).clip(found.box) if is_person else found.box
    return Spotted(names, colour, box, amounts[most], tuple(hue for hue in others if others[hue] > 0.1))


def _dull(found: Detection, place: Box, names: tuple[str, ...], shades: Shades) -> Spotted | None:
    """The thing, if it is of a kind that is often white or brown, and its middle is."""
    middle = place.grow(-min(place.size) // 5)
    for colour, labels in (("white", OFTEN_WHITE), ("brown", OFTEN_BROWN)):
        if found.label in labels:
            coloured = shades.called(colour)
            pixels = int(coloured[place.slices].sum())
            if coloured[middle.slices].mean() >= _MIN_DULL and pixels >= 2 * _MIN_AREA * coloured.size:
                return Spotted(names, colour, place, pixels, ())
    return None


def _torso_in(person: Box) -> Box:
    width, height = person.size
    bottom = 0.55 if height > _STANDING * width else 1
    return Box.around(person.x0, person.y0 + 0.12 * height, person.x1, person.y0 + bottom * height)


def _own_patches(labels: np.ndarray, box: Box, place: Box) -> Mask:
    """The patches that belong to the thing in `box`, and that lie mostly in this `place` of it."""
    areas = np.bincount(labels.ravel())

    def share_in(part: Box) -> np.ndarray:
        return np.bincount(labels[part.slices].ravel(), minlength=len(areas)) / areas.clip(1)

    is_own = (share_in(box.grow(2).clip(frame(images.size_of(labels)))) >= 1 - _SPILL) & (share_in(place) > 0.6)
    is_own[0] = False  # all that has another colour
    return is_own[labels]


def _names_of(found: Detection, detections: list[Detection]) -> tuple[str, ...]:
    """The names that fit this thing, or this person's top, and no other. Empty if there is none."""
    noun = found.label.removeprefix("sports ")
    readings = {other.label for other in detections if _is_same(found, other)} & {*labels_for("vehicle")}
    if noun in readings and len(readings) > 1:  # the detector is torn between a bus, a truck and a car
        noun = "vehicle"
    names = _told_apart(noun, found, detections)
    if noun != "person":
        return names
    return *(f"the top worn by {one}" for one in names), *(f"{one}'s top" for one in names if " on " not in one)


def _told_apart(noun: str, found: Detection, detections: list[Detection]) -> tuple[str, ...]:
    box = found.box
    rivals = [other.box for other in detections if other.label in labels_for(noun) and not _is_same(found, other)]
    if not rivals:
        return (f"the {noun}",)
    if all(rival.area < _SMALL * box.area for rival in rivals):
        return f"the nearest {noun}", f"the closest {noun}"
    gaps = [(rival.x0 + rival.x1 - box.x0 - box.x1) / 2 for rival in rivals if rival.area >= _SMALL / 2 * box.area]
    if any(rival.area * _SMALL > box.area for rival in rivals):  # it is itself in the background
        return ()
    if min(gaps) > box.size.width / 3:
        return (f"the {noun} on the left",)
    if max(gaps) < -box.size.width / 3:
        return (f"the {noun} on the right",)
    return ()


def _is_same(found: Detection, other: Detection) -> bool:
    """Whether the detector has seen one thing twice, or a part of it as another. A person may well hold a child."""
    shared, joint = found.box.clip(other.box).area, found.box.join(other.box).area
    is_large_part = shared > 0.9 * min(found.box.area, other.box.area) and shared > 0.3 * joint
    return shared >= 0.7 * joint or (is_large_part and found.label != "person")
