"""Scoring a model on a release's test split."""

from pathlib import Path

from crossworld.errors import InputError
from crossworld.release.pairs import pairs_of
from crossworld.release.reader import ReleaseReader
from crossworld.scoring.cwpa import Score, score_replies
from crossworld.scoring.predictions import read_predictions


def score(release: Path | str, predictions: Path | str) -> Score:
    reader = ReleaseReader(Path(release)).sound()
    if not (pairs := [pair for pair in pairs_of(reader) if pair.split == "test"]):
        raise InputError(f"{release} has no test split.")
    replies = read_predictions(Path(predictions), pairs, reader.question_ids)
    if not any((pair.id, "A") in replies and (pair.id, "B") in replies for pair in pairs):
        raise InputError(f"{predictions} has replies for both members of no pair.")
    return score_replies(pairs, replies)
