"""The steps between reading and release. Each has parts work on a shard's cases, and records the results."""

from collections.abc import Callable, Sequence

from crossworld.filters.base import Filter
from crossworld.filters.captions import NoCaption
from crossworld.filters.closer import CloserLook
from crossworld.filters.detail import size_to_show
from crossworld.filters.fidelity import Fidelity
from crossworld.filters.flip import Flip, KnowsWorldA
from crossworld.filters.hard_for import HardFor
from crossworld.filters.leakage.checks import ApartFromTest, PhotoIsNew, QuestionIsNew, WorldBIsNew
from crossworld.filters.leakage.protection import Protection
from crossworld.filters.own import own_filters
from crossworld.filters.pixels import PixelGates
from crossworld.flows.build.pruning import Pruning
from crossworld.flows.build.questions import Questions
from crossworld.flows.build.recording import Recorder, still_going
from crossworld.flows.build.upgrade import Inheritance
from crossworld.gen import planning, steering, worlds
from crossworld.gen.editors import kind_of
from crossworld.gen.editors.base import Job
from crossworld.gen.editors.windows import Windows
from crossworld.gen.planners.base import Planner, Task, declined
from crossworld.imaging.geometry import frame
from crossworld.imaging.photos import Photo
from crossworld.models.roles import Models
from crossworld.parts.tools import Tools
from crossworld.records import Attempt, Case
from crossworld.run.store import Store
from crossworld.settings import Settings
from crossworld.system import files

Step = Callable[[Sequence[Case]], None]  # a method of an object that can be pickled, so that it can run on Ray


