"""Every setting, and each profile's defaults. `config` reads them."""

import json
import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from urllib.parse import parse_qs, urlsplit

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    InstanceOf,
    JsonValue,
    NonNegativeInt,
    field_validator,
    model_validator,
)

from crossworld.categories import SHORT_NAMES, Category, category_named
from crossworld.options import Option
from crossworld.parts.own import OwnPart
from crossworld.reasons import is_empty
from crossworld.run import remembered
from crossworld.text.prompt_file import PromptFile

Profile = Literal["cpu", "gpu"]
QuestionRule = Literal["question", "question+options"]
Column = Literal[
    "id",
    "image",
    "question",
    "hint",
    "choices",
    "answer",
    "answer_index",
    "edited_image",
    "edited_answer",
    "instruction",
    "category",
    "region",
]
Share = Annotated[float, Field(ge=0, le=1)]
Count = Annotated[int, Field(ge=1)]
Paths = Annotated[tuple[Path, ...], BeforeValidator(lambda value: [value] if isinstance(value, str | Path) else value)]
OwnParts = Annotated[tuple[InstanceOf[OwnPart], ...], Field(exclude=True)]

_SECRET = re.compile(r"(.*api|access|auth|hf)?[-_]?(key|token)|.*secret|password|authorization", re.IGNORECASE)


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class ModelSettings(Section):
    model: str = Field(min_length=1)  # a hub name, a folder, or an OpenAI-compatible URL with an optional #name
    use: str | None = None  # the built-in planner or editor that runs it; by default, its architecture tells
    part: InstanceOf[OwnPart] | None = Field(None, exclude=True)  # the user's own, which stands in for a model
    revision: str | None = None
    family: str | None = None
    dtype: Literal["auto", "float32", "bfloat16", "float16"] = "auto"
    batch_size: Count | None = None
    options: dict[str, JsonValue] = {}  # handed to the processor, the pipeline or the server as they are
    compile: bool | None = None  # FLUX.2-klein only; by default, for long jobs on a GPU
    fp8: bool = False  # FLUX.2-klein only; faster, and lossy
    api_key_env: str = "CROSSWORLD_API_KEY"
    concurrency: Count = 16
    timeout: float = Field(120, gt=0)
    retries: int = Field(3, ge=0)
    max_wait: float = Field(900, ge=0)  # seconds to wait for a server that has gone down

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, value: Any) -> Any:
        if isinstance(value, OwnPart):
            return {"model": value.name, "part": value}
        return {"model": value} if isinstance(value, str) else value

    @model_validator(mode="after")
    def _holds_no_key(self) -> Self:
        """Refuse a key, as these settings are written to the run's folder and the manifest."""
        address = urlsplit(self.model if self.is_url else "")
        names = [*parse_qs(address.query), *re.findall(r'"([^"]+)":', json.dumps(self.options))]
        if address.username or address.password or any(_SECRET.fullmatch(name) for name in names):
            raise ValueError(f"it holds a key. Put that in the environment variable {self.api_key_env}")
        return self

    @property
    def is_url(self) -> bool:
        return self.model.startswith(("http://", "https://"))


class Checks(Section):
    margin: Share = 0.2  # by how much the right option's probability must lead the next
    min_shift: float = Field(5, ge=1)  # the factor by which the edit must raise the new answer's odds against the old
    max_yes_lean: float = Field(1, ge=1)  # the largest lean to yes, as a factor on its odds, that is corrected
    full_detail: bool = Field(False, exclude_if=is_empty)  # never show the verifiers a photo scaled down
    closer_look: bool = True
    evidence: bool = False  # also ask whether the new answer is visible and the old one false
    fidelity: bool = False  # also show both worlds to the judge
    min_changed: Share = 0.0005
    max_changed: Share = 0.6
    max_stray: Share = 0.1
    max_overreach: Share = 0.35
    min_detail: Share = 0.5
    max_flat: Share = 0.4
    max_seam: float = Field(2.5, gt=0)
    max_outline_left: Share = 0.22
    max_see_through: Share = 0.4
    max_left_over: float = Field(0.3, ge=0)
    max_text_odds: float = Field(10, gt=1)


class Leakage(Section):
    model: ModelSettings = ModelSettings(model="facebook/dinov2-small")  # embeds photos for the shortlist
    questions: QuestionRule = "question"  # what must be equal for a question to be a leak


