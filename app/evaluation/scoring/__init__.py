"""Scoring one model, or two side by side, on a release's test split."""

from collections.abc import Sequence
from pathlib import Path

from crossworld.app.evaluation.scoring.answering import predict
from crossworld.app.evaluation.scoring.cwpa import Score, compare, figures_of, mark, score_replies
from crossworld.app.evaluation.scoring.predictions import FAILED, Predictions
from crossworld.config import model_settings
from crossworld.errors import InputError
from crossworld.models.finding import resolve
from crossworld.models.freeing import freeing_models
from crossworld.models.model import family_in
from crossworld.models.roles import STUDENT
from crossworld.pairs import Pair
from crossworld.release.manifest import Manifest
from crossworld.release.reader import ReleaseReader
from crossworld.run.store import Store

OneOrMore = Path | str | Sequence[Path | str]

# The roles whose models decide which pairs are kept: what to call each, and what that does to its score.
_CHOOSERS = {
    "verifier": ("one of this release's verifiers", "in its favour"),
    STUDENT: ("the model that this release was chosen to be hard for", "against it"),
}


@freeing_models()
def score(
    release: Path | str,
    predictions: OneOrMore = (),
    model: OneOrMore = (),
    out: Path | str = "outputs/score",
    max_tokens: int = 512,
) -> Score:
    """Score saved predictions or a model. Given two, compare the first with the second; files come before models."""
    paths = [predictions] if isinstance(predictions, Path | str) else predictions
    names = [model] if isinstance(model, Path | str) else model
    if not 1 <= len(paths) + len(names) <= 2:
        raise InputError("Give --predictions or --model: one to score, or two in all to compare.")
    reader = ReleaseReader(Path(release)).sound()
    if not (pairs := reader.pairs_in("test")):
        raise InputError(f"{release} has no test split.")
    all_predictions = [Predictions.read(Path(path), pairs, reader.question_ids) for path in paths]
    scores = [_score(one, pairs, reader.manifest) for one in all_predictions]
    for vlm in [resolve("--model", model_settings(name)) for name in names]:
        made = predict(vlm, pairs, Store.in_results(Path(out)), max_tokens)
        path = Path(out) / f"{Path(release).resolve().name}-{vlm.file_name}.jsonl"
        made.write(path, pairs)
        all_predictions.append(made)
        scores.append(_score(made, pairs, reader.manifest))
        scores[-1].notes.append(f"The replies of {vlm.name} are in {path}")
    if len(scores) == 2:
        first, second = (mark(pairs, one.replies) for one in all_predictions)
        if first.keys().isdisjoint(second):
            raise InputError(f"{scores[0].name} and {scores[1].name} answered no pair in common.")
        scores[0].versus = scores[1]
        scores[0].difference = compare(first, second)
    return scores[0]


def _score(predictions: Predictions, pairs: list[Pair], manifest: Manifest | None) -> Score:
    result = score_replies(pairs, predictions.replies)
    result.name = predictions.name
    without_image = {key: text for key, text in predictions.no_image.items() if not text.startswith(FAILED)}
    if marks := mark(pairs, without_image):
        result.no_image = figures_of(marks)
    if manifest and (warning := _bias_warning(predictions, manifest)):
        result.notes.append(warning)
    return result


def _bias_warning(predictions: Predictions, manifest: Manifest) -> str | None:
    """Warn if the model, or a relative, chose the pairs: a verifier by getting them right, or another by failing."""
    name = predictions.name
    choosers = [(model, *_CHOOSERS[model.role]) for model in manifest.models if model.role in _CHOOSERS]
    for model, role, effect in choosers:
        if model.revision == predictions.revision or model.name.rpartition("/")[2].lower() in name.lower():
            return f"{name} was {role}, so the set is biased {effect}. Do not rank it on this score."
    for model, role, effect in choosers:
        if family_in(model.name) == family_in(name):
            return f"{name} seems related to {model.name}, {role}, so the set may be biased {effect}."
    return None
