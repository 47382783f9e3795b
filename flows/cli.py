"""The command line. Each command imports what it needs when it runs, so that --help is quick."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

app = typer.Typer(
    help="Turn VQA items into verified counterfactual image pairs.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)

Config = Annotated[Path | None, Option(metavar="FILE", help="A TOML file of settings. Flags override it.")]
Images = Annotated[Path | None, Option(metavar="DIR", help="Where the images are, if not beside the source.")]
Columns = Annotated[list[str] | None, Option("--column", metavar="OURS=THEIRS", help="Map a column. Repeatable.")]
Release = Annotated[Path, Argument(help="A release, or a run's folder.")]
_MODELS = "Models: each a hub name, a folder, or an OpenAI-compatible URL[#NAME]"


class Profile(StrEnum):
    cpu = "cpu"
    gpu = "gpu"


class Form(StrEnum):
    verl = "verl"
    datasets = "datasets"
    vlmevalkit = "vlmevalkit"
    vl_rewardbench = "vl-rewardbench"


def _mapping(columns: list[str] | None) -> dict[str, str]:
    if not all("=" in column for column in columns or ()):
        raise typer.BadParameter("write it as OURS=THEIRS, such as question=prompt_text", param_hint="--column")
    return dict(column.split("=", 1) for column in columns or ())


def _model(help: str, *names: str) -> Any:
    return Option(*names, metavar="MODEL", help=help, rich_help_panel=_MODELS)


@contextmanager
def _errors_exit_2() -> Iterator[None]:
    from crossworld.errors import CrossworldError

    try:
        yield
    except BrokenPipeError:  # piped into head
        raise
    except (CrossworldError, OSError) as error:
        typer.echo(f"Error: {error}", err=True)
        raise typer.Exit(2) from None


def _flows() -> Any:
    os.environ.setdefault("PREFECT_LOGGING_LEVEL", "CRITICAL")  # the progress bars and our own errors say it all
    from crossworld.flows import orchestration

    return orchestration


def _build(**flags: Any) -> None:
    from crossworld.flows.display import print_funnel

    with _errors_exit_2():
        funnel = _flows().build_train(**flags)
    print_funnel(funnel)
    raise typer.Exit(1 if funnel.errors else 0)


def _text(value: Any) -> Any:
    """A flag's value as a flow's parameter."""
    if isinstance(value, list):
        return [_text(entry) for entry in value]
    return str(value) if isinstance(value, Path | Profile) else value


@app.command()
def demo(out: Annotated[Path | None, Option(metavar="RUN", help="By default outputs/demo.")] = None) -> None:
    """Build a small real release on the CPU, from photos that scikit-image ships."""
    _build(out=_text(out))


@app.command()
def build_train(
    source: Annotated[list[Path], Argument(metavar="SOURCE...", help="Files of VQA items.")],
    out: Annotated[Path, Option(metavar="RUN", help="The run's folder. Give it again to resume.")],
    protect: Annotated[list[Path] | None, Option(metavar="SET", help="A test set to keep out. Repeatable.")] = None,
    images: Images = None,
    profile: Annotated[Profile | None, Option(help="Default models: gpu if CUDA is present, else cpu.")] = None,
    test_pairs: Annotated[int | None, Option(min=0, help="Pairs to hold out: a fifth, or 0 with --protect.")] = None,
    pairs: Annotated[int | None, Option(min=1, help="Stop once this many pairs are kept.")] = None,
    limit: Annotated[int | None, Option(min=1, help="Read only this many items, and forecast the rest.")] = None,
    config: Config = None,
    seed: Annotated[int | None, Option(help="For option orders, edits and the split. By default 0.")] = None,
    drop_earlier: Annotated[bool, Option("--drop-earlier", help="Let go of train pairs not reached now.")] = False,
    columns: Columns = None,
    planner: Annotated[str | None, _model("Plans each edit.")] = None,
    editor: Annotated[str | None, _model("Makes each edit.")] = None,
    verifiers: Annotated[list[str] | None, _model("Confirms the flip. Give two or more.", "--verifier")] = None,
    judge: Annotated[str | None, _model("Checks that an edit is faithful and looks real.")] = None,
) -> None:
    """Build a verified CWBench release from VQA items. Exits 1 if any item ended in an error."""
    flags = {name: _text(value) for name, value in locals().items() if value is not None and value is not False}
    flags["columns"] = _mapping(columns)
    with _errors_exit_2():
        from crossworld.flows.intake import check_inputs
        from crossworld.settings import load_settings
        from crossworld.sources import Reading

        # Before the seconds that Prefect takes to start.
        check_inputs(settings := load_settings(**flags | {"config": config}))
        for path in settings.source:
            next(Reading(settings.images, settings.columns).source(path))
    _build(**flags)


@app.command()
def regenerate_splits(
    run: Annotated[Path, Argument(help="A run's folder.")],
    test_pairs: Annotated[int | None, Option(min=0, help="Pairs to put in the test split.")] = None,
    test_fraction: Annotated[float | None, Option(min=0, max=1, help="Or their share of all pairs.")] = None,
    seed: int = 0,
    max_category_share: Annotated[float | None, Option(min=0, max=1, help="Of the test split, for any one.")] = None,
) -> None:
    """Draw train and test anew from a run's pairs, with no editor or verifier call."""
    from crossworld.flows.display import print_funnel
    from crossworld.flows.regenerate_splits import check_request
    from crossworld.run import Run

    if test_pairs is None and test_fraction is None:
        raise typer.BadParameter("give --test-pairs or --test-fraction")
    with _errors_exit_2():
        check_request(Run(run), test_pairs, test_fraction)
        print_funnel(_flows().regenerate_splits(str(run), test_pairs, test_fraction, seed, max_category_share))


