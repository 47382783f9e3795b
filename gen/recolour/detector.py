"""Finding objects with a transformers detector, such as DETR."""

from collections.abc import Iterator, Sequence
from typing import Any

import torch
from transformers import AutoImageProcessor, AutoModelForObjectDetection

from crossworld.gen.recolour.locating import Detection
from crossworld.imaging import images
from crossworld.imaging.geometry import Box, frame
from crossworld.imaging.photos import Photo
from crossworld.models.memory import DEVICE, memory, pretrained
from crossworld.models.model import Model
from crossworld.reasons import Stop

_MIN_SCORE = 0.5


def _load(model: Model) -> tuple[Any, Any]:
    network = pretrained(AutoModelForObjectDetection, model).to(memory_format=torch.channels_last)  # a CPU's own layout
    return network, AutoImageProcessor.from_pretrained(**model.location)


def detect(model: Model, photos: Sequence[Photo]) -> Iterator[list[Detection] | Stop]:
    network, processor = memory.hold(model, _load)

    def find(source: Photo) -> list[Detection]:
        photo = source.load()
        inputs = processor(images=photo, return_tensors="pt", input_data_format="channels_last")
        outputs = network(**inputs.to(DEVICE, dtype=network.dtype))
        outputs.logits, outputs.pred_boxes = outputs.logits.float(), outputs.pred_boxes.float()
        [found] = processor.post_process_object_detection(outputs, _MIN_SCORE, target_sizes=[photo.shape[:2]])
        whole = frame(images.size_of(photo))
        return [
            Detection(label=network.config.id2label[label], score=round(score, 3), box=Box.around(*box).clip(whole))
            for label, score, box in zip(*(found[part].tolist() for part in ("labels", "scores", "boxes")), strict=True)
        ]

    # Photos of different shapes would be padded in a batch, which moves the boxes.
    return memory.run_singly(model, lambda batch: [find(photo) for photo in batch], photos, len(photos))
