"""One pair as the page shows it: where its edit lies, and what the models said of it in plain words."""

from collections.abc import Iterator
from typing import NamedTuple

from crossworld.app.review.index import IndexEntry, PairIndex
from crossworld.imaging.geometry import CANVAS, Box, Size, frame, placement
from crossworld.records import Belief

_ROOM = 1.6  # a close-up's side, against the edited region's
_LEAST_ZOOM, _MOST_ZOOM = 1.5, 10
_SMALL_FROM_ZOOM = 2.5  # an edit that can be enlarged so much gets close-ups unasked
# What each check asks about world B. The name of one that is not listed is shown as it is.
_CHECKS = {
    "visible": "The answer, if “cannot tell” is an option too",
    "old_answer": "Is the old answer still true?",
    "closer": "The answer on a close-up of the edit",
    "faithful": "Was the instruction followed?",
    "real": "Does the edit look real?",
    "caption": "Did the edit add a caption?",
    "text": "Is there text in the picture?",
}


class Reply(NamedTuple):
    model: str
    choice: str
    chance: float
    is_as_wanted: bool | None  # none where no one answer is the right one

    @classmethod
    def of(cls, model: str, belief: Belief, wanted: str | None) -> "Reply":
        choice = belief.choice
        return cls(model.rpartition("/")[2], choice, belief.chances[choice], choice == wanted if wanted else None)


class ShownPair:
    def __init__(self, index: PairIndex, entry: IndexEntry) -> None:
        self.entry, self.case, self.verdict = entry, index.case(entry), index.reviews.verdict(entry.key)
        attempt = self.case.shown
        assert attempt and attempt.plan, "the index holds no other pairs"
        self.attempt, self.plan = attempt, attempt.plan
        # The page leaves out the canvas's padding, and lays a world A of its own size over world B's photo.
        self.canvas = frame(Size(CANVAS, CANVAS))
        self.photo = placement(self.case.size) if self.case.size else self.canvas
        region = attempt.change.region.clip(self.photo) if attempt.change else None
        self.region = region if region and region.area else None

    @property
    def hint(self) -> str:
        """The text that ships before or after the question itself."""
        return self.case.task.question.replace(self.case.task.without_hint, " ", 1).strip()

    def fractions(self, box: Box) -> dict[str, float]:
        """A box on the canvas, in fractions of the photo."""
        (x, y, _, _), (width, height) = box.move(-self.photo.x0, -self.photo.y0), self.photo.size
        return {"x": x / width, "y": y / height, "w": box.size.width / width, "h": box.size.height / height}

    @property
    def close_up(self) -> dict[str, float]:
        """The zoom that shows the whole edit with some of its surroundings, and the point that it is on."""
        x, y, width, height = self.fractions(self.region or self.photo).values()
        zoom = min(max(1 / (_ROOM * max(width, height)), _LEAST_ZOOM), _MOST_ZOOM)
        return {"edit-zoom": zoom, "edit-x": x + width / 2, "edit-y": y + height / 2}

    @property
    def is_small_edit(self) -> bool:
        return self.close_up["edit-zoom"] >= _SMALL_FROM_ZOOM

    def checks(self) -> Iterator[tuple[str, list[Reply]]]:
        """Each question that the verifiers were asked, with their replies."""
        on_a = [(model, own["answer"]) for model, own in self.case.scores.items() if "answer" in own]
        if on_a:
            yield "The answer on the original", [Reply.of(*one, self.case.task.answer) for one in on_a]
        labels = {"answer": "The answer on the edited picture"} | _CHECKS
        for check in dict.fromkeys(check for own in self.attempt.scores.values() for check in own):
            beliefs = [(model, own[check]) for model, own in self.attempt.scores.items() if check in own]
            replies = [Reply.of(model, belief, self._wanted(check, belief)) for model, belief in beliefs]
            yield labels.get(check, check.replace("_", " ")), replies

    def student_replies(self) -> list[tuple[str, Reply]]:
        """What the model of `--hard-for` answers in each world."""
        if not (student := self.case.student):
            return []
        return [
            ("original", Reply.of(student.model, student.on_a, self.case.task.answer)),
            ("edited", Reply.of(student.model, student.on_b, self.plan.target)),
        ]

    def _wanted(self, check: str, belief: Belief) -> str | None:
        if check in ("answer", "visible", "closer"):
            return self.plan.target if self.plan.target in belief.options else "yes"  # "are there any?", of a count
        return {"faithful": "yes", "real": "yes", "old_answer": "no", "caption": "no"}.get(check)
