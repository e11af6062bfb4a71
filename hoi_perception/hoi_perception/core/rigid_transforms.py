"""Rigid transforms as (4, 4) matrices."""

import math
from collections.abc import Sequence

import numpy as np

from hoi_perception.core.array_types import Array


def create_transform(translation: Sequence[float], quaternion_xyzw: Sequence[float]) -> Array:
    """The quaternion may have any nonzero length."""
    length = math.hypot(*quaternion_xyzw)
    x, y, z, w = (component / length for component in quaternion_xyzw)
    return np.array(
        [
            [1 - 2 * (y * y + z * z), 2 * (x * y - z * w), 2 * (x * z + y * w), translation[0]],
            [2 * (x * y + z * w), 1 - 2 * (x * x + z * z), 2 * (y * z - x * w), translation[1]],
            [2 * (x * z - y * w), 2 * (y * z + x * w), 1 - 2 * (x * x + y * y), translation[2]],
            [0, 0, 0, 1],
        ]
    )


def invert_transform(transform: Array) -> Array:
    inverse = np.eye(4)
    inverse[:3, :3] = transform[:3, :3].T
    inverse[:3, 3] = -transform[:3, 3] @ transform[:3, :3]
    return inverse


def is_rigid_transform(transform: Array) -> bool:
    if not isinstance(transform, np.ndarray) or transform.shape != (4, 4) or not np.isfinite(transform).all():
        return False
    rotation = transform[:3, :3]
    return bool(np.abs(rotation @ rotation.T - np.eye(3)).max() < 1e-3 and np.linalg.det(rotation) > 0)
