"""The models of a command, each in its role."""

from dataclasses import dataclass

from crossworld.models.model import Model

STUDENT = "hard-for"  # its role


@dataclass(frozen=True)
class Models:
    verifiers: tuple[Model, ...] = ()
    planner: Model | None = None  # these two are absent when every item brings its own edit
    editor: Model | None = None
    judge: Model | None = None
    student: Model | None = None  # of --hard-for

    @property
    def with_roles(self) -> list[tuple[str, Model]]:
        roles = [("planner", self.planner), ("editor", self.editor)]
        roles += [("verifier", verifier) for verifier in self.verifiers]
        roles += [("judge", self.judge), (STUDENT, self.student)]
        return [(role, model) for role, model in roles if model]

    @property
    def all(self) -> list[Model]:
        return [model for _, model in self.with_roles]

    @property
    def notes(self) -> list[str]:
        """What the user should know of their trials."""
        return list(dict.fromkeys(note for model in self.all for note in model.notes))