class Settings(Section):
    """A field with an `Option` is also a flag of `build-train` and a parameter of its flow."""

    source: Annotated[Paths, Option("Files of VQA items, or folders of photos.", list[str] | str, "SOURCE...")] = ()
    out: Annotated[Path | None, Option("The run's folder. Give it again to resume.", str, "RUN")] = None
    protect: Annotated[Paths, Option("Test sets to keep out.", list[str] | str, "SET...")] = ()
    images: Annotated[Path | None, Option("Where the images are, if not beside the source.", str, "DIR")] = None
    profile: Annotated[Profile, Option("Default models: gpu if CUDA is present, else cpu.", Profile)]
    test_pairs: Annotated[NonNegativeInt | None, Option("Pairs to hold out: a fifth, or 0 with --protect.", int)] = None
    pairs: Annotated[Count | None, Option("Stop once this many pairs are kept.", int)] = None
    quota: Annotated[
        dict[Category, NonNegativeInt],
        Option(f"Pairs wanted of one of {SHORT_NAMES}. Repeatable.", dict[str, int], "CATEGORY=N", "--quota"),
    ] = {}
    balance: Annotated[bool, Option("Share --pairs equally among the categories with no quota.", bool)] = False
    variants: Annotated[Count, Option("Up to so many pairs for an item. By default 1.", int)] = 1
    limit: Annotated[Count | None, Option("Read only this many items. A build forecasts the rest.", int)] = None
    seed: Annotated[int, Option("For option orders, edits and the split. By default 0.", int)] = 0
    drop_earlier: Annotated[bool, Option("Let go of train pairs not reached now.", bool)] = False
    drop_rejected_images: Annotated[bool, Option("Delete failed edits at the end.", bool)] = False
    columns: Annotated[  # the sources' name for each of ours
        dict[Column, str], Option("Map a column. Repeatable.", dict[str, str], "OURS=THEIRS", "--column")
    ] = {}
    ray_address: Annotated[str | None, Option("A Ray cluster to work on, or auto.", str, "HOST:PORT")] = None
    workers: Annotated[Count | None, Option("Processes, on Ray. By default one for each GPU.", int)] = None

    planner: Annotated[ModelSettings, Option("Plans each edit. Can be your own FILE:CLASS.", str | dict, "MODEL")]
    editor: Annotated[ModelSettings, Option("Makes each edit. Can be your own FILE:CLASS.", str | dict, "MODEL")]
    verifiers: Annotated[
        tuple[ModelSettings, ...], Option("Confirms the flip. Give two or more.", list, "MODEL", "--verifier")
    ] = Field(min_length=2)
    judge: Annotated[  # by default, the last verifier that is not the planner
        ModelSettings | None, Option("Checks that an edit is faithful and looks real.", str | dict, "MODEL")
    ] = None
    hard_for: Annotated[
        ModelSettings | None, Option("Keep only pairs that it gets wrong; none to stop.", str | dict, "MODEL")
    ] = None
    planner_prompt: Annotated[
        PromptFile | None, Option("Replaces the planner's prompt; none to stop.", str, "FILE")
    ] = None
    readers: Annotated[OwnParts, Option("A reader of your own. Repeatable.", list, "FILE:CLASS", "--reader")] = ()
    filters: Annotated[OwnParts, Option("A filter of your own. Repeatable.", list, "FILE:CLASS", "--filter")] = ()

    missing_parts: tuple[str, ...] = Field((), exclude=True)  # those that the run was built with, and are not given
    checks: Checks = Checks()
    leakage: Leakage = Leakage()
    licence: str = "other"  # of the release, as the hub spells it
    max_category_share: float = Field(1, gt=0, le=1)  # of the test split
    attempts: int = Field(3, ge=1, le=3)
    world_a_resolution: Literal["matched", "native"] = "matched"
    windows: bool = True  # without them, every attempt edits the whole photo
    shard_size: Count = 512

    @field_validator("licence")
    @classmethod
    def _as_on_the_hub(cls, licence: str) -> str:
        if not re.fullmatch(r"[a-z0-9][a-z0-9.+-]*", licence):
            raise ValueError(f'spell it as the hub does, such as "cc-by-nc-4.0" or "apache-2.0", not {licence!r}')
        return licence

    @field_validator("quota", mode="before")
    @classmethod
    def _by_category(cls, quota: Any) -> Any:
        if not isinstance(quota, dict):
            return quota
        named: dict[Category, object] = {}
        for name, size in quota.items():
            if not (category := category_named(str(name))):
                raise ValueError(f"{name!r} is no category. They are {SHORT_NAMES}")
            if category in named:
                raise ValueError(f"{category} is given twice")
            named[category] = size
        return named

    @property
    def has_quotas(self) -> bool:
        return bool(self.quota or self.balance)

    @property
    def wanted_pairs(self) -> int | None:
        return self.pairs or sum(self.quota.values()) or None

    @property
    def models(self) -> list[ModelSettings]:
        return [self.planner, self.editor, *self.verifiers, *filter(None, [self.judge, self.hard_for])]

    @property
    def parts(self) -> list[tuple[str, OwnPart]]:
        """The user's own parts, each after the name of its setting."""
        models = [("planner", self.planner), ("editor", self.editor), ("judge", self.judge)]
        models += [("hard_for", self.hard_for)]
        models += [("verifiers", verifier) for verifier in self.verifiers]
        return [
            *(("readers", part) for part in self.readers),
            *((setting, model.part) for setting, model in models if model and model.part),
            *(("filters", part) for part in self.filters),
        ]

    @property
    def shaping(self) -> dict[str, Any]:
        """What decides, beside the models, which pair an item gives."""
        values = self.model_dump(mode="json", include=set(remembered.SHAPING))
        shaping = {name: values[name] for name in remembered.SHAPING}
        if self.planner_prompt:
            shaping["planner_prompt"] = self.planner_prompt.text
        return shaping


OPTIONS = {
    name: mark for name, field in Settings.model_fields.items() for mark in field.metadata if isinstance(mark, Option)
}

PROFILES: dict[str, dict[str, Any]] = {
    "gpu": {
        "planner": {"model": "Qwen/Qwen3-VL-8B-Instruct"},
        "editor": {"model": "black-forest-labs/FLUX.2-klein-4B"},
        "verifiers": ["Qwen/Qwen3-VL-8B-Instruct", "google/gemma-4-12B-it"],
        "checks": {"margin": 0.5, "evidence": True, "fidelity": True},
    },
    "cpu": {
        "planner": {"model": "facebook/detr-resnet-50"},
        "editor": {"model": "facebook/sam2.1-hiera-tiny"},
        "verifiers": ["HuggingFaceTB/SmolVLM-500M-Instruct", "Salesforce/blip-vqa-base"],
        "checks": {"max_yes_lean": 30},
    },
}


def is_on_hub(path: Path) -> bool:
    return path.parts[:1] == ("hf:",)
