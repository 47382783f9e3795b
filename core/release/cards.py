"""The dataset card of a release, and that of each export."""

import re
from importlib import metadata

from crossworld.release.manifest import DEFAULT_LICENCE, Manifest
from crossworld.release.reader import ReleaseReader
from crossworld.release.templating import render

CARD = "README.md"

_COCO = "the photos are from COCO and keep their own Flickr licences"
_TERMS = {
    "aokvqa": f"A-OKVQA (Schwenk et al. 2022); {_COCO}",
    "vqav2": f"VQAv2 (Goyal et al. 2017); {_COCO}",
    "okvqa": f"OK-VQA (Marino et al. 2019); {_COCO}",
    "gqa": "GQA (Hudson and Manning 2019); the photos are from COCO and Flickr and keep their own licences",
}
_SECTIONS_OF_THE_RELEASE_ALONE = "## Files\n", "## Citation\n"


def release_card(manifest: Manifest) -> str:
    return render("card.md", manifest=manifest, licence=manifest.licence, terms=_TERMS)


def export_card(release: ReleaseReader, form: str, pairs: dict[str, int], notes: list[str]) -> str:
    """The card of an export that holds so many `pairs` of each split.

    What it says of trust, models and terms is taken from the release's card as that stands. So it is right for a
    release of any version, and keeps what the release's makers added.
    """
    path = release.folder / CARD
    card = path.read_text("utf-8-sig", "replace") if path.is_file() else ""
    # Someone else's card tells of its own files anywhere, so nothing but its licence is taken.
    sections = re.split(r"^(?=## )", card, flags=re.MULTILINE)[1:] if release.manifest else []
    return render(
        f"export_{form}.md",
        pairs=pairs,
        notes=notes,
        licence=_licence_in(card),
        version=metadata.version("crossworld"),
        manifest=release.manifest,
        has_authors=bool(release.authors),
        has_qc=(release.folder / "qc.jsonl").is_file(),
        about_release="".join(one for one in sections if not one.startswith(_SECTIONS_OF_THE_RELEASE_ALONE)).strip(),
    )


def _licence_in(card: str) -> str:
    """The licence in a card's header, which may hold it alone or as a list of one."""
    header = re.match(r"---\n(.*?\n)---\n", card, re.DOTALL)
    found = header and re.search(r"^license:\s*(?:- )?['\"]?([\w.+-]+)['\"]? *\n(?! *- )", header[1], re.MULTILINE)
    return found[1] if found else DEFAULT_LICENCE
