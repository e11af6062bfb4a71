import pytest
import torch

from hoi_perception.training.muon import MOMENTUM, Muon


@pytest.mark.parametrize("shape", [(8, 4, 3, 3), (32, 4, 1, 1)], ids=["wide", "tall"])
def test_muon_steps_match_torch(shape):
    torch.manual_seed(0)
    kernel = torch.randn(shape)
    matrix = kernel.permute(0, 2, 3, 1).flatten(1).clone()
    optimizer = Muon([{"params": [kernel], "lr": 0.1, "weight_decay": 0.05}])
    reference = torch.optim.Muon([matrix], 0.1, 0.05, MOMENTUM, adjust_lr_fn="match_rms_adamw")
    for _ in range(3):
        kernel.grad = torch.randn(shape)
        matrix.grad = kernel.grad.permute(0, 2, 3, 1).flatten(1)
        optimizer.step()
        reference.step()
    torch.testing.assert_close(kernel.permute(0, 2, 3, 1).flatten(1), matrix, atol=0.004, rtol=0)
