"""An audit's result, and its two files: leakage.json and leakage.html."""

import base64
from collections import Counter
from functools import cache
from pathlib import Path

from pydantic import BaseModel, computed_field

from crossworld import files, images
from crossworld.errors import ImageError
from crossworld.filters.comparison import Finding, Side, shared_photos, shared_questions
from crossworld.filters.shortcuts import Shortcuts
from crossworld.flows.report import pages
from crossworld.settings import QuestionRule

SHOWN = 200  # findings of each kind on the page; the JSON has all
_NEAR_MISSES = 40


class Comparison(BaseModel):
    left: str
    right: str
    images: tuple[int, int]
    findings: dict[str, int]  # by kind, and for photos by the worlds involved


class Audit(BaseModel):
    questions: QuestionRule
    comparisons: list[Comparison] = []
    findings: list[Finding] = []
    near_misses: list[Finding] = []  # alike to the embedding, but not the same photo by geometry
    unreadable: list[str] = []
    shortcuts: Shortcuts = Shortcuts()

    @computed_field  # type: ignore[prop-decorator]
    @property
    def passed(self) -> bool:
        return not (self.findings or self.unreadable)

    def compare(self, left: Side, right: Side) -> list[Finding]:
        """Add one comparison, and give its findings."""
        copies, near_misses = shared_photos(left, right)
        findings = [*copies, *shared_questions(left, right, self.questions)]
        counts = Counter(map(_label, findings))
        sizes = len(left.by_image), len(right.by_image)
        self.comparisons.append(Comparison(left=left.name, right=right.name, images=sizes, findings=counts))
        self.findings += findings
        self.near_misses += near_misses
        self.near_misses.sort(key=lambda miss: -(miss.evidence.similarity or 0))
        del self.near_misses[_NEAR_MISSES:]
        self.unreadable = list(dict.fromkeys([*self.unreadable, *left.unreadable, *right.unreadable]))
        return findings

    @property
    def verdict(self) -> str:
        found = f"Leaks found: {len(self.findings):,}." if self.findings else ""
        gaps = f"The audit is incomplete: {len(self.unreadable):,} rows or images cannot be read." * bool(
            self.unreadable
        )
        clean = "No leak found." if self.comparisons else "There is no test split or other set to compare with."
        return f"{found} {gaps}".strip() or clean

    @property
    def lines(self) -> list[str]:
        lines = [self.verdict]
        for one in self.comparisons:
            counts = "; ".join(f"{label}: {count:,}" for label, count in one.findings.items()) or "clean"
            lines.append(f"{one.left} ({one.images[0]:,} images) against {one.right} ({one.images[1]:,}): {counts}")
        if flagged := self.shortcuts.flagged:
            lines.append(f"Shortcuts that give a world away: {', '.join(flagged)}.")
        elif self.shortcuts.probes:
            lines.append(f"No shortcut found in {self.shortcuts.pairs:,} pairs.")
        return lines + self.unreadable[:5]

    def write(self, folder: Path) -> None:
        files.write(folder / "leakage.json", self.model_dump_json(indent=1) + "\n")
        page = pages.get_template("leakage.html").render(audit=self, shown=SHOWN, thumbnail=cache(_thumbnail))
        files.write(folder / "leakage.html", page)


def _label(finding: Finding) -> str:
    worlds = finding.left.world, finding.right.world
    return (
        "questions" if finding.kind == "question" else "photos, {} to {}".format(*worlds) if all(worlds) else "photos"
    )


def _thumbnail(path: Path) -> str:
    try:
        pixels = images.decode(images.read_bytes(path), path, longest=360, at_least=360)
    except ImageError:
        return ""
    return f"data:image/jpeg;base64,{base64.b64encode(images.to_jpeg(pixels, 65)).decode()}"
