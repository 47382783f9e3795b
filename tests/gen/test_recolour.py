import numpy as np
import pytest
from support import scenes

from crossworld.gen.colours import Shades
from crossworld.gen.recolour.outline import flaw
from crossworld.gen.recolour.paint import find_coat, luma, repaint
from crossworld.imaging import images, masks
from crossworld.imaging.geometry import Box, Size

PAINTS = scenes.RGB | {"white": (225, 225, 225), "black": (44, 44, 46)}
THING = masks.of_box(Box(100, 60, 220, 180), Size(*scenes.SIZE))


def cloth(colour):
    """A square with folds, on a ground of a hue that no test uses."""
    photo = (scenes.ground(3) * np.array([0.8, 0.45, 1.0])).astype(np.uint8)
    folds = 0.88 + 0.12 * np.sin(np.arange(scenes.SIZE[0]) / 5)[None, :, None]
    return np.where(THING[..., None], folds * PAINTS[colour], photo).astype(np.uint8)


def coat_of(photo, outline, colour):
    shades = Shades.of(photo)
    coat = find_coat(photo, shades, outline, np.zeros_like(outline), colour)
    return coat, flaw(photo, shades, outline, coat, colour)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("red", "blue"),
        ("yellow", "black"),
        ("green", "white"),
        ("white", "red"),
        ("black", "green"),
        ("white", "black"),
    ],
)
def test_the_whole_thing_and_nothing_else_takes_the_colour_and_keeps_its_folds(old, new):
    photo = cloth(old)
    coat, problem = coat_of(photo, THING, old)
    painted, inside = repaint(photo, coat, new, seed=1), masks.shrink(THING, 3)
    assert problem is None
    assert Shades.of(painted).called(new)[inside].mean() > 0.99
    assert not images.differs(photo, painted)[~masks.grow(THING, 6)].any()
    assert np.corrcoef(luma(photo)[inside], luma(painted)[inside])[0, 1] > 0.95


def test_an_outline_that_holds_half_the_thing_is_declined():
    half = THING & masks.of_box(Box(0, 0, 160, 240), Size(*scenes.SIZE))
    assert "same colour" in coat_of(cloth("red"), half, "red")[1]


def test_the_shaded_side_of_a_white_thing_is_painted_but_a_black_part_is_too_much():
    photo = cloth("white")
    photo[60:180, 100:160] = photo[60:180, 100:160] * 0.6
    coat, problem = coat_of(photo, THING, "white")
    assert "too little" not in str(problem) and coat.reach[masks.shrink(THING, 3)].mean() > 0.9
    photo[60:180, 100:160] //= 4
    assert coat_of(photo, THING, "white")[1] == "too little of the thing is white"
