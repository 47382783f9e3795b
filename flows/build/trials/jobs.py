"""Each role's trial: a real job with a known answer, done by the code that a build uses."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from crossworld.filters.fidelity import fidelity_questions
from crossworld.flows.build.trials import bench as known
from crossworld.flows.build.trials.bench import Bench
from crossworld.gen.colours import Shades
from crossworld.gen.editors import kind_of
from crossworld.gen.editors.base import Job
from crossworld.gen.planners import boxes
from crossworld.gen.planners.vlm import VlmPlanner
from crossworld.imaging import images
from crossworld.imaging.geometry import Box
from crossworld.imaging.images import Pixels
from crossworld.imaging.photos import Photo
from crossworld.models.dialects import ChatDialect, negotiate
from crossworld.models.model import Model
from crossworld.models.vlm import Question, Quiz, open_vlm
from crossworld.reasons import Stop
from crossworld.records import Attempt, Belief

Role = Literal["planner", "editor", "verifier", "judge", "student"]

_WIDE_WINDOW = Box(0, 96, 741, 466)  # a size that only a server that takes any size takes


class Answer(NamedTuple):
    is_right: bool
    text: str


@dataclass
class Outcome:
    model: Model  # with what was found
    answers: list[Answer] = field(default_factory=list)
    pictures: dict[str, Pixels] = field(default_factory=dict)


class _Known(NamedTuple):
    """Photos to show together, of which the last is the one in question, and the right answers about them."""

    name: str
    photos: list[Pixels]
    answers: dict[Question, str]


def try_verifier(model: Model, bench: Bench) -> Outcome:
    names = list(known.ANSWERS) if bench.thorough else [known.PHOTO]
    quizzes = [_Known(name.partition(".")[0], [bench.photo(name)], known.ANSWERS[name]) for name in names]
    if bench.thorough:
        quizzes.append(_Known("painted", [known.painted_blue(bench.photo())], {known.COLOUR: "blue"}))
    return _try_quizzes(model, quizzes, bench)


def try_student(model: Model, bench: Bench) -> Outcome:
    """The model of --hard-for must be able to answer. It is no fault if it answers wrongly."""
    return Outcome(try_verifier(model, bench).model)


def try_judge(model: Model, bench: Bench) -> Outcome:
    photo, questions = bench.photo(), fidelity_questions(bench.case(known.PLAN))
    faithful, caption = questions["faithful"], questions["caption"]
    quizzes = [_Known("painted", [photo, known.painted_blue(photo)], {faithful: "yes", caption: "no"})]
    if bench.thorough:
        quizzes.append(_Known("captioned", [photo, known.captioned(photo)], {faithful: "no", caption: "yes"}))
    return _try_quizzes(model, quizzes, bench)


def _try_quizzes(model: Model, known_quizzes: list[_Known], bench: Bench) -> Outcome:
    quizzes = [Quiz(tuple(map(bench.world, one.photos)), tuple(one.answers)) for one in known_quizzes]

    def choose(candidate: Model) -> list[list[Belief]] | Stop:
        results = []
        for beliefs in open_vlm(candidate).choose(quizzes):
            if isinstance(beliefs, Stop):
                return beliefs
            results.append(beliefs)
        return results

    model, results = negotiate(_with_scoring(model, quizzes[0]), ChatDialect, ChatDialect.TO_CHOOSE, choose)
    if any(belief.votes for beliefs in results for belief in beliefs):
        model = model.with_remarks(
            "gives no probabilities, so it must give the same answer in every order of the options"
        )
    outcome = Outcome(model)
    for one, beliefs in zip(known_quizzes, results, strict=True):
        outcome.pictures[one.name] = one.photos[-1]
        for (question, right), belief in zip(one.answers.items(), beliefs, strict=True):
            text = f"{one.name}: {question.text} It says {belief.choice} ({belief.chances[belief.choice]:.0%})"
            is_right = belief.lead(right) > 0
            outcome.answers.append(Answer(is_right, text if is_right else f"{text}, and the answer is {right}"))
    return outcome


def _with_scoring(model: Model, quiz: Quiz) -> Model:
    """The model with whether it must score plainly, if it has a fast way to score."""
    found = open_vlm(model).compare_scoring(quiz)
    model = model.with_found(**found)
    if not found.get("plain_scoring"):
        return model
    gap = found["scoring_gap"]
    return model.with_remarks(
        f"is scored plainly, which is slower: fast scoring moved a probability by {gap:.2f} on these weights"
    )


def try_planner(model: Model, bench: Bench) -> Outcome:
    def attempt_by(planner: Model) -> Attempt:
        case = bench.case()
        bench.steps(planner=planner).make_plans([case])
        return case.attempt

    def unless_error(candidate: Model) -> Attempt | Stop:
        attempt = attempt_by(candidate)
        return attempt.stop if attempt.stop and attempt.stop.is_error else attempt

    model, attempt = negotiate(model, ChatDialect, ChatDialect.TO_WRITE, unless_error)
    outcome = Outcome(model)
    if isinstance(bench.steps(planner=model).planner, VlmPlanner):
        outcome = _try_boxes(model, bench)
        attempt = attempt_by(outcome.model)  # the stored reply, read in the planner's convention
    if attempt.stop:
        outcome.answers.append(Answer(False, f"it made no plan for the motorcycle's colour ({attempt.stop.summary})"))
        return outcome
    plan = attempt.plan
    assert plan
    region = plan.region
    is_on_it = not region or bool(
        region.clip(known.TANK).area and region.clip(known.MOTORCYCLE).area > 0.7 * region.area
    )
    place = f"its box is {'on' if is_on_it else 'not on'} the motorcycle" if region else "it gives no box"
    outcome.answers.append(Answer(is_on_it, f'it plans "{plan.instruction}", and {place}'))
    outcome.pictures["plan"] = known.outlined(bench.photo(), list(plan.regions))
    return outcome


def _try_boxes(model: Model, bench: Bench) -> Outcome:
    found = boxes.find_convention(model, bench.store)
    if not found:
        text = f"it gave no box for a plain shape, so its boxes are taken to run {boxes.Convention()}"
        return Outcome(model, [Answer(False, text)])
    convention, placed = found
    model = model.with_found(boxes=convention.model_dump())
    if convention != boxes.Convention():
        model = model.with_remarks(f"gives boxes {convention}, and they are read that way")
    picture = known.outlined(boxes.known_picture(), placed)
    return Outcome(model, [Answer(True, f"it boxes plain shapes {convention}")], {"boxes": picture})


def try_editor(model: Model, bench: Bench) -> Outcome:
    case = bench.case(known.RECOLOURING_PLAN if kind_of(model).retouches else known.PLAN)
    if model.is_served:
        from crossworld.gen.editors.served import in_its_dialect

        model = in_its_dialect(model, Job(Photo.of(case), _WIDE_WINDOW, known.PLAN, case.attempt.seed))
    steps = bench.steps(editor=model)
    steps.edit([case])
    attempt = case.attempt
    if attempt.stop and attempt.stop.is_error:
        raise model.failure(attempt.stop.detail)
    if attempt.stop:
        return Outcome(model, [Answer(False, f"it did not paint the motorcycle ({attempt.stop.summary})")])
    assert attempt.window
    edit = images.load(bench.store.path(attempt.edit))
    tank = images.resize(edit, attempt.window.size)[known.TANK.move(-attempt.window.x0, -attempt.window.y0).slices]
    blue = float(Shades.of(tank).called("blue").mean())
    answer = Answer(blue > 0.4, f"told to make the red motorcycle blue, it made {blue:.0%} of the tank blue")
    outcome = Outcome(model, [answer], {"edit": edit})
    if bench.thorough:
        steps.compose([case])
        steps.record.sift([case], [steps.pixel_gates])
        verdict = f"fails the pixel gates ({attempt.stop.summary})" if attempt.stop else "passes the pixel gates"
        outcome.answers.append(Answer(not attempt.stop, f"the edit {verdict}"))
        for name, world in (("world-a", case.world_a), ("world-b", attempt.world_b)):
            if world:
                outcome.pictures[name] = images.load(bench.store.path(world))
    return outcome


JOBS: dict[Role, Callable[[Model, Bench], Outcome]] = {
    "planner": try_planner,
    "editor": try_editor,
    "verifier": try_verifier,
    "judge": try_judge,
    "student": try_student,
}
