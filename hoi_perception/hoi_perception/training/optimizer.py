"""Muon for the hidden convolutions, AdamW for all other parameters."""

import re
from collections import defaultdict
from typing import Any

import torch
from torch import Tensor, nn

from hoi_perception.training.muon import Muon
from hoi_perception.training.networks.transformer import BLOCK_COUNT

BACKBONE_RATE_FACTOR = 0.5
# A transformer's pretrained features are what generalizes, so it trains slowly, and its early blocks slowest.
TRANSFORMER_RATE_FACTOR = 0.06
LAYER_RATE_DECAY = 0.85
RATE_FACTOR_KEY = "share"  # stored in checkpoints


def _get_rate_factor(name: str) -> float:
    if not name.startswith("transformer."):
        return BACKBONE_RATE_FACTOR if "backbone" in name else 1.0
    depth = BLOCK_COUNT if name.startswith("transformer.norm") else 0
    if match := re.search(r"blocks\.(\d+)", name):
        depth = int(match[1]) + 1
    return TRANSFORMER_RATE_FACTOR * LAYER_RATE_DECAY ** (BLOCK_COUNT - depth)


class Optimizer:
    def __init__(self, network: nn.Module, weight_decay: float) -> None:
        adam_groups: dict[tuple[float, float], list[Tensor]] = defaultdict(list)
        muon_groups: dict[tuple[float, float], list[Tensor]] = defaultdict(list)
        for name, parameter in network.named_parameters():
            if not parameter.requires_grad:
                continue
            key = _get_rate_factor(name), weight_decay if parameter.ndim > 1 else 0.0
            if name.endswith("conv.weight") and parameter.shape[1] > 1:
                muon_groups[key].append(parameter)
            else:
                adam_groups[key].append(parameter)
        adam = torch.optim.AdamW(_describe_groups(adam_groups), betas=(0.9, 0.99), foreach=True)
        self._optimizers: list[torch.optim.Optimizer] = [adam]
        if muon_groups:
            self._optimizers.append(Muon(_describe_groups(muon_groups)))

    def step(self, learning_rate: float) -> None:
        for optimizer in self._optimizers:
            for group in optimizer.param_groups:
                group["lr"] = learning_rate * group[RATE_FACTOR_KEY]
            optimizer.step()

    def state_dict(self) -> list[dict[str, Any]]:
        return [optimizer.state_dict() for optimizer in self._optimizers]

    def load_state_dict(self, states: list[dict[str, Any]]) -> None:
        """Load `states`. Heads that the stored network lacks come last in their groups and start without momentum."""
        for optimizer, stored in zip(self._optimizers, states, strict=True):
            current = optimizer.state_dict()
            for group, stored_group in zip(current["param_groups"], stored["param_groups"], strict=True):
                for index, stored_index in zip(group["params"], stored_group["params"], strict=False):
                    if stored_index in stored["state"]:
                        current["state"][index] = stored["state"][stored_index]
            optimizer.load_state_dict(current)


def _describe_groups(groups: dict[tuple[float, float], list[Tensor]]) -> list[dict[str, Any]]:
    return [
        {"params": parameters, RATE_FACTOR_KEY: rate_factor, "weight_decay": weight_decay}
        for (rate_factor, weight_decay), parameters in groups.items()
    ]
