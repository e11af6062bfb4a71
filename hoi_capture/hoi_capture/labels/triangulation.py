"""3D joints from several views, by Levenberg-Marquardt on the confidence-weighted reprojection error."""

import itertools
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.optimize import least_squares

from hoi_capture import transforms
from hoi_capture.errors import SampleRejectedError
from hoi_perception.core.array_types import Array
from hoi_perception.core.skeleton import BONE_LENGTHS_M, JOINT_COUNT, JOINT_PARENTS

MIN_VIEW_COUNT = 2
MIN_JOINT_COUNT = 15
MIN_CONFIDENCE = 0.45
MIN_PARALLAX_RAD = np.radians(5)  # between a joint's rays; below it, the depth is ill-conditioned
ROBUST_LOSS_SCALE_M = 0.003  # the Cauchy weight of a ray is 0.5 at this residual
MAX_BIAS_RATIO = 0.4  # limit on the norm of a view's mean residual vector, as a fraction of max_error_mm
MAX_BONE_ERROR_M = 0.008  # root mean square deviation from the bone-length prior
BONE_PRIOR_WEIGHT = 0.5  # of a bone-length error, relative to a ray residual of equal size
_BONE_INCIDENCE = np.eye(JOINT_COUNT)[1:] - np.eye(JOINT_COUNT)[list(JOINT_PARENTS)]


@dataclass(frozen=True, eq=False, kw_only=True)
class JointObservation:
    """The 2D joints that one camera detected."""

    cube_in_camera: Array
    normalized_points: Array  # (21, 2), undistorted; NaN for an undetected joint
    confidence: Array  # (21,)
    focal_px: float


@dataclass(frozen=True, eq=False)
class Triangulation:
    joints_m: Array  # (21, 3) in the cube frame; NaN for a joint that fewer than two views observed
    errors_mm: dict[str, float]  # by camera, outliers included: the mean distance of its rays from joints_m
    outlier_cameras: tuple[str, ...] = ()


class _BonePrior(NamedTuple):
    incidence: Array  # maps the valid joints to the vectors of the bones between them
    lengths_m: Array  # the reference lengths, scaled to this hand's size

    def compute_errors_m(self, valid_joints_m: Array) -> Array:
        return np.asarray(np.linalg.norm(self.incidence @ valid_joints_m, axis=1) - self.lengths_m)


def _get_valid_mask(joints_m: Array) -> Array:
    return np.asarray(np.isfinite(joints_m[:, 0]))


def _fit_bone_prior(joints_m: Array) -> _BonePrior:
    joint_mask = _get_valid_mask(joints_m)
    bone_mask = ~_BONE_INCIDENCE[:, ~joint_mask].any(axis=1)
    incidence = _BONE_INCIDENCE[bone_mask][:, joint_mask]
    reference_lengths_m = BONE_LENGTHS_M[bone_mask]
    total_length_m = np.linalg.norm(incidence @ joints_m[joint_mask], axis=1).sum()
    return _BonePrior(incidence, reference_lengths_m * total_length_m / reference_lengths_m.sum())


