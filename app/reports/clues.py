"""What each shortcut of an audit looks at, and what to do if it is flagged. Flags and settings stand in backticks."""

from typing import NamedTuple


class Clue(NamedTuple):
    meaning: str
    remedy: str


_SAME_CANVAS = (
    'Build with `world_a_resolution` set to "matched", which gives both worlds one size and one JPEG coding. '
    "For a set from elsewhere, resize and save both worlds alike."
)
_VARY_THE_EDITS = (
    "Unless size or format explains it, the edits all change the picture one way, as by smoothing it. "
    "Mix in other kinds of edit, or pairs from another `--editor`."
)
_SHUFFLE = "Shuffle the options. A new draw of `crossworld regenerate-splits` balances a test split's letters."

CLUES = {
    "size": Clue("width and height", _SAME_CANVAS),
    "format": Clue("file type, JPEG quality and metadata", _SAME_CANVAS),
    "file size": Clue("bytes", _VARY_THE_EDITS),
    "corners": Clue("marks and watermarks", "Switch off the editor's watermark, and make the edits anew."),
    "frame statistics": Clue("the whole picture's brightness, saturation, noise and sharpness", _VARY_THE_EDITS),
    "edited region's statistics": Clue("the same, inside the edit", _VARY_THE_EDITS),
    "letters in world A": Clue("how often each letter is right", _SHUFFLE),
    "letters in world B": Clue("how often each letter is right", _SHUFFLE),
    "yes and no between the worlds": Clue(
        "which way the answer turns from A to B", "Build with `--quota` or `--balance`, which keep both ways even."
    ),
}
