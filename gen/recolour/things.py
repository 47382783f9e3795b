"""What the words in a question mean to a detector trained on COCO."""

from dataclasses import dataclass
from typing import TypeVar

from crossworld.gen.recolour.questions import Subject

T = TypeVar("T")


def _by_word(table: dict[str, T]) -> dict[str, T]:
    return {word: value for words, value in table.items() for word in words.split(", ")}


VEHICLES = {"car", "truck", "bus", "train", "motorcycle", "bicycle"}
_OWN_LABEL = """bicycle motorcycle airplane train boat bench backpack umbrella tie frisbee snowboard kite skateboard
    surfboard bottle cup bowl chair couch bed toilet laptop mouse keyboard microwave oven toaster refrigerator book
    clock vase scissors toothbrush remote skis sink"""
# Things that come in any colour, each with the labels that the detector may give it, the likeliest first.
_OBJECTS: dict[str, tuple[str, ...]] = {word: (word,) for word in _OWN_LABEL.split()} | _by_word(
    {
        "car, taxi, cab, suv, jeep": ("car", "truck"),
        "vehicle": ("car", "truck", "bus"),
        "truck, van, pickup, lorry": ("truck", "car"),
        "bus": ("bus", "truck"),
        "tram, locomotive, trolley": ("train", "bus"),
        "bike, motorbike, scooter, moped": ("motorcycle", "bicycle"),
        "plane, jet, aircraft, aeroplane": ("airplane",),
        "ship": ("boat",),
        "bag, purse, handbag": ("handbag", "backpack", "suitcase"),
        "suitcase, luggage": ("suitcase", "handbag"),
        "sofa, armchair": ("couch", "chair"),
        "teddy, teddy bear, stuffed animal, stuffed bear": ("teddy bear",),
        "hydrant": ("fire hydrant",),
        "meter": ("parking meter",),
        "stop sign": ("stop sign",),
        "ball": ("sports ball",),
        "disc": ("frisbee",),
        "mug": ("cup",),
        "phone": ("cell phone",),
        "fridge": ("refrigerator",),
        "necktie": ("tie",),
        "parasol": ("umbrella",),
    }
)
# The detector's labels that a question is written about, by the colours that can be told of them. A hue in the box of a
# bowl, an oven or a teddy bear is mostly that of its food, its surroundings or its clothes.
OFTEN_HUED = {
    *("person", "bicycle", "motorcycle", "airplane", "train", "boat", "bus", "car", "truck"),
    *("backpack", "umbrella", "tie", "suitcase", "handbag", "bottle", "cup", "vase"),
    *("frisbee", "snowboard", "kite", "skateboard", "surfboard", "sports ball"),
    *("bench", "chair", "couch", "bed", "fire hydrant", "stop sign", "parking meter"),
}
OFTEN_WHITE = {
    *("person", "toilet", "sink", "refrigerator", "oven", "microwave", "cup", "vase"),
    *("frisbee", "surfboard", "umbrella", "bed", "couch", "chair", "teddy bear"),
}
OFTEN_BROWN = {"teddy bear", "couch", "chair", "bench", "suitcase", "handbag"}
# Each with the heights on its wearer between which it lies, from the top.
_GARMENTS = _by_word(
    {
        "shirt, top, jacket, coat, sweater, hoodie, jersey, vest, blouse, sweatshirt, tshirt": (0.1, 1.0),
        "dress, suit, uniform, clothes, clothing, outfit, wetsuit, apron, scarf": (0.1, 1.0),
        "pants, trousers, jeans, shorts, skirt": (0.35, 1.0),
        "hat, cap, helmet, beanie": (0.0, 0.35),
    }
)
_COVERS = _by_word(
    {"blanket, bedspread, comforter, duvet, quilt, sheet, bedding": ("bed", "couch"), "tablecloth": ("dining table",)}
)
# Painting these does not give a picture that could be a photo.
_NATURAL = """person man woman boy girl child kid baby lady guy player rider skier surfer skater batter people men women
    cat dog horse sheep cow elephant bear zebra giraffe bird animal puppy kitten hair eye skin beard sky cloud water
    ocean sea grass tree leaf leaves snow sand ground field fruit vegetable banana apple orange broccoli carrot pizza
    food sauce cheese light signal shadow coffee""".split()


@dataclass(frozen=True)
class Thing:
    labels: tuple[str, ...] = ()  # where to look; with none, anywhere
    is_whole: bool = False  # the detected object itself, not something on it
    heights: tuple[float, float] = (0, 1)


def thing_for(subject: Subject) -> Thing | None:
    """Say where to look for the subject. None if it should not be painted."""
    if labels := _look_up(subject.words, _OBJECTS):
        return Thing(labels, is_whole=True)
    if _look_up(subject.words, dict.fromkeys(_NATURAL, True)):
        return None
    if owner := _look_up(subject.owner, _OBJECTS) or _look_up(subject.words[:-1], _OBJECTS):
        return Thing(owner)
    if heights := _look_up(subject.words, _GARMENTS):
        return Thing(("person",), heights=heights)
    return Thing(_look_up(subject.words, _COVERS) or ())


def labels_for(noun: str) -> tuple[str, ...]:
    """The labels of all that this noun could be taken to mean."""
    return _look_up(tuple(noun.split()), _OBJECTS) or (noun,)


def _look_up(words: tuple[str, ...], table: dict[str, T]) -> T | None:
    """Look up the last two words and then the last word, as they are and as singulars."""
    endings = (" ".join(words[-2:]), " ".join(words[-1:]))
    forms = (ending.removesuffix(plural) for ending in endings for plural in ("", "s", "es"))
    return next((table[form] for form in forms if form in table), None)