class MultiViewSolver:
    """Triangulates one set of views. The leading array axes are (view, joint)."""

    def __init__(self, observations: Iterable[JointObservation]) -> None:
        views = list(observations)
        points = np.array([view.normalized_points for view in views])
        confidence = np.array([view.confidence for view in views])
        self._poses = np.array([view.cube_in_camera for view in views])
        self._weights = np.where(np.isfinite(points).all(axis=2) & (confidence >= MIN_CONFIDENCE), confidence**2, 0)
        self._normalized_points = np.nan_to_num(points)
        self._focal_px = np.array([[view.focal_px] for view in views])

    def _transform_to_cameras(self, joints_m: Array) -> Array:
        return np.asarray(joints_m @ self._poses[:, :3, :3].transpose(0, 2, 1) + self._poses[:, None, :3, 3])

    def _compute_residual_vectors_m(self, points_m: Array) -> Array:
        """Return the x and y offsets of optical-frame points from their rays, at the points' depths."""
        return np.asarray(points_m[..., :2] - self._normalized_points * points_m[..., 2:])

    def _compute_residuals_m(self, joints_m: Array) -> Array:
        points_m = self._transform_to_cameras(joints_m)
        residuals_m = np.linalg.norm(self._compute_residual_vectors_m(points_m), axis=2)
        return np.where(points_m[..., 2] <= 0, np.inf, residuals_m)

    def triangulate_linear(self) -> Array:
        """Return the least-squares ray intersections; NaN for a joint with a parallax below MIN_PARALLAX_RAD."""
        directions = np.dstack([self._normalized_points, np.ones(self._weights.shape)]) @ self._poses[:, :3, :3]
        directions /= np.linalg.norm(directions, axis=2, keepdims=True)
        observed_mask = self._weights > 0
        cosines = np.abs((directions * directions[:, None]).sum(axis=3))
        cosines = np.where(observed_mask & observed_mask[:, None], cosines, 1)
        valid_mask = cosines.min(axis=(0, 1)) < np.cos(MIN_PARALLAX_RAD)
        projectors = (np.eye(3) - directions[..., None] * directions[..., None, :]) * self._weights[..., None, None]
        origins_m = np.array([transforms.get_camera_position(pose) for pose in self._poses])[:, None, :, None]
        normal_matrices = projectors.sum(axis=0)[valid_mask]
        right_hand_sides = (projectors @ origins_m).sum(axis=0)[valid_mask]
        joints_m = np.full((JOINT_COUNT, 3), np.nan)
        joints_m[valid_mask] = np.linalg.solve(normal_matrices, right_hand_sides)[..., 0]
        return joints_m

    def refine_joints(self, initial_joints_m: Array) -> Array:
        """Minimize the reprojection error plus a bone-length prior.

        A detector displaces joints along the fingers consistently in all views, which reprojection cannot reveal.
        """
        valid_mask = _get_valid_mask(initial_joints_m)
        valid_count = valid_mask.sum()
        observed_points = self._normalized_points[:, valid_mask]
        prior = _fit_bone_prior(initial_joints_m)
        px_per_m = (self._focal_px / self._transform_to_cameras(initial_joints_m[valid_mask])[..., 2]).mean()
        robust_weights = self._weights / (1 + (self._compute_residuals_m(initial_joints_m) / ROBUST_LOSS_SCALE_M) ** 2)
        reprojection_scale = (self._focal_px * np.sqrt(robust_weights[:, valid_mask]))[..., None]
        prior_scale = BONE_PRIOR_WEIGHT * px_per_m

        def compute_residuals(parameters: Array) -> Array:
            joints_m = parameters.reshape(-1, 3)
            errors = transforms.project_to_normalized(self._transform_to_cameras(joints_m)) - observed_points
            return np.append(reprojection_scale * errors, prior_scale * prior.compute_errors_m(joints_m))

        def compute_jacobian(parameters: Array) -> Array:
            joints_m = parameters.reshape(-1, 3)
            point_jacobians = transforms.compute_projection_jacobian(self._transform_to_cameras(joints_m))
            point_jacobians = reprojection_scale[..., None] * (point_jacobians @ self._poses[:, None, :3, :3])
            reprojection_block = np.einsum("vjra,jk->vjrka", point_jacobians, np.eye(valid_count))
            bone_gradients = prior.incidence @ joints_m
            bone_gradients *= prior_scale / np.linalg.norm(bone_gradients, axis=1, keepdims=True).clip(1e-9)
            prior_block = prior.incidence[..., None] * bone_gradients[:, None]
            return np.vstack([block.reshape(-1, parameters.size) for block in (reprojection_block, prior_block)])

        initial_parameters = initial_joints_m[valid_mask].ravel()
        solution = least_squares(compute_residuals, initial_parameters, compute_jacobian, method="lm", ftol=1e-3)
        refined_joints_m = initial_joints_m.copy()
        refined_joints_m[valid_mask] = solution.x.reshape(-1, 3)
        return refined_joints_m

    def _average_over_joints(self, values: Array, joints_m: Array) -> Array:
        """Return each view's confidence-weighted mean of (view, joint, channel) values over the valid joints."""
        weights = (self._weights * _get_valid_mask(joints_m))[..., None]
        return np.asarray((weights * np.where(weights > 0, values, 0)).sum(axis=1) / weights.sum(axis=1).clip(1e-9))

    def compute_errors_mm(self, joints_m: Array) -> Array:
        """Return each view's mean residual."""
        return 1000 * self._average_over_joints(self._compute_residuals_m(joints_m)[..., None], joints_m)[:, 0]

    def is_consistent(self, max_error_mm: float) -> bool:
        """Detector noise averages out over the joints and a camera pose error does not, so bias has a lower limit."""
        joints_m = self.triangulate_linear()
        if _get_valid_mask(joints_m).sum() < MIN_JOINT_COUNT or self.compute_errors_mm(joints_m).max() > max_error_mm:
            return False
        residual_vectors_m = self._compute_residual_vectors_m(self._transform_to_cameras(joints_m))
        biases_mm = 1000 * np.linalg.norm(self._average_over_joints(residual_vectors_m, joints_m), axis=1)
        return bool(biases_mm.max() < MAX_BIAS_RATIO * max_error_mm)


