"""The colour rules' question for a bare photo."""

import random
from collections.abc import Callable

from crossworld.gen.colours import HUES, NEUTRALS, Shades, alike
from crossworld.gen.planners.bare import BarePhoto, Written, no_question
from crossworld.gen.recolour.locating import Detection
from crossworld.gen.recolour.questions import subject_of
from crossworld.gen.recolour.spotting import Spotted, spot
from crossworld.imaging.photos import Photo
from crossworld.reasons import Reason, Stop

_WRONG_OPTIONS = 3
_FAULTS_OF_THE_WORDS = Reason.LEAKED_QUESTION, Reason.OVERLAPS_TEST
_QUESTIONS = (
    "What color is {}?",
    "What is the color of {}?",
    "Which color is {}?",
    "What color is {} in this photo?",
    "What is the main color of {}?",
    "Which color best describes {}?",
    "In this picture, what color is {}?",
    "What color would you say {} is?",
    "Which of these is the color of {}?",
    "What color does {} have?",
    "Can you tell me the color of {}?",
    "What color is {} shown here?",
)


def write_colour_question(
    photo: BarePhoto, detections: list[Detection], can_paint: Callable[[Written], bool]
) -> Written | Stop:
    """A question about the plainest thing that can be painted, and that has not failed before."""
    shades = Shades.of(Photo.of(photo.case).load())
    chance, wanted = random.Random(photo.seed), photo.case.regions
    for thing in spot(detections, shades):
        is_wanted = not wanted or any(thing.box.clip(region).area > thing.box.area / 2 for region in wanted)
        if is_wanted and (question := _question_about(thing, photo, chance)):
            options = [thing.colour, *_wrong_options(thing, shades, chance)]
            written = photo.make_question(question, options, thing.colour).model_copy(update={"regions": (thing.box,)})
            if can_paint(written):
                return written
    others = " else" if photo.failures else ""
    return no_question(f"the detector finds nothing{others} of one plain colour that can be singled out and painted")


def _wrong_options(thing: Spotted, shades: Shades, chance: random.Random) -> list[str]:
    """Other hues, and the likeliest of white, grey and black, so that the verifiers can refuse a mere tint or trim."""
    hues = [hue for hue in HUES if not alike(hue, thing.colour) and hue not in thing.other_hues]
    neutrals = [neutral for neutral in NEUTRALS if not alike(neutral, thing.colour)]
    amounts = {colour: shades.called(colour)[thing.box.slices].sum() for colour in neutrals}
    # Black is mostly windows, tyres and shadows, but a thing with much white on it may well be called white.
    neutral = "white" if amounts.get("white", 0) > thing.pixels / 2 else max(amounts, key=amounts.__getitem__)
    return [*chance.sample(hues, min(_WRONG_OPTIONS - 1, len(hues))), neutral]


def _question_about(thing: Spotted, photo: BarePhoto, chance: random.Random) -> str | None:
    """A wording that the colour rules read back. None if the thing has failed for more than its question's words."""
    wordings = [form.format(name) for form in _QUESTIONS for name in thing.names]
    failed = {question: reason for question, reason in photo.failures if question in wordings}
    if any(reason not in _FAULTS_OF_THE_WORDS for reason in failed.values()):
        return None
    chance.shuffle(wordings)
    return next((one for one in wordings if one not in failed and subject_of(one, is_yes_no=False)), None)
