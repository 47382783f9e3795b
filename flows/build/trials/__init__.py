"""Trials: before long work, each model does one real job, and the store remembers what that showed."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from crossworld.filters.leakage.protection import Protection
from crossworld.flows.build.trials.bench import Bench
from crossworld.flows.build.trials.jobs import JOBS, Outcome, Role
from crossworld.imaging import images
from crossworld.models.model import Findings, Model
from crossworld.models.precision import at_precision, find_precision
from crossworld.models.roles import Models
from crossworld.models.vlm.base import FAST_SCORING
from crossworld.records import Case
from crossworld.settings import Settings
from crossworld.system.progress import note

_KIND = "trials"
_VERSION = 2  # part of the store's keys: raise it when a trial could find something else, as with another schema


@dataclass(frozen=True)
class Trial:
    role: Role
    model: Model

    @property
    def key(self) -> object:
        scores_here = self.role not in ("planner", "editor") and not self.model.is_served
        return _VERSION, self.role, self.model.identity, *([FAST_SCORING] if scores_here else [])

    def run(self, settings: Settings, thorough: bool = False) -> Outcome:
        """Do the role's job, with no stored result to go by. A model that cannot do it raises a ModelError."""
        note(f"Trying {self.model.name} as {self.role}")
        with tempfile.TemporaryDirectory() as folder:
            return JOBS[self.role](self.model, Bench(settings, Path(folder), thorough))


@dataclass(eq=False)
class Trials:
    """The trials of a command's models. A part of the user's own has none: its faults cost one item each."""

    settings: Settings
    models: Models
    protection: Protection

    def try_models(self, cases: Sequence[Case] = ()) -> None:
        """Try the matcher and run the missing trials. This is a step, so that it runs where the work will."""
        store = self.protection.store
        if self.protection.sets or self.settings.test_pairs != 0:
            matcher = self.protection.matcher
            for stop in matcher.photos([store.path(store.put(images.blank_canvas(), ".jpg"))]).unreadable.values():
                raise matcher.model.failure(stop.detail)
        self.run_missing()

    def run_missing(self) -> None:
        """Run the trials that the store does not hold. A wrong answer is only remarked on: one photo proves little."""
        store, models = self.protection.store, self.models
        find_precision(models.all, store)
        # The first verifier comes last, as it is the first to be used and may be the only one to stay loaded.
        roles: list[tuple[Role, Model | None]]
        roles = [("editor", models.editor), ("planner", models.planner), ("judge", models.judge)]
        roles += [("student", models.student)]
        roles += [("verifier", verifier) for verifier in reversed(models.verifiers)]
        for role, model in roles:
            if model and not model.settings.part:
                trial = Trial(role, at_precision(model, store))
                store.one(_KIND, Findings, trial.key, partial(self._findings_of, trial))

    def with_findings(self) -> Models:
        """The models, each knowing what its trial found. Tells the user what they should know of that."""

        def tried(role: Role, model: Model) -> Model:
            model = at_precision(model, self.protection.store)
            findings = self.protection.store.find(_KIND, Findings, Trial(role, model).key)
            return model.knowing(findings) if findings else model

        models = Models(
            verifiers=tuple(tried("verifier", verifier) for verifier in self.models.verifiers),
            planner=self.models.planner and tried("planner", self.models.planner),
            editor=self.models.editor and tried("editor", self.models.editor),
            judge=self.models.judge and tried("judge", self.models.judge),
            student=self.models.student and tried("student", self.models.student),
        )
        for line in models.notes:
            note(line)
        return models

    def _findings_of(self, trial: Trial) -> Findings:
        outcome = trial.run(self.settings)
        wrong = [answer.text for answer in outcome.answers if not answer.is_right]
        remarks = [f"did not pass its trial as {trial.role}: {text}. See `crossworld doctor`" for text in wrong[:1]]
        return outcome.model.with_remarks(*remarks).findings
