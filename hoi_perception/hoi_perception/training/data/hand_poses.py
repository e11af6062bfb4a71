"""3D hand poses to learn from: real grasps, and gestures made from joint angles.

A pose is 20 bones of a right hand in the palm's frame: x along the hand, y towards the thumb, z out of its back.
"""

from pathlib import Path

import numpy as np
from numpy.random import Generator

from hoi_perception.core.array_types import Array
from hoi_perception.core.skeleton import BONE_LENGTHS_M, JOINT_COUNT, JOINT_PARENTS, Joint, compute_palm_axes
from hoi_perception.errors import InputError

FINGER_INDEX = np.array([0, *np.repeat(np.arange(1, 6), 4)])  # of each joint
INDEX_IN_FINGER = np.array([0, *np.tile(np.arange(4), 5)])

WRIST_TO_POSE_AXES = np.array([[0, 0, -1], [0, 1, 0], [1, 0, 0]])  # from the axes of compute_palm_axes
PALM_WIDTH_RATIO = 0.87  # the labels put knuckles closer together than mesh models do
GESTURE_PROBABILITY = 0.5
MIN_PINCH_GAP_M = 0.008  # between the tip joints of touching fingers
PINCH_GAP_SCALE_M = 0.007  # mean of the exponential distribution above MIN_PINCH_GAP_M
PINCH_ITERATION_COUNT = 3
REST_SPREAD_DEG = np.array([-1, 0, 0, -1])
SPREAD_RANGE_DEG = np.array([18, 3, -13, -32])
# Directions of the thumb's four bones: spread, beside the index, over a fist, across the palm, pinching, thumb up.
THUMB_DIRECTIONS = np.array(
    [
        [(0.65, 0.7, -0.3), (0.65, 0.7, -0.25), (0.65, 0.75, -0.05), (0.45, 0.9, 0.05)],
        [(0.7, 0.6, -0.35), (0.85, 0.4, -0.3), (0.98, 0.1, -0.1), (1.0, 0.0, 0.0)],
        [(0.7, 0.55, -0.45), (0.8, 0.25, -0.55), (0.7, -0.5, -0.5), (0.2, -0.95, -0.2)],
        [(0.7, 0.5, -0.5), (0.75, -0.05, -0.65), (0.55, -0.8, -0.2), (0.2, -0.95, 0.1)],
        [(0.65, 0.55, -0.5), (0.65, 0.3, -0.7), (0.75, 0.0, -0.65), (0.85, -0.35, -0.3)],
        [(0.65, 0.7, -0.3), (0.7, 0.65, -0.3), (0.45, 0.9, -0.1), (0.05, 1.0, 0.0)],
    ]
)


def _normalize(vectors: Array) -> Array:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=-1, keepdims=True))


def _compute_directions(yaw: Array, pitch: Array) -> Array:
    return np.stack([np.cos(yaw) * np.cos(pitch), np.sin(yaw) * np.cos(pitch), -np.sin(pitch)], -1)


def _read_right_hands(path: Path) -> Array:
    with np.load(path) as poses:
        if not {"joints", "side"} <= set(poses) or poses["joints"].shape[1:] != (JOINT_COUNT, 3):
            raise InputError(f"{path}: expected the arrays joints, (N, 21, 3) in metres, and side")
        joints = poses["joints"] - poses["joints"][:, :1]
        joints[poses["side"] == "left", :, 0] *= -1
    return np.asarray(joints)


def read_bone_directions(paths: list[Path]) -> Array:
    """(N, 20, 3) unit bones. Lengths are discarded, since each data set defines its joints differently."""
    joints = np.concatenate([_read_right_hands(path) for path in paths])
    joints = joints @ np.array([compute_palm_axes(hand, left=False) for hand in joints]) @ WRIST_TO_POSE_AXES
    bones = joints[:, 1:] - joints[:, list(JOINT_PARENTS)]
    bones[:, 4::4, 1] *= PALM_WIDTH_RATIO
    return _normalize(bones)


def compute_joints(directions: Array, length_scale: Array | float = 1.0) -> Array:
    """(N, 21, 3) metres from the wrist."""
    bones = directions * BONE_LENGTHS_M[:, None] * length_scale
    return np.concatenate([0 * bones[:, :1], bones.reshape(-1, 5, 4, 3).cumsum(2).reshape(-1, 20, 3)], 1)


