"""What the training loop needs to know about a network's task."""

from typing import Protocol

import torch
from torch import Tensor, nn
from torch.nn import functional

type Tensors = dict[str, Tensor]

LABEL_SMOOTHING = 0.02


class Task(Protocol):
    device: torch.device

    def sample_batch(self, batch_size: int) -> Tensors:
        """Sample from torch's global generator, which the loop seeds for each step."""

    def compute_losses(self, network: nn.Module, batch: Tensors) -> Tensors:
        """Return named, already weighted terms."""


def compute_weighted_mean(values: Tensor, weights: Tensor) -> Tensor:
    return (values * weights).sum() / weights.sum().clamp(min=1)


def compute_binary_loss(logits: Tensor, targets: Tensor, weights: Tensor) -> Tensor:
    smoothed = LABEL_SMOOTHING + (1 - 2 * LABEL_SMOOTHING) * targets.float()
    return compute_weighted_mean(
        functional.binary_cross_entropy_with_logits(logits, smoothed, reduction="none"), weights
    )
