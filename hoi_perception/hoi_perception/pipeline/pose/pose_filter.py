"""Turns the tracker's per-frame 3D estimates into steady metric poses."""

import math
from dataclasses import dataclass, field, replace

import numpy as np

from hoi_perception.core.array_types import Array
from hoi_perception.core.skeleton import compute_palm_axes, restore_bone_lengths
from hoi_perception.core.timing import is_track_expired
from hoi_perception.hands import Frame, HandPose, Side, WristMeasurement
from hoi_perception.pipeline.pose.depth import measure_scale
from hoi_perception.pipeline.pose.gripper import compute_gripper
from hoi_perception.pipeline.pose.wrist_filter import WristEstimate, WristFilter
from hoi_perception.pipeline.tracking.one_euro import OneEuroFilter

ZERO_VECTOR = np.zeros(3)
SIZE_DEVIATION_RATIO = 0.6  # the deviation of the hand's apparent radius over that of one joint
DEPTH_RAY_DEVIATION_M = 0.006  # of a wrist whose distance comes from a depth image
SCALE_SAMPLE_COUNT = 150  # the memory of the hand's measured scale, in depth images


@dataclass(kw_only=True)
class _TrackState:
    track: int
    joints_filter: OneEuroFilter = field(default_factory=OneEuroFilter)
    wrist_filter: WristFilter | None = None
    gripper: float | None = None


def apply_wrist_estimate[T: HandPose](pose: T, estimate: WristEstimate) -> T:
    """Return `pose` moved rigidly to `estimate`."""
    axes = compute_palm_axes(pose.joints_3d, left=pose.side == "left")
    return replace(
        pose,
        joints_3d=pose.joints_3d @ (axes @ estimate.axes.T),
        wrist_in_camera_m=estimate.position_m,
        wrist_uncertainty_m=estimate.uncertainty_m,
    )


class PoseFilter:
    """Filters both hands of one stream, in the optical frame of the stored image."""

    def __init__(self, hand_length_m: float) -> None:
        self._hand_length_m = hand_length_m
        self._states: dict[Side, _TrackState] = {}
        self._scale = 1.0  # the wearer's hand length over hand_length_m, as depth images measure it
        self._scale_sample_count = 0

    def update(self, pose: HandPose, frame: Frame) -> HandPose:
        """`pose` is unfiltered in 3D, and its `wrist_uncertainty_m` is the deviation of one joint."""
        state = self._states.get(pose.side)
        if state is None or state.track != pose.track:
            state = self._states[pose.side] = _TrackState(track=pose.track)
        measurement = self._measure_wrist(pose, frame)
        # Averaging a rotating bone shortens it.
        joints_m = state.joints_filter.update(pose.joints_3d, frame.time_s, self._hand_length_m)
        joints_m = self._scale * restore_bone_lengths(joints_m, pose.joints_3d)
        state.gripper = compute_gripper(joints_m, state.gripper)
        pose = replace(
            pose,
            joints_3d=joints_m,
            gripper=state.gripper,
            camera_pose=frame.camera_pose,
            wrist_measurement=measurement,
        )
        if measurement is None:
            return pose
        if state.wrist_filter and not is_track_expired(state.wrist_filter.time_s, frame.time_s):
            state.wrist_filter.update(measurement, frame.time_s, frame.camera_pose)
        else:
            state.wrist_filter = WristFilter(measurement, frame.time_s, frame.camera_pose)
        return apply_wrist_estimate(pose, state.wrist_filter.estimate)

    def _measure_wrist(self, pose: HandPose, frame: Frame) -> WristMeasurement | None:
        if pose.wrist_in_camera_m is None or pose.wrist_uncertainty_m is None or frame.camera is None:
            return None
        transform = frame.camera.pose_in_frame
        origin_m = ZERO_VECTOR if transform is None else transform[:3, 3]
        weights = pose.joints[:, 2] ** 2
        weights /= weights.sum()
        center_m = weights @ pose.joints_3d
        to_center_m = pose.wrist_in_camera_m + center_m - origin_m
        distance_m = math.sqrt(to_center_m @ to_center_m)
        ray = to_center_m / distance_m

        if depth_scale := self._measure_depth_scale(pose, frame):
            ray_deviation_m = DEPTH_RAY_DEVIATION_M
        else:
            # The distance follows from the apparent size, so both have the same relative error.
            offsets_m = pose.joints_3d - center_m
            radius_m = math.sqrt(weights @ ((offsets_m * offsets_m).sum(1) - (offsets_m @ ray) ** 2))
            ray_deviation_m = SIZE_DEVIATION_RATIO * pose.wrist_uncertainty_m / radius_m * self._scale * distance_m
        return WristMeasurement(
            position_m=origin_m + (depth_scale or self._scale) * to_center_m - self._scale * center_m,
            axes=compute_palm_axes(pose.joints_3d, left=pose.side == "left"),
            ray=ray,
            ray_deviation_m=ray_deviation_m,
            joint_deviation_m=pose.wrist_uncertainty_m,
        )

    def _measure_depth_scale(self, pose: HandPose, frame: Frame) -> float | None:
        if frame.depth is None or pose.wrist_in_camera_m is None:
            return None
        joint_depths_m: Array = pose.joints_3d[:, 2] + pose.wrist_in_camera_m[2]
        if scale := measure_scale(frame.depth, frame.image.shape, pose.joints, joint_depths_m):
            self._scale_sample_count = min(self._scale_sample_count + 1, SCALE_SAMPLE_COUNT)
            self._scale += (scale - self._scale) / self._scale_sample_count
        return scale