@app.command()
def audit_leakage(
    audited: Annotated[Path, Argument(metavar="SET", help="A release, a source file or a folder of images.")],
    out: Annotated[Path, Option(metavar="DIR", help="Where leakage.json and leakage.html go.")],
    against: Annotated[list[Path] | None, Option(metavar="SET", help="Another set. Repeatable.")] = None,
    images: Images = None,
    config: Config = None,
    columns: Columns = None,
) -> None:
    """Look for shared photos and questions, and for shortcuts. Exits 1 on a leak, or if anything cannot be read."""
    from crossworld.sources.places import must_exist

    with _errors_exit_2():
        for path in (audited, *(against or ())):
            must_exist(path)
        flows = _flows()
        try:
            audit = flows.audit_leakage(*map(_text, (audited, against, out, images, config)), _mapping(columns))
        except flows.AuditFailedError as failure:
            audit = failure.audit
    typer.echo("\n".join([*audit.lines, f"Report: {out / 'leakage.html'}"]))
    raise typer.Exit(0 if audit.passed else 1)


@app.command()
def inspect(
    source: Annotated[Path, Argument(help="A file of VQA items, a folder of them, or hf://datasets/OWNER/NAME.")],
    images: Images = None,
    jsonl: Annotated[bool, Option("--jsonl", help="Print every item, in the plain format.")] = False,
    limit: Annotated[int | None, Option(min=1, help="Read only this many rows.")] = None,
    columns: Columns = None,
    config: Config = None,
) -> None:
    """Show what a source is understood to hold, and each row that cannot be used."""
    from crossworld.flows import inspection
    from crossworld.settings import load_settings

    with _errors_exit_2():
        found = inspection.items_in(
            load_settings(config, profile="cpu", source=source, images=images, limit=limit, columns=_mapping(columns))
        )
        (inspection.print_jsonl if jsonl else inspection.print_summary)(found)


@app.command()
def export(
    release: Release,
    form: Annotated[Form, Option("--format", help="The tool that is to read it.")],
    out: Annotated[Path, Option(metavar="DIR", help="A new or empty folder.")],
) -> None:
    """Write a release in the form that another tool reads."""
    from crossworld.release.exports import export

    with _errors_exit_2():
        typer.echo("\n".join(map(str, export(release, form, out))))


@app.command()
def score(
    release: Release,
    predictions: Annotated[Path, Option(metavar="FILE", help="A row per member, with model_answer.")],
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
) -> None:
    """Score a model's replies to a test split: accuracy on each world, CWPA and CWFR."""
    from crossworld.flows.display import print_score
    from crossworld.scoring import score

    with _errors_exit_2():
        result = score(release, predictions)
    typer.echo(result.model_dump_json(indent=2)) if as_json else print_score(result)


@app.command()
def validate(release: Release) -> None:
    """Check a release against every rule of the format. Exits 1 if it breaks one."""
    from crossworld.release.validate import validate

    with _errors_exit_2():
        problems = validate(release)
    verdict = f"invalid: {len(problems)} problems" if problems else "valid"
    typer.echo("\n".join([*problems, f"{release} is {verdict}."]))
    raise typer.Exit(1 if problems else 0)


@app.command()
def serve(
    port: Annotated[int, Option(min=1, max=65535, help="For the server, unless PREFECT_API_URL names one.")] = 4200,
    config: Config = None,
) -> None:
    """Serve the flows as Prefect deployments."""
    from crossworld.flows.serve import serve

    with _errors_exit_2():
        serve(port, config)
