"""Projects the capsule hand through a calibrated camera."""

from collections.abc import Iterable

import numpy as np

from hoi_perception.core.array_types import Array, ImageSize
from hoi_perception.core.camera_model import Camera
from hoi_perception.synthetic.capsules import render_height_map
from hoi_perception.synthetic.hand_mesh import Capsule

NEAR_PLANE_MM = 80.0
HEIGHT_PX_PER_MM = 0.75  # constant, so that height maps of one view can be compared for occlusion


def project_height_map(capsules: Iterable[Capsule], hand_in_camera: Array, camera: Camera, size: ImageSize) -> Array:
    """Return the height map of capsules given in the hand frame in millimeters. `hand_in_camera` is 4x4, in meters."""
    starts, ends, start_radii, end_radii = zip(*capsules, strict=True)
    points = np.array(starts + ends) @ hand_in_camera[:3, :3].T + 1000 * hand_in_camera[:3, 3]
    points[:, 2] = points[:, 2].clip(NEAR_PLANE_MM)
    heights = (1000 * hand_in_camera[2, 3] - points[:, 2]) * HEIGHT_PX_PER_MM
    projected = np.column_stack([camera.project_points(points) - 0.5, heights])
    radii = np.array(start_radii + end_radii) * camera.focal_px / points[:, 2]
    count = len(starts)
    return render_height_map(zip(projected[:count], projected[count:], radii[:count], radii[count:], strict=True), size)


def transform_to_camera_m(points_mm: Array, hand_in_camera: Array) -> Array:
    return np.asarray(points_mm / 1000 @ hand_in_camera[:3, :3].T + hand_in_camera[:3, 3])
