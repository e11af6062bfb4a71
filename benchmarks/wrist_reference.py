"""Triangulates reference hands from the 2D joints of calibrated, synchronized cameras."""

import itertools
import tomllib
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from hoi_capture.labels.triangulation import JointObservation, MultiViewSolver
from hoi_capture.transforms import build_transform, transform_points
from hoi_perception.core.array_types import Array
from hoi_perception.core.camera_model import Camera
from hoi_perception.core.skeleton import JOINT_COUNT, compute_hand_length_m

MAX_RAY_ERROR_MM = 12.0  # a view's mean distance from the triangulated joints
MIN_VIEW_COUNT = 3  # two views agree on any error along their epipolar lines
MAX_LENGTH_DEVIATION = 0.15  # from the recording's median hand length


@dataclass(frozen=True, eq=False, kw_only=True)
class View:
    camera: Camera
    world_in_camera: Array  # (4, 4), meters
    rotation: int  # clockwise degrees that make the image upright

    def transform_points(self, points_m: Array) -> Array:
        return transform_points(self.world_in_camera, points_m)


def read_views(path: Path) -> list[View]:
    """Read Caliscope's camera_array.toml."""
    views = []
    for table in tomllib.loads(path.read_text())["cameras"].values():
        pose = build_transform(np.array(table["rotation"]), np.array(table["translation"]))
        width, height = table["size"]
        camera = Camera(np.array(table["matrix"]), np.array(table["distortions"]), size=(height, width))
        views.append(View(camera=camera, world_in_camera=pose, rotation=90 * table["rotation_count"] % 360))
    return views


def triangulate_hands(views: list[View], detections_px: list[list[Array]]) -> list[Array]:
    """Return one instant's hands as (21, 3) world points. `detections_px` holds each view's (21, 2) hands."""
    unused = [
        JointObservation(
            cube_in_camera=view.world_in_camera,
            normalized_points=view.camera.undistort_points(pixels),
            confidence=np.ones(JOINT_COUNT),
            focal_px=view.camera.focal_px,
        )
        for view, detections in zip(views, detections_px, strict=True)
        for pixels in detections
    ]
    hands = []
    for view_count in range(len(views), MIN_VIEW_COUNT - 1, -1):
        for group in itertools.combinations(tuple(unused), view_count):
            camera_count = len({id(observation.cube_in_camera) for observation in group})
            if camera_count < view_count or not set(group) <= set(unused):
                continue
            solver = MultiViewSolver(group)
            joints_m = solver.triangulate_linear()
            if np.isfinite(joints_m).all() and solver.compute_errors_mm(joints_m).max() < MAX_RAY_ERROR_MM:
                hands.append(joints_m)
                unused = [observation for observation in unused if observation not in group]
    return hands


def remove_length_outliers(instants: list[list[Array]]) -> tuple[list[list[Array]], float]:
    """Return the instants without hands of an implausible length, and the median length in meters."""
    median_m = float(np.median([compute_hand_length_m(hand) for hands in instants for hand in hands]))
    return [
        [hand for hand in hands if abs(compute_hand_length_m(hand) / median_m - 1) < MAX_LENGTH_DEVIATION]
        for hands in instants
    ], median_m
