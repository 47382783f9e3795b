"""The command line. Each command imports its job when it runs, so that --help is quick."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from crossworld.app.cli import releases
from crossworld.app.cli.flags import (
    AsJson,
    Config,
    Limit,
    as_settings,
    errors_exit_2,
    finish,
    setting_flags,
)
from crossworld.app.cli.judge import app as judge_app
from crossworld.app.cli.launch import has_server, run_build_flow, run_flow
from crossworld.app.cli.program import Program
from crossworld.config import load_settings
from crossworld.settings import OPTIONS

app = Program(
    help="Turn VQA items into verified counterfactual image pairs.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)

app.add_typer(judge_app, name="judge")


@app.callback()
def _before_any_command(version: releases.Version = False) -> None:
    pass


def _build(config: Path | None, flags: dict[str, Any]) -> None:
    with errors_exit_2():
        funnel = run_build_flow(config, flags)
    from crossworld.app.cli.display import print_funnel

    print_funnel(funnel)
    raise typer.Exit(1 if funnel.errors else 0)


@app.command()
def demo(out: Annotated[Path | None, Option(metavar="RUN", help="By default outputs/demo.")] = None) -> None:
    """Build a small real release on the CPU, from photos that scikit-image and scikit-learn ship."""
    _build(None, {"out": str(out)} if out else {})


@app.command()
@setting_flags(*(name for name in OPTIONS if name not in ("source", "out")))
def build_train(
    source: Annotated[list[str], Argument(metavar="SOURCE...", help=OPTIONS["source"].help)],
    out: Annotated[str, Option(metavar="RUN", help=OPTIONS["out"].help)],
    config: Config = None,
    **flags: Any,
) -> None:
    """Build a verified CWBench release from VQA items. Exits 1 if any item ended in an error."""
    _build(config, as_settings(flags) | {"source": source, "out": out})


@app.command()
@setting_flags("profile", "planner", "editor", "verifiers", "judge")
def doctor(
    config: Config = None,
    out: Annotated[Path, Option(metavar="DIR", help="For the pictures and doctor.json.")] = Path("outputs/doctor"),
    as_json: AsJson = False,
    **flags: Any,
) -> None:
    """Try a build's models on photos with known answers. Exits 1 if any fails."""
    from crossworld.app.cli.display import print_check, print_diagnosis
    from crossworld.app.doctor import doctor

    with errors_exit_2():
        settings = load_settings(config, **as_settings(flags))
        diagnosis = doctor(settings, out, show=(lambda _: None) if as_json else print_check)
    finish(diagnosis, as_json, print_diagnosis, not diagnosis.passed)


@app.command()
@setting_flags("protect", "images", "columns")
def regenerate_splits(
    run: Annotated[Path, Argument(help="A run's folder.")],
    test_pairs: Annotated[int | None, Option(min=0, help="Pairs to put in the test split.")] = None,
    test_fraction: Annotated[float | None, Option(min=0, max=1, help="Or their share of all pairs.")] = None,
    seed: int = 0,
    max_category_share: Annotated[float | None, Option(min=0, max=1, help="Of the test split, for any one.")] = None,
    **flags: Any,
) -> None:
    """Draw train and test anew from a run's pairs, with no editor or verifier call.

    With no size, the split stays. Only the pairs that a review rejects, or that a set after --protect holds, leave it.
    """
    from crossworld.app import api
    from crossworld.app.cli.display import print_funnel
    from crossworld.flows.regenerate_splits import check_request
    from crossworld.run.folder import Run

    given = as_settings(flags)
    keep_split = test_pairs is None and test_fraction is None
    if keep_split and (seed or max_category_share is not None) and not given.get("protect"):
        raise typer.BadParameter("to draw a new split, give --test-pairs or --test-fraction")
    with errors_exit_2():
        check_request(Run(run), test_pairs, test_fraction, given)
        draw = test_pairs, test_fraction, seed, max_category_share
        job = partial(run_flow, "regenerate_splits") if has_server() else api.regenerate_splits
        funnel = job(str(run), *draw, keep_split=keep_split, **given)
    print_funnel(funnel)


@app.command()
@setting_flags("images", "columns")
def audit_leakage(
    audited: Annotated[str, Argument(metavar="SET", help="A release, a source file or a folder of images.")],
    out: Annotated[Path, Option(metavar="DIR", help="Where leakage.json and leakage.html go.")],
    against: Annotated[list[str] | None, Option(metavar="SET...", help="Other sets.")] = None,
    config: Config = None,
    **flags: Any,
) -> None:
    """Look for shared photos and questions, and for shortcuts. Exits 1 on a leak, or if anything cannot be read."""
    from crossworld.app import api
    from crossworld.sources.places import must_exist

    with errors_exit_2():
        for path in (audited, *(against or ())):
            must_exist(Path(path))
        job = partial(run_flow, "audit_leakage") if has_server() else api.audit
        given = as_settings(flags) | {"config": config and str(config)}
        audit = job(audited, out=str(out), against=against or [], **given)
    typer.echo("\n".join([*audit.lines, f"Report: {out / 'leakage.html'}"]))
    raise typer.Exit(0 if audit.passed else 1)


@app.command()
@setting_flags("images", "columns", "readers")
def inspect(
    source: Annotated[Path, Argument(help="A file of VQA items, a folder of them, or hf://datasets/OWNER/NAME.")],
    jsonl: Annotated[bool, Option("--jsonl", help="Print every item, in the plain format.")] = False,
    limit: Limit = None,
    config: Config = None,
    **flags: Any,
) -> None:
    """Show what a source is understood to hold, and each row that cannot be used."""
    from crossworld.app.cli import inspection

    with errors_exit_2():
        found = inspection.items_in(
            load_settings(config, profile="cpu", source=source, limit=limit, **as_settings(flags))
        )
        (inspection.print_jsonl if jsonl else inspection.print_summary)(found)


app.command()(releases.export)
app.command()(releases.score)
app.command()(releases.validate)


@app.command()
def review(
    run: Annotated[Path, Argument(help="A run's folder.")],
    port: Annotated[int, Option(min=0, max=65535, help="On loopback. 0 takes any that is free.")] = 4300,
) -> None:
    """Accept and reject pairs in a browser, and measure the release's precision."""
    from crossworld.app.review.server import review

    with errors_exit_2():
        review(run, port)


@app.command()
def serve(
    port: Annotated[int, Option(min=1, max=65535, help="For the server, unless PREFECT_API_URL names one.")] = 4200,
    config: Config = None,
) -> None:
    """Serve the flows as Prefect deployments."""
    from crossworld.flows.serve import serve

    with errors_exit_2():
        serve(port, config)
