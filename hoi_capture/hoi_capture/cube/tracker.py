"""Fuses all cameras and recent frames into each camera's pose relative to the cube. Any camera may move at any time."""

import itertools
import math
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

import numpy as np

from hoi_capture import transforms
from hoi_capture.cube.kalman_filter import RigPoseFilter
from hoi_capture.cube.marker_set import MarkerSet
from hoi_capture.cube.pose_estimation import CubeObservation, MarkerDetector, PoseHypothesis, estimate_cube_pose
from hoi_perception.core.array_types import Array
from hoi_perception.core.camera_model import Camera

MAX_ROTATION_STD_RAD = math.radians(1.5)  # about the least certain axis
MAX_CHI_SQUARED_PER_CAMERA = 16.0  # gate for the six degrees of freedom that one camera adds
MAX_FUSED_RESIDUAL_RATIO = 2.0  # of the single-view residual limit
# A hypothesis continues the previous pose if it is within all three limits.
CONTINUITY_TIMEOUT_S = 0.2
MAX_CONTINUOUS_ROTATION_RAD = math.radians(5)
MAX_CONTINUOUS_TRANSLATION_M = 0.02
MIN_FLIP_ROTATION_RAD = 4 * MAX_CONTINUOUS_ROTATION_RAD
# The cube definition is considered wrong while most of the recent images with several markers contradict it.
LAYOUT_CHECK_WINDOW = 60
MIN_LAYOUT_CHECK_COUNT = 3

type Measurements = dict[str, PoseHypothesis]
type HypothesesByCamera = dict[str, tuple[PoseHypothesis, ...]]


class PoseFailure(StrEnum):
    NO_MARKER = "no marker is seen"
    NO_SOLUTION = "the markers fit no pose"
    AMBIGUOUS = "the pose is ambiguous: show this camera two faces, or come closer"
    WRONG_DEFINITION = "the detected markers contradict the cube definition; check that it describes this cube"


class CalibratedImage(NamedTuple):
    image: Array
    camera: Camera


@dataclass(frozen=True, eq=False, kw_only=True)
class CubePose:
    marker_ids: tuple[int, ...] = ()
    cube_in_camera: Array | None = None
    covariance: Array | None = None  # (6, 6), of the camera's position and rotation in the cube frame
    residual_px: float | None = None
    failure_reason: str = ""  # empty if cube_in_camera is valid


class _TimedPose(NamedTuple):
    time_s: float
    cube_in_camera: Array


def _to_camera_covariance(cube_in_camera: Array, covariance: Array) -> Array:
    """Convert the covariance of a cube pose increment to that of the camera's position and rotation."""
    position_skew = transforms.build_skew_matrix(transforms.get_camera_position(cube_in_camera))
    jacobian = np.block([[position_skew, -np.eye(3)], [-np.eye(3), np.zeros((3, 3))]])
    return np.asarray(jacobian @ covariance @ jacobian.T)


