"""All that can be found wrong before the long work starts."""

from collections.abc import Sequence
from itertools import combinations
from pathlib import Path

from crossworld.categories import Category
from crossworld.errors import InputError
from crossworld.filters.leakage.protection import Protection
from crossworld.flows.build.inputs import list_parts, list_protected, list_settings, list_sources, updated_state
from crossworld.flows.build.intake import Sources
from crossworld.flows.build.steps import Steps
from crossworld.flows.build.trials import Trials
from crossworld.flows.build.upgrade import inherit
from crossworld.flows.executors.in_process import Executor
from crossworld.gen.planners.vlm import VlmPlanner
from crossworld.gen.recolour.planner import ColourRules
from crossworld.models.finding import resolve
from crossworld.models.model import Model
from crossworld.models.roles import Models
from crossworld.models.vlm import Vlm
from crossworld.run.folder import Run, write_cases
from crossworld.run.store import Store
from crossworld.settings import ModelSettings, Settings
from crossworld.sources.places import must_exist
from crossworld.sources.splits import refuse_mixed_sources

LONG_JOB = 1000  # items, from which on compiling the editor saves more time than it takes


def check_inputs(settings: Settings) -> Path:
    """Refuse the mistakes that show at a glance. Returns the run's folder."""
    if not (settings.source and settings.out):
        raise InputError("build-train needs a source and --out.")
    for path in filter(None, (*settings.source, *settings.protect, settings.images)):
        must_exist(path)
    refuse_mixed_sources(settings.source, settings.protect)
    for folder in filter(Path.is_dir, settings.protect):
        if all(folder in source.parents for source in settings.source):
            raise InputError(
                f"{settings.source[0]} lies inside the protected {folder}, so every item would be a leak. "
                "Name the test set's own files after --protect."
            )
    _check_numbers(settings)
    if settings.missing_parts:
        raise InputError(
            f"{settings.out} was built with {' and '.join(settings.missing_parts)}, and a run never loads code by "
            "itself. Give the same config or arguments again. To go on without a filter, set `filters = []`; "
            "without another part, name the model that takes its place."
        )
    return settings.out


def _check_numbers(settings: Settings) -> None:
    wanted, by_quota = settings.wanted_pairs, sum(settings.quota.values())
    if settings.balance and not settings.pairs:
        raise InputError("--balance shares out a number of pairs. Give it with --pairs.")
    if settings.quota and not wanted:
        raise InputError("Every --quota is 0. Give --pairs too, for the other categories.")
    if wanted and by_quota > wanted:
        raise InputError(f"The quotas add up to {by_quota:,}, which is more than --pairs {wanted}.")
    if wanted and by_quota < wanted and len(settings.quota) == len(Category):
        raise InputError(f"Every category has a quota, and they add up to {by_quota:,}, not to --pairs {wanted}.")
    if wanted and (settings.test_pairs or 0) > wanted:
        asked = f"--pairs {wanted}" if settings.pairs else f"the quotas' {wanted} pairs"
        raise InputError(f"--test-pairs {settings.test_pairs} is more than {asked}.")


def prepare(
    settings: Settings, sources: Sources, run: Run, store: Store, executor: Executor
) -> tuple[Steps, list[str]]:
    """Check the protected sets, the parts and the models. Gives the build's steps, and its inputs as printed."""
    earlier = run.state()
    inputs = list_sources(sources.tallies)
    state = updated_state(run, settings, sources.with_held_out)
    protection = Protection(settings.leakage, store, state.protected, run)
    inputs += list_protected(protection) + list_settings(settings, earlier) + list_parts(settings, earlier)

    models = _resolve_models(settings, sources.to_edit, executor)
    check_editor_suits_planner(Steps(settings, models, store))
    trials = Trials(settings, models, protection)
    no_cases = run.work / "preflight.jsonl"
    write_cases(no_cases, ())
    executor.run(trials.try_models, no_cases)  # where the work will be, since this machine may have no GPU
    models = trials.with_findings()

    _ = protection.protected  # decodes every protected image
    run.save(state)  # only now, so that a mistyped set is not remembered
    inherit(run, store)
    return Steps(settings, models, store, protection), inputs


def _resolve_models(settings: Settings, to_edit: int, executor: Executor) -> Models:
    verifiers = resolve_verifiers(settings.verifiers)
    student = _resolve_student(settings.hard_for, verifiers) if settings.hard_for else None
    if not to_edit:
        return Models(verifiers, judge=resolve_judge(settings, verifiers, planner=None), student=student)
    planner, editor = resolve("planner", settings.planner), settings.editor
    if editor.compile is None:
        is_long = min(to_edit, 2 * (settings.wanted_pairs or to_edit)) >= LONG_JOB
        editor = editor.model_copy(update={"compile": (is_long or editor.fp8) and executor.have_gpus})
    return Models(verifiers, planner, resolve("editor", editor), resolve_judge(settings, verifiers, planner), student)


def _resolve_student(settings: ModelSettings, verifiers: Sequence[Model]) -> Model:
    student = resolve("hard_for", settings)
    if settings.part:
        settings.part.as_a(Vlm)
    if any(student.identity == verifier.identity for verifier in verifiers):
        raise InputError(
            f"--hard-for {student.name} would keep no pair: it is a verifier, and so gets every pair right."
        )
    return student


def resolve_verifiers(verifiers: Sequence[ModelSettings]) -> tuple[Model, ...]:
    """Find the verifiers, and give each a name of its own, as scores are filed by name."""
    models = [resolve(f"verifiers[{place}]", one) for place, one in enumerate(verifiers)]
    check_families(models)
    names = [model.name for model in models]
    for place, model in enumerate(models):
        if model.settings.part:
            model.settings.part.as_a(Vlm)
        if names.count(model.name) > 1:
            models[place] = model.model_copy(update={"name": f"{model.name} ({model.setting})"})
    return tuple(models)


def check_families(verifiers: Sequence[Model]) -> None:
    if all(one.families & other.families for one, other in combinations(verifiers, 2)):
        names = " and ".join(model.name for model in verifiers)
        raise InputError(
            f"The verifiers {names} seem to be of one model family, and would share its mistakes. "
            "Change `verifiers`, or give each its `family` if they do differ."
        )


def resolve_judge(settings: Settings, verifiers: tuple[Model, ...], planner: Model | None) -> Model | None:
    """The model that is named as the judge, or else the last verifier that is not the planner."""
    if not (settings.checks.fidelity or settings.judge):
        return None
    candidates = [resolve("judge", settings.judge)] if settings.judge else reversed(verifiers)
    for judge in candidates:
        if not planner or (judge.name != planner.name and judge.revision != planner.revision):
            return judge
    raise InputError("The planner must not judge its own edits. Set `judge` to another model.")


def check_editor_suits_planner(steps: Steps) -> None:
    editor, kind = steps.models.editor, steps.editor_kind
    if editor and kind and kind.retouches and not isinstance(steps.planner, ColourRules):
        raise editor.failure("it only recolours, so it needs the colour rules' detector as the planner")
    if steps.models.planner and steps.settings.planner_prompt and not isinstance(steps.planner, VlmPlanner):
        raise steps.models.planner.failure("it takes no prompt. Give a VLM as the planner, or --planner-prompt none")
