"""The closing count: how many items each reason cost, and what a pilot promises."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path

from pydantic import BaseModel, Field

from crossworld.reasons import ERRORS, Reason
from crossworld.records import Case
from crossworld.run.advice import Advice
from crossworld.run.breakdown import Breakdown
from crossworld.run.departures import Departure
from crossworld.run.pilot import Forecast as Forecast
from crossworld.run.pilot import duration, time_table, yield_tables
from crossworld.run.quotas import QuotaResult

_SHOWN_ERRORS = 5
_SHOWN_LOSSES = 6


class Funnel(BaseModel):
    out: Path
    items: int = 0
    variants: int = 0  # further pairs that were tried for those items
    train: int = 0
    test: int = 0
    lost: dict[Reason | str, int] = {}
    meanings: dict[Reason | str, str] = {}
    commonest: dict[Reason | str, str] = {}  # the detail that most of a reason's items share, if they do
    first_errors: list[str] = []
    by_attempt: dict[int, int] = {}
    seconds: float = 0
    forecast: Forecast | None = None
    quotas: list[QuotaResult] = []
    breakdown: Breakdown = Field(default_factory=Breakdown)
    advice: list[Advice] = []
    notes: list[str] = []  # about this command, so they stay out of the report, which a rerun must not change
    departures: list[Departure] = []  # likewise
    inputs: list[str] = []  # likewise: the sources and protected sets
    spared: list[str] = []  # likewise: a filter's errors on pairs that stay in the release even so
    audit: list[str] = []

    def __str__(self) -> str:
        rows = [f"{name:<26}{count:>9,}  {meaning}" for name, count, meaning in self.rows]
        return "\n\n".join(filter(None, ["\n".join(rows), *self.findings, "\n".join([*self.notes, *self.remarks])]))

    @classmethod
    def of(cls, cases: Iterable[Case], out: Path) -> "Funnel":
        funnel = cls(out=out)
        details: dict[Reason | str, Counter[str]] = defaultdict(Counter)
        attempts: Counter[int] = Counter()
        for case in cases:
            funnel.items += case.variant == 1
            funnel.variants += case.variant > 1
            funnel.breakdown.add(case)
            funnel.seconds += case.seconds
            if case.stop:
                details[case.stop.reason][case.stop.detail] += 1
                funnel.meanings.setdefault(case.stop.reason, case.stop.meaning)
                if case.outcome == "error" and len(funnel.first_errors) < _SHOWN_ERRORS:
                    where = f"{case.origin}: " if case.stop.part and case.origin not in case.stop.detail else ""
                    funnel.first_errors.append(where + case.stop.detail)
            else:
                attempts[case.attempt.number] += 1
                funnel.train += case.split == "train"
                funnel.test += case.split == "test"
        funnel.breakdown.finish()
        funnel.by_attempt = dict(sorted(attempts.items()))
        built_in = [reason for reason in Reason if reason in details]
        for reason in [*built_in, *sorted(details.keys() - built_in)]:
            funnel.lost[reason] = details[reason].total()
            [(detail, count)] = details[reason].most_common(1)
            if detail and count > max(1, funnel.lost[reason] / 2):
                funnel.commonest[reason] = detail
        return funnel

    @property
    def kept(self) -> int:
        return sum(self.by_attempt.values())

    @property
    def errors(self) -> int:
        return len(self.spared) + sum(count for reason, count in self.lost.items() if reason in ERRORS)

    @property
    def rows(self) -> list[tuple[str, int, str]]:
        """Name, count and meaning, from the items read down to the pairs kept."""
        lost = []
        for reason, count in self.lost.items():
            mostly = f" (mostly: {self.commonest[reason]})" if reason in self.commonest else ""
            lost.append((str(reason), count, self.meanings[reason] + mostly))
        attempts = ", ".join(f"{count:,} on attempt {number}" for number, count in self.by_attempt.items())
        kept = f"{self.train:,} train, {self.test:,} test"
        if attempts:
            kept += f"; {attempts}"
        read = [("read", self.items, "source items")]
        if self.variants:
            read.append(("variants", self.variants, "further pairs tried for those items"))
        return [*read, *lost, ("kept", self.kept, kept)]

    @property
    def places(self) -> list[str]:
        return [f"Release: {self.out / 'release'}", f"Report:  {self.out / 'reports/index.html'}"]

    @property
    def findings(self) -> list[str]:
        """The paragraphs that tell what to change: all for a pilot, and the advice for a run that fell short."""
        paragraphs: list[str] = []
        if self.forecast:
            paragraphs += map(str, yield_tables(self.breakdown, self.forecast))
            paragraphs.append("\n".join(self._losses_and_time()))
        if self.advice and (self.forecast or not self.kept or any(quota.shortfall for quota in self.quotas)):
            paragraphs.append("\n".join(["What to change:", *(f"- {one}" for one in self.advice)]))
        return list(filter(None, paragraphs))

    def _losses_and_time(self) -> list[str]:
        lines = []
        if losses := [f"{reason} {loss.times:,}" for reason, loss in self.breakdown.losses.items()]:
            more = f", and {len(losses) - _SHOWN_LOSSES} more in the report" if losses[_SHOWN_LOSSES:] else ""
            lines.append(f"Losses over all attempts: {', '.join(losses[:_SHOWN_LOSSES])}{more}.")
        if steps := [f"{step} {share}" for step, _, share in time_table(self.breakdown).rows if share != "0%"]:
            lines.append(f"Time: {duration(self.seconds)}, of which {', '.join(steps)}.")
        return lines

    @property
    def outlook(self) -> str:
        """The forecast as a sentence."""
        if not self.forecast:
            return ""
        return f"{self.forecast} That is with no quota." if Reason.QUOTA_FULL in self.lost else str(self.forecast)

    @property
    def error_lines(self) -> list[str]:
        if not self.errors:
            return []
        heading = f"{self.errors:,} of the items ended in an error, and the next run takes them up again:"
        return [heading, *[*self.first_errors, *self.spared][:_SHOWN_ERRORS]]

    @property
    def remarks(self) -> list[str]:
        return list(filter(None, [*self.audit, *map(str, self.quotas), self.outlook, *self.error_lines]))
