"""What a command works with: the run's memory brought up to date, and the list of it that the command opens with."""

import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from crossworld.config import load_settings
from crossworld.filters.leakage.protection import Protection, with_snapshots
from crossworld.run.folder import Layout, PartName, ProtectedSet, Run, RunState
from crossworld.run.remembered import REMEMBERED
from crossworld.settings import Settings
from crossworld.sources.tally import Tally, listing
from crossworld.system import files
from crossworld.system.progress import note


def updated_state(run: Run, settings: Settings, with_held_out: set[Path]) -> RunState:
    """The run's memory with this command's settings. `with_held_out` are the sources that hold a test split too."""
    state, layout = run.checked_state(), Layout(images=settings.images, columns=settings.columns)
    sets = {one.path: one for one in state.protected}
    for path in settings.protect:
        if path == run.folder or path.is_relative_to(run.release):
            note(f"{path} is this run's own, and its test split is always protected.")
            continue
        earlier = sets.get(path, ProtectedSet(path=path))
        sets[path] = ProtectedSet(
            path=path,
            images=layout.images or earlier.images,
            columns=layout.columns or earlier.columns,
            held_out_only=path in with_held_out or earlier.held_out_only,
            snapshot=earlier.snapshot,
        )
    state.protected = with_snapshots(list(sets.values()), settings.readers, run)
    state.leakage = settings.leakage
    state.parts = [
        PartName(role=role, name=part.name, fingerprint=part.fingerprint, given_in=part.given_in)
        for role, part in settings.parts
    ]
    state.settings = settings.model_dump(mode="json", include=set(REMEMBERED) - {part.role for part in state.parts})
    if layout != Layout():
        state.sources |= dict.fromkeys(settings.source, layout)
    return state


def list_sources(tallies: Sequence[Tally]) -> list[str]:
    return _printed(listing("Sources", tallies))


def list_protected(protection: Protection) -> list[str]:
    sets = zip(protection.sets, protection.rows, strict=True)
    tallies = [Tally.of(f"{one.path}, held-out rows" if one.held_out_only else one.path, rows) for one, rows in sets]
    return _printed(listing("Protected sets", tallies))


def list_settings(settings: Settings, earlier: RunState) -> list[str]:
    """Print the settings that are not the profile's, as a remembered one stands in no flag, and those that change."""
    now, defaults = _flat_settings(settings), _flat_settings(load_settings(profile=settings.profile))
    own = [f"{name} = {value}" for name, value in now.items() if value != defaults.get(name)]
    lines = [", ".join([f"Settings: profile = {settings.profile}", *own])]
    remembered = {name: value for name, value in earlier.settings.items() if name in REMEMBERED}
    before = dict(_flat(remembered | {"leakage": earlier.leakage.model_dump(mode="json")}))
    changed = [
        f"{name} was {before[name]}" for name in now if earlier.settings and before.get(name) not in (None, now[name])
    ]
    if changed:
        lines.append(f"Changed since the last command: {', '.join(changed)}")
    return _printed(lines)


def list_parts(settings: Settings, earlier: RunState) -> list[str]:
    """Print the user's own parts, and which of them have changed or are gone since the last command."""
    lines = []
    names, fingerprints = {part.name for part in earlier.parts}, {part.fingerprint for part in earlier.parts}
    for role, part in settings.parts:
        options = [
            f"{name} = {json.dumps(value, ensure_ascii=False):.60}" for name, value in part.public_options.items()
        ]
        lines.append(", ".join([f"Own part, in {role}: {part.name}", *options]))
        if part.name in names and part.fingerprint not in fingerprints:
            lines.append(f"The code or options of {part.name} have changed, so what it shaped is done again.")
    for name in sorted(names - {part.name for _, part in settings.parts}):
        lines.append(f"{name} is no longer given, so this build is made without it.")
    return _printed(lines) if lines else []


def _flat_settings(settings: Settings) -> dict[str, Any]:
    return dict(_flat(settings.model_dump(mode="json", include={*REMEMBERED, "leakage"})))


def _flat(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Give each setting under its dotted name. A model stands for its whole table."""
    for name, value in table.items():
        if isinstance(value, list):
            yield prefix + name, " and ".join(model["model"] for model in value)
        elif isinstance(value, dict) and isinstance(value.get("model"), str):
            yield prefix + name, value["model"]
        elif name == "planner_prompt" and value:
            yield name, f"{value['name']} ({files.key_of(value['text'])[:8]})"
        elif isinstance(value, dict):
            yield from _flat(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value


def _printed(lines: list[str]) -> list[str]:
    note("\n".join(lines))
    return lines
