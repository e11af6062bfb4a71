"""Marker detection and single-view PnP, which returns every cube pose that fits the detected corners."""

from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from hoi_capture import transforms
from hoi_capture.cube.marker_set import CORNERS_PER_MARKER, MarkerSet
from hoi_capture.transforms import POSE_DIMENSION
from hoi_perception.core.array_types import Array
from hoi_perception.core.camera_model import Camera

CORNER_NOISE_PX = 0.5
# The residual limit is the larger of MAX_RESIDUAL_PX and MAX_RESIDUAL_RATIO times the longest marker side.
MAX_RESIDUAL_PX = 1.5
MAX_RESIDUAL_RATIO = 0.03
AMBIGUITY_CHI_SQUARED = 16.0  # an alternative pose is kept unless its chi-squared exceeds the best pose's by this much
MIN_DISTINCT_ROTATION_RAD = 0.02
MIN_MARKERS_FOR_OUTLIER_REJECTION = 3
_IDENTITY_CAMERA_MATRIX = np.eye(3)


@dataclass(frozen=True, eq=False)
class Correspondences:
    """Marker corners in the cube frame and their detections in one image."""

    points_m: Array  # (4 * marker_count, 3)
    normalized_points: Array  # (4 * marker_count, 2), undistorted
    focal_px: float

    def compute_residual_px(self, cube_in_camera: Array) -> float:
        """Return the root mean square reprojection error."""
        points_m = transforms.transform_points(cube_in_camera, self.points_m)
        errors = transforms.project_to_normalized(points_m) - self.normalized_points
        return float(self.focal_px * np.sqrt(np.square(errors).sum(axis=1).mean()))

    def compute_covariance(self, cube_in_camera: Array, noise_px: float) -> Array:
        """Return the (6, 6) covariance of a pose increment in the cube frame."""
        points_m = transforms.transform_points(cube_in_camera, self.points_m)
        translation_jacobian = self.focal_px * transforms.compute_projection_jacobian(points_m) @ cube_in_camera[:3, :3]
        rotation_jacobian = translation_jacobian @ -transforms.build_skew_matrix(self.points_m)
        jacobian = np.concatenate([rotation_jacobian, translation_jacobian], axis=2).reshape(-1, POSE_DIMENSION)
        return np.asarray(noise_px**2 * np.linalg.inv(jacobian.T @ jacobian + np.eye(POSE_DIMENSION)))

    @property
    def max_residual_px(self) -> float:
        quads = self.normalized_points.reshape(-1, CORNERS_PER_MARKER, 2)
        longest_side_px = self.focal_px * np.linalg.norm(quads - np.roll(quads, 1, axis=1), axis=2).max()
        return max(MAX_RESIDUAL_PX, MAX_RESIDUAL_RATIO * float(longest_side_px))

    def select_markers(self, marker_mask: Array) -> Correspondences:
        corner_mask = np.repeat(marker_mask, CORNERS_PER_MARKER)
        return Correspondences(self.points_m[corner_mask], self.normalized_points[corner_mask], self.focal_px)


@dataclass(frozen=True, eq=False)
class PoseHypothesis:
    cube_in_camera: Array
    covariance: Array  # (6, 6), of a pose increment in the cube frame
    correspondences: Correspondences


@dataclass(frozen=True, eq=False)
class CubeObservation:
    marker_ids: tuple[int, ...] = ()  # the inliers; all detected markers if no pose fits
    hypotheses: tuple[PoseHypothesis, ...] = ()  # best first; a single planar marker often fits two poses
    detected_count: int = 0  # of markers, outliers included


class _PnpSolution(NamedTuple):
    residual_px: float
    cube_in_camera: Array


def _are_markers_front_facing(correspondences: Correspondences, cube_in_camera: Array) -> bool:
    quads = transforms.transform_points(cube_in_camera, correspondences.points_m).reshape(-1, CORNERS_PER_MARKER, 3)
    inward_normals = np.cross(quads[:, 1] - quads[:, 0], quads[:, 3] - quads[:, 0])
    return bool((quads[..., 2] > 0).all() and ((inward_normals * quads[:, 0]).sum(axis=1) > 0).all())


def _compute_initial_poses(correspondences: Correspondences) -> list[Array]:
    """Return the two IPPE solutions for the marker with the largest image area, solved in that marker's own plane."""
    quads = correspondences.normalized_points.reshape(-1, CORNERS_PER_MARKER, 2)
    largest_index = int(np.argmax([cv2.contourArea(quad.astype(np.float32)) for quad in quads]))
    corners_m = correspondences.points_m.reshape(-1, CORNERS_PER_MARKER, 3)[largest_index]
    center_m = corners_m.mean(axis=0)
    axes = np.linalg.svd(corners_m - center_m).Vh
    cube_in_marker = transforms.invert_transform(transforms.build_transform(axes.T * np.linalg.det(axes), center_m))
    planar_corners_m = transforms.transform_points(cube_in_marker, corners_m) * (1, 1, 0)
    _, rotation_vectors, translations, _ = cv2.solvePnPGeneric(
        planar_corners_m, quads[largest_index], _IDENTITY_CAMERA_MATRIX, None, flags=cv2.SOLVEPNP_IPPE
    )
    poses = [
        transforms.vector_to_transform(np.append(rotation_vector, translation)) @ cube_in_marker
        for rotation_vector, translation in zip(rotation_vectors, translations, strict=True)
    ]
    return [pose for pose in poses if np.isfinite(pose).all()]


