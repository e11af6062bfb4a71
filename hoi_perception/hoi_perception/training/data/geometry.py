"""Batched 2D geometry for sampling crops and frames."""

import math

import torch
from torch import Tensor

from hoi_perception.pipeline.crop import CENTER_SLOPE, CROP_RADIUS, MIN_HAND_SIZE_RATIO


def create_grid(width: int, height: int, device: torch.device) -> Tensor:
    """Return (1, height, width, 2) cell centers, x and y from -1 to 1."""
    axes = ((torch.arange(count, device=device) + 0.5) / count * 2 - 1 for count in (width, height))
    return torch.stack(torch.meshgrid(*axes, indexing="xy"), 2)[None]


def invert_crop_warp(offsets: Tensor) -> Tensor:
    """Convert hand sizes to crop coordinates: the closed-form root of the cubic in `crop_to_offsets`."""
    root = math.sqrt(CENTER_SLOPE / (3 * (CROP_RADIUS - CENTER_SLOPE)))
    return 2 * root * torch.sinh(torch.asinh(1.5 * offsets / (CENTER_SLOPE * root)) / 3)


def get_crop_placement(boxes: Tensor, frame_sizes: Tensor) -> tuple[Tensor, Tensor]:
    """Return the (N, 2) center and (N,) hand size of the pipeline's crop around each of (N, 4) boxes."""
    hand_size = torch.maximum((boxes[:, 2:] - boxes[:, :2]).amax(1), MIN_HAND_SIZE_RATIO * frame_sizes.amin(1))
    return (boxes[:, :2] + boxes[:, 2:]) / 2, hand_size


def build_linear_maps(angle_rad: Tensor, scale: Tensor, aspect_scale: Tensor, is_mirrored: Tensor) -> Tensor:
    """Return (N, 2, 2) matrices that mirror x, scale and then rotate."""
    cos = angle_rad.cos()
    sin = angle_rad.sin()
    axis_scales = torch.stack([torch.where(is_mirrored, -aspect_scale, aspect_scale), 1 / aspect_scale], 1)
    return torch.stack([cos, -sin, sin, cos], 1).view(-1, 2, 2) * (axis_scales * scale[:, None])[:, None]


def apply_linear_maps(matrices: Tensor, points: Tensor) -> Tensor:
    """Apply (N, 2, 2) `matrices` to (N or 1, A, B, 2) `points`."""
    return torch.addcmul(
        points[..., :1] * matrices[:, None, None, :, 0], points[..., 1:], matrices[:, None, None, :, 1]
    )


def invert_linear_maps(matrices: Tensor) -> Tensor:
    """Unlike torch.linalg.inv, this does not synchronize with the GPU."""
    a, b, c, d = matrices.flatten(1).unbind(1)
    return (torch.stack([d, -b, -c, a], 1) / (a * d - b * c)[:, None]).view(-1, 2, 2)


def transform_boxes(boxes: Tensor, matrices: Tensor, center: Tensor) -> Tensor:
    """Convert (N, K, 4) frame boxes to (N, K, 2, 2) corners in sample coordinates.

    Each hand is treated as an ellipse, because the bounds of a rotated box would overestimate it.
    """
    inverse = invert_linear_maps(matrices)
    corners = torch.unflatten(boxes, 2, (2, 2))
    half_size = (inverse[:, None] * (corners[:, :, 1] - corners[:, :, 0])[:, :, None] / 2).norm(dim=3)
    box_center = apply_linear_maps(inverse, corners.mean(2, keepdim=True) - center[:, None, None])[:, :, 0]
    return torch.stack([box_center - half_size, box_center + half_size], 2)
