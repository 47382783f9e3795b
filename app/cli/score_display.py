"""What `score` prints."""

from collections.abc import Iterator

from crossworld.app.cli.display import print_lines, print_table
from crossworld.app.evaluation.scoring.cwpa import Figures, Score
from crossworld.text.counting import counted

_FIGURES = {"accuracy_a": "accuracy A", "accuracy_b": "accuracy B", "cwpa": "CWPA", "cwfr": "CWFR"}


def print_score(score: Score) -> None:
    notes = ["In percent, with 95% intervals over source items."]
    for one in filter(None, (score, score.versus)):
        rows = {"all": one, "all, as read": one.as_read, **one.categories, "with no image": one.no_image}
        shown = [_row(label, figures) for label, figures in rows.items() if figures]
        print_table([one.name, "pairs", *_FIGURES.values()], shown)
        notes += [f"{one.name}: {caveat}" for caveat in _caveats(one)] + one.notes
    if gap := score.difference:
        p_values = ["p (McNemar)", "", *(gap.p_values[name] for name in _FIGURES)]
        print_table(["paired", "pairs", *_FIGURES.values()], [_row("first less second", gap), p_values])
    print_lines(*notes)


def _caveats(score: Score) -> Iterator[str]:
    if score.read_differently:
        yield (
            f"a person would read {counted(score.read_differently, 'reply', 'replies')} otherwise than the official "
            'rule does, which gives the row "as read". All other figures are official.'
        )
    if score.no_letter or score.failed:
        replies = counted(score.no_letter, "reply", "replies")
        yield f"{replies} with no letter and {counted(score.failed, 'error')} count as wrong."
    if score.left_out:
        lacking = counted(len(score.left_out), "pair lacks a reply and is", "pairs lack a reply and are")
        yield f"{lacking} left out, such as {score.left_out[0]}."


def _row(label: str, figures: Figures) -> list[object]:
    cells = ("{:.2f} ({:.0f} to {:.0f})".format(getattr(figures, name), *figures.intervals[name]) for name in _FIGURES)
    return [label, f"{figures.pairs:,}", *cells]
