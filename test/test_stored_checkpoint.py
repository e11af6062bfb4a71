"""Training files that a released version wrote still load. fixtures/README.md describes them."""

import shutil
from pathlib import Path

import pytest
import torch
from torch import nn

from hoi_perception.training.checkpoint import load_weights
from hoi_perception.training.distributed import DistributedContext
from hoi_perception.training.loop import fit_network
from hoi_perception.training.networks.layers import create_conv_block
from hoi_perception.training.recipe import Schedule

FIXTURES = Path(__file__).with_name("fixtures") / "checkpoint"
STORED_STEPS = 3
STORED_OUTPUT = 0.021948  # mean output for an input of ones


class TinyNetwork(nn.Module):
    def __init__(self):
        super().__init__()
        self.backbone = create_conv_block(2, 4, 3)
        self.head = nn.Conv2d(4, 1, 1)

    def forward(self, images):
        return {"output": self.head(self.backbone(images))}


class TinyNetworkWithNewHead(TinyNetwork):
    def __init__(self):
        super().__init__()
        self.other = nn.Conv2d(4, 1, 1)

    def forward(self, images):
        features = self.backbone(images)
        return {"output": self.head(features) + 0 * self.other(features)}


class CopyChannelTask:
    device = torch.device("cpu")

    def sample_batch(self, batch_size):
        return {"input": torch.randn(batch_size, 2, 4, 4)}

    def compute_losses(self, network, batch):
        return {"error": (network(batch["input"])["output"] - batch["input"][:, :1]).square().mean()}


def compute_mean_output(network):
    return network.eval()(torch.ones(1, 2, 4, 4))["output"].mean().item()


def resume_training(checkpoint_path, steps, network_class=TinyNetwork):
    shutil.copy(FIXTURES / "tiny.pt", checkpoint_path)
    network = network_class()
    schedule = Schedule(steps=steps, batch_size=2, learning_rate=0.01)
    fit_network(network, CopyChannelTask(), schedule, checkpoint_path, DistributedContext(torch.device("cpu")))
    return network


def test_stored_checkpoint_restores_network(tmp_path):
    network = resume_training(tmp_path / "tiny.pt", STORED_STEPS)
    assert compute_mean_output(network) == pytest.approx(STORED_OUTPUT, abs=1e-5)


def test_stored_checkpoint_resumes_optimizer_state(tmp_path):
    resume_training(tmp_path / "tiny.pt", STORED_STEPS + 1)
    adamw_state = torch.load(tmp_path / "tiny.pt")["optimiser"][0]["state"]
    assert {int(state["step"]) for state in adamw_state.values()} == {STORED_STEPS + 1}


def test_stored_safetensors_restores_network():
    network = TinyNetwork()
    load_weights(network, FIXTURES / "tiny.safetensors")
    assert compute_mean_output(network) == pytest.approx(STORED_OUTPUT, abs=1e-3)


def test_stored_checkpoint_with_new_head_keeps_old_optimizer_state(tmp_path):
    resume_training(tmp_path / "tiny.pt", STORED_STEPS + 1, TinyNetworkWithNewHead)
    adamw_state = torch.load(tmp_path / "tiny.pt")["optimiser"][0]["state"]
    # The new head's weight and bias, then the stored normalization and head.
    assert sorted(int(state["step"]) for state in adamw_state.values()) == [1] * 2 + [STORED_STEPS + 1] * 4


def test_stored_checkpoint_with_new_head_restores_network(tmp_path):
    network = resume_training(tmp_path / "tiny.pt", STORED_STEPS, TinyNetworkWithNewHead)
    assert compute_mean_output(network) == pytest.approx(STORED_OUTPUT, abs=1e-5)
