"""From an item to a plan: choosing the planner, the item's options, and the plan of an edit that came with its row."""

import random
from collections.abc import Sequence

from crossworld.gen import options
from crossworld.gen.editors import Kind
from crossworld.gen.editors.windows import Windows
from crossworld.gen.planners.base import Planner
from crossworld.gen.planners.own import OwnPlanner
from crossworld.gen.planners.vlm import VlmPlanner
from crossworld.gen.recolour.planner import ColourRules
from crossworld.gen.steering import plan_of_row
from crossworld.models.model import Model
from crossworld.parts.tools import Tools
from crossworld.reasons import Reason, Stop
from crossworld.records import Case, Item, Plan
from crossworld.system import files
from crossworld.text.prompt_file import PromptFile
from crossworld.text.questions import mean_the_same

_DETECTORS = ("detr", "yolos", "d_fine")  # their names occur in the architectures of COCO detectors


def planner_for(model: Model, windows: Windows, editor: Kind | None, prompt: PromptFile | None) -> Planner:
    """The planner that the model's `use` names, or else the one for its architecture."""
    if model.settings.part:
        return OwnPlanner(model.settings.part)
    is_detector = any(name in model.architecture for name in _DETECTORS)
    use = model.settings.use or ("colour-rules" if is_detector else "vlm")
    if use == "colour-rules":
        return ColourRules(model)
    if use == "vlm":
        return VlmPlanner(model, windows, editor_inpaints=bool(editor and editor.inpaints), prompt=prompt)
    raise model.failure('`use` must be vlm, colour-rules, or a class of yours, as in "mine.py:MyPlanner"')


def choose_options(cases: Sequence[Case], seed: int, planner: Planner, tools: Tools) -> list[tuple[str, ...] | Stop]:
    """Each item's options, shuffled: its own, those that a rule gives, or else those that the planner invents."""
    chances = [random.Random(files.seed_of(seed, case.content)) for case in cases]
    by_rule = [options.by_rule(case.task, chance) for case, chance in zip(cases, chances, strict=True)]
    lacking = [case for case, found in zip(cases, by_rule, strict=True) if not found]
    invented = iter(planner.invent_options(lacking, tools))
    results: list[tuple[str, ...] | Stop] = []
    for case, chance, found in zip(cases, chances, by_rule, strict=True):
        if not found:
            wrong = next(invented)
            if isinstance(wrong, Stop):
                results.append(wrong)
                continue
            found = options.with_wrong_answers(case.task, wrong)
        results.append(_same_answers(case.task) or options.arranged(case.task.question, found, chance))
    return results


def supplied_plan(case: Case) -> Plan:
    target = case.task.edited_answer
    assert target
    if target not in case.options:  # made-up options spell it as they spell the other answer
        target = next(option for option in case.options if mean_the_same(option, target))
    return plan_of_row(case, target)


def _same_answers(item: Item) -> Stop | None:
    if item.edited_answer and mean_the_same(item.answer, item.edited_answer):
        return Stop(reason=Reason.UNSUITABLE, detail=f"{item.answer!r} and {item.edited_answer!r} mean the same")
    return None
