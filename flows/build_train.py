"""The main job, from source items to a verified release.

It runs as it is. `orchestration` makes it a Prefect flow by handing it an executor that runs each step as a task.
"""

from functools import partial

from crossworld.flows.build import intake, splitting
from crossworld.flows.build.filling import Filling
from crossworld.flows.build.forecast import forecast
from crossworld.flows.build.groundwork import Groundwork
from crossworld.flows.build.joining import join_with_earlier
from crossworld.flows.build.preflight import check_inputs, prepare
from crossworld.flows.build.publish import Reports, publish
from crossworld.flows.build.selection import Selection
from crossworld.flows.build.sequence import StepSequence
from crossworld.flows.build.shards import InOrder, Shards
from crossworld.flows.build.steps import Steps
from crossworld.flows.executors.in_process import Executor
from crossworld.run.folder import Run
from crossworld.run.funnel import Funnel
from crossworld.run.history import History
from crossworld.run.store import Store
from crossworld.settings import Settings
from crossworld.system.garbage import collecting_rarely

_TOP_UPS = 4


def build_train(settings: Settings, executor: Executor, reports: Reports) -> Funnel:
    run = Run(check_inputs(settings))
    with run.claim(), collecting_rarely():
        store = Store(run.store)
        with run.unmade_on_error():  # a source that is refused leaves no folder behind
            sources = intake.Sources(settings, store, run.work)
        history = History(run)
        splitting.check_split_is_kept(history, settings.test_pairs)
        steps, inputs = prepare(settings, sources, run, store, executor)

        first, lost_pairs = _build(sources, history, steps, executor, reports)
        funnel = first
        for _ in range(_TOP_UPS):  # the split or a protected set may have taken pairs that a quota counted on
            if lost_pairs:
                funnel, lost_pairs = _build(sources, History(run), steps, executor, reports)
        funnel.inputs, funnel.departures = inputs, first.departures
        funnel.notes = [*first.notes, *steps.models.notes]
        if settings.drop_rejected_images:
            funnel.notes.append(steps.pruning.delete_marked(run))
        return funnel


def _build(
    sources: intake.Sources, history: History, steps: Steps, executor: Executor, reports: Reports
) -> tuple[Funnel, bool]:
    """Make and publish a release. Also gives whether it has fewer pairs than the quotas were filled with."""
    settings, run = steps.settings, history.run
    cases = sources.read()
    cases = intake.dedupe(cases)
    cases = map(history.recognise, cases)

    has_split = splitting.will_have_split(history, settings.test_pairs, bool(steps.protection.sets))
    sequence = StepSequence(steps, executor, history, sources.has_bare_photos, Groundwork(steps.protection, has_split))
    shards = Shards(run.work, settings.shard_size, at_once=executor.count)
    work: Filling | InOrder
    if settings.has_quotas:
        sort, make = (partial(shards.results_of, step) for step in (sequence.sort, sequence.make_pairs))
        work = Filling(settings, history, steps.planner.categories, sort, make)
        work.work_through(cases)
    else:
        work = InOrder(shards, settings.pairs, history)
        work.work_through(cases, sources.size, sequence.make_pairs)

    draft = join_with_earlier(work.cases, history, steps, executor)
    # Takes out the pairs that a review rejects or a protected set holds.
    selection = Selection(draft.cases(), run, steps.protection, keeps_test=True)
    draft.notes += splitting.split_for_build(selection, history, draft.recipe, settings)
    if isinstance(work, Filling):
        draft.quotas = work.quotas
        draft.forecast = forecast(work.cases(), sources.whole_size) if settings.limit else None
    elif settings.limit or settings.pairs:
        draft.forecast = forecast(work.whole_items(), sources.whole_size)
    funnel = publish(draft, selection, history, reports)
    return funnel, isinstance(work, Filling) and funnel.kept < work.pairs
