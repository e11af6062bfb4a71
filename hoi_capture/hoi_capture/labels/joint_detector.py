"""Detects the bare hand's side and its 2D joints in each view."""

from typing import NamedTuple

import numpy as np

from hoi_capture.labels.triangulation import JointObservation
from hoi_capture.labels.types import MultiViewFrame, View
from hoi_perception.core.array_types import Array, Box
from hoi_perception.hands import SIDES, Crop, Frame, HandPose, Side
from hoi_perception.pipeline.crop import create_crop, offsets_to_pixels
from hoi_perception.pipeline.pose.estimator import PoseEstimate, compute_handedness_logit
from hoi_perception.pipeline.stages import LocalisationStage, TrackingStage
from hoi_perception.settings import Settings


class CropAugmentation(NamedTuple):
    """The offsets are in hand sizes."""

    offset_x: float
    offset_y: float
    scale: float


# Labeling is not time-critical, and the median over several crops has less variance than a single estimate.
TEST_TIME_AUGMENTATIONS = (
    CropAugmentation(offset_x=0, offset_y=0, scale=1),
    CropAugmentation(offset_x=-0.06, offset_y=0, scale=0.9),
    CropAugmentation(offset_x=0.06, offset_y=0, scale=1.1),
    CropAugmentation(offset_x=0, offset_y=-0.06, scale=1.1),
    CropAugmentation(offset_x=0, offset_y=0.06, scale=0.9),
)


def _compute_detection_score(hand: HandPose) -> float:
    return hand.confidence * float(hand.joints[:, 2].mean())


def _create_side_crop(image: Array, box: Box, side: Side) -> Crop:
    return create_crop(box, image.shape, side == "left")


class JointDetector:
    def __init__(self, weights: str) -> None:
        # A rig camera sees the hand from any direction, so bystander rejection and automatic rotation must be off.
        settings = Settings(weights=weights, fixed_camera=True)
        self._localisation = LocalisationStage(settings)
        self._tracking = TrackingStage(settings)
        self._pose_estimator = self._tracking.pose_estimator

    def detect_joints(self, views: MultiViewFrame) -> tuple[Side, dict[str, JointObservation]]:
        """Return the side and the joints of each view that shows a hand.

        The handedness logits are summed over the views, because a single oblique view can be misclassified.
        """
        estimates = {
            name: self._estimate_both_sides(view.image, box)
            for name, view in views.items()
            if (box := self.detect_hand_box(view.image))
        }
        right_logit = sum(compute_handedness_logit(*by_side.values()) for by_side in estimates.values())
        side: Side = "right" if right_logit > 0 else "left"
        return side, {
            name: self._estimate_joints(views[name], by_side[side].box, side) for name, by_side in estimates.items()
        }

    def detect_hand_box(self, image: Array) -> Box | None:
        self._localisation.reset()
        self._tracking.reset()
        ((frame, get_regions),) = self._localisation.update_batch([Frame(index=0, time_s=0.0, image=image)])
        hands = [hand.pose for hand in self._tracking.update(frame, get_regions).hands]
        return max(hands, key=_compute_detection_score).box if hands else None

    def _estimate_both_sides(self, image: Array, box: Box) -> dict[Side, PoseEstimate]:
        return {side: self._pose_estimator.estimate_pose(image, _create_side_crop(image, box, side)) for side in SIDES}

    def _estimate_joints(self, view: View, box: Box, side: Side) -> JointObservation:
        base_crop = _create_side_crop(view.image, box, side)
        joint_estimates = []
        for augmentation in TEST_TIME_AUGMENTATIONS:
            crop = Crop(
                center_x=base_crop.center_x + augmentation.offset_x * base_crop.hand_size,
                center_y=base_crop.center_y + augmentation.offset_y * base_crop.hand_size,
                hand_size=augmentation.scale * base_crop.hand_size,
                mirrored=base_crop.mirrored,
            )
            joints = self._pose_estimator.estimate_pose(view.image, crop).joints
            joint_estimates.append(np.column_stack([offsets_to_pixels(crop, joints[:, :2]), joints[:, 2]]))
        median_joints = np.median(joint_estimates, axis=0)
        return JointObservation(
            cube_in_camera=view.cube_in_camera,
            normalized_points=view.camera.undistort_points(median_joints[:, :2]),
            confidence=median_joints[:, 2],
            focal_px=view.camera.focal_px,
        )
