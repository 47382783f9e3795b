"""The commands that take a finished release. Each imports its job when it runs, so that --help is quick."""

from enum import StrEnum
from importlib import metadata
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from crossworld.app.cli.flags import AsJson, MaxTokens, Results, errors_exit_2, finish, model_flag
from crossworld.text.counting import counted


def _print_version(is_asked: bool) -> None:
    if is_asked:
        typer.echo(f"crossworld {metadata.version('crossworld')}")
        raise typer.Exit


Version = Annotated[bool, Option("--version", callback=_print_version, is_eager=True, help="Print the version.")]
Release = Annotated[Path, Argument(help="A release, or a run's folder.")]


class Form(StrEnum):
    verl = "verl"
    verl_worlds = "verl-worlds"
    messages = "messages"
    messages_trl = "messages-trl"
    messages_verl = "messages-verl"
    datasets = "datasets"
    vlmevalkit = "vlmevalkit"
    vl_rewardbench = "vl-rewardbench"


def export(
    release: Release,
    form: Annotated[Form, Option("--format", help="The tool that is to read it. For GRPO, take verl-worlds.")],
    out: Annotated[Path, Option(metavar="DIR", help="A new or empty folder, or that of an earlier export.")],
) -> None:
    """Write a release in the form that another tool reads, with a README.md that says how to use it."""
    from crossworld.release.exports import export

    with errors_exit_2():
        typer.echo("\n".join(map(str, export(release, form, out))))


def score(
    release: Release,
    predictions: Annotated[
        list[Path] | None, Option(metavar="FILE", help="A row per member, with model_answer.")
    ] = None,
    model: Annotated[list[str] | None, model_flag("To run on the test split.")] = None,
    out: Results = Path("outputs/score"),
    max_tokens: MaxTokens = 512,
    as_json: AsJson = False,
) -> None:
    """Score a model on a test split: accuracy on each world, CWPA and CWFR. Give two to compare them."""
    from crossworld.app.cli.score_display import print_score
    from crossworld.app.evaluation.scoring import score

    with errors_exit_2():
        result = score(release, predictions or (), model or (), out, max_tokens)
    run_now = [one for one in (result, result.versus) if one][len(predictions or ()) :]
    finish(result, as_json, print_score, any(one.failed for one in run_now))


def validate(release: Release) -> None:
    """Check a release against every rule of the format. Exits 1 if it breaks one."""
    from crossworld.release.validate import validate

    with errors_exit_2():
        problems = validate(release)
    verdict = f"invalid: {counted(len(problems), 'problem')}" if problems else "valid"
    typer.echo("\n".join([*problems, f"{release} is {verdict}."]))
    raise typer.Exit(1 if problems else 0)
