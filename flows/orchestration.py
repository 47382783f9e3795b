"""The jobs as Prefect flows. Their parameters are the commands' flags."""

from inspect import Parameter
from logging import Logger, LoggerAdapter
from pathlib import Path
from typing import Any

from prefect import flow
from prefect.artifacts import create_markdown_artifact

# Deployments name this module, so it is an entry point, as the commands are. Nothing else in flows imports app.
from crossworld.app import api, reports
from crossworld.app.reports.markdown import audit_as_markdown, funnel_as_markdown
from crossworld.errors import CrossworldError
from crossworld.filters.leakage.audit import Audit
from crossworld.flows.demo import DEMO_OUT, or_the_demo
from crossworld.flows.executors.choosing import run_build
from crossworld.flows.executors.head_start import under_way
from crossworld.flows.executors.prefect_log import logging_a_flow
from crossworld.flows.executors.prefect_tasks import TaskExecutor
from crossworld.options import with_parameters
from crossworld.run.funnel import Funnel
from crossworld.settings import OPTIONS
from crossworld.text.counting import counted

_BUILD_PARAMETERS = {name: option.takes for name, option in OPTIONS.items()} | {"config": str}


@flow(name="build-train", persist_result=False)
@with_parameters(
    Parameter(name, Parameter.POSITIONAL_OR_KEYWORD, default=None, annotation=takes | None)
    for name, takes in _BUILD_PARAMETERS.items()
)
def build_train(*in_order: Any, **by_name: Any) -> Funnel:
    """Turn VQA items into a verified CWBench release. With no source, here or in the config, build the demo.

    The flow run fails if any item ended in an error. The release is written even so.
    """
    given = dict(zip(_BUILD_PARAMETERS, in_order, strict=False)) | by_name
    flags = {name: value for name, value in given.items() if value is not None}
    config_file = flags.pop("config", None)
    config = Path(config_file) if config_file else None
    with logging_a_flow() as log:
        if head_start := under_way():  # a command's build, which did not wait for the temporary server
            funnel = head_start.join(TaskExecutor(), log.info)
        else:
            funnel = run_build(config, or_the_demo(config, flags), TaskExecutor(), reports)
        _report(funnel, "build-train", log)
        if funnel.errors:
            raise FindingsError(f"{counted(funnel.errors, 'item')} ended in an error", funnel)
    return funnel


@flow(name="regenerate-splits", persist_result=False)
def regenerate_splits(
    run: str = str(DEMO_OUT),
    test_pairs: int | None = None,
    test_fraction: float | None = None,
    seed: int = 0,
    max_category_share: float | None = None,
    protect: list[str] | str | None = None,
    images: str | None = None,
    columns: dict[str, str] | None = None,
    keep_split: bool = False,
) -> Funnel:
    """Draw train and test anew from a run's pairs: by default a fifth for test.

    With `protect` and no size, the split stays, and only the pairs that occur in those sets leave it.
    With `keep_split` it stays too, and the review's verdicts are applied.
    """
    with logging_a_flow() as log:
        funnel = api.regenerate_splits(
            run, test_pairs, test_fraction, seed, max_category_share, protect or (), images, columns, keep_split
        )
        _report(funnel, "regenerate-splits", log)
    return funnel


@flow(name="audit-leakage", persist_result=False)
def audit_leakage(
    set: str = str(DEMO_OUT),
    against: list[str] | str | None = None,
    out: str = "outputs/audit",
    images: str | None = None,
    config: str | None = None,
    columns: dict[str, str] | None = None,
) -> Audit:
    """Look for shared photos and questions, and for shortcuts. The flow run fails if the audit does."""
    with logging_a_flow() as log:
        audit = api.audit(set, out, against or (), config, images=images, columns=columns)
        report = Path(out).resolve() / "leakage.html"
        log.info("\n".join([*audit.lines, f"Report: {report}"]))
        summary = audit_as_markdown(audit, report)
        create_markdown_artifact(summary, key="audit-leakage-summary", description=audit.verdict)
        if not audit.passed:
            raise FindingsError(audit.verdict, audit)
    return audit


class FindingsError(CrossworldError):
    """The job ran to its end, and what it found must fail the flow run."""

    def __init__(self, message: str, result: Funnel | Audit | None = None) -> None:
        super().__init__(message)
        self.result = result


def _report(funnel: Funnel, name: str, log: LoggerAdapter[Logger]) -> None:
    """Put the funnel in the flow run's log, and in an artifact."""
    log.info("\n".join(["", str(funnel), *funnel.places]))
    create_markdown_artifact(
        funnel_as_markdown(funnel), key=f"{name}-summary", description=counted(funnel.kept, "pair")
    )