def _draw_gesture_fingers(count: int, rng: Generator) -> Array:
    """(count, 4, 3, 3) directions. Each finger is straight, curled, or bent as the whole hand is."""
    shared = rng.random((count, 1, 2)) * (85, 100) + rng.normal(0, 8, (count, 4, 2))
    straight = rng.normal((6, 6), (10, 6), (count, 4, 2))
    curled = rng.normal((62, 95), (18, 10), (count, 4, 2))
    thresholds = rng.dirichlet((0.5, 0.4, 0.4), count).cumsum(1)[:, None]
    choice = rng.random((count, 4, 1))
    bends = np.where(choice < thresholds[..., :1], straight, np.where(choice < thresholds[..., 1:2], curled, shared))
    tip_bend = bends[..., 1:] * rng.uniform(0.35, 0.75, (count, 4, 1))
    pitch = np.radians(np.concatenate([bends, tip_bend], 2).cumsum(2))
    spread = REST_SPREAD_DEG + SPREAD_RANGE_DEG * rng.random((count, 1)) + rng.normal(0, 4, (count, 4))
    yaw = np.radians(spread * (1 - bends[..., 0] / 90).clip(0, 1))[..., None]
    return _compute_directions(yaw, pitch)


def draw_bone_directions(real: Array, count: int, rng: Generator) -> Array:
    """(count, 20, 3) bone directions, from the (N, 20, 3) real ones. Grasps alone hold no fist or pointing hand."""
    first, second = real[rng.integers(len(real), size=(2, count))].reshape(2, count, 5, 4, 3)
    use_second = (rng.random((count, 5, 1, 1)) < 0.4) & (rng.random((count, 1, 1, 1)) < 0.4)
    first[:, :, 1:] = np.where(use_second, second, first)[:, :, 1:]

    gestures = np.flatnonzero(rng.random(count) < GESTURE_PROBABILITY)
    first[gestures, 1:, 1:] = _draw_gesture_fingers(len(gestures), rng)
    thumbs = np.tensordot(rng.dirichlet(np.full(len(THUMB_DIRECTIONS), 0.15), len(gestures)), THUMB_DIRECTIONS, 1)
    first[gestures, 0] = _normalize(thumbs + rng.normal(0, 0.08, thumbs.shape))
    return np.asarray(first.reshape(count, 20, 3))


def bend_index_for_pinch(directions: Array, rng: Generator) -> Array:
    """Return (N, 20, 3) bone directions whose index fingertip is within the thumb's reach."""
    count = len(directions)
    knuckle_deg = rng.uniform(15, 65, count)
    middle_deg = rng.uniform(85, 125, count) - 1.15 * knuckle_deg
    bends_deg = np.stack([knuckle_deg, middle_deg, middle_deg * rng.uniform(0.2, 0.7, count)], 1)
    pitch = np.radians(bends_deg.cumsum(1))
    yaw = np.radians(rng.normal(3, 6, (count, 1)))
    bent = directions.copy()
    bent[:, Joint.INDEX_MCP : Joint.INDEX_TIP] = _compute_directions(yaw, pitch)
    return bent


def draw_pinch_offsets(count: int, rng: Generator) -> Array:
    """Return (count, 3) offsets in meters from the index fingertip to the thumb's tip, mostly towards the wrist."""
    gaps_m = MIN_PINCH_GAP_M + rng.exponential(PINCH_GAP_SCALE_M, (count, 1))
    return np.asarray(gaps_m * _normalize(rng.normal((-0.7, 0.4, -0.5), 0.4, (count, 3))))


def move_thumb_to_index(joints_m: Array, offsets_m: Array) -> Array:
    """Return (N, 21, 3) joints whose thumb reaches for the index fingertip plus `offsets_m`, solved by FABRIK."""
    joints_m = joints_m.copy()
    thumb = joints_m[:, Joint.THUMB_CMC : Joint.THUMB_TIP + 1]
    lengths_m = np.linalg.norm(np.diff(thumb, axis=1), axis=2, keepdims=True)
    for _ in range(PINCH_ITERATION_COUNT):
        thumb[:, 3] = joints_m[:, Joint.INDEX_TIP] + offsets_m
        for bone in (2, 1):
            thumb[:, bone] = thumb[:, bone + 1] + lengths_m[:, bone] * _normalize(thumb[:, bone] - thumb[:, bone + 1])
        for bone in (0, 1, 2):
            thumb[:, bone + 1] = thumb[:, bone] + lengths_m[:, bone] * _normalize(thumb[:, bone + 1] - thumb[:, bone])
    return joints_m
