"""Filters one track's 6-DoF wrist pose."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from hoi_perception.core.array_types import Array
from hoi_perception.core.rigid_transforms import invert_transform
from hoi_perception.hands import CameraPose, WristMeasurement
from hoi_perception.pipeline.pose.motion_filter import Deviations, MotionFilter, MotionModel

POSITION_MODEL = MotionModel(
    rest_acceleration=0.15,
    acceleration_per_speed=4.0,
    velocity_time_constant_s=0.16,
    output_time_constant_s=0.035,
    outlier_threshold=4.0,
    max_speed=1.75,
)
ORIENTATION_MODEL = MotionModel(
    rest_acceleration=0.8,
    acceleration_per_speed=3.0,
    velocity_time_constant_s=0.12,
    output_time_constant_s=0.03,
    outlier_threshold=3.0,
    max_speed=12.0,
)
# Per unit of WristMeasurement.joint_deviation_m. The rotation about the ray is in the image plane, so it is the best
# measured one.
LATERAL_DEVIATION_RATIO = 0.45
ROLL_DEVIATION_RAD_PER_M = 15.0
TILT_DEVIATION_RAD_PER_M = 35.0
# The error along the ray depends on the hand's pose, so a part of it persists however many frames are averaged.
PERSISTENT_RAY_ERROR_RATIO = 0.4
# The measurements' recent mean offset from the output reveals lag and rejected outliers.
OFFSET_TIME_CONSTANT_S = 0.2


class WristEstimate(NamedTuple):
    position_m: Array  # (3,) in the optical frame
    axes: Array  # (3, 3), as from compute_palm_axes
    uncertainty_m: float  # of the position


def _get_position_deviations(measurement: WristMeasurement) -> Deviations:
    return Deviations(measurement.ray_deviation_m, LATERAL_DEVIATION_RATIO * measurement.joint_deviation_m)


def _get_orientation_deviations(measurement: WristMeasurement) -> Deviations:
    deviation_m = measurement.joint_deviation_m
    return Deviations(ROLL_DEVIATION_RAD_PER_M * deviation_m, TILT_DEVIATION_RAD_PER_M * deviation_m)


class WristFilter:
    """The state is stored in the optical frame and moved against the camera's motion wherever that is known.

    This equals filtering in the fixed frame, and needs no reset when camera poses start or stop. Time may run in either
    direction.
    """

    def __init__(self, measurement: WristMeasurement, time_s: float, camera_pose: CameraPose | None) -> None:
        self.time_s = time_s
        self._camera_pose = camera_pose
        self._position = MotionFilter(POSITION_MODEL, measurement.position_m, _get_position_deviations(measurement))
        # It filters the sum of all rotation vectors so far; only differences of that sum are used.
        self._rotation = MotionFilter(ORIENTATION_MODEL, np.zeros(3), _get_orientation_deviations(measurement))
        self._axes = measurement.axes
        self._ray_deviation_m = measurement.ray_deviation_m
        self._mean_offset_m = np.zeros(3)

    @property
    def estimate(self) -> WristEstimate:
        persistent_error_m = PERSISTENT_RAY_ERROR_RATIO * self._ray_deviation_m
        variance_m2 = self._position.variance + persistent_error_m**2 + self._mean_offset_m @ self._mean_offset_m
        return WristEstimate(self._position.output, self._axes, math.sqrt(variance_m2))

    def update(self, measurement: WristMeasurement, time_s: float, camera_pose: CameraPose | None) -> None:
        self._compensate_camera_motion(camera_pose)
        elapsed_s = abs(time_s - self.time_s)
        self.time_s = time_s
        ray = measurement.ray
        position_m = self._position.update(
            measurement.position_m, ray, _get_position_deviations(measurement), elapsed_s
        )
        weight = 1 - math.exp(-elapsed_s / OFFSET_TIME_CONSTANT_S)
        self._mean_offset_m += weight * (measurement.position_m - position_m - self._mean_offset_m)
        self._ray_deviation_m += weight * (measurement.ray_deviation_m - self._ray_deviation_m)

        previous = self._rotation.output
        measured = previous + cv2.Rodrigues(measurement.axes @ self._axes.T)[0].ravel()
        current = self._rotation.update(measured, ray, _get_orientation_deviations(measurement), elapsed_s)
        self._axes = cv2.Rodrigues(current - previous)[0] @ self._axes

    def _compensate_camera_motion(self, camera_pose: CameraPose | None) -> None:
        previous_pose = self._camera_pose
        self._camera_pose = camera_pose
        if previous_pose and camera_pose and previous_pose.frame_id == camera_pose.frame_id:
            motion = invert_transform(camera_pose.matrix) @ previous_pose.matrix
            rotation = motion[:3, :3]
            self._position.transform_state(rotation, motion[:3, 3])
            self._rotation.transform_state(rotation)
            self._axes = rotation @ self._axes
