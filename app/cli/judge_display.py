"""What the commands under `crossworld judge` print."""

from crossworld.app.cli.display import print_lines, print_table
from crossworld.app.evaluation.judge.pairs import PairsReport
from crossworld.app.evaluation.scoring.rewardbench import GROUPS, RewardBenchScore
from crossworld.app.evaluation.scoring.wildvision import WildVisionScore
from crossworld.text.counting import counted


def print_pairs(report: PairsReport) -> None:
    print_table(["accepted", *report.rules], [[label, *rates] for label, rates in report.rows])
    rows = [[name, own.recall, own.false_accepts] for name, own in report.categories.items()]
    print_table(["all checks, by category", "recall", "false accepts"], rows)
    leans = [[name, own.yes_lean or "-", own.order_dependence] for name, own in report.verifiers.items()]
    print_table(["verifier", "odds of yes (1 is fair)", "answer depends on the order"], leans)
    tuning, checks = report.tuning, report.tuning.checks
    halves = []
    for name, half in (("tuned on", tuning.tuned), ("tested on", tuning.tested)):
        precision = f"{half.precision or '-'} (at least {half.precision_at_least:g})"
        halves.append([name, half.photos, half.recall, half.false_accepts, precision])
    print_table(["", "photos", "recall", "false accepts", "precision"], halves)
    best = f"margin {checks.margin:g}, min_shift {checks.min_shift:g} and max_yes_lean {checks.max_yes_lean:g}"
    outcome = (
        f"reached with {best}" if tuning.reached else f"not reached; the best were {best}. No settings were written"
    )
    print_lines(
        f"If {tuning.good_share:g}% of edits are good, a precision of {tuning.wanted:g}% is {outcome}.",
        f"An item whose {report.attempts} attempts are all bad still ships: {report.per_item}.",
        *report.notes,
    )


def print_rewardbench(score: RewardBenchScore) -> None:
    both = score.official, score.strict
    rows: list[list[object]] = [[group, *(one.groups[group] for one in both)] for group in GROUPS]
    rows.append(["pooled", *(one.pooled for one in both)])
    rows.append(["macro", *("-" if one.macro is None else f"{one.macro:.1f}%" for one in both)])
    print_table(["accuracy", "official", "strict"], rows)
    print_lines(
        f"Of {counted(score.rows, 'row')}, {score.ties + score.unreadable:,} left the official denominator: "
        f"{score.ties:,} with no majority and {score.unreadable:,} unreadable. The strict score counts them wrong.",
        *score.notes,
    )


def print_wildvision(score: WildVisionScore) -> None:
    print_table([name.replace("_", " ") for name in score.verdicts], [list(score.verdicts.values())])
    low, high = score.reward_interval
    gaps = {
        "Counted as a tie, with no single verdict": score.no_verdict,
        "Left out, with no reference": score.no_reference,
        "Left out, with nothing saved": score.no_answer,
    }
    print_lines(
        f"Reward: {score.reward:.1f} ({low:.1f} to {high:.1f}) over {counted(score.rows, 'row')}.",
        f"Win rate: {score.win_rate}.",
        *(f"{why}: {counted(len(ids), 'row')}, such as {', '.join(ids[:3])}." for why, ids in gaps.items() if ids),
        *score.notes,
    )
