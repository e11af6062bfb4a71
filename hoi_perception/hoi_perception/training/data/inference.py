"""Runs networks over stored frames, in batches on the training device."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import batched

import torch
from torch import nn

from hoi_perception.core.array_types import Box
from hoi_perception.hands import HandRegion, Side
from hoi_perception.pipeline.crop import CROP_SIZE_PX, crop_to_offsets
from hoi_perception.pipeline.localiser import decode_regions, get_input_size
from hoi_perception.settings import DEFAULT_LOCALISER_SIZE
from hoi_perception.training.data.frame_store import FrameStore, StoredFrame
from hoi_perception.training.data.geometry import create_grid, get_crop_placement
from hoi_perception.training.device import create_autocast

BATCH_SIZES = {"cpu": 16, "cuda": 256}


@dataclass(frozen=True)
class HandQuery:
    frame: StoredFrame
    box: Box
    side: Side


@dataclass(frozen=True)
class HandPrediction:
    box: Box
    presence_logit: float
    same_side_logit: float
    contact_logit: float


@torch.no_grad()
def detect_regions(
    store: FrameStore, frames: Sequence[StoredFrame], localiser: nn.Module, min_score: float
) -> dict[StoredFrame, tuple[HandRegion, ...]]:
    frames_by_input_size = defaultdict(list)
    for frame in frames:
        frames_by_input_size[get_input_size((frame.height, frame.width), DEFAULT_LOCALISER_SIZE)].append(frame)
    regions = {}
    for (width, height), members in frames_by_input_size.items():
        grid = (create_grid(width, height, store.device) + 1) / 2
        for batch in batched(members, BATCH_SIZES[store.device.type], strict=False):
            store_indices = torch.tensor([frame.store_index for frame in batch], device=store.device)
            images, _, _ = store.sample_pixels(store_indices, grid * store.sizes[store_indices][:, None, None])
            with create_autocast(store.device):
                outputs = localiser(images.permute(0, 2, 3, 1))
            probabilities = torch.cat([outputs["logits"], outputs["other"]], 1).sigmoid().contiguous().cpu().numpy()
            geometry = outputs["geometry"].cpu().numpy()
            for index, frame in enumerate(batch):
                frame_outputs = {"probabilities": probabilities[index], "geometry": geometry[index]}
                regions[frame] = decode_regions(frame_outputs, (frame.height, frame.width), min_score)
    return regions


@torch.no_grad()
def predict_hands(store: FrameStore, queries: Sequence[HandQuery], network: nn.Module) -> list[HandPrediction]:
    offsets = crop_to_offsets(create_grid(CROP_SIZE_PX, CROP_SIZE_PX, store.device))
    predictions = []
    for batch in batched(queries, BATCH_SIZES[store.device.type], strict=False):
        store_indices = torch.tensor([query.frame.store_index for query in batch], device=store.device)
        frame_sizes = store.sizes[store_indices]
        boxes = torch.tensor([query.box for query in batch], dtype=torch.float32, device=store.device)
        center, hand_size = get_crop_placement(boxes, frame_sizes)
        signs = boxes.new_tensor([(-1 if query.side == "left" else 1, 1) for query in batch])
        scale = hand_size[:, None] * signs
        crops, _, _ = store.sample_pixels(store_indices, offsets * scale[:, None, None] + center[:, None, None])
        with create_autocast(store.device):
            outputs = network(crops.permute(0, 2, 3, 1))
        corners = (crop_to_offsets(outputs["corners"]) * scale[:, None] + center[:, None]).sort(1).values
        corners = torch.minimum(corners.clamp(min=0), frame_sizes[:, None])
        rows = torch.cat([corners.flatten(1), outputs["class_logits"], outputs["contact"][:, None]], 1)
        predictions += [
            HandPrediction(box=(x1, y1, x2, y2), presence_logit=presence, same_side_logit=side, contact_logit=contact)
            for x1, y1, x2, y2, presence, side, contact in rows.tolist()
        ]
    return predictions
