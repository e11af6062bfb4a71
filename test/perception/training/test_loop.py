import math

import pytest
import torch
from torch import nn

from hoi_perception.training.distributed import DistributedContext
from hoi_perception.training.loop import fit_network
from hoi_perception.training.networks.layers import create_conv_block
from hoi_perception.training.recipe import Schedule


class DoublingTask:
    """Raises KeyboardInterrupt after `batch_limit` batches."""

    device = torch.device("cpu")

    def __init__(self, batch_limit=math.inf):
        self.remaining_count = batch_limit

    def sample_batch(self, batch_size):
        self.remaining_count -= 1
        if self.remaining_count < 0:
            raise KeyboardInterrupt
        return {"input": torch.randn(batch_size, 2, 3, 3)}

    def compute_losses(self, network, batch):
        return {"error": (network(batch["input"]) - 2 * batch["input"]).square().mean()}


def train_network(task, checkpoint_path):
    torch.manual_seed(0)
    network = nn.Sequential(create_conv_block(2, 8, 3), nn.Conv2d(8, 2, 1))
    fit_network(network, task, Schedule(300, 4, 0.02), checkpoint_path, DistributedContext(task.device))
    return network


@pytest.fixture(scope="module")
def trained_network(tmp_path_factory):
    return train_network(DoublingTask(), tmp_path_factory.mktemp("loop") / "uninterrupted.pt")


def test_fit_network_learns_task(trained_network):
    task = DoublingTask()
    assert task.compute_losses(trained_network, task.sample_batch(9))["error"] < 0.5


def test_fit_network_resumed_run_equals_uninterrupted(trained_network, tmp_path):
    with pytest.raises(KeyboardInterrupt):
        train_network(DoublingTask(270), tmp_path / "interrupted.pt")
    resumed = train_network(DoublingTask(50), tmp_path / "interrupted.pt")
    torch.testing.assert_close(resumed.state_dict(), trained_network.state_dict())
