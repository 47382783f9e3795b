"""`judge pairs`: the build's own checks, on pairs whose outcome is known and on negatives made from them."""

from collections.abc import Sequence

import tomli_w
from pydantic import BaseModel

from crossworld.app.evaluation.judge import trust
from crossworld.app.evaluation.judge.labelled import TRUE, Sample, read_labelled
from crossworld.app.evaluation.judge.spoiling import spoil
from crossworld.app.evaluation.judge.tuning import Tuning, tune
from crossworld.app.reports.pages import pages
from crossworld.errors import InputError
from crossworld.filters.pixels import pixel_verdict
from crossworld.flows.build.preflight import resolve_judge, resolve_verifiers
from crossworld.flows.build.steps import Steps
from crossworld.flows.build.trials import Trials
from crossworld.models.roles import Models
from crossworld.rates import Rate
from crossworld.records import Case
from crossworld.run.store import Store
from crossworld.settings import Settings
from crossworld.sources.places import must_exist
from crossworld.system import files
from crossworld.text.counting import counted

_SHOWN = 100  # mistakes of each sort on the page


class PairsReport(BaseModel):
    photos: int
    build: trust.Rule  # all checks, as a build applies them
    panel: trust.Rule  # the flip alone
    verifiers: dict[str, trust.Verifier]  # each as if it were the whole panel
    categories: dict[str, trust.Figures]
    attempts: int
    per_item: Rate
    tuning: Tuning
    errors: int  # samples that are in no figure, as a model failed on them
    notes: list[str]

    @property
    def rules(self) -> dict[str, trust.Rule]:
        alone = {name.rpartition("/")[2]: one for name, one in self.verifiers.items()}
        return {"all checks": self.build, "panel's flip": self.panel} | alone

    @property
    def rows(self) -> list[tuple[str, list[Rate]]]:
        """What each rule accepts of each sort of sample."""
        rules = self.rules.values()
        totals = [
            ("true pairs", [one.recall for one in rules]),
            ("all negatives", [one.false_accepts for one in rules]),
        ]
        return totals + [(kind, [one.kinds[kind] for one in rules]) for kind in self.build.kinds]


def judge_pairs(settings: Settings, negatives: int | None, precision: float, good_share: float) -> PairsReport:
    for path in settings.source:
        must_exist(path)
    settings = settings.model_copy(update={"world_a_resolution": "matched", "filters": ()})
    assert settings.out
    verifiers = resolve_verifiers(settings.verifiers)
    models = Models(verifiers, judge=resolve_judge(settings, verifiers, planner=None))
    steps = Steps(settings, models, Store.in_results(settings.out))
    labelled = [sample for path in settings.source for sample in read_labelled(path, steps)][: settings.limit]
    if not (true := [sample for sample in labelled if sample.kind == TRUE]):
        raise InputError("None of the labelled pairs is a true one, so there is nothing to make negatives from.")
    trials = Trials(settings, models, steps.protection)
    trials.run_missing()
    steps = Steps(settings, trials.with_findings(), steps.store)
    worlds = [steps.store.path(one.case.world_a) for one in labelled]
    groups = steps.protection.matcher.copies_among(worlds)
    for sample, world in zip(labelled, worlds, strict=True):
        sample.photo = groups[world]
    everything = [*labelled, *spoil(true, negatives, steps)]
    _verify([sample.case for sample in everything], steps)

    samples, checks = [one for one in everything if one.case.outcome != "error"], settings.checks
    errors = [one.case.stop.detail for one in everything if one.case.stop and one.case.outcome == "error"]
    by_build, categories = trust.by_build(checks), sorted({_category(one) for one in samples})
    report = PairsReport(
        photos=len({one.photo for one in samples}),
        build=trust.Rule.of(samples, by_build),
        panel=trust.Rule.of(samples, trust.by_panel(checks)),
        verifiers={one.name: trust.measure_verifier(one.name, samples, checks) for one in verifiers},
        categories={
            name: trust.Figures.of([s for s in samples if _category(s) == name], by_build) for name in categories
        },
        attempts=settings.attempts,
        per_item=trust.per_item(samples, settings.attempts),
        tuning=tune(samples, checks, precision, good_share, settings.seed),
        errors=len(errors),
        notes=[],
    )
    if errors:
        samples_are = counted(len(errors), "sample is", "samples are")
        report.notes.append(f"{samples_are} left out for a model's error, as in: {errors[0]}")
    report.notes += steps.models.notes
    if ungated := sum(bool(one.case.scores) and not one.case.attempt.change for one in true):
        report.notes.append(
            f"{counted(ungated, 'true pair is no local edit', 'true pairs are no local edits')}. "
            "Such pairs and their negatives skip the pixel gates."
        )
    if (made := len(everything) - len(labelled)) < (negatives or 0):
        pairs_give = counted(len(true), "true pair gives", "true pairs give")
        report.notes.append(f"{pairs_give} only {counted(made, 'negative')}. Add a SET for more.")
    _write(report, samples, steps)
    return report


def _verify(cases: list[Case], steps: Steps) -> None:
    """Verify as a build does, but show the verifiers what the pixel gates refuse too, so that they can be measured."""
    for number, case in enumerate(cases, 1):
        case.number = number
    seen = [case for case in cases if not case.stop]
    steps.choose_sizes(seen)
    for case, flip in zip(seen, steps.record.apply(steps.flip, seen), strict=True):
        gate = pixel_verdict(case, steps.settings.checks) if case.attempt.change else None
        model_failed = flip and flip.is_error
        case.stop = case.attempt.stop = gate if gate and not model_failed else flip
    for case in steps.record.sift(seen, steps.after_the_flip):
        case.verified = True


def _category(sample: Sample) -> str:
    return sample.case.plan.category if sample.case.attempts else "none"


def _write(report: PairsReport, samples: Sequence[Sample], steps: Steps) -> None:
    out, settings = steps.store.root.parent, steps.settings
    files.write(out / "pairs.json", report.model_dump_json(indent=2) + "\n")
    page = pages.get_template("pairs.html").render(
        report=report,
        let_through=[one.case for one in samples if one.kind != TRUE and one.case.verified][:_SHOWN],
        missed=[one.case for one in samples if one.kind == TRUE and not one.case.verified][:_SHOWN],
        url=steps.store.link,
    )
    files.write(out / "pairs.html", page)
    if report.tuning.reached:
        models = settings.model_dump(mode="json", include={"profile", "verifiers", "judge"}, exclude_defaults=True)
        name = f"precision-{report.tuning.wanted:g}.toml"
        files.write(out / name, tomli_w.dumps(models | {"checks": report.tuning.checks.model_dump()}))
        report.notes.append(f"Settings: {out / name}")
    report.notes.append(f"Report: {out / 'pairs.html'}")
