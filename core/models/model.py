"""A model as a command knows it: named exactly, and with what its trial found, but not loaded."""

import re
import uuid
from functools import cached_property
from pathlib import Path
from urllib.parse import urlsplit

from pydantic import Field, JsonValue

from crossworld.errors import ModelError
from crossworld.reasons import Reason, Stop
from crossworld.records import Record
from crossworld.settings import ModelSettings
from crossworld.system import files

ENDPOINT = "endpoint"
OWN = "own part"
UNTILED = "idefics3", "smolvlm"  # by default these cut an image into 17 tiles, which takes 17 times as long
_SHAPING = ("dialect", "plain_scoring")  # what a trial can find that changes a model's outputs
# Part of the store's keys: raise a number when our own code would make that architecture answer otherwise.
_RUN_DIFFERENTLY = {"gemma4": 2, "gemma4_unified": 2}


class Findings(Record):
    """What the store keeps of a model's trial."""

    found: dict[str, JsonValue]
    remarks: tuple[str, ...]


class Model(Record):
    setting: str  # where the user chose it, such as "verifiers[1]"
    settings: ModelSettings
    name: str  # safe to publish: no path and no host
    revision: str  # of a served model, a hash of its name and address, which is for the store's keys only
    architecture: str  # a transformers model type, a diffusers pipeline class, ENDPOINT or OWN
    licence: str | None = None
    found: dict[str, JsonValue] = Field(default_factory=dict)  # by its trial at the start of the run
    remarks: tuple[str, ...] = ()  # what the user should know of that trial
    auto_dtype: str | None = None  # what dtype `auto` means where this command runs its models
    served_as: str = ""  # the name that its server knows it by
    was_reachable: bool = False  # its server answered when the command looked it up
    lookup: uuid.UUID | None = None  # tells that command's knowledge of the server from an earlier command's

    @property
    def is_served(self) -> bool:
        return self.architecture == ENDPOINT

    def changed(self, **fields: object) -> "Model":
        """A copy with other fields. `model_copy` would keep the cached identity."""
        return Model.model_validate(dict(self) | fields)

    def with_found(self, **found: JsonValue) -> "Model":
        return self.changed(found=self.found | found)

    def with_remarks(self, *remarks: str) -> "Model":
        """Each remark goes on from the model's name, as in "takes no seed"."""
        return self.model_copy(update={"remarks": (*self.remarks, *remarks)})

    @property
    def findings(self) -> Findings:
        return Findings(found=self.found, remarks=self.remarks)

    def knowing(self, findings: Findings) -> "Model":
        return self.with_found(**findings.found).with_remarks(*findings.remarks)

    @property
    def notes(self) -> list[str]:
        """Its remarks, as sentences."""
        return [f"{self.name} {remark}." for remark in self.remarks]

    @property
    def adaptations(self) -> dict[str, JsonValue]:
        """How it is run otherwise than its settings say, because of what its trial found."""
        return {name: self.found[name] for name in _SHAPING if self.found.get(name)}

    @property
    def weights(self) -> tuple[str, str, str, bool]:
        return self.architecture, self.revision, self.settings.dtype, self.settings.fp8

    @cached_property
    def identity(self) -> str:
        """Covers all that changes its outputs by more than rounding."""
        parts: list[object] = [self.weights, self.settings.options]
        if self.settings.use:
            parts.append(self.settings.use)
        if self.adaptations:
            parts.append(self.adaptations)
        if self.architecture in _RUN_DIFFERENTLY:
            parts.append(_RUN_DIFFERENTLY[self.architecture])
        return files.key_of(*parts)

    @property
    def families(self) -> set[str]:
        """Names of its family. A served model has only its name to go by, and a folder only its architecture."""
        if self.settings.family:
            return {self.settings.family.lower()}
        if self.settings.part:
            return {self.settings.part.class_name.lower()}
        families = set()
        if not self.is_served:
            families.add(family_in(self.architecture))
        if not Path(self.settings.model).is_absolute():
            families.add(family_in(self.name))
        return families

    @property
    def has_one_input_size(self) -> bool:
        """Whether it scales every picture to one square, so that fewer pixels would save it no work."""
        is_untiled = self.architecture in UNTILED and not self.settings.options.get("do_image_splitting")
        return is_untiled or self.architecture == "blip"

    @property
    def can_write(self) -> bool:
        return self.architecture != "blip"

    @property
    def file_name(self) -> str:
        """For files of its outputs. Two checkpoints of one name get different ones."""
        return re.sub(r"[^\w.]+", "-", self.name.rpartition("/")[2])[:80] + "-" + self.identity[:6]

    @property
    def location(self) -> dict[str, str | None]:
        """Arguments for `from_pretrained`."""
        is_folder = Path(self.settings.model).is_absolute()
        return {"pretrained_model_name_or_path": self.settings.model, "revision": None if is_folder else self.revision}

    def error(self, problem: object) -> Stop:
        return Stop(reason=Reason.MODEL_ERROR, detail=f"{self.name}: {problem}")

    def failure(self, problem: object) -> ModelError:
        return failure_of(self.setting, self.settings, problem)


def family_in(name: str) -> str:
    """The first word of a name, such as "qwen" in "Qwen/Qwen3-VL-8B"."""
    return re.split("[^a-z]", name.rpartition("/")[2].lower())[0]


def address_of(settings: ModelSettings) -> str:
    """A model as a message names it."""
    return urlsplit(settings.model)._replace(query="").geturl() if settings.is_url else settings.model


def failure_of(setting: str, settings: ModelSettings, problem: object) -> ModelError:
    """The error for a model that cannot be used, with the way to choose another."""
    if setting.startswith("--") or " " in setting:
        remedy = f"Change {setting}."
    elif "." in setting:
        remedy = f"Change `{setting}` in the config file."
    else:
        flag = setting.partition("[")[0].removesuffix("s").replace("_", "-")
        remedy = f"Change `{setting}` in the config file, or pass --{flag}."
    cause = " ".join(str(problem).split())[:700] or type(problem).__name__
    return ModelError(f"Cannot use {address_of(settings)}: {cause}\n{remedy}")
