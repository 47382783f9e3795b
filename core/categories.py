"""The kinds of pair that a user can ask for: CWBench's categories, and the directions that an answer can go in."""

from enum import StrEnum

from crossworld.text.keys import normalise


class Category(StrEnum):
    COUNT = "count"
    COLOR = "color"
    SHAPE = "shape"
    PRESENCE = "presence/absence"
    SPATIAL = "spatial relation"
    KNOWLEDGE = "common-sense/knowledge"


class Direction(StrEnum):
    """Which way an answer goes from world A to world B. If most pairs go one way, the answer gives the world away."""

    YES_TO_NO = "yes to no"
    NO_TO_YES = "no to yes"
    MORE = "more"
    FEWER = "fewer"


YES_AND_NO = Direction.YES_TO_NO, Direction.NO_TO_YES
MORE_AND_FEWER = Direction.MORE, Direction.FEWER
OPPOSITES = YES_AND_NO, MORE_AND_FEWER
# The two directions that a question of this category is written in.
DIRECTIONS_OF = {Category.PRESENCE: YES_AND_NO, Category.COUNT: MORE_AND_FEWER}

# The first of each is the one to type, as it needs no quotes.
_SPELLINGS = {
    Category.COUNT: ("count", "counting"),
    Category.COLOR: ("color", "colour", "colors", "colours"),
    Category.SHAPE: ("shape", "shapes"),
    Category.PRESENCE: ("presence", "absence", "existence"),
    Category.SPATIAL: ("spatial", "spatial relations", "position"),
    Category.KNOWLEDGE: ("knowledge", "common sense", "commonsense", "commonsense knowledge"),
}
_BY_SPELLING = {normalise(word): category for category, words in _SPELLINGS.items() for word in (category, *words)}
SHORT_NAMES = ", ".join(words[0] for words in _SPELLINGS.values())


def category_named(text: str) -> Category | None:
    return _BY_SPELLING.get(normalise(text))


def opposite_of(direction: Direction) -> Direction:
    first, second = next(two for two in OPPOSITES if direction in two)
    return second if direction is first else first
