"""Trains the latent hand model on real 3D poses, seen from random directions with a detector's errors."""

import numpy as np
import torch
from numpy.random import Generator
from scipy.spatial.transform import Rotation
from torch import Tensor, nn

from hoi_perception.core.array_types import Array
from hoi_perception.core.skeleton import JOINT_COUNT, Joint
from hoi_perception.training.data import hand_poses
from hoi_perception.training.data.hand_poses import FINGER_INDEX, INDEX_IN_FINGER
from hoi_perception.training.tasks.base import Tensors

FIRST_PERSON_PROBABILITY = 0.7
POSES_PER_SAMPLE = 256  # a recipe's batch_size counts groups of this many poses
PINCH_FRACTION = 0.25  # the real grasps hold almost no touching fingertips
METER_LOSS_WEIGHT = 100
PINCH_LOSS_WEIGHT = 60
DISTANCE_LOSS_WEIGHT = 8


class HandModelTask:
    device = torch.device("cpu")  # NumPy generates the samples, and the network is too small to gain from a GPU

    def __init__(self, bone_directions: Array) -> None:
        self._bone_directions = bone_directions

    def sample_batch(self, batch_size: int) -> Tensors:
        rng = np.random.default_rng(torch.initial_seed())
        count = batch_size * POSES_PER_SAMPLE
        shape_m, observed_m = self._draw_hands(count, rng)
        rotations = _draw_rotations(count, rng)
        observed_m = observed_m @ rotations
        # As in the virtual camera of inference, the optical axis passes through the hand.
        observed_m[..., :2] -= observed_m[..., :2].mean(1, keepdims=True)
        depth_m = rng.uniform(0.3, 0.9, (count, 1, 1))
        errors_m, confidence = _draw_detector_errors(count, rng)
        points = observed_m[..., :2] / (depth_m + observed_m[..., 2:]) + errors_m / depth_m
        arrays = {
            "input": np.dstack([points, confidence]),
            "shape_m": shape_m,
            "joints_3d": shape_m @ rotations,
            "depth_m": depth_m.ravel(),
        }
        return {name: torch.from_numpy(array).float() for name, array in arrays.items()}

    def _draw_hands(self, count: int, rng: Generator) -> tuple[Array, Array]:
        """Return (count, 21, 3) joints with average proportions, and the same poses with individual proportions."""
        directions = hand_poses.draw_bone_directions(self._bone_directions, count, rng)
        pinch_count = round(PINCH_FRACTION * count)
        directions[:pinch_count] = hand_poses.bend_index_for_pinch(directions[:pinch_count], rng)
        average_m = hand_poses.compute_joints(directions)
        # The observed hand has proportions of its own, which must not be interpreted as tilt.
        individual_m = hand_poses.compute_joints(directions, rng.normal(1, 0.05, (count, 20, 1)))
        individual_m *= rng.normal(1, 0.04, (count, 1, 3))
        offsets_m = hand_poses.draw_pinch_offsets(pinch_count, rng)
        for joints_m in (average_m, individual_m):
            joints_m[:pinch_count] = hand_poses.move_thumb_to_index(joints_m[:pinch_count], offsets_m)
        return average_m, individual_m

    def compute_losses(self, network: nn.Module, batch: Tensors) -> Tensors:
        outputs = network(batch["input"])
        losses = {
            name: METER_LOSS_WEIGHT * (outputs[name] - batch[name]).norm(dim=2).mean()
            for name in ("shape_m", "joints_3d")
        }
        # The joint losses alone favor the average pose, whose fingertips are apart and whose tilt is too small.
        pinch_errors_m = _compute_pinch_m(outputs["shape_m"]) - _compute_pinch_m(batch["shape_m"])
        losses["pinch"] = PINCH_LOSS_WEIGHT * pinch_errors_m.abs().mean()
        distance_ratios = _solve_inverse_depth(outputs["joints_3d"], batch["input"]) * batch["depth_m"]
        losses["distance"] = DISTANCE_LOSS_WEIGHT * (distance_ratios - 1).abs().mean()
        return losses


def _draw_rotations(count: int, rng: Generator) -> Array:
    """Of two random views, mostly take the one whose fingers point further from the camera, as a wearer's do."""
    first, second = Rotation.from_quat(rng.normal(size=(2 * count, 4))).as_matrix().reshape(2, count, 3, 3)
    use_second = (second[:, 0, 2] > first[:, 0, 2]) & (rng.random(count) < FIRST_PERSON_PROBABILITY)
    return np.asarray(np.where(use_second[:, None, None], second, first))


def _draw_detector_errors(count: int, rng: Generator) -> tuple[Array, Array]:
    """Return (count, 21, 2) errors in meters, and (count, 21) confidences."""
    # A finger is occluded from some joint on. Occluded joints have a large error and a low confidence.
    is_finger_occluded = rng.random((count, 6)) < rng.random((count, 1)) * 0.8
    first_occluded = np.where(is_finger_occluded, rng.integers(0, 4, (count, 6)), 4)
    is_occluded = first_occluded[:, FINGER_INDEX] <= INDEX_IN_FINGER
    confidence = np.where(is_occluded, rng.beta(1, 7, is_occluded.shape), rng.beta(4, 1.5, is_occluded.shape))
    deviation_m = (0.002 + 0.022 * (1 - confidence) ** 3) * rng.uniform(0.3, 1.3, (count, 1))
    return rng.normal(size=(count, JOINT_COUNT, 2)) * deviation_m[..., None], confidence


def _compute_pinch_m(joints_m: Tensor) -> Tensor:
    return torch.sqrt((joints_m[:, Joint.THUMB_TIP] - joints_m[:, Joint.INDEX_TIP]).square().sum(1) + 1e-8)


def _solve_inverse_depth(joints_m: Tensor, observations: Tensor) -> Tensor:
    """The differentiable, batched form of `pipeline.pose.wrist.solve_translation`."""
    points = observations[..., :2]
    weights = observations[..., 2:].square()
    weights = weights / weights.sum(1, keepdim=True)
    lateral_m = joints_m[..., :2] - points * joints_m[..., 2:]
    deviations = weights * (lateral_m - (weights * lateral_m).sum(1, keepdim=True))
    return (deviations * points).sum((1, 2)) / (deviations * lateral_m).sum((1, 2))
