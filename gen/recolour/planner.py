"""The planner of the cpu profile: rules for colour questions, with a detector to find the thing."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial, reduce

import numpy as np

from crossworld.gen.colours import NEUTRALS, Shades, alike, too_dark_for
from crossworld.gen.planners.bare import BarePhoto, Written
from crossworld.gen.planners.base import Planner, Task, declined, earlier_attempts
from crossworld.gen.recolour.locating import Detection, bystanders, main_colour, patch_of, places_of, whole_things
from crossworld.gen.recolour.questions import Subject, subject_of
from crossworld.gen.recolour.things import VEHICLES, Thing, thing_for
from crossworld.gen.recolour.writing import write_colour_question
from crossworld.gen.steering import targets_of
from crossworld.imaging.geometry import Box
from crossworld.imaging.photos import Photo, unless_unreadable
from crossworld.models.model import Model
from crossworld.parts.tools import Tools
from crossworld.reasons import Reason, Stop
from crossworld.records import Attempt, Case, Category, EditKind, Plan, Recolouring
from crossworld.system import files
from crossworld.system.parallel import threaded_map
from crossworld.text.keys import normalise
from crossworld.text.questions import COLOURS, colour_named


@dataclass
class ColourRules(Planner):
    model: Model  # the detector

    categories = (Category.COLOR,)

    def screen(self, case: Case) -> Stop | None:
        understood = _understand(case)
        return understood if isinstance(understood, Stop) else None

    def plan_batch(self, tasks: Sequence[Task], tools: Tools) -> list[Plan | Stop]:
        cases = [task.case for task in tasks]
        found = zip(cases, self._detections(cases, tools), strict=True)
        return list(threaded_map(unless_unreadable(lambda pair: plan_recolouring(*pair)), found))

    def write_questions(self, photos: Sequence[BarePhoto], tools: Tools) -> list[Written | Stop]:
        def write(work: tuple[BarePhoto, list[Detection] | Stop]) -> Written | Stop:
            photo, detections = work
            if isinstance(detections, Stop):
                return detections
            return write_colour_question(photo, detections, partial(_can_paint, photo.case, detections))

        found = zip(photos, self._detections([photo.case for photo in photos], tools), strict=True)
        return list(threaded_map(unless_unreadable(write), found))

    def _detections(self, cases: Sequence[Case], tools: Tools) -> list[list[Detection] | Stop]:
        return tools.stored(
            "detections",
            list[Detection],
            # A photo is searched once, so only the first step that needs that is charged its time.
            [(case.model_copy(deep=True) if _was_searched(case) else case, case) for case in cases],
            key=lambda case: (self.model.identity, Photo.of(case).key),
            compute=lambda missing: self._detect([Photo.of(case) for case in missing]),
            label=f"detect: {self.model.name}",
        )

    def _detect(self, photos: list[Photo]) -> Iterator[list[Detection] | Stop]:
        from crossworld.gen.recolour.detector import detect

        return detect(self.model, photos)


def _was_searched(case: Case) -> bool:
    return bool(case.task.written_by or case.dropped_questions or case.variant > 1 or len(case.attempts) > 1)


def _can_paint(bare: Case, detections: list[Detection], written: Written) -> bool:
    """Whether the rules would plan an edit for this question."""
    case = bare.model_copy(update={"options": written.options, "regions": bare.regions or written.regions})
    case.item = bare.task.model_copy(update={"question": written.question, "answer": written.answer})
    case.attempts = [Attempt(number=1, seed=0)]
    return isinstance(plan_recolouring(case, detections), Plan)


def _understand(case: Case) -> tuple[Subject, Thing] | Stop:
    is_yes_no = {normalise(option) for option in case.options} == {"yes", "no"}
    is_choice = colour_named(case.task.answer) and sum(bool(colour_named(option)) for option in case.options) > 1
    subject = subject_of(case.task.question, is_yes_no) if is_yes_no or is_choice else None
    if not subject:
        return declined("the colour rules plan only questions about the colour of a thing")
    if case.task.instruction and not _colour_ordered(case.task.instruction, subject):
        return declined(f"the colour rules follow only an instruction such as: Make the {subject.name} green")
    thing = thing_for(subject)
    return (subject, thing) if thing else declined(f"painting the {subject.name} would not look like a photo")


def plan_recolouring(case: Case, detections: list[Detection] | Stop) -> Plan | Stop:
    understood = _understand(case)
    if isinstance(understood, Stop):
        return understood
    if isinstance(detections, Stop):
        return detections
    subject, thing = understood
    earlier = earlier_attempts(case)
    if any(attempt.stop and attempt.stop.reason is Reason.EDITOR_DECLINED for attempt in earlier):
        return declined("another colour would not make the thing easier to paint")

    shades = Shades.of(Photo.of(case).load())
    if np.quantile(shades.chroma, 0.99) < 0.06:
        return declined("the photo is black and white")
    places = places_of(detections, subject, thing, shades, case.regions)
    if not places:
        return declined(f"the detector finds no {' or '.join(thing.labels)}")
    old = subject.colour if normalise(case.task.answer) == "yes" else colour_named(case.task.answer)
    if not old:  # the answer is "no", which tells only what colour the thing is not
        places.sort(key=lambda box: -box.area)
        if len(places) > 1 and places[1].area > 0.3 * places[0].area:
            return declined(f"cannot tell which {subject.name} is meant")
        places = places[:1]
        old = main_colour(shades, places[0], thing)
        if not old or alike(old, subject.colour or ""):
            return declined(f"cannot tell what colour the {subject.name} has now")
    if old in NEUTRALS and VEHICLES.intersection(thing.labels):
        return declined(f"{old} paint cannot be told from the windows, tyres and chrome around it")
    boxes = whole_things(shades, places, old, subject) if thing.is_whole else patch_of(shades, places, old, thing)
    if not boxes:
        return declined(f"cannot single out the {old} {subject.name}")

    tried = {attempt.plan.recolouring.new for attempt in earlier if attempt.plan and attempt.plan.recolouring}
    region = reduce(Box.join, boxes)
    value = float(np.median(shades.value[region.slices][shades.called(old)[region.slices]]))
    targets = {
        colour: option
        for colour, option in _targets(case, subject, old).items()
        if colour not in tried and not too_dark_for(colour, value)
    }
    if not targets:
        return declined(f"no other option is a colour that the {old} {subject.name} can take")

    def drawbacks(colour: str) -> tuple[bool, bool, bool, int]:
        """Painting black, white or grey loses more of a photo's detail, and so does brightening it: those wait."""
        is_dull = colour in (*NEUTRALS, "brown")
        return alike(colour, old), is_dull, too_dark_for(colour, 0.8 * value), files.seed_of(case.attempt.seed, colour)

    new = min(targets, key=drawbacks)
    return Plan(
        target=targets[new],
        instruction=f"Make the {old} {subject.name} {new}.",
        category=Category.COLOR,
        kind=EditKind.RECOLOUR,
        regions=(region,),
        recolouring=Recolouring(
            old=old,
            new=new,
            boxes=tuple(boxes),
            detected=thing.is_whole,
            is_worn=thing.labels == ("person",),
            spared=bystanders(detections, region, subject, thing),
        ),
    )


def _targets(case: Case, subject: Subject, old: str) -> dict[str, str]:
    """The colours that would make a wanted option right, each with that option."""
    wanted = targets_of(case)
    if not subject.colour:
        others = [option for option in case.options if option in wanted]
        targets = {colour: option for option in others if (colour := colour_named(option)) and colour != old}
    elif subject.colour == old:  # the answer is "yes", and any other colour makes it "no"
        targets = {colour: option for colour in COLOURS for option in wanted if not alike(colour, old)}
    else:
        targets = {subject.colour: wanted[0]} if wanted else {}
    if instruction := case.task.instruction:
        ordered = _colour_ordered(instruction, subject)
        return {colour: option for colour, option in targets.items() if colour == ordered}
    return targets


def _colour_ordered(instruction: str, subject: Subject) -> str | None:
    """The colour that a row's instruction gives the subject, if that is all it asks."""
    name = re.escape(subject.words[-1])
    thing = rf"(it|(\w+ ){{0,6}}{name}s?( (?!and\b)\w+){{0,5}})"
    found = re.fullmatch(
        rf"(please )?(make|turn|change|paint|dye|(re)?colou?r) {thing} (?P<new>\w+)", normalise(instruction)
    )
    return colour_named(found["new"]) if found else None
