"""The settings that a run keeps from one command to the next, as tables like those of a config file."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

Table = dict[str, Any]

STATE = "run.json"
ROLES = "planner", "editor", "verifiers", "judge", "hard_for"
SHAPING = "seed", "profile", "checks", "attempts", "world_a_resolution", "windows"  # in the manifest's order
REMEMBERED = *SHAPING, *ROLES, "max_category_share", "test_pairs", "licence", "variants", "planner_prompt"


def recall(run: Path, given: Table) -> Table:
    """What the run in this folder remembers, less what the `given` settings overturn. Empty if it is no run."""
    state = _read(run / STATE)
    # A run of version 0.3.0 or before has its settings only in its release, and its models nowhere.
    settings = state.get("settings") or _read(run / "release" / "manifest.json").get("settings") or {}
    kept = {name: settings[name] for name in REMEMBERED if settings.get(name) is not None}
    if "leakage" in state:
        kept["leakage"] = state["leakage"]
    needed = {"filters", *ROLES} - given.keys()
    if given.get("profile") not in (None, kept.get("profile")):
        of_the_profile = {*ROLES, "checks"} - {"hard_for"}
        kept = {name: value for name, value in kept.items() if name not in of_the_profile}
        needed -= of_the_profile
    # A part is code, so the run holds only its name, and it must be given again.
    kept["missing_parts"] = [part["name"] for part in state.get("parts", ()) if part["role"] in needed]
    return kept | _reading(state, given.get("source"))


def filters_came_from(run: Path, given_in: str) -> bool:
    """Whether all of the run's own filters were given in a config file, or all as arguments."""
    parts = _read(run / STATE).get("parts", ())
    return all(part["given_in"] == given_in for part in parts if part["role"] == "filters")


def with_earlier_options(model: Any, earlier: Any) -> Any:
    """A model's table, over the one that the run has for the same model. Another model starts afresh."""
    if isinstance(model, list):
        return [with_earlier_options(one, earlier) for one in model]
    if not isinstance(model, dict):
        return model
    if isinstance(earlier, list):
        earlier = next((one for one in earlier if one["model"] == model.get("model")), None)
    is_same = earlier and model.get("model", earlier["model"]) == earlier["model"]
    return earlier | model if is_same else model


def _reading(state: Table, sources: Any) -> Table:
    """The `images` and `columns` that these sources were last read with, if all were read alike."""
    paths = sources if isinstance(sources, list) else [sources]
    readings = [state.get("sources", {}).get(str(path)) for path in paths]
    if readings and readings[0] and all(one == readings[0] for one in readings):
        return {name: value for name, value in readings[0].items() if value}
    return {}


def _read(path: Path) -> Table:
    """A JSON file of ours, or nothing. The command that opens the run names one that is damaged or foreign."""
    with suppress(OSError, ValueError):
        if isinstance(table := json.loads(path.read_bytes()), dict) and "format_version" in table:
            return table
    return {}
