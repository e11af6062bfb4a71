"""Muon (Jordan et al., 2024): momentum that is orthogonalized before each update.

torch.optim.Muon always computes in bfloat16. On a CPU without that type, its step takes longer than both passes.
"""

import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from hoi_perception.training.device import supports_bfloat16

MOMENTUM = 0.9
NEWTON_SCHULZ_STEPS = 5
NEWTON_SCHULZ_COEFFICIENTS = (3.4445, -4.7750, 2.0315)
UPDATE_RMS = 0.2  # that of AdamW's updates, so that both take the same learning rate


def orthogonalize_matrix(matrix: Tensor) -> Tensor:
    """Return `matrix` with all singular values near 1."""
    if matrix.shape[0] > matrix.shape[1]:
        return orthogonalize_matrix(matrix.T).T
    linear, cubic, quintic = NEWTON_SCHULZ_COEFFICIENTS
    matrix = matrix / matrix.norm().clamp(min=1e-7)
    for _ in range(NEWTON_SCHULZ_STEPS):
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=cubic, alpha=quintic), matrix, beta=linear)
    return matrix


class Muon(torch.optim.Optimizer):
    """For convolution kernels. Each parameter group needs `lr` and `weight_decay`."""

    def __init__(self, groups: list[dict[str, Any]]) -> None:
        super().__init__(groups, {})
        self._dtype = torch.bfloat16 if supports_bfloat16(groups[0]["params"][0].device) else torch.float32

    @torch.no_grad()
    def step(self, closure: Callable[[], float] | None = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for kernel in (kernel for kernel in group["params"] if kernel.grad is not None):
                channels_last = kernel.permute(0, 2, 3, 1)
                gradient = kernel.grad.permute(0, 2, 3, 1).flatten(1)
                if not self.state[kernel]:
                    self.state[kernel]["momentum_buffer"] = torch.zeros_like(gradient)
                momentum = self.state[kernel]["momentum_buffer"].lerp_(gradient, 1 - MOMENTUM)
                update = orthogonalize_matrix(gradient.lerp(momentum, MOMENTUM).to(self._dtype))
                kernel.mul_(1 - group["lr"] * group["weight_decay"])
                step_size = group["lr"] * UPDATE_RMS * math.sqrt(max(update.shape))
                channels_last.add_(update.reshape(channels_last.shape), alpha=-step_size)
