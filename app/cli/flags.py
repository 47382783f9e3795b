"""What the commands share: flags, and how they end."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from inspect import Parameter
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

from crossworld import options
from crossworld.options import Function, with_parameters
from crossworld.settings import OPTIONS

Config = Annotated[Path | None, Option(metavar="FILE", help="A TOML file of settings. Flags override it.")]
Limit = Annotated[int | None, Option(min=1, help="Read only this many rows.")]
AsJson = Annotated[bool, Option("--json", help="Print JSON.")]
Results = Annotated[
    Path, Option(metavar="DIR", help="For the results, and what the models said. Give it again to resume.")
]
MaxTokens = Annotated[int, Option(min=1, help="The longest reply that a model may write.")]


_MODELS_PANEL = "Models: each a hub name, a folder, or an OpenAI-compatible URL or URL#NAME"


def model_flag(help: str, *names: str) -> Any:
    return Option(*names, metavar="MODEL", help=help, rich_help_panel=_MODELS_PANEL)


def setting_flags(*names: str) -> Callable[[Function], Function]:
    """Give a command a flag for each of these settings. It gets them as `**flags`, for `as_settings`."""
    return with_parameters(
        Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=_flag_for(name, OPTIONS[name]))
        for name in names
    )


def _flag_for(name: str, option: options.Option) -> Any:
    is_repeated = option.flag or str(option.metavar).endswith("...")
    kind: Any = str if option.metavar else option.takes
    if is_repeated:
        kind = list[str]
    panel = _MODELS_PANEL if option.metavar == "MODEL" else None
    flag = option.flag or "--" + name.replace("_", "-")
    return Annotated[kind | None, Option(flag, metavar=option.metavar, help=option.help, rich_help_panel=panel)]


def as_settings(flags: dict[str, Any]) -> dict[str, Any]:
    """The flags that were given, as settings."""
    settings = {name: value for name, value in flags.items() if value is not None}
    for name, example in {"columns": "question=prompt_text", "quota": "shape=500"}.items():
        if name in settings:
            settings[name] = _as_table(settings[name], OPTIONS[name], example)
    return settings


def _as_table(entries: list[str], option: options.Option, example: str) -> dict[str, str]:
    table: dict[str, str] = {}
    for entry in entries:
        key, equals, value = entry.partition("=")
        if not equals:
            raise typer.BadParameter(f"write it as {option.metavar}, such as {example}", param_hint=option.flag)
        if table.setdefault(key, value) != value:
            raise typer.BadParameter(f"{key} is given twice", param_hint=option.flag)
    return table


@contextmanager
def errors_exit_2() -> Iterator[None]:
    from crossworld.errors import CrossworldError

    try:
        yield
    except BrokenPipeError:  # piped into head
        raise
    except (CrossworldError, OSError) as error:
        typer.echo(f"Error: {error}", err=True)
        raise typer.Exit(2) from None


def finish(result: Any, as_json: bool, show: Callable[[Any], None], failed: object) -> None:
    """Print a command's result, and exit."""
    if as_json:
        typer.echo(result.model_dump_json(indent=2))
    else:
        show(result)
    raise typer.Exit(1 if failed else 0)
