"""Measures a hand's scale in a registered depth image."""

import numpy as np

from hoi_perception.core.array_types import Array
from hoi_perception.errors import InputError

JOINT_DEPTH_M = 0.01  # of a joint below the skin
MIN_JOINT_CONFIDENCE = 0.3
MIN_INLIER_COUNT = 6
INLIER_TOLERANCE_M = 0.02
# A surface outside these multiples of the hand's estimated distance is the background or an occluder.
MIN_SCALE = 0.6
MAX_SCALE = 1.5


def validate_depth(depth: Array, image_size: tuple[int, ...]) -> None:
    """Raise InputError unless `depth` can be registered to an image of `image_size`."""
    is_array = isinstance(depth, np.ndarray)
    if not is_array or depth.ndim != 2 or not depth.size or not (depth.dtype == np.uint16 or depth.dtype.kind == "f"):
        actual = f"{depth.shape} {depth.dtype}" if is_array else type(depth).__name__
        raise InputError(f"expected a (height, width) depth image of uint16 millimeters or float meters, got {actual}")
    height, width = depth.shape
    if abs(image_size[0] * width / image_size[1] - height) > 1:
        raise InputError(
            f"a {width}x{height} depth image is not registered to a {image_size[1]}x{image_size[0]} color image"
        )


def measure_scale(depth: Array, image_size: tuple[int, ...], joints: Array, joint_depths_m: Array) -> float | None:
    """Return the factor that takes a hand's estimated depths to the measured ones, or None if too few joints agree.

    `depth` is as `Frame.depth`, `joints` as `HandPose.joints`, and `joint_depths_m` (21,) along the optical axis.
    """
    height, width = depth.shape
    columns, rows = np.floor(joints[:, :2] * (width / image_size[1], height / image_size[0])).astype(int).T
    is_usable = (joints[:, 2] > MIN_JOINT_CONFIDENCE) & (columns >= 0) & (columns < width) & (rows >= 0)
    is_usable &= rows < height
    surface_m = depth[rows[is_usable], columns[is_usable]] * (0.001 if depth.dtype == np.uint16 else 1.0)
    scales = (surface_m + JOINT_DEPTH_M) / joint_depths_m[is_usable]
    scales = scales[(scales > MIN_SCALE) & (scales < MAX_SCALE)]
    if len(scales) < MIN_INLIER_COUNT:
        return None
    agreement = np.abs(scales - scales[:, None]) < INLIER_TOLERANCE_M / joint_depths_m.mean()
    inliers = scales[agreement[agreement.sum(1).argmax()]]
    return float(np.median(inliers)) if len(inliers) >= MIN_INLIER_COUNT else None
