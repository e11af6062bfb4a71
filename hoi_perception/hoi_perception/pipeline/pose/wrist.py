"""Solves for a hand's metric pose from its 3D shape and its joints' normalized image points (x and y at z = 1)."""

import math

import numpy as np

from hoi_perception.core.array_types import Array
from hoi_perception.core.rotations import align_optical_axis

MIN_DISTANCE_M = 0.05
MIN_JOINT_DEVIATION_M = 0.003
REFERENCE_WEIGHT = 14.0  # the sum of the joints' confidences in a clear view


def rotate_to_virtual_camera(normalized_points: Array, weights: Array) -> tuple[Array, Array]:
    """Return (N, 2) points in a camera that faces their weighted centroid, and that camera's (3, 3) rotation.

    At the border of a wide lens a hand is stretched and viewed obliquely, which the hand model was not trained on.
    """
    directions = np.column_stack([normalized_points, np.ones(len(normalized_points))])
    centroid = weights @ directions
    rotation = align_optical_axis(centroid / np.sqrt(centroid @ centroid))
    rotated = directions @ rotation
    return rotated[:, :2] / rotated[:, 2:], rotation


def solve_translation(joints_m: Array, normalized_points: Array, weights: Array) -> Array | None:
    """Solve by weighted least squares for the translation that projects `joints_m` onto `normalized_points`.

    The points must lie near the optical axis. Return None unless the translation's depth exceeds MIN_DISTANCE_M.
    """
    weights = weights / weights.sum()
    # joint + translation satisfies xy = point * z. Solving for inverse depth keeps the noisy points out of the design
    # matrix.
    lateral_m = joints_m[:, :2] - normalized_points * joints_m[:, 2:]
    lateral_mean_m = weights @ lateral_m
    point_mean = weights @ normalized_points
    weighted_deviations = weights[:, None] * (lateral_m - lateral_mean_m)
    inverse_depth = float((weighted_deviations * normalized_points).sum() / (weighted_deviations * lateral_m).sum())
    if not 0 < inverse_depth < 1 / MIN_DISTANCE_M:
        return None
    return np.append(point_mean / inverse_depth - lateral_mean_m, 1 / inverse_depth)


def estimate_joint_deviation_m(points_m: Array, normalized_points: Array, weights: Array) -> float:
    """Estimate the lateral noise of one joint from the fit's residual and the joints' confidences, `weights`.

    `points_m` are the fitted (21, 3) joints in the camera's frame. The residual alone is too small when few joints are
    confident, because the hand model fits those exactly.
    """
    residuals_m = points_m[:, :2] - normalized_points * points_m[:, 2:]
    total_weight = float(weights.sum())
    variance_m2 = float(weights @ (residuals_m * residuals_m).sum(1)) / (2 * total_weight)
    return math.sqrt((MIN_JOINT_DEVIATION_M**2 + variance_m2) * REFERENCE_WEIGHT / total_weight)
