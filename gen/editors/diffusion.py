"""Any diffusers pipeline that edits a picture by instruction."""

import inspect
from collections.abc import Iterator, Sequence
from typing import Any

import diffusers
import numpy as np
import torch
from PIL import Image

from crossworld.device import DEVICE, dtype_of, memory
from crossworld.gen.editors.base import Editor, Job
from crossworld.geometry import CANVAS, Size
from crossworld.images import Pixels
from crossworld.models import Model
from crossworld.parallel import threaded_map
from crossworld.reasons import Reason, Stop

diffusers.logging.set_verbosity_error()
diffusers.logging.disable_progress_bar()

NAN_IN_EDIT = Stop(reason=Reason.BLANK_EDIT, detail="the editor's output holds NaN; try dtype bfloat16 or float32")

# Without a negative prompt, these silently run with no guidance.
_QWEN = {"num_inference_steps": 40, "true_cfg_scale": 4.0, "negative_prompt": " "}
_CALL_OPTIONS: dict[str, dict[str, Any]] = {
    "QwenImageEditPipeline": _QWEN,
    "QwenImageEditPlusPipeline": _QWEN,
    "FluxKontextPipeline": {"guidance_scale": 2.5, "_auto_resize": False},
}
_DISTILLED = {"num_inference_steps": 4, "guidance_scale": 1.0}  # the pipeline's default is 50 steps even then
# These scale their input to a megapixel, and zoom the picture if asked for any other size.
_MEGAPIXEL = {"QwenImageEditPipeline", "QwenImageEditPlusPipeline", "FluxKontextPipeline"}


def load_pipeline(model: Model) -> Any:
    pipeline = diffusers.DiffusionPipeline.from_pretrained(**model.location, dtype=dtype_of(model))
    pipeline.set_progress_bar_config(disable=True)
    return pipeline.to(DEVICE)


def call_options(pipeline: Any, model: Model) -> dict[str, Any]:
    defaults = _DISTILLED if pipeline.config.get("is_distilled") else _CALL_OPTIONS.get(model.architecture, {})
    options: dict[str, Any] = defaults | model.settings.options
    parameters = inspect.signature(pipeline.__call__).parameters
    if missing := [name for name in ("image", "prompt", *options) if name not in parameters]:
        raise model.failure(f"{model.architecture} takes no `{missing[0]}`")
    return options


class DiffusionEditor(Editor):
    def __init__(self, model: Model) -> None:
        super().__init__(model)
        if model.settings.fp8:
            raise model.failure("`fp8` is for FLUX.2-klein only")
        self.pipeline = memory.hold(model, load_pipeline)
        self.options = call_options(self.pipeline, model)
        self.parameters = inspect.signature(self.pipeline.__call__).parameters

    def edit(self, jobs: Sequence[Job]) -> Iterator[Pixels | Stop]:
        prepared = threaded_map(lambda job: (job, job.picture(self.size_for(job))), jobs)
        return memory.run(self.model, lambda batch: [self.edit_one(*one) for one in batch], prepared, size=1)

    def size_for(self, job: Job) -> Size:
        if self.model.architecture not in _MEGAPIXEL:
            return job.size
        scale = CANVAS / np.sqrt(job.window.area)
        return Size(*(max(1, round(side * scale / 32)) * 32 for side in job.window.size))

    def edit_one(self, job: Job, picture: Pixels) -> Pixels | Stop:
        size = {"height": picture.shape[0], "width": picture.shape[1]} if "height" in self.parameters else {}
        # Noise drawn on the CPU is the same on every device.
        noise = torch.Generator().manual_seed(job.seed)
        call = {"image": Image.fromarray(picture), "prompt": job.prompt, "generator": noise, "output_type": "np"}
        [image] = self.pipeline(**call, **size, **self.options).images
        return np.rint(image * 255).astype(np.uint8) if np.isfinite(image).all() else NAN_IN_EDIT
