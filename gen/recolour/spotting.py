"""Finding, in a bare photo, the things that have one plain colour and a name that fits no other."""

from dataclasses import dataclass

import numpy as np

from crossworld.gen.colours import HUES, Shades, alike, name_beyond_doubt
from crossworld.gen.recolour.locating import Detection
from crossworld.gen.recolour.things import NOUNS, OFTEN_WHITE, rivals_of
from crossworld.imaging import images, masks
from crossworld.imaging.geometry import Box, frame
from crossworld.imaging.images import Mask

_MIN_SCORE = 0.8
_MIN_AREA = 0.002  # of the photo, for the paint itself
_MIN_SHARE = 0.055  # of its box that a thing's paint must fill
_MIN_WHITE = 0.33  # likewise, of the middle of the box, since white may be glare, sky or wall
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
    sure = (one for one in detections if one.score >= _MIN_SCORE and (one.label == "person" or one.label in NOUNS))
    things = filter(None, (_spotted(found, detections, shades, patches) for found in sure))
    return sorted(things, key=lambda thing: (thing.colour == "white", -thing.pixels))


def _spotted(
    found: Detection, detections: list[Detection], shades: Shades, patches: dict[str, np.ndarray]
) -> Spotted | None:
    is_person = found.label == "person"
    names = _names_of(found, detections)
    if is_person:
        names = (*(f"the top worn by {one}" for one in names), *(f"{one}'s top" for one in names if " on " not in one))
    if not names:
        return None
    place = _torso_in(found.box) if is_person else found.box
    paints = {hue: _own_patches(labels, found.box, place) for hue, labels in patches.items()}
    if is_person:  # skin and hair have a hue too, but no plain one
        paints = {hue: paint for hue, paint in paints.items() if paint.any() and name_beyond_doubt(shades, paint)}
    amounts = {hue: int(paint.sum()) for hue, paint in paints.items()}
    most = max(amounts, key=amounts.__getitem__, default="")
    if most and amounts[most] >= max(_MIN_SHARE * place.area, _MIN_AREA * shades.hue.size):
        colour = name_beyond_doubt(shades, paints[most])
        others = {hue: amount / amounts[most] for hue, amount in amounts.items() if not alike(hue, most)}
        if colour and all(share <= _MAX_SECOND for share in others.values()):
            box = images.bounding_box(paints[most]).grow(2).clip(found.box) if is_person else found.box
            return Spotted(names, colour, box, amounts[most], tuple(hue for hue in others if others[hue] > 0.1))
    elif is_person or found.label in OFTEN_WHITE:
        white = shades.called("white")
        pixels = int(white[place.slices].sum())
        is_white = white[place.grow(-min(place.size) // 5).slices].mean() >= _MIN_WHITE
        if is_white and pixels >= 2 * _MIN_AREA * white.size:
            return Spotted(names, "white", place, pixels, ())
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
    """The names that fit this thing and no other. Empty if there is none."""
    box, noun = found.box, NOUNS.get(found.label, found.label)
    rivals = [other.box for other in detections if other.label in rivals_of(found.label) and not _is_same(found, other)]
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
