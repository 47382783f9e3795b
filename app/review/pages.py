"""The review's pages as HTML. Whatever is put into one is escaped."""

import shlex
from collections import Counter, defaultdict
from contextlib import suppress

from pydantic import ValidationError

from crossworld.app.review import listing
from crossworld.app.review.index import KEPT, PairIndex
from crossworld.app.review.listing import Listing, Sample, Step, View
from crossworld.app.review.shown import ShownPair
from crossworld.app.templating import html_templates
from crossworld.release.manifest import Manifest


def sample_page(index: PairIndex, view: View) -> str:
    sample = Sample(index)
    if step := sample.step(view.at):
        return _pair_page(index, step, tab=listing.SAMPLE, view=View(), sample=sample)
    return result_page(index, view)


def list_page(index: PairIndex, view: View) -> str:
    pairs = Listing(index, view)
    if step := pairs.step():
        return _pair_page(index, step, tab=listing.LIST, view=view, pairs=pairs)
    return _render("end.html", index, tab=listing.LIST, view=view, pairs=pairs)


def grid_page(index: PairIndex, view: View) -> str:
    pairs = Listing(index, view)
    if not pairs.entries:
        return _render("end.html", index, tab=listing.GRID, view=view, pairs=pairs)
    start = pairs.grid_start()
    tiles = [ShownPair(index, entry) for entry in pairs.entries[start : start + listing.GRID_SIZE]]
    return _render("grid.html", index, tab=listing.GRID, view=view, pairs=pairs, start=start, tiles=tiles)


def result_page(index: PairIndex, view: View) -> str:
    by_category = defaultdict[str, Counter[str | None]](Counter)
    for entry in index.sample_order:
        by_category[entry.category][index.reviews.verdict(entry.key)] += 1
    manifest = _manifest(index)
    return _render(
        "result.html",
        index,
        tab=listing.RESULT,
        view=View(),
        sample=Sample(index),
        by_category=sorted(by_category.items()),
        manifest=manifest,
        is_applied=index.is_applied(manifest.review if manifest else None),
        folder=shlex.quote(str(index.run.folder)),
    )


def _pair_page(index: PairIndex, step: Step, **context: object) -> str:
    upcoming = ShownPair(index, step.upcoming) if step.upcoming else None
    return _render("pair.html", index, step=step, pair=ShownPair(index, step.entry), upcoming=upcoming, **context)


def _render(template: str, index: PairIndex, **context: object) -> str:
    return _templates.get_template(template).render(index=index, record=index.record(), **context)


def _manifest(index: PairIndex) -> Manifest | None:
    """The release's manifest, unless a build is swapping it at this moment."""
    with suppress(OSError, ValidationError):
        return Manifest.read(index.run.release)
    return None


def _style(values: dict[str, float]) -> str:
    """Numbers as CSS variables."""
    return "".join(f"--{name}:{value:.5f};" for name, value in values.items())


def _without_worlds(meaning: str) -> str:
    """A reason's meaning in the page's words, in which A and B name only options."""
    return meaning.replace("world A", "the original").replace("world B", "the edited picture")


_templates = html_templates(__package__)
_templates.filters |= {"style": _style, "without_worlds": _without_worlds}
_templates.globals |= {"KEPT": KEPT, "listing": listing}
