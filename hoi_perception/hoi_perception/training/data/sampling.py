"""Random draws on the training device. Shapes are fixed and nothing is read back, as a CUDA graph requires."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from hoi_perception.core.array_types import Array
from hoi_perception.training.data.frame_store import StoredFrame

MAX_SEQUENCE_LENGTH = 400  # a longer sequence is a directory of unrelated images
LABELED_FRAME_WEIGHT = 3.0  # relative to a pseudo-labeled frame


@dataclass(frozen=True)
class BatchRandom:
    """Draws one value, or one array of `shape`, for each sample of a batch."""

    batch_size: int
    device: torch.device

    def uniform(self, low: float = 0.0, high: float = 1.0, shape: tuple[int, ...] = ()) -> Tensor:
        return low + (high - low) * torch.rand(self.batch_size, *shape, device=self.device)

    def normal(self, mean: float, std: float, shape: tuple[int, ...] = ()) -> Tensor:
        return mean + std * torch.randn(self.batch_size, *shape, device=self.device)

    def bernoulli(self, probability: float | Tensor) -> Tensor:
        return self.uniform() < probability

    def draw_angles(self, usual_std_rad: float, rare_std_rad: float, is_arbitrary: Tensor) -> Tensor:
        angle_rad = self.normal(0, 1) * torch.where(self.bernoulli(0.7), usual_std_rad, rare_std_rad)
        return torch.where(is_arbitrary, self.uniform(-math.pi, math.pi), angle_rad)


class WeightedSampler:
    """Draws records, with replacement, as a dictionary of stacked tensors."""

    def __init__(self, records: Sequence[Mapping[str, Any]], weights: Array, device: torch.device) -> None:
        columns = {key: torch.from_numpy(np.array([record[key] for record in records])) for key in records[0]}
        self._columns = {
            key: (column.float() if column.is_floating_point() else column).to(device)
            for key, column in columns.items()
        }
        self._bounds = torch.from_numpy(np.cumsum(weights / weights.sum())[:-1]).float().to(device)

    def draw_records(self, random: BatchRandom) -> dict[str, Tensor]:
        rows = torch.bucketize(random.uniform(), self._bounds, right=True)
        return {key: column[rows] for key, column in self._columns.items()}


def compute_frame_weights(frames: Sequence[StoredFrame]) -> Array:
    """Weight each sequence by the square root of its length, because its frames are correlated."""
    lengths = Counter(frame.sequence for frame in frames)
    return np.array(
        [
            (LABELED_FRAME_WEIGHT if frame.is_labeled else 1.0)
            / math.sqrt(min(lengths[frame.sequence], MAX_SEQUENCE_LENGTH))
            for frame in frames
        ]
    )


def normalize_set_weights(frames: Sequence[StoredFrame], weights: Array, set_weights: Mapping[str, float]) -> Array:
    """Scale `weights`, one for each of `frames`, so that each set's total is its entry in `set_weights`."""
    set_names = np.array([frame.file.set_name for frame in frames])
    normalized = weights.copy()
    for name in set(set_names):
        is_member = set_names == name
        normalized[is_member] *= set_weights[name] / weights[is_member].sum()
    return normalized
