"""Rotation helpers. SciPy has equivalents, but importing it takes longer than processing one image."""

import math

import cv2
import numpy as np

from hoi_perception.core.array_types import Array


def rotation_to_quaternion_xyzw(rotation: Array) -> tuple[float, float, float, float]:
    x, y, z = cv2.Rodrigues(np.ascontiguousarray(rotation))[0].ravel().tolist()
    angle = math.hypot(x, y, z)
    scale = math.sin(angle / 2) / angle if angle else 0.0
    return x * scale, y * scale, z * scale, math.cos(angle / 2)


def align_optical_axis(direction: Array) -> Array:
    """Return the smallest rotation that takes the optical axis to a unit `direction` in front of the camera."""
    x, y, z = direction.tolist()
    k = 1 / (1 + z)
    return np.array([[1 - k * x * x, -k * x * y, x], [-k * x * y, 1 - k * y * y, y], [-x, -y, z]])


def get_image_rotation_matrix(degrees: int) -> Array:
    """Return the integer (2, 2) matrix that rotates image vectors (y down) clockwise by a multiple of 90 degrees."""
    cosine = round(math.cos(math.radians(degrees)))
    sine = round(math.sin(math.radians(degrees)))
    return np.array([[cosine, -sine], [sine, cosine]])
