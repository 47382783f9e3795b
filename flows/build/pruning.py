"""Dropping the images of rejected attempts, without having to make them again on the next run."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from pydantic import BaseModel

from crossworld.imaging.geometry import Size
from crossworld.models.roles import Models
from crossworld.records import Attempt, Case, Scores
from crossworld.run.folder import Run
from crossworld.run.reviews import Reviews
from crossworld.run.store import Store
from crossworld.system import files
from crossworld.text.counting import counted

_KIND = "outcomes"
_CHECKS_VERSION = "0.3.0"  # change it when a check comes to pass what it refused
_ASKED = {"question", "answer", "edited_answer", "instruction"}


class _Outcome(BaseModel):
    scores: Scores
    shown_size: Size | None = None
    attempts: list[Attempt]
    seconds: float
    seconds_by_step: dict[str, float] = {}


class Pruning:
    def __init__(self, store: Store, shaping: Mapping[str, object], models: Models) -> None:
        self._store = store
        self._has_outcomes = (store.root / _KIND).is_dir()
        # A refusal is a decision, so it holds only under the very same settings, models and checks.
        in_order = models.planner, models.editor, models.judge, *models.verifiers
        self._rules = files.key_of(_CHECKS_VERSION, shaping, [model and model.identity for model in in_order])

    def recall(self, case: Case, seed: int) -> Attempt | None:
        """The refused attempt with this seed, if its images were dropped. One that passed meets every check again."""
        text = self._store.find(_KIND, str, self._key(case)) if self._has_outcomes else None
        if not text:
            return None
        outcome = _Outcome.model_validate_json(text)
        old = next((one for one in outcome.attempts if one.dropped and one.seed == seed), None)
        # No later step will find these anew.
        if old and not any(later.plan and not later.dropped for later in outcome.attempts[old.number :]):
            case.scores, case.shown_size = outcome.scores, outcome.shown_size
        if old is outcome.attempts[-1]:
            case.seconds, case.seconds_by_step = outcome.seconds, outcome.seconds_by_step
        return old

    def mark_rejected(self, cases: Iterable[Case], reviews: Reviews) -> Iterator[Case]:
        """Put each outcome on record, and mark the attempts whose images are to go. Those with a review stay."""
        for case in cases:
            is_settled = case.outcome == "kept" or (case.outcome == "rejected" and not case.verified)
            reviewed = case.shown if case.shown and reviews.verdict(case.pair_key) else None
            failed = [
                one for one in case.attempts if one.stop and one.images and not one.dropped and one is not reviewed
            ]
            if is_settled and failed:
                for attempt in failed:
                    attempt.dropped = True
                outcome = _Outcome.model_validate(case, from_attributes=True)
                self._store.keep(_KIND, str, self._key(case), outcome.model_dump_json())
            yield case

    def delete_marked(self, run: Run) -> str:
        """Delete the images that the ledger marks as dropped, unless another item uses them. Gives a note on it."""
        marked, in_use = set[str](), set[str | None]()
        for case in run.cases():
            in_use.add(case.world_a)
            for attempt in case.attempts:
                if attempt.dropped:
                    marked.update(attempt.images)
                else:
                    in_use.update(attempt.images)
        paths = list(filter(Path.exists, map(self._store.path, marked - in_use)))
        freed = sum(path.stat().st_size for path in paths)
        for path in paths:
            path.unlink()
        return f"Dropped {counted(len(paths), 'image')} of rejected attempts, {freed / 1e6:,.0f} MB."

    def _key(self, case: Case) -> object:
        key = self._rules, case.photo, case.supplied, case.options, case.task.model_dump(include=_ASKED)
        steering = case.model_dump(include={"variant", "taken", "aim", "regions"})  # empty for a plain item
        return (*key, steering) if steering else key
