"""The latent hand model: corrects low-confidence 2D joints and lifts the hand to 3D."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hoi_perception.core.array_types import Array
from hoi_perception.core.camera_model import Camera
from hoi_perception.core.skeleton import compute_hand_length_m
from hoi_perception.pipeline.crop import offsets_to_pixels
from hoi_perception.pipeline.onnx_model import NamedTensors, OnnxModel
from hoi_perception.pipeline.pose.estimator import PoseEstimate
from hoi_perception.pipeline.pose.wrist import estimate_joint_deviation_m, rotate_to_virtual_camera, solve_translation
from hoi_perception.settings import Settings

# Between these confidences, a joint is interpolated from the latent model's position to the heatmap's.
MIN_BLEND_CONFIDENCE = 0.1
MAX_BLEND_CONFIDENCE = 0.4
MIN_CONFIDENT_JOINTS = 5  # with fewer, the hand's apparent size, and so its distance, is unreliable
NO_FLIP = np.ones(3)
FLIP_X = np.array([-1.0, 1.0, 1.0])


@dataclass(frozen=True, eq=False)
class HandModelFit:
    joints_px: Array  # (21, 2)
    joints_m: Array  # (21, 3), relative to the wrist
    wrist_m: Array | None = None  # (3,) in the optical frame
    joint_deviation_m: float | None = None  # lateral; None when wrist_m is None


@dataclass(frozen=True, eq=False)
class _VirtualView:
    """A hand in a virtual camera whose optical axis points at it."""

    normalized_points: Array  # (21, 2)
    rotation: Array  # (3, 3) from the virtual camera to the real one
    network_input: Array  # (21, 3): the points, mirrored to a right hand, and their weights

    def solve_pose(self, joints_m: Array) -> tuple[Array, Array, float] | None:
        """Return the wrist-relative joints and the wrist in the real camera's frame, and the joints' deviation."""
        weights = self.network_input[:, 2]
        wrist_m = solve_translation(joints_m, self.normalized_points, weights**2)
        if wrist_m is None:
            return None
        deviation_m = estimate_joint_deviation_m(joints_m + wrist_m, self.normalized_points, weights)
        return joints_m @ self.rotation.T, self.rotation @ wrist_m, deviation_m


def _get_flip(*, mirrored: bool) -> Array:
    return FLIP_X if mirrored else NO_FLIP


def _create_virtual_view(estimate: PoseEstimate, camera: Camera | None, joints_px: Array) -> _VirtualView | None:
    if camera is None:
        return None
    points = camera.undistort_points(joints_px)
    valid = np.isfinite(points[:, 0])
    weights = estimate.joints[:, 2] * valid
    if np.count_nonzero(weights > MAX_BLEND_CONFIDENCE) < MIN_CONFIDENT_JOINTS:
        return None
    if not valid.all():
        points = np.where(valid[:, None], points, points[valid].mean(0))
    points, rotation = rotate_to_virtual_camera(points, weights)
    right_hand_points = points * _get_flip(mirrored=estimate.crop.mirrored)[:2]
    return _VirtualView(points, rotation, np.column_stack([right_hand_points, weights]).astype(np.float32))


class HandModel:
    def __init__(self, settings: Settings) -> None:
        self._model = OnnxModel(settings.weights_directory, "hand_model")
        self._settings = settings

    def fit_hands(self, hands: Sequence[tuple[PoseEstimate, Camera | None]]) -> list[HandModelFit]:
        """Fit each estimate. With a calibration, the network runs a second time, on the virtual view."""
        crop_outputs = self._model.run([{"joints": estimate.joints} for estimate, _ in hands])
        joints_px = [
            self._blend_joints(estimate, outputs) for (estimate, _), outputs in zip(hands, crop_outputs, strict=True)
        ]
        views = [_create_virtual_view(*hand, pixels) for hand, pixels in zip(hands, joints_px, strict=True)]
        view_outputs = iter(self._model.run([{"joints": view.network_input} for view in views if view]))
        flip = _get_flip(mirrored=self._settings.mirrored)
        fits = []
        for (estimate, _), pixels, view, outputs in zip(hands, joints_px, views, crop_outputs, strict=True):
            if view and (solution := view.solve_pose(self._scale_to_meters(next(view_outputs), estimate))):
                joints_m, wrist_m, deviation_m = solution
                fits.append(HandModelFit(pixels, joints_m * flip, wrist_m * flip, deviation_m))
            else:
                fits.append(HandModelFit(pixels, self._scale_to_meters(outputs, estimate) * flip))
        return fits

    def _blend_joints(self, estimate: PoseEstimate, outputs: NamedTensors) -> Array:
        offsets = estimate.joints[:, :2]
        if self._settings.latent_model:
            confidences = estimate.joints[:, 2:]
            weights = ((confidences - MIN_BLEND_CONFIDENCE) / (MAX_BLEND_CONFIDENCE - MIN_BLEND_CONFIDENCE)).clip(0, 1)
            offsets = outputs["projected"] + weights * (offsets - outputs["projected"])
        return offsets_to_pixels(estimate.crop, offsets)

    def _scale_to_meters(self, outputs: NamedTensors, estimate: PoseEstimate) -> Array:
        scale = self._settings.hand_length_m / compute_hand_length_m(outputs["joints_3d"])
        return np.asarray(outputs["joints_3d"] * (scale * _get_flip(mirrored=estimate.crop.mirrored)))
