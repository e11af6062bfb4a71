"""The per-frame vectors of a LeRobot data set, from the JSON objects of `hoi run`."""

from collections.abc import Sequence

import numpy as np

from hoi_perception.core.array_types import Array
from hoi_perception.core.skeleton import JOINT_COUNT, Joint, compute_palm_axes
from hoi_perception.hands import SIDES
from hoi_perception.io.writers.records import Record
from hoi_perception.pipeline.pose.gripper import compute_gripper

STATE_KEY = "observation.state"
JOINTS_KEY = "observation.joints"
ACTION_KEY = "action"
VALID_KEY = "valid"
NEXT_VALID_KEY = "next.valid"

_POSE_NAMES = ("x", "y", "z", "qx", "qy", "qz", "qw")
_STATE_NAMES = [f"{side}.{name}" for side in SIDES for name in (*(f"wrist.{axis}" for axis in _POSE_NAMES), "gripper")]
_VALID_NAMES = [f"{side}.{part}" for side in SIDES for part in ("wrist", "hand")]
FEATURE_NAMES = {
    STATE_KEY: _STATE_NAMES,
    JOINTS_KEY: [f"{side}.{joint.name.lower()}.{axis}" for side in SIDES for joint in Joint for axis in "xyz"],
    ACTION_KEY: _STATE_NAMES,
    VALID_KEY: _VALID_NAMES,
    NEXT_VALID_KEY: _VALID_NAMES,
}


def build_features(frames: Sequence[Sequence[Record]], wrist_key: str) -> dict[str, Array]:
    """Return a (frames, names) float32 array for each of FEATURE_NAMES. Unknown values are 0, and flagged as invalid.

    `frames` holds each frame's hands, and `wrist_key` is "wrist" or "fixed_wrist".
    """
    state = np.zeros((len(frames), len(SIDES), len(_POSE_NAMES) + 1))
    joints = np.zeros((len(frames), len(SIDES), JOINT_COUNT, 3))
    valid = np.zeros((len(frames), len(SIDES), 2))
    previous_quaternions = np.zeros((len(SIDES), 4))
    for frame_index, hands in enumerate(frames):
        for hand in hands:
            side_index = SIDES.index(hand["side"])
            wrist = hand.get(wrist_key)
            valid[frame_index, side_index] = (wrist is not None, True)
            joints_m = np.array(hand["joints_3d"])
            # The results of 0.1.0 have no gripper.
            state[frame_index, side_index, -1] = hand.get("gripper", compute_gripper(joints_m, previous=None))
            joints[frame_index, side_index] = joints_m @ compute_palm_axes(joints_m, left=hand["side"] == "left")
            if wrist:
                # q and -q are one rotation, and a policy would have to learn every change of sign.
                quaternion = np.array(wrist["orientation"])
                previous_quaternions[side_index] = (
                    -quaternion if quaternion @ previous_quaternions[side_index] < 0 else quaternion
                )
                state[frame_index, side_index, :-1] = (*wrist["position"], *previous_quaternions[side_index])
    features = {
        STATE_KEY: state,
        JOINTS_KEY: joints,
        ACTION_KEY: np.concatenate([state[1:], state[-1:]]),
        VALID_KEY: valid,
        NEXT_VALID_KEY: np.concatenate([valid[1:], valid[-1:]]),
    }
    return {key: values.reshape(len(frames), -1).astype(np.float32) for key, values in features.items()}


def get_valid_mask(features: dict[str, Array], key: str) -> Array:
    """Return which elements of `features[key]` are known."""
    valid = features[NEXT_VALID_KEY if key == ACTION_KEY else VALID_KEY] > 0
    if key in (STATE_KEY, ACTION_KEY):
        return np.repeat(valid, [len(_POSE_NAMES), 1] * len(SIDES), axis=1)
    if key == JOINTS_KEY:
        return np.repeat(valid, [0, 3 * JOINT_COUNT] * len(SIDES), axis=1)
    return np.ones(features[key].shape, bool)
