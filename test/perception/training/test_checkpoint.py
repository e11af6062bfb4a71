import pytest
import torch
from safetensors.torch import save_file

from hoi_perception.errors import WeightsError
from hoi_perception.training.checkpoint import load_weights, save_weights
from hoi_perception.training.networks.layers import create_conv_block


def save_in_half_precision(network, path):
    save_file({key: value.half() if value.ndim > 1 else value for key, value in network.state_dict().items()}, path)


@pytest.mark.parametrize(("save", "tolerance"), [(save_weights, 1e-5), (save_in_half_precision, 0.01)])
def test_load_weights_restores_outputs(save, tolerance, tmp_path):
    torch.manual_seed(0)
    network = create_conv_block(4, 8, 3).eval()
    loaded = create_conv_block(4, 8, 3).eval()
    inputs = torch.randn(2, 4, 5, 5)
    save(network, tmp_path / "network.safetensors")
    load_weights(loaded, tmp_path / "network.safetensors")
    torch.testing.assert_close(loaded(inputs), network(inputs), atol=tolerance, rtol=0)


def test_load_weights_other_architecture_raises(tmp_path):
    save_weights(create_conv_block(4, 8, 3), tmp_path / "network.safetensors")
    with pytest.raises(WeightsError, match="another architecture"):
        load_weights(create_conv_block(4, 9, 3), tmp_path / "network.safetensors")
