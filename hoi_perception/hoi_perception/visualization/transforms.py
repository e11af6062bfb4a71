"""Affine transforms for thumbnails and letterboxing."""

import numpy as np

from hoi_perception.core.array_types import Array, ImageSize


def compute_centering_transform(center_px: tuple[float, float], scale: float, output_size: ImageSize) -> Array:
    """Return the (2, 3) matrix that scales an image and moves `center_px` to the center of the output."""
    height, width = output_size
    translation = np.array([width, height]) / 2 - scale * np.array(center_px)
    return np.column_stack([scale * np.eye(2), translation])
