"""Reading a box from a planner's reply."""

from collections.abc import Sequence

from crossworld.geometry import Box, Size
from crossworld.models import Model

_GRID = 1000  # the scale on which Qwen3-VL has learnt to give boxes


def box_in(numbers: Sequence[float], shown: Size, planner: Model) -> Box:
    """The box that four numbers of a reply stand for, in the pixels of the picture that the planner was shown."""
    x0, y0, x1, y1 = (number / _GRID for number in numbers)
    return Box.around(x0 * shown.width, y0 * shown.height, x1 * shown.width, y1 * shown.height)
