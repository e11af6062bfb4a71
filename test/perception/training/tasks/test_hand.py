import pytest
import torch

from hoi_perception.training.distributed import DistributedContext
from hoi_perception.training.loop import fit_network
from hoi_perception.training.networks.accurate import TransformerHandNetwork
from hoi_perception.training.networks.hand import HandNetwork
from hoi_perception.training.recipe import AblationConfig, Schedule
from hoi_perception.training.tasks.hand import HandTask
from hoi_perception.training.tasks.hand_samples import HandSampler


@pytest.fixture
def sampler(store):
    return HandSampler(store, store.frames, {"": 1.0}, [], negative_fraction=0, paste_probability=0.3)


@pytest.mark.slow
def test_hand_task_training_lowers_loss(sampler, store, tmp_path):
    task = HandTask(sampler, store.device)
    network = HandNetwork(AblationConfig())
    batch = task.sample_batch(8)
    initial_loss = sum(task.compute_losses(network, batch).values())
    schedule = Schedule(steps=25, batch_size=4, learning_rate=0.1)
    fit_network(network, task, schedule, tmp_path / "hand.pt", DistributedContext(store.device))
    assert sum(task.compute_losses(network.train(), batch).values()) < 0.7 * initial_loss


@pytest.mark.parametrize(("has_teacher", "expected"), [(False, False), (True, True)])
def test_hand_task_unlabeled_grasp_type_is_learned_only_from_teacher(sampler, store, has_teacher, expected):
    teacher = TransformerHandNetwork(width=64, grid_size=4).eval() if has_teacher else None
    task = HandTask(sampler, store.device, teacher)
    with torch.no_grad():
        losses = task.compute_losses(HandNetwork(AblationConfig()), task.sample_batch(4))
    assert bool(losses["grasp_type"] > 0) == expected
