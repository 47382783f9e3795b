"""Outlines of things, from SAM 2."""

import threading
from collections.abc import Sequence
from functools import cache
from typing import Any

import cv2
import numpy as np
from cachetools import LRUCache, cachedmethod
from transformers import Sam2Model, Sam2Processor

from crossworld.imaging.geometry import Box
from crossworld.imaging.images import Floats, Mask, Pixels, size_of
from crossworld.models.memory import DEVICE, memory, pretrained
from crossworld.models.model import Model
from crossworld.system import files

_KEPT_READINGS = 256  # of about 1 MB for each box
_LOCK = threading.Lock()


def _load(model: Model) -> tuple[Any, Any, Any]:
    """The network, its processor, and its last readings, as an item's attempts and variants all need the same."""
    network = pretrained(Sam2Model, model)
    # Every photo is scaled to one size, so these give the same each time.
    backbone, places = network.vision_encoder.backbone, network.vision_encoder.neck.position_encoding
    backbone._get_pos_embed, places.forward = cache(backbone._get_pos_embed), cache(places.forward)
    return network, Sam2Processor.from_pretrained(**model.location), LRUCache(_KEPT_READINGS)


class Segmenter:
    def __init__(self, model: Model) -> None:
        self.network, self.processor, self._readings = memory.hold(model, _load)

    def outlines(self, photo: Pixels, boxes: Sequence[Box]) -> list[list[tuple[Mask, float]]]:
        """For each box, the model's three readings of what it holds, each with its confidence."""
        readings = []
        for logits, scores in self._read(photo, boxes):
            outlines = [cv2.resize(np.ascontiguousarray(one), size_of(photo)) > 0 for one in logits]
            readings.append(list(zip(outlines, scores, strict=True)))
        return readings

    @cachedmethod(
        lambda self: self._readings,
        key=lambda _, photo, boxes: (files.digest(photo.tobytes()), photo.shape, tuple(boxes)),
        lock=lambda _: _LOCK,
    )
    def _read(self, photo: Pixels, boxes: Sequence[Box]) -> list[tuple[Floats, list[float]]]:
        prompts = [[list(box) for box in boxes]]
        inputs = self.processor(
            images=photo, input_boxes=prompts, return_tensors="pt", input_data_format="channels_last"
        )
        found = self.network(**inputs.to(DEVICE, dtype=self.network.dtype), multimask_output=True)
        return list(zip(found.pred_masks[0].float().cpu().numpy(), found.iou_scores[0].tolist(), strict=True))
