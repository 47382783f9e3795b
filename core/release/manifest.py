"""What a release says about itself in manifest.json. It holds no path, no host and no time."""

import re
from collections.abc import Sequence
from pathlib import Path

from pydantic import BaseModel, Field, JsonValue, ValidationError

from crossworld.errors import InputError, explain
from crossworld.models.model import Model
from crossworld.models.roles import Models
from crossworld.parts.own import PartRecord
from crossworld.reasons import is_empty
from crossworld.release.making import Making
from crossworld.run.reviews import ReviewRecord
from crossworld.settings import Settings
from crossworld.system import files

FORMAT_VERSION = 1
NAME = "manifest.json"
NOT_KNOWN = "not known"
DEFAULT_LICENCE: str = Settings.model_fields["licence"].default


class ModelRecord(BaseModel):
    role: str
    name: str
    revision: str
    licence: str | None
    dtype: str
    fp8: bool
    options: dict[str, JsonValue]
    adaptations: dict[str, JsonValue] = {}  # the form of request that its server took, or plain scoring
    unseeded: bool = False  # an editor whose edits did not follow the attempts' seeds


class Recipe(BaseModel):
    """How the pairs were made."""

    settings: dict[str, JsonValue]
    models: list[ModelRecord]
    sources: list[str]
    protected: list[str]
    earlier_settings: list[dict[str, JsonValue]] = []  # of earlier commands whose pairs are in the release too
    licence: str = DEFAULT_LICENCE  # of the release, as the hub spells it
    split_seed: int | None = None
    test_in_protected: int = 0  # test pairs that occur in a set which was protected after they were drawn
    parts: list[PartRecord] = Field([], exclude_if=is_empty)  # the user's own
    test_against_filters: int = Field(0, exclude_if=is_empty)  # test pairs that a filter which came later rejects

    @classmethod
    def of(cls, settings: Settings, models: Models, protected: Sequence[Path]) -> "Recipe":
        roles = {"readers": "reader", "verifiers": "verifier", "filters": "filter"}
        used = [model.settings.part for model in models.all] + [*settings.readers, *settings.filters]
        return cls(
            settings=settings.shaping | {"questions": settings.leakage.questions},
            models=[_record(role, model) for role, model in models.with_roles],
            sources=[path.name for path in settings.source],
            protected=[path.name for path in protected],
            licence=settings.licence,
            parts=[part.record(roles.get(setting, setting)) for setting, part in settings.parts if part in used],
        )

    @property
    def filters(self) -> list[str]:
        """The fingerprints of the user's own filters."""
        return [part.fingerprint for part in self.parts if part.role == "filter"]

    @property
    def is_matched(self) -> bool:
        """Whether every world A is on the canvas."""
        return all(one.get("world_a_resolution") != "native" for one in (self.settings, *self.earlier_settings))

    @property
    def is_seeded(self) -> bool:
        """Whether every editor followed its seeds. A pair does not say which of several editors made it."""
        editors = [model for model in self.models if model.role == "editor"]
        return bool(editors) and not any(editor.unseeded for editor in editors)

    @classmethod
    def last_of(cls, release: Path, at_hand: Sequence[Model] = ()) -> "Recipe | None":
        """The recipe of a release, if there is one. Models `at_hand` help to read one of version 0.2.0."""
        if not (release / NAME).is_file():
            return None
        try:
            manifest = Manifest.read(release)
        except ValidationError as error:
            raise InputError(f"{release / NAME}: {explain(error)}. Delete it, and build again.") from None
        if manifest.judged is None:
            manifest.models = [_without_address(record, at_hand) for record in manifest.models]
        return Recipe(**dict(manifest))

    def add_earlier(self, earlier: "Recipe") -> None:
        """Take in the recipe of earlier pairs that stay in the release. They have met the present filters."""
        self.models = earlier.models + [model for model in self.models if model not in earlier.models]
        self.parts = [part for part in earlier.parts if part.role != "filter" and part not in self.parts] + self.parts
        self.sources = list(dict.fromkeys(earlier.sources + self.sources))
        self.earlier_settings = [one for one in (*earlier.earlier_settings, earlier.settings) if one != self.settings]


class Manifest(Recipe):
    format_version: int = FORMAT_VERSION
    crossworld_version: str | None = None  # that wrote the release; version 0.5.0 and before do not say
    pairs: dict[str, int]  # by split
    categories: dict[str, int]
    data_sources: dict[str, int]
    judged: int | None = None  # pairs whose realism a judge looked at; version 0.2.0 does not say
    review: ReviewRecord | None = None
    making: Making | None = Field(None, exclude_if=is_empty)
    files: dict[str, str] = {}  # SHA-256 by path

    @classmethod
    def read(cls, release: Path) -> "Manifest":
        manifest = cls.model_validate_json((release / NAME).read_bytes())
        if manifest.format_version > FORMAT_VERSION:
            raise InputError(f"{release} has format version {manifest.format_version}; upgrade Crossworld to open it")
        return manifest


def _record(role: str, model: Model) -> ModelRecord:
    given = files.without_folders(model.settings.model_dump(include={"dtype", "fp8", "options"}))
    return ModelRecord(
        role=role,
        name=model.name,
        revision=_revision(model),
        licence=model.licence,
        adaptations=model.adaptations,
        unseeded=role == "editor" and not _follows_seed(model),
        **given,
    )


def _follows_seed(editor: Model) -> bool:
    if part := editor.settings.part:
        return bool(getattr(part.instance, "follows_seed", False))
    return not editor.is_served or bool(editor.found.get("follows_seed"))


def _revision(model: Model) -> str:
    """The revision to publish. A server does not say which weights it holds."""
    return files.without_folders(model.settings.revision or NOT_KNOWN) if model.is_served else model.revision


def _without_address(record: ModelRecord, at_hand: Sequence[Model]) -> ModelRecord:
    """Correct a record of version 0.2.0, whose revision may be a hash of a server's address.

    That version also sent a served editor no seed. A folder's hash looks the same, so it is kept only if that folder
    is at hand.
    """
    same = next((model for model in at_hand if model.revision == record.revision), None)
    if not re.fullmatch("[0-9a-f]{32}", record.revision) or (same and not same.is_served):
        return record
    revision = _revision(same) if same else NOT_KNOWN
    return record.model_copy(update={"revision": revision, "unseeded": record.role == "editor"})
