"""Estimates a hand's mask, its held object's mask, its contact probability and its grasp type in one frame."""

from collections.abc import Sequence

import cv2
import numpy as np

from hoi_perception.core.array_types import Array, Image
from hoi_perception.errors import WeightsError
from hoi_perception.hands import GRASP_TYPES, SIDES, Hand, TrackedHand
from hoi_perception.pipeline.crop import (
    MASK_THRESHOLD,
    offsets_to_crop,
    pixels_to_offsets,
    response_to_mask,
)
from hoi_perception.pipeline.interaction.appearance import DetectedHand, describe_object
from hoi_perception.pipeline.onnx_model import NamedTensors, OnnxModel
from hoi_perception.pipeline.pose.estimator import PoseEstimator
from hoi_perception.settings import Settings
from hoi_perception.system.process import get_usable_core_count

MAX_ACCURATE_THREADS = 4
MIN_COMPONENT_AREA_RATIO = 0.2  # of the largest component; keeps both parts of an object that the hand occludes


def _remove_small_components(response: Array) -> Array:
    """Zero the small connected components, which would stretch the mask's box across the crop."""
    label_count, labels, stats, _ = cv2.connectedComponentsWithStats((response > MASK_THRESHOLD).view(np.uint8))
    if label_count <= 2:
        return response
    areas = stats[:, cv2.CC_STAT_AREA]
    keep = areas >= MIN_COMPONENT_AREA_RATIO * areas[1:].max()
    keep[0] = True  # the background's values determine the interpolated mask edge
    return np.asarray(response * keep[np.asarray(labels, np.int32)])


class GraspDetector:
    """Runs the grasp network that `settings.model` selects.

    `pose_estimator` recomputes the crop and the encoder's features of a hand that comes from another process.
    """

    def __init__(self, settings: Settings, pose_estimator: PoseEstimator) -> None:
        is_accurate = settings.model == "accurate"
        if is_accurate and not (settings.weights_directory / "accurate.onnx").exists():
            raise WeightsError(
                f"model is 'accurate', but {settings.weights_directory} has no accurate.onnx; "
                "train it with `hoi train --only accurate` and set weights, or use 'fast'"
            )
        self._model = OnnxModel(
            settings.weights_directory,
            "accurate" if is_accurate else "grasp",
            settings.device,
            live_batch_size=len(SIDES),
            thread_count=min(get_usable_core_count(), MAX_ACCURATE_THREADS) if is_accurate else 1,
        )
        if self._model.crop_radius != pose_estimator.crop_radius:
            raise WeightsError(f"{settings.weights_directory}: pose.onnx has another crop radius; train `hand` again")
        self._settings = settings
        self._pose_estimator = pose_estimator

    def detect_grasps(self, hands: Sequence[tuple[Image, TrackedHand]]) -> list[Hand]:
        """Return each hand with its masks and its unfiltered state. The contact filter removes a free hand's object."""
        inputs = [self._build_inputs(image, tracked) for image, tracked in hands]
        return [
            self._build_hand(tracked, hand_inputs | outputs, image.shape)
            for (image, tracked), hand_inputs, outputs in zip(hands, inputs, self._model.run(inputs), strict=True)
        ]

    def _build_inputs(self, image: Image, tracked: TrackedHand) -> NamedTensors:
        joints = tracked.pose.joints.astype(np.float32)
        offsets = pixels_to_offsets(tracked.crop, tracked.pose.joints[:, :2])
        joints[:, :2] = offsets_to_crop(offsets, self._model.crop_radius)
        features = tracked.features or self._pose_estimator.estimate_pose(image, tracked.crop).features
        return features | {"joints": joints}

    def _build_hand(self, tracked: TrackedHand, tensors: NamedTensors, frame_size: tuple[int, ...]) -> Hand:
        hand_mask, object_mask = (
            response_to_mask(tracked.crop, _remove_small_components(response), frame_size, self._model.crop_radius)
            for response in tensors["response"]
        )
        contact = float(tensors["contact"])
        return DetectedHand(
            **vars(tracked.pose),
            contact=contact,
            interacting=contact >= self._settings.contact_threshold,
            hand_mask=hand_mask,
            object_mask=object_mask,
            object_descriptor=describe_object(tensors["crop"], tensors["coarse"], tensors["response"])
            if object_mask
            else None,
            grasp=GRASP_TYPES[tensors["grasp_type"].argmax()] if "grasp_type" in tensors else None,  # not in format 1
        )
