"""Images without hands, which replace a green screen or a hand's own surroundings."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from hoi_perception.core.array_types import Box
from hoi_perception.training.data.augmentation import expand_to_images
from hoi_perception.training.data.frame_store import FrameStore, StoredFrame
from hoi_perception.training.data.sampling import BatchRandom, WeightedSampler, compute_frame_weights
from hoi_perception.training.networks.layers import resize_bilinear

MIN_SIDE_PX = 100
PROCEDURAL_PROBABILITY = 0.1
REUSE_COUNT = 4  # samples of a batch that share a background, which saves gathering pixels


def _find_empty_regions(frame: StoredFrame) -> list[Box]:
    """Return the rectangles above and beside all hands of `frame`."""
    width = float(frame.width)
    height = float(frame.height)
    if not frame.hands:
        return [(0.0, 0.0, width, height)]
    corners = np.array([hand.label.box for hand in frame.hands])
    left, top = corners[:, :2].min(0).tolist()
    right = float(corners[:, 2].max())
    regions = [(0.0, 0.0, width, top), (0.0, 0.0, left, height), (right, 0.0, width, height)]
    return [(x1, y1, x2, y2) for x1, y1, x2, y2 in regions if min(x2 - x1, y2 - y1) >= MIN_SIDE_PX]


def _generate_clutter(random: BatchRandom, size: tuple[int, ...]) -> Tensor:
    """Return smooth color fields with sharp-edged blobs."""
    colors = random.uniform(30, 225, (6, 1, 1)) + random.normal(0, 1, (6, 9, 9)) * random.uniform(0, 40, (1, 1, 1))
    first, second = resize_bilinear(colors, size).clamp(0, 255).chunk(2, 1)
    is_blob = resize_bilinear(random.normal(0, 1, (1, 7, 7)), size) > random.uniform(0, 3, (1, 1, 1))
    return torch.where(is_blob, second, first)


class BackgroundSampler:
    def __init__(self, store: FrameStore, frames: Sequence[StoredFrame]) -> None:
        self._store = store
        scenes = [frame for frame in frames if frame.file.first_person and frame.is_complete and not frame.has_screen]
        records = []
        weights = []
        for frame, frame_weight in zip(scenes, compute_frame_weights(scenes), strict=True):
            for x1, y1, x2, y2 in _find_empty_regions(frame):
                records.append({"store_index": frame.store_index, "origin": (x1, y1), "size": (x2 - x1, y2 - y1)})
                weights.append(frame_weight * min(x2 - x1, y2 - y1))
        self._regions = WeightedSampler(records, np.array(weights), store.device) if records else None

    def sample_backgrounds(self, batch_size: int, grid: Tensor) -> Tensor:
        """Return (batch_size, 3, H, W) images for a (1, H, W, 2) `grid` from -1 to 1."""
        random = BatchRandom(-(-batch_size // REUSE_COUNT), self._store.device)
        height, width = grid.shape[1:3]
        images = _generate_clutter(random, (height, width))
        if self._regions:
            regions = self._regions.draw_records(random)
            region_size = regions["size"]
            step_px = torch.minimum(region_size[:, 0] / width, region_size[:, 1] / height) * random.uniform(0.6, 1)
            window_size = torch.stack([step_px * width, step_px * height], 1)
            center = regions["origin"] + window_size / 2 + random.uniform(shape=(2,)) * (region_size - window_size)
            points = center[:, None, None] + grid * window_size[:, None, None] / 2
            scenes, _, _ = self._store.sample_pixels(regions["store_index"], points)
            images = torch.where(expand_to_images(random.bernoulli(PROCEDURAL_PROBABILITY)), images, scenes)
        return images.repeat(REUSE_COUNT, 1, 1, 1)[:batch_size]
