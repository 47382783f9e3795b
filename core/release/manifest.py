"""What a release says about itself in manifest.json. It holds no path, no host and no time."""

from pathlib import Path

from pydantic import BaseModel, JsonValue, ValidationError

from crossworld import files
from crossworld.context import Context
from crossworld.errors import InputError, explain
from crossworld.models import Model
from crossworld.rates import Rate

FORMAT_VERSION = 1
NAME = "manifest.json"


class ModelRecord(BaseModel):
    role: str
    name: str
    revision: str
    licence: str | None
    dtype: str
    fp8: bool
    options: dict[str, JsonValue]


class Recipe(BaseModel):
    """How the pairs were made."""

    settings: dict[str, JsonValue]
    models: list[ModelRecord]
    sources: list[str]
    protected: list[str]
    earlier_settings: list[dict[str, JsonValue]] = []  # of earlier commands whose pairs are in the release too
    split_seed: int | None = None

    @classmethod
    def of(cls, context: Context) -> "Recipe":
        roles: list[tuple[str, Model | None]] = [("planner", context.planner), ("editor", context.editor)]
        roles += [*(("verifier", model) for model in context.verifiers), ("judge", context.judge)]
        return cls(
            settings=context.settings.shaping | {"questions": context.settings.leakage.questions},
            models=[_record(role, model) for role, model in roles if model],
            sources=[path.name for path in context.settings.source],
            protected=[one.path.name for one in context.protected],
        )

    @property
    def is_matched(self) -> bool:
        """Whether every world A is on the canvas."""
        return all(one.get("world_a_resolution") != "native" for one in (self.settings, *self.earlier_settings))

    @classmethod
    def last_of(cls, release: Path) -> "Recipe | None":
        try:
            return Recipe(**dict(Manifest.read(release))) if (release / NAME).is_file() else None
        except ValidationError as error:
            raise InputError(f"{release / NAME}: {explain(error)}. Delete it, and build again.") from None

    def after(self, earlier: "Recipe | None") -> "Recipe":
        """For a release that also holds pairs which `earlier` made."""
        if earlier:
            self.models = earlier.models + [model for model in self.models if model not in earlier.models]
            self.sources = list(dict.fromkeys(earlier.sources + self.sources))
            self.earlier_settings = [
                one for one in (*earlier.earlier_settings, earlier.settings) if one != self.settings
            ]
        return self


class ReviewRecord(BaseModel):
    rejected: int  # pairs that a review took out
    precision: Rate  # in a random sample, before they were taken out


class Manifest(Recipe):
    format_version: int = FORMAT_VERSION
    pairs: dict[str, int]  # by split
    categories: dict[str, int]
    data_sources: dict[str, int]
    review: ReviewRecord | None = None
    files: dict[str, str] = {}  # SHA-256 by path

    @classmethod
    def read(cls, release: Path) -> "Manifest":
        manifest = cls.model_validate_json((release / NAME).read_bytes())
        if manifest.format_version > FORMAT_VERSION:
            raise InputError(f"{release} has format version {manifest.format_version}; upgrade Crossworld to open it")
        return manifest


def _record(role: str, model: Model) -> ModelRecord:
    given = files.without_folders(model.settings.model_dump(include={"dtype", "fp8", "options"}))
    return ModelRecord(role=role, name=model.name, revision=model.revision, licence=model.licence, **given)
