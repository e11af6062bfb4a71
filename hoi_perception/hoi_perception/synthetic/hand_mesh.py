"""A right hand and forearm as capsules, in millimeters: x to the little finger, y to the tips, z out of the back."""

import itertools
from typing import NamedTuple

import numpy as np

from hoi_perception.core.array_types import Array
from hoi_perception.core.skeleton import JOINT_PARENTS, Joint


class _Finger(NamedTuple):
    mcp_mm: tuple[float, float, float]
    bone_lengths_mm: tuple[float, float, float]
    abduction_deg: float  # of the open hand
    radius_mm: float


FINGERS = (
    _Finger(mcp_mm=(-30, 90, 0), bone_lengths_mm=(42, 25, 20), abduction_deg=-10, radius_mm=9.5),
    _Finger(mcp_mm=(-7, 94, 3), bone_lengths_mm=(44, 27, 22), abduction_deg=-1, radius_mm=9.5),
    _Finger(mcp_mm=(15, 89, 1), bone_lengths_mm=(42, 27, 21), abduction_deg=8, radius_mm=9.0),
    _Finger(mcp_mm=(36, 76, -4), bone_lengths_mm=(33, 20, 19), abduction_deg=19, radius_mm=8.0),
)
FINGER_TAPER = (1.3, 1.05, 0.9, 0.78)
OPEN_FLEXION_DEG = np.array([5, 10, 6])
CLOSED_FLEXION_DEG = np.array([32, 48, 35])
OPEN_THUMB_MM = np.array([(-25, 24, -10), (-51, 49, -15), (-71, 73, -17), (-86, 93, -15)])
CLOSED_THUMB_MM = np.array([(-24, 23, -13), (-42, 46, -33), (-50, 64, -57), (-49, 82, -73)])
THUMB_RADII_MM = (17, 13, 11, 9)
WRIST_RADIUS_MM = 19.0
PALM_OUTLINE = [Joint.THUMB_MCP, Joint.INDEX_MCP, Joint.MIDDLE_MCP, Joint.RING_MCP, Joint.LITTLE_MCP]
GRIP_CENTER_MM = np.array([0.0, 92.0, -40.0])
FOREARM_CAPSULE_COUNT = 3  # the last of a hand's capsules

type Capsule = tuple[Array, Array, float, float]  # two end points and their radii


def create_joints_mm(grip: float) -> Array:
    """Return the (21, 3) joints of a hand between open (`grip` 0) and closed around a bottle (`grip` 1)."""
    joints = [np.zeros(3), *(OPEN_THUMB_MM + grip * (CLOSED_THUMB_MM - OPEN_THUMB_MM))]
    flexions = np.radians(np.cumsum(OPEN_FLEXION_DEG + grip * (CLOSED_FLEXION_DEG - OPEN_FLEXION_DEG)))
    for finger in FINGERS:
        abduction = np.radians(finger.abduction_deg * (1 - 0.7 * grip))
        joints.append(np.array(finger.mcp_mm, float))
        for length_mm, flexion in zip(finger.bone_lengths_mm, flexions, strict=True):
            direction = (np.sin(abduction) * np.cos(flexion), np.cos(abduction) * np.cos(flexion), -np.sin(flexion))
            joints.append(joints[-1] + length_mm * np.array(direction))
    return np.array(joints)


def create_hand_capsules(joints: Array) -> list[Capsule]:
    finger_radii = (finger.radius_mm * taper for finger in FINGERS for taper in FINGER_TAPER)
    radii = [WRIST_RADIUS_MM, *THUMB_RADII_MM, *finger_radii]
    bones = [
        (joints[parent], joints[joint], radii[parent], radii[joint]) for joint, parent in enumerate(JOINT_PARENTS, 1)
    ]
    outline = np.concatenate([np.linspace(start, end, 4) for start, end in itertools.pairwise(joints[PALM_OUTLINE])])
    outline[1:3] *= 0.8  # the web between thumb and index finger
    palm = [(np.array([0.35 * point[0], 5, -1]), point, WRIST_RADIUS_MM, 12.0) for point in outline]
    forearm = [
        (np.array([x, 0.0, -2]), np.array([1.5 * x + 45, -330, 30]), 20.0, 36.0)
        for x in np.linspace(-8, 8, FOREARM_CAPSULE_COUNT)
    ]
    return [*bones, *palm, *forearm]
