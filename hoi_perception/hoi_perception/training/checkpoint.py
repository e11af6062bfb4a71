"""Stores a network's weights as safetensors, from which training can continue."""

from pathlib import Path

import torch
from safetensors.torch import load_file, save
from torch import Tensor, nn

from hoi_perception.errors import WeightsError
from hoi_perception.system.atomic import write_atomically
from hoi_perception.training.networks.layers import FakeQuantizedConv2d

SCALE_SUFFIX = "_step"  # stored after a kernel's key: the scale of its int8 values
FORMAT_2_HEADS = ("grasp_type.", "other.", "viewpoint.")  # absent from format 1, where they keep their initial values


def save_weights(network: nn.Module, path: Path) -> None:
    """Save fake-quantized kernels as int8, which is lossless for them, and other matrices in half precision."""
    state = {key: value.half() if value.ndim > 1 else value for key, value in network.state_dict().items()}
    for name, module in network.named_modules():
        if isinstance(module, FakeQuantizedConv2d):
            values, scale = module.quantize_weights()
            state[f"{name}.weight"] = values.to(torch.int8)
            state[f"{name}.weight{SCALE_SUFFIX}"] = scale
    with write_atomically(path) as temporary_path:
        temporary_path.write_bytes(save({key: value.cpu().contiguous() for key, value in state.items()}))


def load_state(network: nn.Module, state: dict[str, Tensor], path: Path) -> None:
    """Load `state`, which was read from `path`."""
    initial = {key: value for key, value in network.state_dict().items() if key.startswith(FORMAT_2_HEADS)}
    try:
        network.load_state_dict(initial | state)
    except RuntimeError as error:
        raise WeightsError(f"{path}: the weights are of another architecture, such as an experiment's") from error


def read_state(path: Path) -> dict[str, Tensor]:
    if not path.is_file():
        raise WeightsError(f"{path}: no such weights; expected a directory written by `hoi train`")
    stored = load_file(path)
    return {
        key: value * stored.get(key + SCALE_SUFFIX, 1)
        for key, value in stored.items()
        if not key.endswith(SCALE_SUFFIX)
    }


def load_weights(network: nn.Module, path: Path) -> None:
    load_state(network, read_state(path), path)
