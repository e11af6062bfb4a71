import torch

from hoi_perception.pipeline.crop import crop_to_offsets
from hoi_perception.training.data import geometry


def test_invert_crop_warp_inverts_pipeline_warp():
    coordinates = torch.linspace(-1.5, 1.5, 101)
    torch.testing.assert_close(geometry.invert_crop_warp(crop_to_offsets(coordinates)), coordinates)


def test_invert_linear_maps_random_maps_match_torch():
    torch.manual_seed(0)
    matrices = geometry.build_linear_maps(
        torch.randn(50), torch.rand(50) + 0.5, torch.rand(50) + 0.5, torch.rand(50) < 0.5
    )
    torch.testing.assert_close(geometry.invert_linear_maps(matrices), torch.linalg.inv(matrices))
