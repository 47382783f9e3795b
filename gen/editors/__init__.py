"""Editors, and which of them runs a model: the one that its `use` names, or else the one for its architecture."""

import pkgutil
import re
from dataclasses import dataclass

from crossworld.gen.editors.base import Editor
from crossworld.models.model import ENDPOINT, Model


@dataclass(frozen=True)
class Kind:
    """What can be known of an editor without importing it, and so without importing torch."""

    use: str
    architectures: str  # a pattern for those that it is the default for
    editor: str  # its class, under `crossworld.gen`
    version: int = 1  # part of the store's keys: raise it when the editor would give other pixels
    windowed: bool = True
    may_stamp: bool = False
    retouches: bool = False  # it carries out the colour rules' plans on the photo's own pixels, and no others
    takes_mask: bool = False  # so the plan's regions shape its pixels
    inpaints: bool = False  # it takes a mask and a description, where the others take an instruction

    def open(self, model: Model) -> Editor:
        """Load the model."""
        return pkgutil.resolve_name(f"crossworld.gen.{self.editor}")(model)


_DIFFUSION = "editors.diffusion:DiffusionEditor"
KINDS = (
    Kind("served", ENDPOINT, "editors.served:ServedEditor", may_stamp=True),
    Kind("recolour", r"sam2\w*", "recolour.editor:RecolourEditor", version=2, windowed=False, retouches=True),
    Kind("klein", "Flux2KleinPipeline", "editors.klein:KleinEditor"),
    Kind("diffusion", "(FluxKontext|QwenImageEdit|QwenImageEditPlus)Pipeline", _DIFFUSION, version=2),
    Kind("diffusion", r"\w*(Kontext|Edit|Klein)Inpaint\w*Pipeline", _DIFFUSION, takes_mask=True),
    Kind("inpaint", r"\w*(Inpaint|Fill)\w*Pipeline", _DIFFUSION, takes_mask=True, inpaints=True),
    Kind("diffusion", r"\w+Pipeline", _DIFFUSION),
)


def kind_of(model: Model) -> Kind:
    if part := model.settings.part:
        part.must_define(Editor, "edit", "edit_batch")
        own = part.as_a(Editor)
        return Kind("", "", "editors.own:OwnEditor", windowed=own.windowed, may_stamp=True, inpaints=own.inpaints)
    use = model.settings.use
    kinds = [kind for kind in KINDS if use in (None, kind.use)]
    if not kinds:
        names = ", ".join(dict.fromkeys(kind.use for kind in KINDS))
        raise model.failure(f'`use` must be one of {names}, or a class of yours, as in "mine.py:MyEditor"')
    if use and (use == "served") != model.is_served:
        raise model.failure("`use` is `served` for a URL, and only for a URL")
    for kind in kinds:
        if re.fullmatch(kind.architectures, model.architecture):
            return kind
    if use:
        return kinds[-1]
    raise model.failure(f"it is a {model.architecture} model, and an editor is a diffusers pipeline, SAM 2 or a URL")
