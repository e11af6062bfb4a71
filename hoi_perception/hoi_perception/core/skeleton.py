"""The 21-joint hand skeleton."""

import itertools
import math
from enum import IntEnum

import numpy as np

from hoi_perception.core.array_types import Array


class Joint(IntEnum):
    """Row indices of a joint array, in MediaPipe's order and with its names."""

    WRIST = 0
    THUMB_CMC = 1
    THUMB_MCP = 2
    THUMB_IP = 3
    THUMB_TIP = 4
    INDEX_MCP = 5
    INDEX_PIP = 6
    INDEX_DIP = 7
    INDEX_TIP = 8
    MIDDLE_MCP = 9
    MIDDLE_PIP = 10
    MIDDLE_DIP = 11
    MIDDLE_TIP = 12
    RING_MCP = 13
    RING_PIP = 14
    RING_DIP = 15
    RING_TIP = 16
    LITTLE_MCP = 17
    LITTLE_PIP = 18
    LITTLE_DIP = 19
    LITTLE_TIP = 20


JOINT_COUNT = len(Joint)
# The parent of each of joints 1 to 20.
JOINT_PARENTS = (0, 1, 2, 3, 0, 5, 6, 7, 0, 9, 10, 11, 0, 13, 14, 15, 0, 17, 18, 19)
# The chain whose length is Settings.hand_length_m.
MIDDLE_FINGER_CHAIN = [Joint.WRIST, Joint.MIDDLE_MCP, Joint.MIDDLE_PIP, Joint.MIDDLE_DIP, Joint.MIDDLE_TIP]
# The bone from each of joints 1 to 20 to its parent, averaged over the flat hands in the training labels.
BONE_LENGTHS_M = (
    np.ravel(
        [(35, 35, 30, 24.5), (89, 37.5, 23.5, 19.5), (88.5, 40.5, 25, 21), (84.5, 37.5, 23.5, 19.5), (78, 30, 19, 17)]
    )
    / 1000
)
BONE_INCIDENCE = np.eye(JOINT_COUNT)[1:] - np.eye(JOINT_COUNT)[list(JOINT_PARENTS)]  # maps joints to bones
_BONE_ANCESTRY = np.vstack([np.zeros(JOINT_COUNT - 1), np.kron(np.eye(5), np.tri(4))])  # and back


def compute_hand_length_m(joints_m: Array) -> float:
    return sum(itertools.starmap(math.dist, itertools.pairwise(joints_m[MIDDLE_FINGER_CHAIN].tolist())))


def compute_pinch_m(joints_m: Array) -> float:
    return math.dist(joints_m[Joint.THUMB_TIP].tolist(), joints_m[Joint.INDEX_TIP].tolist())


def restore_bone_lengths(joints_m: Array, reference_m: Array) -> Array:
    """Return (21, 3) wrist-relative joints with the bone directions of `joints_m` and the lengths of `reference_m`."""
    bones = BONE_INCIDENCE @ joints_m
    reference_bones = BONE_INCIDENCE @ reference_m
    ratios = np.sqrt((reference_bones * reference_bones).sum(1) / ((bones * bones).sum(1) + 1e-12))
    return np.asarray(_BONE_ANCESTRY @ (bones * ratios[:, None]))


def compute_palm_axes(joints: Array, left: bool) -> Array:
    """Return the wrist frame of (21, 3) joints as the columns of a rotation matrix.

    x points out of the palm, z to the fingertips, and y to the thumb of a right hand or the little finger of a left.
    """
    longitudinal = joints[Joint.MIDDLE_MCP] - joints[Joint.WRIST]
    lateral = joints[Joint.INDEX_MCP] - joints[Joint.RING_MCP]
    if left:
        lateral = -lateral
    z = longitudinal / math.sqrt(longitudinal @ longitudinal)
    y = lateral - (lateral @ z) * z
    y /= math.sqrt(y @ y)
    # The cross product is written out because np.cross is slow on single vectors.
    yx, yy, yz = y.tolist()
    zx, zy, zz = z.tolist()
    return np.array([[yy * zz - yz * zy, yx, zx], [yz * zx - yx * zz, yy, zy], [yx * zy - yy * zx, yz, zz]])
