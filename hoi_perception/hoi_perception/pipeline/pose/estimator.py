"""Estimates one hand's 2D joints, box and handedness from a crop."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from hoi_perception.core import boxes
from hoi_perception.core.array_types import Array, Box, Image
from hoi_perception.hands import SIDES, Crop
from hoi_perception.pipeline.crop import create_crop, crop_to_offsets, extract_crop, offsets_to_box
from hoi_perception.pipeline.onnx_model import NamedTensors, OnnxModel
from hoi_perception.settings import Settings

# A hand that is further from its crop's center and scale is estimated again from a new crop.
MAX_CENTER_OFFSET = 0.2  # hand sizes
MAX_LOG_SCALE_ERROR = 0.25
JOINT_CONFIDENCE_WEIGHT = 10.0  # handedness log-odds per unit of mean joint confidence
FEATURE_NAMES = ("crop", "fine", "coarse")  # the grasp graph's inputs


@dataclass(frozen=True, eq=False)
class PoseEstimate:
    crop: Crop
    box: Box
    joints: Array  # (21, 3): x and y as offsets from the crop's center in hand sizes, and confidence
    presence_logit: float
    right_logit: float
    features: NamedTensors

    def is_centered(self, frame_size: tuple[int, ...]) -> bool:
        crop = self.crop
        ideal = create_crop(self.box, frame_size, mirrored=False)
        offset = math.hypot(ideal.center_x - crop.center_x, ideal.center_y - crop.center_y) / crop.hand_size
        return offset < MAX_CENTER_OFFSET and abs(math.log(ideal.hand_size / crop.hand_size)) < MAX_LOG_SCALE_ERROR


def compute_handedness_logit(first: PoseEstimate, second: PoseEstimate) -> float:
    """Return the log-odds of a right hand from one mirrored and one unmirrored crop of it.

    The network is biased towards the side that the crop assumes, and the two biases cancel. Joint confidence is higher
    in the crop that assumes the true side.
    """
    confidence_difference = float(first.joints[:, 2].mean() - second.joints[:, 2].mean())
    if first.crop.mirrored:
        confidence_difference = -confidence_difference
    return first.right_logit + second.right_logit + JOINT_CONFIDENCE_WEIGHT * confidence_difference


class PoseEstimator:
    def __init__(self, settings: Settings) -> None:
        self._model = OnnxModel(settings.weights_directory, "pose", settings.device, live_batch_size=len(SIDES))
        self.crop_radius = self._model.crop_radius

    def estimate_pose(self, image: Image, crop: Crop) -> PoseEstimate:
        return self.estimate_poses(image, [crop])[0]

    def estimate_poses(self, image: Image, crops: Sequence[Crop]) -> list[PoseEstimate]:
        samples = [{"crop": extract_crop(image, crop, self.crop_radius)} for crop in crops]
        return [
            _decode_estimate(crop, inputs | outputs, image.shape, self.crop_radius)
            for crop, inputs, outputs in zip(crops, samples, self._model.run(samples), strict=True)
        ]


def _decode_estimate(crop: Crop, tensors: NamedTensors, frame_size: tuple[int, ...], radius: float) -> PoseEstimate:
    joints = tensors["joints"]
    joints[:, :2] = crop_to_offsets(joints[:, :2], radius)
    presence_logit, crop_right_logit = tensors["verdicts"].tolist()
    box = offsets_to_box(crop, *(crop_to_offsets(edge, radius) for edge in tensors["corners"].ravel().tolist()))
    return PoseEstimate(
        crop=crop,
        box=boxes.clip_box(box, frame_size),
        joints=joints,
        presence_logit=presence_logit,
        right_logit=-crop_right_logit if crop.mirrored else crop_right_logit,
        features={name: tensors[name] for name in FEATURE_NAMES},
    )