def _refine_pose(correspondences: Correspondences, initial_pose: Array) -> _PnpSolution:
    focal_px = correspondences.focal_px
    rotation_vector, translation = transforms.transform_to_vector(initial_pose).reshape(2, 3, 1)
    rotation_vector, translation = cv2.solvePnPRefineLM(
        correspondences.points_m,
        correspondences.normalized_points * focal_px,
        np.diag([focal_px, focal_px, 1]),
        None,
        rotation_vector,
        translation,
    )
    pose = transforms.vector_to_transform(np.append(rotation_vector, translation))
    return _PnpSolution(correspondences.compute_residual_px(pose), pose)


def _solve_pnp(correspondences: Correspondences) -> tuple[PoseHypothesis, ...]:
    solutions = [_refine_pose(correspondences, pose) for pose in _compute_initial_poses(correspondences)]
    solutions = [
        solution
        for solution in solutions
        if solution.residual_px < correspondences.max_residual_px
        and _are_markers_front_facing(correspondences, solution.cube_in_camera)
    ]
    if not solutions:
        return ()
    best, *alternatives = sorted(solutions, key=lambda solution: solution.residual_px)
    noise_px = max(CORNER_NOISE_PX, best.residual_px)
    poses = [best.cube_in_camera]
    for residual_px, pose in alternatives:
        chi_squared_increase = len(correspondences.points_m) * (residual_px**2 - best.residual_px**2) / noise_px**2
        rotation_rad = np.linalg.norm(transforms.compute_relative_pose(best.cube_in_camera, pose)[:3])
        if chi_squared_increase < AMBIGUITY_CHI_SQUARED and rotation_rad > MIN_DISTINCT_ROTATION_RAD:
            poses.append(pose)
    return tuple(
        PoseHypothesis(pose, correspondences.compute_covariance(pose, noise_px), correspondences) for pose in poses
    )


def estimate_cube_pose(corners_px: dict[int, Array], marker_set: MarkerSet, camera: Camera) -> CubeObservation:
    """`corners_px` maps the ID of each detected marker to its (4, 2) corners."""
    if not corners_px:
        return CubeObservation()
    marker_ids = np.array(list(corners_px))
    correspondences = Correspondences(
        points_m=np.concatenate([marker_set.corners_m[marker_id] for marker_id in corners_px]),
        normalized_points=camera.undistort_points(np.concatenate(list(corners_px.values()))),
        focal_px=camera.focal_px,
    )
    valid_mask = np.asarray(np.isfinite(correspondences.normalized_points).reshape(len(marker_ids), -1).all(axis=1))
    inlier_masks = [valid_mask]
    if valid_mask.sum() >= MIN_MARKERS_FOR_OUTLIER_REJECTION:
        inlier_masks += [valid_mask & (marker_ids != outlier_id) for outlier_id in marker_ids]
    for inlier_mask in inlier_masks:
        if inlier_mask.any() and (hypotheses := _solve_pnp(correspondences.select_markers(inlier_mask))):
            return CubeObservation(tuple(marker_ids[inlier_mask].tolist()), hypotheses, len(marker_ids))
    return CubeObservation(marker_ids=tuple(corners_px), detected_count=len(marker_ids))


class MarkerDetector:
    def __init__(self, marker_set: MarkerSet) -> None:
        parameters = cv2.aruco.DetectorParameters()
        parameters.cornerRefinementMethod = cv2.aruco.CORNER_REFINE_SUBPIX
        self._detector = cv2.aruco.ArucoDetector(marker_set.dictionary, parameters)
        self._marker_set = marker_set

    def detect_markers(self, image: Array) -> dict[int, Array]:
        """Return the (4, 2) corners in pixels by marker ID. An ID detected twice, as on a second cube, is omitted."""
        quads, id_array, _ = self._detector.detectMarkers(image)
        marker_ids = [] if id_array is None else [int(marker_id) for marker_id in id_array.ravel()]
        return {
            marker_id: np.asarray(quad, float).reshape(CORNERS_PER_MARKER, 2) + 0.5
            for marker_id, quad in zip(marker_ids, quads, strict=True)
            if marker_id in self._marker_set.corners_m and marker_ids.count(marker_id) == 1
        }
