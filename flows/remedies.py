"""What to do about a failed audit, with the command that does it."""

import shlex
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from crossworld.filters.leakage.audit import Audit, Remedy
from crossworld.release.rows import image_names
from crossworld.run import remembered
from crossworld.run.folder import Run
from crossworld.settings import Settings


def remedies(audit: Audit, settings: Settings, release: Path | None, against: Sequence[Path]) -> list[Remedy]:
    """`against` holds the sets to keep out, if anything leaks into one."""
    found = []
    if audit.unreadable:
        found.append(Remedy(text="Put back what cannot be read, or say where the images are with `--images`."))
    if not audit.findings:
        return found
    protect = _flags_to_protect(against, settings)
    if not release:
        text = "A build leaves out every item that occurs in a protected set:"
        return [*found, _remedy(text, "build-train", settings.source[0], "--out", "RUN", *protect)]
    run = Run(release.parent)
    if release != run.release or not (run.folder / remembered.STATE).is_file():
        text = (
            "This release lies in no run, so no command changes it. Clean the run that made it with "
            "`crossworld regenerate-splits --protect`, or remove the rows that leakage.json names under `findings`."
        )
        return [*found, Remedy(text=text)]
    return found + _for_a_run(audit, settings, run, protect)


def _for_a_run(audit: Audit, settings: Settings, run: Run, protect: list[object]) -> list[Remedy]:
    found = []
    rule = run.state().leakage.questions
    if rule != audit.questions and any(finding.kind == "question" for finding in audit.findings):
        text = (
            f'The run was built with `leakage.questions` set to "{rule}", and this audit used "{audit.questions}". '
            "Give both the same `--config`, as a run is cleaned by its own rule."
        )
        found.append(Remedy(text=text))
    if protect and settings.readers:
        text = "Only a build can use your readers. Run the run's `crossworld build-train` again, with these flags too:"
        return [*found, Remedy(text=f"{text} `{shlex.join(map(str, protect))}`")]

    return [*found, _new_release(audit, run, protect)]


def _new_release(audit: Audit, run: Run, protect: list[object]) -> Remedy:
    """The request to `regenerate-splits` that leaves no leak, and changes the least."""
    found = {Path(finding.left.image).name for finding in audit.findings if finding.left.image}
    pairs, leaking = Counter[str](), Counter[str]()  # by split
    for case in run.cases():
        if case.split:
            pairs[case.split] += 1
            leaking[case.split] += any(Path(name).name in found for name in image_names(case))
    command = "regenerate-splits", run.folder
    if audit.has_split and audit.comparisons[0].findings:  # train against test
        text = "Draw a new split, in which no pair leaks. A model trained on this release may have seen its test pairs:"
        return _remedy(text, *command, "--test-pairs", pairs["test"], *protect)
    if leaking == pairs:
        return Remedy(text="Every pair leaks. If a set is this run's own source or copy, audit without it.")
    if leaking["test"] == pairs["test"] > 0:
        size = max(1, round((pairs - leaking).total() * pairs["test"] / pairs.total()))
        text = (
            "Every test pair leaks. If a set is a copy of this test split, audit without it. "
            "Otherwise take out what leaks, and draw a new split from the rest:"
        )
        return _remedy(text, *command, "--test-pairs", size, *protect)
    text = (
        f"Take out the pairs that leak, {leaking['train']:,} of train and {leaking['test']:,} of test. "
        "The others keep their sides, and later builds stay clean:"
    )
    return _remedy(text, *command, *protect)


def _flags_to_protect(against: Sequence[Path], settings: Settings) -> list[object]:
    if not against:
        return []
    flags: list[object] = ["--images", settings.images] if settings.images else []
    for ours, theirs in settings.columns.items():
        flags += ["--column", f"{ours}={theirs}"]
    return [*flags, "--protect", *against]


def _remedy(text: str, *words: object) -> Remedy:
    return Remedy(text=text, command=shlex.join(["crossworld", *map(str, words)]))
