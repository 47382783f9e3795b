"""What a row, a quota or an earlier variant has settled about an item's edit, whichever planner plans the rest."""

from crossworld.categories import MORE_AND_FEWER, Category
from crossworld.errors import ImageError
from crossworld.gen.kinds import kind_of_edit
from crossworld.gen.options import refers_to_others
from crossworld.imaging import images
from crossworld.imaging.geometry import Box, Size, frame
from crossworld.imaging.photos import Photo, unreadable
from crossworld.reasons import Reason, Stop
from crossworld.records import Case, Plan
from crossworld.text.questions import category_of, direction_of, mean_the_same

_SLACK = 2  # pixels by which a box may run over the photo's edge, as annotation tools round


def possible_targets(case: Case) -> list[str]:
    """The options that an edit could make right. Sorted, so that a liking for a place cannot show in the letters."""
    return sorted(option for option in case.options if option != case.task.answer and not refers_to_others(option))


def targets_of(case: Case) -> list[str]:
    """Those of the possible targets that are wanted."""
    item = case.task
    targets = [option for option in possible_targets(case) if option not in case.taken]
    if item.edited_answer:
        named = [option for option in targets if option == item.edited_answer]
        return named or [option for option in targets if mean_the_same(option, item.edited_answer)]
    if case.aim and case.aim.direction in MORE_AND_FEWER and not item.instruction:
        way = case.aim.direction
        return [option for option in targets if direction_of(Category.COUNT, item.answer, option) is way] or targets
    return targets


def steered(plan: Plan, case: Case) -> Plan:
    """A plan with the row's own category, instruction and region in place of the planner's."""
    item = case.task
    settled = {
        "category": item.category or (case.aim and case.aim.category),
        "instruction": item.instruction,
        "regions": case.regions,
    }
    return plan.model_copy(update={name: value for name, value in settled.items() if value})


def plan_of_row(case: Case, target: str) -> Plan:
    """The plan of an item that leaves nothing to a planner."""
    item = case.task
    return Plan(
        target=target,
        instruction=item.instruction or f"Make “{target}” the answer to “{item.question}”",
        category=category_of(item.question, (item.answer, target)),
        kind=kind_of_edit(item, target, item.instruction),
    )


def regions_of_row(case: Case) -> tuple[Box, ...] | Stop:
    """The row's boxes, in the pixels of the photo as it is edited."""
    assert case.size
    regions, scale = case.task.regions, Size(1, 1)
    if any(max(region) > 1 for region in regions):
        try:
            scale = images.upright_size(Photo.of(case).read(), case.task.image)
        except ImageError as error:
            return unreadable(error)
        for region in regions:
            if region[2] > scale.width + _SLACK or region[3] > scale.height + _SLACK:
                box = ", ".join(f"{edge:g}" for edge in region)
                problem = f"its `region` {box} runs off the photo, which is {scale.width}×{scale.height}"
                return Stop(reason=Reason.BAD_ROW, detail=f"{case.origin}: {problem}")
    across, down = case.size.width / scale.width, case.size.height / scale.height
    boxes = (Box.around(x0 * across, y0 * down, x1 * across, y1 * down) for x0, y0, x1, y1 in regions)
    on_photo = tuple(box.clip(frame(case.size)) for box in boxes)
    if not all(box.area for box in on_photo):
        return Stop(reason=Reason.BAD_ROW, detail=f"{case.origin}: its `region` lies off the photo")
    return on_photo
