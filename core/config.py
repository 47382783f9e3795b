"""Reading settings: a profile's defaults, then what the run remembers, then a TOML file, then flags."""

import os
import tomllib
from collections.abc import Callable
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from crossworld.errors import InputError, explain
from crossworld.parts.own import GivenIn, OwnPart
from crossworld.run import remembered
from crossworld.settings import PROFILES, ModelSettings, Settings, is_on_hub
from crossworld.system.gpus import gpu_count
from crossworld.text.prompt_file import PromptFile

Table = dict[str, Any]

_PATHS = "source", "out", "protect", "images"
_CAN_BE_NONE = "hard_for", "planner_prompt"  # the run remembers them, so there must be a way to say no
_LISTS_OF_PARTS = "readers", "filters"


def load_settings(config: Path | None = None, **flags: Any) -> Settings:
    """Flags that are None are not given. Paths come out absolute; those in `config` start from its folder."""
    return settings_for(gpu_count, config, flags)


def settings_for(has_gpu: Callable[[], object], config: Path | None, flags: Table) -> Settings:
    """As `load_settings`, where `has_gpu` picks the profile if nothing names one."""
    given = _layered(read_config(config) if config else {}, _resolved(flags, Path.cwd(), "arguments"))
    earlier: Table = {}
    if isinstance(out := given.get("out"), Path):
        if config and remembered.filters_came_from(out, "config"):  # taking the last one out of the file drops it
            given.setdefault("filters", [])
        earlier = remembered.recall(out, given)
    for role in given.keys() & remembered.ROLES:
        given[role] = remembered.with_earlier_options(given[role], earlier.pop(role, None))
    if flags.get("quota"):  # as a whole, or a category that the file spells otherwise would be given twice
        given["quota"] = flags["quota"]
    if given.get("columns"):
        earlier.pop("columns", None)
    profile = given.get("profile") or earlier.get("profile") or ("gpu" if has_gpu() else "cpu")
    defaults = {"profile": profile, **PROFILES.get(str(profile), PROFILES["cpu"])}
    for name in sorted(given.keys() - Settings.model_fields.keys()):
        for meant in get_close_matches(name, Settings.model_fields, n=1):
            raise InputError(f"{config or 'settings'}: {name} is no setting. Did you mean {meant}?")
    try:
        return Settings.model_validate(_layered(defaults, earlier, given))
    except ValidationError as error:
        is_in_flags = all(one["loc"] and flags.get(str(one["loc"][0])) is not None for one in error.errors())
        raise InputError(f"{config if config and not is_in_flags else 'settings'}: {explain(error)}") from None


def model_settings(given: Path | str) -> ModelSettings:
    """A model that a flag names, or a TOML file with the keys of one model's table."""
    is_file = (path := Path(given)).suffix == ".toml"
    table, folder = (_read_toml(path), path.absolute().parent) if is_file else (given, Path.cwd())
    try:
        return ModelSettings.model_validate(_model(table, folder, "arguments"))
    except ValidationError as error:
        raise InputError(f"{given}: {explain(error)}") from None


def read_config(path: Path) -> Table:
    table = _read_toml(path)
    try:
        return _resolved(table, path.absolute().parent, "config")
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _read_toml(path: Path) -> Table:
    try:
        return tomllib.loads(path.read_text("utf-8-sig"))
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: {error}") from None


def _layered(*layers: Table) -> Table:
    """Each layer overrides those before it, and a table does so key by key."""
    merged: Table = {}
    for layer in layers:
        for name, value in layer.items():
            refines = isinstance(value, dict) and isinstance(merged.get(name), dict)
            merged[name] = merged[name] | value if refines else value
    return merged


def _resolved(layer: Table, folder: Path, given_in: GivenIn) -> Table:
    """The layer with its paths made absolute and its parts found. What a run remembers never passes through here."""

    def resolve(name: str, value: Any) -> Any:
        if name in _CAN_BE_NONE and (value is False or str(value).lower() == "none"):
            return None
        if name == "planner_prompt":
            return PromptFile.read(_path(str(value), folder))
        if name in _PATHS:
            return _path(value, folder)
        if name in remembered.ROLES:
            return _model(value, folder, given_in)
        return OwnPart.of(value, folder, given_in)

    resolved = {name: value for name, value in layer.items() if value is not None}
    for name in resolved.keys() & {*_PATHS, *_CAN_BE_NONE, *remembered.ROLES, *_LISTS_OF_PARTS}:
        value = resolved[name]
        try:
            if isinstance(value, list | tuple) and name in ("planner", "editor", "judge", "hard_for"):
                raise InputError(f"there is only one, so write [{name}] and not [[{name}]]")
            if isinstance(value, list | tuple):
                resolved[name] = [resolve(name, entry) for entry in value]
            else:
                resolved[name] = [resolve(name, value)] if name in _LISTS_OF_PARTS else resolve(name, value)
        except InputError as error:
            raise InputError(f"{name}: {error}") from None
    return resolved


def _path(value: Any, folder: Path) -> Any:
    if not isinstance(value, str | Path) or is_on_hub(Path(value)):
        return value
    # Not `resolve`: a file's images lie beside the link to it, as in the hub's cache.
    return Path(os.path.normpath(folder / Path(value).expanduser()))


def _model(value: Any, folder: Path, given_in: GivenIn) -> Any:
    """A model's table, in which a folder's path is absolute. Or the user's part that stands in for a model."""
    if OwnPart.is_meant_by(value):
        return OwnPart.of(value, folder, given_in)
    table = {"model": str(value)} if isinstance(value, str | Path) else value
    name = table.get("model") if isinstance(table, dict) else None
    if name and isinstance(name, str) and (path := _path(name, folder)).is_dir():
        return table | {"model": str(path)}
    return table
