"""The process group that torchrun starts, on one host or many. Without torchrun, a single process."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta

import torch
from torch import distributed, nn

from hoi_perception.training.device import select_device

PROCESS_GROUP_TIMEOUT = timedelta(hours=12)  # a slow host may decode and pseudo-label for hours


@dataclass(frozen=True)
class DistributedContext:
    device: torch.device
    rank: int = 0
    world_size: int = 1

    @property
    def is_main_process(self) -> bool:
        """Only the main process reads and writes checkpoints and weights, so hosts need no shared disk."""
        return self.rank == 0

    def broadcast_object[T](self, value: T) -> T:
        """Return the main process's `value`."""
        values = [value]
        if self.world_size > 1:
            distributed.broadcast_object_list(values)
        return values[0]

    def synchronize_weights(self, network: nn.Module) -> None:
        if self.world_size > 1:
            state = {key: value.cpu() for key, value in network.state_dict().items()}
            network.load_state_dict(self.broadcast_object(state))

    def average_gradients(self, network: nn.Module) -> None:
        """Reduce after the backward pass, not in DistributedDataParallel's hooks, which a CUDA graph would skip."""
        if self.world_size == 1:
            return
        gradients = [parameter.grad for parameter in network.parameters() if parameter.grad is not None]
        flat = torch.cat([gradient.flatten() for gradient in gradients]) / self.world_size
        distributed.all_reduce(flat)
        for gradient, mean in zip(gradients, torch.split(flat, [item.numel() for item in gradients]), strict=True):
            gradient.copy_(mean.view(gradient.shape))


@contextmanager
def join_process_group() -> Iterator[DistributedContext]:
    device = select_device()
    if not distributed.is_torchelastic_launched():
        yield DistributedContext(device)
        return
    backend = "gloo"
    if device.type == "cuda":
        device = torch.device("cuda", int(os.environ["LOCAL_RANK"]))
        torch.cuda.set_device(device)
        backend = "cpu:gloo,cuda:nccl"
    distributed.init_process_group(backend, timeout=PROCESS_GROUP_TIMEOUT)
    try:
        yield DistributedContext(device, distributed.get_rank(), distributed.get_world_size())
    finally:
        distributed.destroy_process_group()
