"""Which pixels people would call by a colour's name."""

from dataclasses import dataclass

import cv2
import numpy as np

from crossworld.imaging import masks
from crossworld.imaging.images import Floats, Mask, Pixels

NEUTRALS = ("white", "gray", "black")
# Degrees of hue. They overlap, as the names do: a school bus is yellow to some and orange to others.
_HUES = {
    "red": (335, 376),
    "orange": (8, 42),
    "yellow": (34, 72),
    "green": (64, 180),
    "blue": (176, 256),
    "purple": (250, 320),
    "pink": (295, 368),
    "brown": (8, 48),
}
HUES = tuple(name for name in _HUES if name != "brown")  # brown may be skin or wood
# The middle of each: its hues, and the least saturation and value, at which people agree on the name.
_PLAINLY = {
    "red": (343, 372, 0.42, 0.3),
    "orange": (17, 36, 0.65, 0.7),
    "yellow": (43, 66, 0.5, 0.55),
    "green": (78, 170, 0.28, 0.2),
    "blue": (184, 240, 0.28, 0.22),
    "purple": (258, 298, 0.3, 0.25),
    "pink": (308, 342, 0.25, 0.6),
}
# Hue, saturation, and the range of values within which the colour keeps its name.
PAINTS = {
    "red": (356, 0.86, 0.52, 0.80),
    "orange": (25, 0.90, 0.80, 0.92),
    "yellow": (50, 0.84, 0.76, 0.90),
    "green": (132, 0.66, 0.36, 0.56),
    "blue": (216, 0.78, 0.42, 0.72),
    "purple": (277, 0.62, 0.40, 0.62),
    "pink": (332, 0.50, 0.82, 0.93),
    "brown": (25, 0.62, 0.32, 0.45),
    "white": (40, 0.02, 0.76, 0.88),
    "gray": (210, 0.03, 0.42, 0.52),
    "black": (220, 0.08, 0.10, 0.14),
}
_ALIKE = (
    "red orange", "red pink", "red brown", "orange yellow", "orange brown", "yellow brown", "purple pink",
    "purple blue", "gray white", "gray black", "brown black",
)  # fmt: skip


def alike(one: str, other: str) -> bool:
    """Whether people often disagree about which of the two a thing is."""
    return one == other or any({one, other} == set(pair.split()) for pair in _ALIKE)


def too_dark_for(colour: str, value: float) -> bool:
    """Whether paint this dark would have to be brightened so much that its noise shows and it seems to glow."""
    darkest = PAINTS[colour][2]
    return darkest > 0.6 and darkest > 1.6 * value


@dataclass(frozen=True)
class Shades:
    """A photo's pixels by hue (in degrees), saturation and value (both from 0 to 1)."""

    hue: Floats
    saturation: Floats
    value: Floats

    @classmethod
    def of(cls, pixels: Pixels) -> "Shades":
        return cls(*cv2.split(cv2.cvtColor(masks.blur(pixels, 0.7) / 255, cv2.COLOR_RGB2HSV)))

    @property
    def chroma(self) -> Floats:
        return self.saturation * self.value

    def turn_from(self, hue: float) -> Floats:
        """How many degrees each pixel's hue lies from this one."""
        return np.abs((self.hue - hue + 180) % 360 - 180)

    def usual_hue(self, where: Mask) -> float:
        counts = np.bincount(self.hue[where].astype(int) % 360, self.chroma[where], 360)
        return float(np.convolve(np.tile(counts, 3), np.hanning(25), "same")[360:720].argmax())  # hues wrap round

    def called(self, name: str) -> Mask:
        saturation, value, chroma = self.saturation, self.value, self.chroma
        match name:
            case "white":
                return (saturation < 0.2) & (value > 0.55)
            case "gray":
                return (saturation < 0.2) & (value > 0.25) & (value < 0.75)
            case "black":
                return (value < 0.35) & (chroma < 0.1)
            case "red" | "orange":  # paler than this is skin or wood
                strong = (saturation > 0.5) & (chroma > (0.14 if name == "red" else 0.3))
            case "yellow":
                strong = (saturation > 0.42) & (chroma > 0.2)
            case "pink":
                strong = (saturation > 0.18) & (value > 0.35) & ((saturation < 0.55) | (self.turn_from(320) < 25))
            case "brown":
                strong = (saturation > 0.25) & (chroma > 0.07) & (chroma < 0.45)
            case _:
                strong = (saturation > 0.28) & (chroma > 0.08)
        low, high = _HUES[name]
        return strong & (self.turn_from((low + high) / 2) <= (high - low) / 2)


def name_beyond_doubt(shades: Shades, paint: Mask) -> str | None:
    """What anyone would call this paint. None if it lies between two names."""
    hue = shades.usual_hue(paint)
    saturation, value = (float(np.median(channel[paint])) for channel in (shades.saturation, shades.value))
    for name, (low, high, least_saturation, least_value) in _PLAINLY.items():
        if (hue - low) % 360 <= high - low and saturation >= least_saturation and value >= least_value:
            return name
    return None
