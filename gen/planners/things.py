"""What the words in a question mean to a detector trained on COCO."""

from dataclasses import dataclass

from crossworld.gen.planners.colour_questions import Subject

VEHICLES = {"car", "truck", "bus", "train", "motorcycle", "bicycle"}
# Things that come in any colour, each with the labels that the detector may give it, the likeliest first.
_OBJECTS: dict[str, tuple[str, ...]] = {
    **{word: (word,) for word in ["bicycle", "motorcycle", "airplane", "train", "boat", "bench", "backpack", "umbrella", "tie", "frisbee"]},
    **{word: (word,) for word in ["snowboard", "kite", "skateboard", "surfboard", "bottle", "cup", "bowl", "chair", "couch", "bed", "toilet"]},
    **{word: (word,) for word in ["laptop", "mouse", "keyboard", "microwave", "oven", "toaster", "refrigerator", "book", "clock", "vase"]},
    **{word: (word,) for word in ["scissors", "toothbrush", "remote", "skis"]},
    **dict.fromkeys(("car", "taxi", "cab", "suv", "jeep", "vehicle"), ("car", "truck")),
    **dict.fromkeys(("truck", "van", "pickup", "lorry"), ("truck", "car")),
    **dict.fromkeys(("bag", "purse", "handbag"), ("handbag", "backpack", "suitcase")),
    **dict.fromkeys(("suitcase", "luggage"), ("suitcase", "handbag")),
    **dict.fromkeys(("bike", "motorbike", "scooter", "moped"), ("motorcycle", "bicycle")),
    **dict.fromkeys(("plane", "jet", "aircraft", "aeroplane"), ("airplane",)),
    **dict.fromkeys(("tram", "locomotive", "trolley"), ("train", "bus")),
    **dict.fromkeys(("sofa", "armchair"), ("couch", "chair")),
    **dict.fromkeys(("teddy", "teddy bear", "stuffed animal", "stuffed bear"), ("teddy bear",)),
    "bus": ("bus", "truck"), "hydrant": ("fire hydrant",), "meter": ("parking meter",), "ball": ("sports ball",),
    "mug": ("cup",), "phone": ("cell phone",), "fridge": ("refrigerator",), "necktie": ("tie",), "ship": ("boat",),
    "disc": ("frisbee",), "parasol": ("umbrella",), "stop sign": ("stop sign",),
}  # fmt: skip
_PEOPLE = (
    "person man woman boy girl child kid baby lady guy player rider skier surfer skater batter catcher people men women"
)
# Each with the heights on its wearer between which it lies, from the top.
_GARMENTS = {
    **dict.fromkeys(["shirt", "top", "jacket", "coat", "sweater", "hoodie", "jersey", "vest", "blouse", "sweatshirt", "tshirt"], (0.1, 1.0)),
    **dict.fromkeys(["dress", "suit", "uniform", "clothes", "clothing", "outfit", "wetsuit", "apron", "scarf"], (0.1, 1.0)),
    **dict.fromkeys(["pants", "trousers", "jeans", "shorts", "skirt"], (0.35, 1.0)),
    **dict.fromkeys(["hat", "cap", "helmet", "beanie"], (0.0, 0.35)),
}
_COVERS = {
    **dict.fromkeys(["blanket", "bedspread", "comforter", "duvet", "quilt", "sheet", "bedding"], ("bed", "couch")),
    "tablecloth": ("dining table",),
}
# Painting these does not give a picture that could be a photo.
_NATURAL = set(
    f"{_PEOPLE} cat dog horse sheep cow elephant bear zebra giraffe bird animal puppy kitten hair eye skin beard sky "
    "cloud water ocean sea grass tree leaf leaves snow sand ground field fruit vegetable banana apple orange broccoli "
    "carrot pizza food sauce cheese light signal shadow coffee".split()
)


@dataclass(frozen=True)
class Thing:
    labels: tuple[str, ...] = ()  # where to look; with none, anywhere
    is_whole: bool = False  # the detected object itself, not something on it
    heights: tuple[float, float] = (0, 1)


def thing_for(subject: Subject) -> Thing | None:
    """None for what should not be painted."""
    if labels := _labels(subject.words):
        return Thing(labels, is_whole=True)
    forms = _forms(subject.words)
    if _NATURAL.intersection(forms):
        return None
    owner = _labels(subject.owner) or _labels(subject.words[:-1])
    if not owner and (heights := next((_GARMENTS[form] for form in forms if form in _GARMENTS), None)):
        return Thing(("person",), heights=heights)
    return Thing(owner or next((_COVERS[form] for form in forms if form in _COVERS), ()))


def _labels(words: tuple[str, ...]) -> tuple[str, ...]:
    return next((_OBJECTS[form] for form in _forms(words) if form in _OBJECTS), ())


def _forms(words: tuple[str, ...]) -> list[str]:
    """The last two words and the last word, as they are and as singulars."""
    endings = (" ".join(words[-2:]), " ".join(words[-1:]))
    return [ending.removesuffix(plural) for ending in endings for plural in ("", "s", "es")]
