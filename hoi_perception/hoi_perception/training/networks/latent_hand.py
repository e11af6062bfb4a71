"""The latent hand model: 2D joints, some of them wrong, to the nearest possible hand in 3D."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from hoi_perception.core.skeleton import JOINT_COUNT, JOINT_PARENTS

LATENT_SIZE = 20
HIDDEN_SIZE = 256


def _build_ancestry_matrix() -> Tensor:
    """(21, 20): the bones that lead from the wrist to each joint."""
    paths = torch.zeros(JOINT_COUNT, JOINT_COUNT - 1)
    for bone, parent in enumerate(JOINT_PARENTS):
        paths[bone + 1] = paths[parent]
        paths[bone + 1, bone] = 1
    return paths


def build_rotation_matrices(first: Tensor, second: Tensor) -> Tensor:
    """(N, 3, 3) orthonormal rows, by Gram-Schmidt."""
    first = functional.normalize(first, dim=1)
    second = functional.normalize(second - (first * second).sum(1, keepdim=True) * first, dim=1)
    return torch.stack([first, second, torch.linalg.cross(first, second)], 1)


class LatentHand(nn.Module):
    """A right hand. The decoder gives only bone directions, from a bounded code, so bone lengths are always right."""

    bone_lengths_m: Tensor
    ancestry: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.embed = nn.Linear(3 * JOINT_COUNT, HIDDEN_SIZE)
        self.blocks = nn.ModuleList(
            nn.Sequential(
                nn.LayerNorm(HIDDEN_SIZE),
                nn.Linear(HIDDEN_SIZE, HIDDEN_SIZE),
                nn.ReLU(),
                nn.Linear(HIDDEN_SIZE, HIDDEN_SIZE),
            )
            for _ in range(2)
        )
        self.code = nn.Linear(HIDDEN_SIZE, LATENT_SIZE + 6)
        self.decoder = nn.Sequential(nn.Linear(LATENT_SIZE, 128), nn.ReLU(), nn.Linear(128, 3 * len(JOINT_PARENTS)))
        self.register_buffer("bone_lengths_m", torch.ones(len(JOINT_PARENTS), 1))
        self.register_buffer("ancestry", _build_ancestry_matrix(), persistent=False)

    def forward(self, joints: Tensor) -> dict[str, Tensor]:
        """`joints` is (..., 21, 3): x and y in any one unit, and confidence."""
        joints = joints.flatten(0, -3)
        with torch.autocast(joints.device.type, enabled=False):
            points = joints[..., :2]
            confidence = joints[..., 2:]
            weights = confidence + 0.02
            weights = weights / weights.sum(1, keepdim=True)
            centroid = (weights * points).sum(1, keepdim=True)
            centered = points - centroid
            radius = ((weights * centered.square()).sum((1, 2), keepdim=True) + 1e-8).sqrt()
            hidden = self.embed(torch.cat([centered / radius, confidence], 2).flatten(1))
            for block in self.blocks:
                hidden = hidden + block(hidden)
            code, first, second = self.code(hidden).split([LATENT_SIZE, 3, 3], 1)
            directions = functional.normalize(self.decoder(code.tanh()).view(-1, len(JOINT_PARENTS), 3), dim=2)
            shape_m = self.ancestry @ (directions * self.bone_lengths_m)
            joints_3d = shape_m @ build_rotation_matrices(first, second)

            # The weak-perspective view of that hand which lies closest to the confident joints.
            flat = joints_3d[..., :2] - (weights * joints_3d[..., :2]).sum(1, keepdim=True)
            scale = (weights * flat * centered).sum((1, 2), keepdim=True) / (
                (weights * flat.square()).sum((1, 2), keepdim=True) + 1e-8
            )
            return {"shape_m": shape_m, "joints_3d": joints_3d, "projected": centroid + scale * flat}
