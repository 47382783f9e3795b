"""Pairs whose outcome is known: from a release, from supplied edits with `expect`, or from a run's reviews."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from crossworld.errors import ImageError, InputError
from crossworld.filters.pixels import pixel_verdict
from crossworld.flows.build.intake import case_of
from crossworld.flows.build.steps import Steps
from crossworld.imaging import images
from crossworld.imaging.photos import Photo
from crossworld.imaging.viewport import without_padding
from crossworld.pairs import Pair
from crossworld.records import Case, Category, Item
from crossworld.release.loading import load_release
from crossworld.release.reader import ReleaseReader, find_release
from crossworld.run.folder import Run
from crossworld.run.reviews import Reviews
from crossworld.run.store import Blob, Store
from crossworld.sources import Reading, places
from crossworld.sources.cells import text_of
from crossworld.sources.files import sound_records

TRUE, KNOWN_BAD = "true", "known_bad"
_OUTCOMES = dict.fromkeys(("keep", "kept", "accept", "accepted", "true", "yes"), TRUE)
_OUTCOMES |= dict.fromkeys(("reject", "rejected", "false", "no"), KNOWN_BAD)


@dataclass
class Sample:
    case: Case  # ready to be verified; without a `change` it is no local edit, and the pixel gates do not apply
    kind: str
    photo: int = 0  # shared by the samples from one photo or a near copy of it


def read_labelled(path: Path, steps: Steps) -> list[Sample]:
    if (path / "run.json").is_file():
        samples = list(_reviewed(Run(path), steps))
    elif release := find_release(path):
        samples = _finished([pair for pair in ReleaseReader(release).sound().pairs if pair.answer_b], path, steps)
    elif _is_test_split(path):
        samples = _finished(load_release(path.parent, "test"), path, steps)
    else:
        samples = _supplied(path, steps)
    if not samples:
        raise InputError(f"{path} holds no labelled pairs. For a run, `crossworld review` makes them.")
    return samples


def compose_supplied(cases: list[Case], steps: Steps) -> None:
    """Take supplied edits through the build's own steps, up to verify."""
    steps.make_plans(cases)
    steps.compose(cases)
    if broken := next((case.stop for case in cases if case.stop and case.outcome == "error"), None):
        raise InputError(broken.detail)


def as_world(photo: Photo, store: Store) -> Blob:
    """Store a picture on the canvas. One that is on it already keeps its bytes."""
    data = photo.read()
    pixels = images.decode(data, photo.path)
    return store.put(data if images.is_canvas(data) else images.to_jpeg(images.to_canvas(pixels)), ".jpg")


def _is_test_split(path: Path) -> bool:
    return path.name == "test.jsonl" and "pair_id" in next(sound_records(path), ("", {}))[1]


def _supplied(path: Path, steps: Steps) -> list[Sample]:
    reading = Reading(steps.settings.images, steps.settings.columns, steps.store.keep_source_image)
    records = (one for file in places.data_files(places.local(path)) for one in sound_records(file, "expect"))
    samples = []
    for (place, record), row in zip(records, reading.source(path), strict=False):
        said = text_of(record["expect"], "expect")
        if not (kind := _OUTCOMES.get(said.lower().partition(":")[0].strip())):
            raise InputError(f"{place}: `expect` must be keep or reject, or reject: why. It is {said!r:.60}")
        case = case_of(0, row)
        if case.stop:
            raise InputError(case.stop.detail)
        if not case.supplied:
            raise InputError(f"{place}: it has no `edited_image`")
        samples.append(Sample(case, kind))
    cases = [sample.case for sample in samples]
    steps.lay_world_a(cases)
    steps.choose_options(cases)
    compose_supplied(cases, steps)
    return samples


def _finished(pairs: list[Pair], path: Path, steps: Steps) -> list[Sample]:
    """Samples from a release's pairs. They are judged on their own pixels, and compose only measures them."""
    cases = []
    for pair in pairs:
        old, new, origin = pair.option(pair.answer_a), pair.option(pair.answer_b), f"{path.name}, pair {pair.id}"
        if not (old and new):
            raise InputError(f"{origin}: the options in its query cannot be made out")
        texts = {"question": pair.question, "answer": old, "edited_answer": new, "data_source": path.name}
        try:
            photo, edit = _unpadded(Photo.at(pair.image_a), Photo.at(pair.image_b), steps.store)
        except ImageError as error:
            raise InputError(f"{origin}: {error}") from None
        item = Item.model_validate(texts | {"image": photo.path, "edited_image": edit.path})
        digests = {"photo": photo.digest, "supplied": edit.digest}
        cases.append(Case(id=pair.id, number=0, origin=origin, item=item, options=pair.options, **digests))
    steps.lay_world_a(cases)
    compose_supplied(cases, steps)
    for case, pair in zip(cases, pairs, strict=True):
        if pair.category in set(Category):
            case.attempt.plan = case.plan.model_copy(update={"category": Category(pair.category or "")})
        if case.stop or pixel_verdict(case, steps.settings.checks):
            case.attempt.change = None
        case.stop = case.attempt.stop = None
        case.world_a = as_world(Photo.at(pair.image_a), steps.store)
        case.attempt.world_b = as_world(Photo.at(pair.image_b), steps.store)
    return [Sample(case, TRUE) for case in cases]


def _unpadded(world_a: Photo, world_b: Photo, store: Store) -> list[Photo]:
    """Both worlds without the padding that they share, so that they are measured and shown as in a build."""
    photo, edit = (without_padding(world.load()) for world in (world_a, world_b))
    if photo.shape != edit.shape or not all(images.is_canvas(world.read()) for world in (world_a, world_b)):
        return [world_a, world_b]
    return [Photo.at(store.path(store.put(images.to_png(pixels), ".png"))) for pixels in (photo, edit)]


def _reviewed(run: Run, steps: Steps) -> Iterator[Sample]:
    """A sample for each of a run's pairs that has a review, with its scores wiped."""
    run.state()  # refuses a format that is too new
    reviews, theirs = Reviews(run.reviews), Store(run.store)
    for case in run.cases():
        if (shown := case.shown) and (verdict := reviews.verdict(case.pair_key)):
            case.world_a = as_world(Photo.at(theirs.path(case.world_a)), steps.store)
            world_b = as_world(Photo.at(theirs.path(shown.world_b)), steps.store)
            case.attempts = [shown.model_copy(update={"world_b": world_b, "edit": None, "scores": {}, "stop": None})]
            case.scores, case.verified = {}, False
            case.stop = case.split = None
            case.supplied = world_b
            yield Sample(case, _OUTCOMES[verdict])
