"""The jobs as Prefect flows. Their parameters are the commands' flags."""

import re
from pathlib import Path

from prefect import flow, task
from prefect.artifacts import create_markdown_artifact
from prefect.cache_policies import NO_CACHE

from crossworld.flows import api, shards, steps
from crossworld.flows import build_train as building
from crossworld.flows import regenerate_splits as regenerating
from crossworld.flows.audit_report import Audit
from crossworld.flows.demo import DEMO_OUT, demo_flags
from crossworld.flows.funnel import Funnel
from crossworld.settings import Profile, load_settings

Texts = list[str] | str | None


@task(cache_policy=NO_CACHE, persist_result=False)  # the store is the cache, and it knows what a result depends on
def _step_task(step: str, shard: Path) -> int:
    return shards.run_step(getattr(steps, step), shard)


def _as_task(step: steps.Step, shard: Path) -> int:
    named = _step_task.with_options(name=step.__name__, task_run_name=f"{step.__name__} {shard.stem}")
    return named(step.__name__, shard)


@flow(name="build-train", persist_result=False)
def build_train(
    source: Texts = None,
    out: str | None = None,
    protect: Texts = None,
    images: str | None = None,
    profile: Profile | None = None,
    test_pairs: int | None = None,
    pairs: int | None = None,
    limit: int | None = None,
    config: str | None = None,
    seed: int | None = None,
    planner: str | None = None,
    editor: str | None = None,
    verifiers: list[str] | None = None,
    judge: str | None = None,
    drop_earlier: bool | None = None,
    columns: dict[str, str] | None = None,
) -> Funnel:
    """Turn VQA items into a verified CWBench release. With no source, here or in the config, build the demo."""
    flags = {name: value for name, value in locals().items() if value is not None and name != "config"}
    config_file = Path(config) if config else None
    if not (settings := load_settings(config_file, **flags)).source:
        # Only with the demo's items: its protected set would switch off the default test split of any others.
        settings = load_settings(config_file, **demo_flags(settings.out) | flags)
    return _with_artifact(building.build_train(settings, _as_task), "build-train")


@flow(name="regenerate-splits", persist_result=False)
def regenerate_splits(
    run: str = str(DEMO_OUT),
    test_pairs: int | None = None,
    test_fraction: float | None = None,
    seed: int = 0,
    max_category_share: float | None = None,
) -> Funnel:
    """Draw train and test anew from a run's pairs: by default a fifth for test."""
    funnel = regenerating.regenerate_splits(run, test_pairs, test_fraction, seed, max_category_share)
    return _with_artifact(funnel, "regenerate-splits")


@flow(name="audit-leakage", persist_result=False)
def audit_leakage(
    set: str = str(DEMO_OUT),
    against: Texts = None,
    out: str = "outputs/audit",
    images: str | None = None,
    config: str | None = None,
    columns: dict[str, str] | None = None,
) -> Audit:
    """Look for shared photos and questions, and for shortcuts. The flow run fails if the audit does."""
    audit = api.audit(set, out, against or (), config, images=images, columns=columns)
    lines = [f"{_plain(line)}\n" for line in (*audit.lines, f"The report is {Path(out).resolve() / 'leakage.html'}")]
    create_markdown_artifact("\n".join(lines), key="audit-leakage-summary", description=audit.verdict)
    if not audit.passed:
        raise AuditFailedError(audit)
    return audit


class AuditFailedError(Exception):
    def __init__(self, audit: Audit) -> None:
        super().__init__(audit.verdict)
        self.audit = audit


def _with_artifact(funnel: Funnel, name: str) -> Funnel:
    table = [f"| {outcome} | {count:,} | {_plain(meaning)} |" for outcome, count, meaning in funnel.rows]
    lines = ["| outcome | items | meaning |", "| --- | ---: | --- |", *table, ""]
    lines += [f"{_plain(remark)}\n" for remark in (*funnel.notes, *funnel.remarks, f"The run is in {funnel.out}")]
    create_markdown_artifact("\n".join(lines), key=f"{name}-summary", description=f"{funnel.kept:,} pairs")
    return funnel


def _plain(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|!#&])", r"\\\1", " ".join(text.split()))