def _find_inlier_cameras(observations: dict[str, JointObservation], max_error_mm: float) -> tuple[str, ...]:
    """Return the largest consistent majority of views, or () if there is none or it is not unique."""
    for size in range(len(observations), len(observations) // 2, -1):
        consistent_subsets = [
            names
            for names in itertools.combinations(observations, size)
            if MultiViewSolver(observations[name] for name in names).is_consistent(max_error_mm)
        ]
        if consistent_subsets:
            return consistent_subsets[0] if len(consistent_subsets) == 1 else ()
    return ()


def _compute_errors_by_camera(observations: dict[str, JointObservation], joints_m: Array) -> dict[str, float]:
    errors_mm = MultiViewSolver(observations.values()).compute_errors_mm(joints_m)
    return dict(zip(observations, errors_mm.tolist(), strict=True))


def _describe_inconsistency(observations: dict[str, JointObservation]) -> str:
    joints_m = MultiViewSolver(observations.values()).triangulate_linear()
    if (joint_count := _get_valid_mask(joints_m).sum()) < MIN_JOINT_COUNT:
        return f"too few views: only {joint_count} joints are visible from two directions; expected {MIN_JOINT_COUNT}"
    errors_mm = _compute_errors_by_camera(observations, joints_m)
    names = sorted(errors_mm, key=errors_mm.__getitem__, reverse=True)
    return "the views disagree: " + ", ".join(f"{name} by {errors_mm[name]:.0f} mm" for name in names)


def triangulate_joints(observations: dict[str, JointObservation], max_error_mm: float) -> Triangulation:
    """Triangulate from the inlier views. Raise SampleRejectedError if there is no unique consistent majority."""
    if len(observations) < MIN_VIEW_COUNT:
        raise SampleRejectedError(
            f"too few views: the hand is detected in {len(observations)}; expected at least {MIN_VIEW_COUNT}"
        )
    if not (inlier_names := _find_inlier_cameras(observations, max_error_mm)):
        raise SampleRejectedError(_describe_inconsistency(observations))
    solver = MultiViewSolver(observations[name] for name in inlier_names)
    joints_m = solver.refine_joints(solver.triangulate_linear())
    joints_m = solver.refine_joints(joints_m)  # the second pass has better robust weights
    bone_errors_m = _fit_bone_prior(joints_m).compute_errors_m(joints_m[_get_valid_mask(joints_m)])
    if (bone_error_m := np.sqrt(np.square(bone_errors_m).mean())) > MAX_BONE_ERROR_M:
        raise SampleRejectedError(
            f"the views disagree: the bone lengths deviate from a hand's proportions by {1000 * bone_error_m:.0f} mm; "
            f"expected at most {1000 * MAX_BONE_ERROR_M:.0f} mm"
        )
    return Triangulation(
        joints_m=joints_m,
        errors_mm=_compute_errors_by_camera(observations, joints_m),
        outlier_cameras=tuple(name for name in observations if name not in inlier_names),
    )