class Steps:
    def __init__(self, settings: Settings, models: Models, store: Store, protection: Protection | None = None) -> None:
        """Make the parts, and hand each the settings that it needs. No model is loaded here."""
        self.settings, self.models, self.store = settings, models, store
        self.protection = protection or Protection(settings.leakage, store)
        self.tools = Tools(store)
        self.record = Recorder(settings.attempts, self.tools)
        self.inheritance = Inheritance(store, settings.shaping, models)
        self.pruning = Pruning(store, settings.shaping, models)

        self.windows = Windows(settings.windows, settings.attempts)
        self.editor_kind = kind_of(models.editor) if models.editor else None
        self.planner = Planner()  # plans nothing, for a build in which every item brings its own edit
        if models.planner:
            self.planner = planning.planner_for(models.planner, self.windows, self.editor_kind, settings.planner_prompt)
        writer = models.planner.name if models.planner else ""
        self.questions = Questions(self.planner, writer, self.record, settings.seed, settings.has_quotas)

        checks, verifiers = settings.checks, models.verifiers
        spares_recolouring = self.editor_kind is None or self.editor_kind.retouches
        captions = NoCaption(verifiers, checks.max_text_odds, spares_recolouring)
        later_questions = (lambda _: {}) if models.judge else captions.questions_for
        self.knows_world_a = KnowsWorldA(verifiers, checks, later_questions)
        self.pixel_gates = PixelGates(checks)
        self.flip = Flip(verifiers, checks, later_questions)
        self.after_the_flip: list[Filter] = [CloserLook(verifiers, checks.margin)] if checks.closer_look else []
        self.after_the_flip.append(Fidelity(models.judge, checks.margin) if models.judge else captions)
        # What the user asks of a pair, beyond its being right.
        self.chosen_filters: list[Filter] = [HardFor(models.student)] if models.student else []
        self.chosen_filters += own_filters(settings.filters, [self.pixel_gates, self.flip], store)

    def __reduce__(self) -> tuple[object, ...]:
        return Steps, (self.settings, self.models, self.store, self.protection)

    def screen(self, cases: Sequence[Case]) -> None:
        """Turn away what can give no pair, by the cheapest checks first."""
        self.lay_world_a(cases)
        self.record.sift(cases, [check(self.protection) for check in (QuestionIsNew, PhotoIsNew, ApartFromTest)])
        if bare := [case for case in still_going(cases) if case.task.is_bare]:  # only now, as a leak needs no question
            self.questions.write(bare)
            self.record.sift(bare, [check(self.protection) for check in (QuestionIsNew, ApartFromTest)])
        self.choose_options(cases)
        going = self.record.sift(cases, self._filters(before_edit=True))
        to_edit = [case for case in going if not case.supplied]
        for case in to_edit:
            if stop := self.planner.screen(case):
                self.record.stop(case, stop)
            elif case.task.edited_answer and not steering.targets_of(case):
                self.record.stop(case, declined(f"no edit can make {case.task.edited_answer!r} right"))
        # These were judged before they were planned, so those that failed have no stored plan.
        self.record.sift([case for case in to_edit if case.is_shown_padded], [self.knows_world_a])

    def sort(self, cases: Sequence[Case]) -> None:
        """Take each item as far as its first plan, which tells a quota its category."""
        self.screen(cases)
        while unplanned := [c for c in cases if c.outcome == "open" and not (c.attempts and c.attempt.plan)]:
            self.make_plans(unplanned)

    def screen_variants(self, cases: Sequence[Case]) -> None:
        """A new variant of a test pair, or of one that is tied to the test split, could go to neither side."""
        cases = [case for case in cases if case.outcome == "open"]
        self.record.sift(cases, [ApartFromTest(self.protection), *self._filters(before_edit=True)])

    def lay_world_a(self, cases: Sequence[Case]) -> None:
        cases = still_going(cases)
        is_native = self.settings.world_a_resolution == "native"
        for case, world in self.record.successes(cases, worlds.lay_world_a(cases, is_native, self.tools)):
            case.world_a, case.size, case.ignores_profile, case.is_shown_padded = world
            case.is_native = is_native
        with_regions = [case for case in still_going(cases) if case.task.regions]
        for case, regions in self.record.successes(with_regions, list(map(steering.regions_of_row, with_regions))):
            case.regions = regions

    def choose_options(self, cases: Sequence[Case]) -> None:
        for case in still_going(cases):
            case.options = self.inheritance.options_of(case) or case.options
        lacking = [case for case in still_going(cases) if not case.options]
        chosen = planning.choose_options(lacking, self.settings.seed, self.planner, self.tools)
        for case, options in self.record.successes(lacking, chosen):
            case.options = options

    def plan(self, cases: Sequence[Case]) -> None:
        """Plan each open item's next edit. Before that is made, the verifiers must get world A right.

        They come second, as many items get no plan, and a plan tells how large they must see the photo.
        """
        self.make_plans(cases)
        for case in self._fail_on_world_a(still_going(cases)):
            case.attempts.pop()  # no edit was tried

    def make_plans(self, cases: Sequence[Case]) -> None:
        """Start each open item's next attempt, with a plan."""
        for case in cases:
            if case.outcome == "open":
                self._start_attempt(case)
        unplanned = [case for case in still_going(cases) if not case.attempt.plan]
        for case in unplanned:
            if case.supplied:
                case.attempt.plan = planning.supplied_plan(case)
            elif case.first_plan:
                case.attempt.plan = case.first_plan
        to_plan = [case for case in unplanned if not case.attempt.plan]
        plans = self.planner.plan_batch([Task(case) for case in to_plan], self.tools)
        for case, plan in self.record.successes(to_plan, plans):
            assert not isinstance(plan, str)  # a user's planner comes wrapped, so its reasons are stops
            case.attempt.plan = plan
        for case in still_going(cases):
            case.attempt.plan = steering.steered(case.plan, case)
        for case in cases:
            case.first_plan = None

    def edit(self, cases: Sequence[Case]) -> None:
        to_edit = [case for case in still_going(cases) if not (case.supplied or case.attempt.edit)]
        if not to_edit:
            return
        assert self.models.editor and self.editor_kind
        work = []
        for case in to_edit:
            assert case.size
            attempt, item = case.attempt, case.task
            attempt.window = window = self.windows.window_for(case) if self.editor_kind.windowed else frame(case.size)
            work.append((case, Job(Photo.of(case), window, case.plan, attempt.seed, item.question, item.answer)))
        for case, edit in self.record.successes(to_edit, worlds.run_editor(work, self.models.editor, self.tools)):
            case.attempt.edit = edit

    def compose(self, cases: Sequence[Case]) -> None:
        edited = [case for case in still_going(cases) if not case.attempt.world_b]
        for case, world in self.record.successes(edited, worlds.compose_world_b(edited, self.editor_kind, self.tools)):
            case.attempt.world_b, case.attempt.change = world

    def verify(self, cases: Sequence[Case]) -> None:
        clean = self.record.sift(cases, [self.pixel_gates])
        for case in self._fail_on_world_a(clean):  # less may have changed than was planned, so it is shown larger
            case.attempt.stop = case.stop
        for case in self.record.sift(clean, [self.flip, *self.after_the_flip]):
            case.verified = True

    def choose_sizes(self, cases: Sequence[Case]) -> None:
        """Settle how large the verifiers see each pair. Both worlds get one size, as size can sway an answer."""
        size_matters = not all(
            model.has_one_input_size for model in (*self.models.verifiers, self.models.judge) if model
        )
        for case in cases:
            is_scaled = size_matters and not case.is_shown_padded
            size = size_to_show(case, self.settings.checks.full_detail) if is_scaled else None
            if size != case.shown_size:
                case.shown_size, case.scores = size, {}

    def find_leaked_edits(self, cases: Sequence[Case]) -> None:
        """Reject the pairs whose world B occurs in a protected set."""
        self.record.sift(cases, [WorldBIsNew(self.protection)])

    def apply_filters(self, cases: Sequence[Case]) -> None:
        self.record.sift(cases, self._filters(before_edit=False))

    def recheck(self, cases: Sequence[Case]) -> None:
        """Apply all of the user's filters to pairs from earlier commands."""
        self.record.sift(cases, [*self._filters(before_edit=True), *self._filters(before_edit=False)])

    def _fail_on_world_a(self, cases: Sequence[Case]) -> list[Case]:
        """Stop the items whose photo a verifier gets wrong, and give them. No other attempt could mend that."""
        self.choose_sizes(cases)
        # A supplied edit has been paid for already, so its world A is judged along with world B.
        asked = [case for case in cases if not (case.supplied or case.is_shown_padded)]
        for case, stop in zip(asked, self.record.apply(self.knows_world_a, asked), strict=True):
            case.stop = stop
        return [case for case in asked if case.stop]

    def _filters(self, before_edit: bool) -> list[Filter]:
        return [check for check in self.chosen_filters if check.before_edit == before_edit]

    def _start_attempt(self, case: Case) -> None:
        """Add the next attempt. An earlier command may have left all or part of it."""
        number = len(case.attempts) + 1
        # Spelling a rejected pair's question otherwise must not draw another edit, which no review has seen.
        question = (case.rejected_as or case.task).question
        seed = files.seed_of(self.settings.seed, case.photo, question, number, *case.taken)
        earlier = self.pruning.recall(case, seed) or self.inheritance.attempt_of(case, seed)
        case.attempts.append(earlier or Attempt(number=number, seed=seed))
        if case.attempt.stop:
            self.record.stop(case, case.attempt.stop)
