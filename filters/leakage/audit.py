"""An audit's result, as leakage.json holds it."""

from collections import Counter, defaultdict
from typing import Literal

from pydantic import BaseModel, Field, computed_field, field_serializer

from crossworld.filters.leakage.comparison import Entry, Finding, Side, shared_photos, shared_questions
from crossworld.filters.leakage.shortcuts import Shortcuts
from crossworld.reasons import is_empty
from crossworld.settings import QuestionRule
from crossworld.text.counting import counted

_NEAR_MISSES = 40


class Comparison(BaseModel):
    left: str
    right: str
    images: tuple[int, int]
    questions: tuple[int, int] = (0, 0)  # the two worlds of a pair have one
    findings: dict[str, int]  # by kind, and for photos by the worlds involved
    reviewed_out: int = Field(0, exclude_if=is_empty)  # pairs on the right that do not ship, but may be accepted again

    def __str__(self) -> str:
        counts = "; ".join(f"{label}: {count:,}" for label, count in self.findings.items()) or "clean"
        right = f"{self.images[1]:,}"
        if self.reviewed_out:
            right += f", including those of {counted(self.reviewed_out, 'pair')} that a review took out"
        return f"{self.left} ({counted(self.images[0], 'image')}) against {self.right} ({right}): {counts}"


class Group(BaseModel):
    """The rows of both sets that share one picture, or one question."""

    kind: Literal["image", "question"]
    left: list[Entry]
    right: list[Entry]
    example: Finding = Field(exclude=True)

    @field_serializer("left", "right")
    def _where(self, entries: list[Entry]) -> list[dict[str, str | None]]:
        return [{"id": entry.id, "image": entry.image, "row": entry.row} for entry in entries]


class Remedy(BaseModel):
    text: str  # flags and settings stand in backticks
    command: str | None = None


class Audit(BaseModel):
    questions: QuestionRule
    has_split: bool = False  # train was compared with test
    against: list[str] = []  # the other sets' names
    test_in_protected: int = 0  # test pairs that a build left in place, although a protected set holds them
    comparisons: list[Comparison] = []
    findings: list[Finding] = []
    groups: list[Group] = []
    near_misses: list[Finding] = []  # alike to the embedding, but not the same on a close look
    unreadable: list[str] = []
    shortcuts: Shortcuts = Shortcuts()
    remedies: list[Remedy] = []

    @computed_field  # type: ignore[prop-decorator]
    @property
    def passed(self) -> bool:
        return not (self.findings or self.unreadable)

    def compare(self, left: Side, right: Side) -> list[Finding]:
        """Add one comparison, and give its findings."""
        copies, near_misses = shared_photos(left, right)
        findings = [*copies, *shared_questions(left, right, self.questions)]
        questions = {finding.left.unit: finding for finding in findings if finding.kind == "question"}
        counts = Counter(map(_label, [*copies, *questions.values()]))
        sizes = len(left.by_image), len(right.by_image)
        asked = _count_questions(left), _count_questions(right)
        self.comparisons.append(
            Comparison(left=left.name, right=right.name, images=sizes, questions=asked, findings=counts)
        )
        self.findings += findings
        self.groups += _groups(findings)
        # One for each photo on the right, or the saves of one picture would fill the list.
        self.near_misses += {miss.right.path: miss for miss in sorted(near_misses, key=_similarity)}.values()
        self.near_misses.sort(key=_similarity, reverse=True)
        del self.near_misses[_NEAR_MISSES:]
        self.unreadable = list(dict.fromkeys([*self.unreadable, *left.unreadable, *right.unreadable]))
        return findings

    @property
    def verdict(self) -> str:
        problems = []
        if self.findings:
            leaking = {finding.left.unit for finding in self.findings}
            noun = "pair" if all(finding.left.world for finding in self.findings) else "row"
            problems.append(f"Leaks found in {counted(len(leaking), noun)}.")
        if self.unreadable:
            unreadable = counted(len(self.unreadable), "row or image", "rows or images")
            problems.append(f"The audit is incomplete: {unreadable} cannot be read.")
        if problems:
            return " ".join(problems)
        return "No leak found." if self.comparisons else "There is no test split or other set to compare with."

    @property
    def lines(self) -> list[str]:
        lines = [self.verdict, *map(str, self.comparisons)]
        if flagged := self.shortcuts.flagged:
            lines.append(
                f"Shortcuts, which are no leaks and fail no audit: {', '.join(flagged)}. "
                "A model could use them in place of the evidence; leakage.html says what to do."
            )
        elif self.shortcuts.probes:
            lines.append(f"No shortcut found in {self.shortcuts.pairs:,} pairs.")
        lines += self.unreadable[:5]
        for remedy in self.remedies:
            lines += [remedy.text, f"  {remedy.command}"] if remedy.command else [remedy.text]
        return lines


def _count_questions(side: Side) -> int:
    return len({entry.unit for entry in side.entries if entry.question})


def _groups(findings: list[Finding]) -> list[Group]:
    """Group the findings by what they found on the right, the largest group first."""
    by_right = defaultdict(list)
    for finding in findings:
        first = (finding.saves or [finding.right])[0]
        by_right[finding.kind, first.row, first.path].append(finding)
    groups = []
    for own in by_right.values():
        example = own[0]
        left = {(one.left.row, one.left.path): one.left for one in own}
        right = example.saves or [example.right]
        groups.append(Group(kind=example.kind, left=list(left.values()), right=list(right), example=example))
    return sorted(groups, key=lambda group: -len(group.left) - len(group.right))


def _similarity(finding: Finding) -> float:
    return finding.evidence.similarity or 0


def _label(finding: Finding) -> str:
    if finding.kind == "question":
        return "questions"
    ours, theirs = finding.left.world, finding.right.world
    return f"photos, {ours} to {theirs}" if ours and theirs else "photos"