class CubeTracker:
    """Fuses the cameras that are consistent with the filter's relative poses, and reinitializes the others."""

    def __init__(self, marker_set: MarkerSet) -> None:
        self._marker_set = marker_set
        self._marker_detector = MarkerDetector(marker_set)
        self._filter = RigPoseFilter()
        self._previous_poses: dict[str, _TimedPose] = {}
        self._layout_matches = deque[bool](maxlen=LAYOUT_CHECK_WINDOW)

    def process_images(self, images: dict[str, CalibratedImage], time_s: float) -> dict[str, CubePose]:
        """`images` holds one synchronized image per camera name."""
        observations = {
            name: estimate_cube_pose(self._marker_detector.detect_markers(image), self._marker_set, camera)
            for name, (image, camera) in images.items()
        }
        return self.fuse_observations(observations, time_s)

    def fuse_observations(self, observations: dict[str, CubeObservation], time_s: float) -> dict[str, CubePose]:
        if not self._check_marker_layout(observations.values()):
            return {
                name: CubePose(marker_ids=observation.marker_ids, failure_reason=PoseFailure.WRONG_DEFINITION)
                for name, observation in observations.items()
            }
        hypotheses = {
            name: self._disambiguate_by_continuity(name, observation.hypotheses, time_s)
            for name, observation in observations.items()
            if observation.hypotheses
        }
        updated_names = self._update_filter(
            {name: hypotheses[name] for name in hypotheses if name in self._filter.poses}
        )
        for name, candidates in hypotheses.items():
            if name not in updated_names and len(candidates) == 1:
                if not updated_names:  # no measurement relates the filter state to this frame
                    self._filter = RigPoseFilter()
                self._filter = self._filter.add_camera(name, candidates[0])
                updated_names.append(name)
        return {
            name: self._build_pose(name, observation, time_s, is_updated=name in updated_names)
            for name, observation in observations.items()
        }

    def _check_marker_layout(self, observations: Iterable[CubeObservation]) -> bool:
        """Return whether the cube definition is plausible. A single marker fits any layout and is not counted."""
        for observation in observations:
            if observation.detected_count > 1:
                has_no_outlier = len(observation.marker_ids) == observation.detected_count
                self._layout_matches.append(bool(observation.hypotheses) and has_no_outlier)
        mismatch_count = self._layout_matches.count(False)
        return mismatch_count < MIN_LAYOUT_CHECK_COUNT or mismatch_count <= len(self._layout_matches) / 2

    def _disambiguate_by_continuity(
        self, name: str, hypotheses: tuple[PoseHypothesis, ...], time_s: float
    ) -> tuple[PoseHypothesis, ...]:
        """Reduce two hypotheses to one if it continues the previous pose and the other is a flip."""
        previous = self._previous_poses.get(name)
        if previous is None or len(hypotheses) == 1 or not 0 <= time_s - previous.time_s <= CONTINUITY_TIMEOUT_S:
            return hypotheses
        increments = np.array(
            [
                transforms.compute_relative_pose(previous.cube_in_camera, hypothesis.cube_in_camera)
                for hypothesis in hypotheses
            ]
        )
        rotations_rad = np.linalg.norm(increments[:, :3], axis=1)
        near_index, far_index = np.argsort(rotations_rad)
        if (
            rotations_rad[near_index] < MAX_CONTINUOUS_ROTATION_RAD
            and np.linalg.norm(increments[near_index, 3:]) < MAX_CONTINUOUS_TRANSLATION_M
            and rotations_rad[far_index] > MIN_FLIP_ROTATION_RAD
        ):
            return (hypotheses[near_index],)
        return hypotheses

    def _update_filter(self, hypotheses: HypothesesByCamera) -> list[str]:
        """Update the filter with the consensus set, remove the outlier cameras from it, and return the inliers."""
        if inliers := self._find_consensus_set(hypotheses):
            retained_names = [name for name in self._filter.poses if name in inliers or name not in hypotheses]
            self._filter, _ = self._filter.select_cameras(retained_names).apply_measurements(inliers)
        return list(inliers)

    def _find_consensus_set(self, hypotheses: HypothesesByCamera) -> Measurements:
        """Grow a consistent set from each camera pair, least ambiguous first, until one holds a majority."""
        if len(hypotheses) == 1:  # a single camera's motion is indistinguishable from the cube's
            return {name: candidates[0] for name, candidates in hypotheses.items() if len(candidates) == 1}
        best_inliers: Measurements = {}
        pairs = itertools.combinations(hypotheses, 2)
        for pair in sorted(pairs, key=lambda pair: sum(len(hypotheses[name]) for name in pair)):
            inliers = self._extend_consensus_set({}, {name: hypotheses[name] for name in pair})
            for name, candidates in hypotheses.items():
                if inliers and name not in pair:
                    inliers = self._extend_consensus_set(inliers, {name: candidates}) or inliers
            best_inliers = max(best_inliers, inliers, key=len)
            if len(best_inliers) > len(hypotheses) / 2:
                break
        return best_inliers

    def _extend_consensus_set(self, inliers: Measurements, additions: HypothesesByCamera) -> Measurements:
        """Return `inliers` plus the best hypothesis of each added camera, or {} if that fails the chi-squared gate."""
        candidate_sets = [
            inliers | dict(zip(additions, combination, strict=True))
            for combination in itertools.product(*additions.values())
        ]
        chi_squared_values = [self._compute_chi_squared(candidate_set) for candidate_set in candidate_sets]
        baseline = self._compute_chi_squared(inliers) if inliers else 0
        if min(chi_squared_values) < baseline + MAX_CHI_SQUARED_PER_CAMERA:
            return candidate_sets[int(np.argmin(chi_squared_values))]
        return {}

    def _compute_chi_squared(self, measurements: Measurements) -> float:
        """Return infinity if a fused pose no longer fits its own camera's corners."""
        posterior, chi_squared = self._filter.apply_measurements(measurements)
        residual_ratios = (
            measurement.correspondences.compute_residual_px(posterior.poses[name])
            / measurement.correspondences.max_residual_px
            for name, measurement in measurements.items()
        )
        return chi_squared if max(residual_ratios) < MAX_FUSED_RESIDUAL_RATIO else math.inf

    def _build_pose(self, name: str, observation: CubeObservation, time_s: float, *, is_updated: bool) -> CubePose:
        marker_ids = observation.marker_ids
        if not observation.hypotheses:
            failure = PoseFailure.NO_SOLUTION if marker_ids else PoseFailure.NO_MARKER
            return CubePose(marker_ids=marker_ids, failure_reason=failure)
        if is_updated:
            cube_in_camera = self._filter.poses[name]
            covariance = self._filter.get_marginal_covariance([name])
            if np.linalg.eigvalsh(covariance[:3, :3])[-1] < MAX_ROTATION_STD_RAD**2:
                self._previous_poses[name] = _TimedPose(time_s, cube_in_camera)
                return CubePose(
                    marker_ids=marker_ids,
                    cube_in_camera=cube_in_camera,
                    covariance=_to_camera_covariance(cube_in_camera, covariance),
                    residual_px=observation.hypotheses[0].correspondences.compute_residual_px(cube_in_camera),
                )
        return CubePose(marker_ids=marker_ids, failure_reason=PoseFailure.AMBIGUOUS)
