"""A Kalman filter over the cameras' relative poses. The cube's motion is unconstrained."""

from dataclasses import dataclass, field

import numpy as np

from hoi_capture import transforms
from hoi_capture.cube.pose_estimation import PoseHypothesis
from hoi_capture.transforms import POSE_DIMENSION
from hoi_perception.core.array_types import Array


def _build_covariance(*, rotation_std_rad: float, translation_std_m: float) -> Array:
    return np.diag(np.repeat([rotation_std_rad, translation_std_m], 3) ** 2)


CUBE_MOTION_NOISE = _build_covariance(rotation_std_rad=1.0, translation_std_m=1.0)
# Per camera and frame; it limits the weight of old measurements.
PROCESS_NOISE = _build_covariance(rotation_std_rad=0.0005, translation_std_m=0.0001)
# Measurement error beyond corner noise: cube assembly, calibration error and unsynchronized shutters.
SYSTEMATIC_NOISE = _build_covariance(rotation_std_rad=0.005, translation_std_m=0.0007)


@dataclass(frozen=True, eq=False)
class RigPoseFilter:
    """Immutable filter state: `cube_in_camera` by camera name at the last frame, and the joint covariance."""

    poses: dict[str, Array] = field(default_factory=dict)
    covariance: Array = field(default_factory=lambda: np.zeros((0, 0)))

    def _get_state_indices(self, camera_names: list[str]) -> Array:
        start_indices = POSE_DIMENSION * np.array([list(self.poses).index(name) for name in camera_names])
        return np.asarray(start_indices[:, None] + np.arange(POSE_DIMENSION)).ravel()

    def get_marginal_covariance(self, camera_names: list[str]) -> Array:
        indices = self._get_state_indices(camera_names)
        return np.asarray(self.covariance[indices][:, indices])

    def select_cameras(self, camera_names: list[str]) -> RigPoseFilter:
        poses = {name: self.poses[name] for name in camera_names}
        return RigPoseFilter(poses, self.get_marginal_covariance(camera_names))

    def add_camera(self, camera_name: str, measurement: PoseHypothesis) -> RigPoseFilter:
        covariance = np.pad(self.covariance, (0, POSE_DIMENSION))
        covariance[-POSE_DIMENSION:, -POSE_DIMENSION:] = measurement.covariance + SYSTEMATIC_NOISE
        return RigPoseFilter(self.poses | {camera_name: measurement.cube_in_camera}, covariance)

    def apply_measurements(self, measurements: dict[str, PoseHypothesis]) -> tuple[RigPoseFilter, float]:
        """Run the prediction and update steps. Return the posterior and the chi-squared of the innovation.

        Every key of `measurements` must be a camera in the state.
        """
        # The most precise measurement provides the linearization point for the cube's motion.
        reference_name = min(measurements, key=lambda name: np.trace(measurements[name].covariance))
        reference_pose = measurements[reference_name].cube_in_camera
        cube_motion = transforms.invert_transform(self.poses[reference_name]) @ reference_pose
        return self._predict_state(cube_motion)._update_state(measurements)

    def _predict_state(self, cube_motion: Array) -> RigPoseFilter:
        camera_count = len(self.poses)
        identity = np.eye(camera_count)
        transition_matrix = np.kron(identity, transforms.compute_adjoint(transforms.invert_transform(cube_motion)))
        covariance = transition_matrix @ (self.covariance + np.kron(identity, PROCESS_NOISE)) @ transition_matrix.T
        covariance += np.tile(CUBE_MOTION_NOISE, (camera_count, camera_count))
        return RigPoseFilter({name: pose @ cube_motion for name, pose in self.poses.items()}, covariance)

    def _update_state(self, measurements: dict[str, PoseHypothesis]) -> tuple[RigPoseFilter, float]:
        innovation = np.concatenate(
            [
                transforms.compute_relative_pose(self.poses[name], measurement.cube_in_camera)
                for name, measurement in measurements.items()
            ]
        )
        innovation_covariance = self.get_marginal_covariance(list(measurements))
        for index, measurement in enumerate(measurements.values()):
            block = slice(POSE_DIMENSION * index, POSE_DIMENSION * (index + 1))
            innovation_covariance[block, block] += measurement.covariance + SYSTEMATIC_NOISE
        cross_covariance = self.covariance[self._get_state_indices(list(measurements))]
        kalman_gain = np.linalg.solve(innovation_covariance, cross_covariance).T
        corrections = (kalman_gain @ innovation).reshape(-1, POSE_DIMENSION)
        poses = {
            name: pose @ transforms.vector_to_transform(correction)
            for (name, pose), correction in zip(self.poses.items(), corrections, strict=True)
        }
        covariance = self.covariance - kalman_gain @ cross_covariance
        chi_squared = innovation @ np.linalg.solve(innovation_covariance, innovation)
        return RigPoseFilter(poses, (covariance + covariance.T) / 2), float(chi_squared)
