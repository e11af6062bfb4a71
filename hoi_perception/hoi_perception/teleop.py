"""Hand joints in the convention of dex-retargeting."""

from typing import Any

import numpy as np

from hoi_perception.core.array_types import Array
from hoi_perception.core.skeleton import compute_palm_axes
from hoi_perception.errors import InputError


def joints_in_wrist(hand: Any) -> Array:
    """Express a hand's 3D joints in its wrist frame. No calibration is needed.

    Args:
        hand: A `Hand`, or a `hoi_msgs/HandState` message.

    Returns:
        (21, 3) meters from the wrist. x points out of the palm, z to the fingertips, and y to the thumb of a right hand
        or the little finger of a left hand.

    Raises:
        InputError: The message's `visible` is false.
    """
    if not getattr(hand, "visible", True):
        raise InputError(f"the {hand.side} hand is not visible, so it has no joints")
    joints = hand.joints_3d
    if not isinstance(joints, np.ndarray):
        joints = np.array([(point.x, point.y, point.z) for point in joints])
    return np.asarray(joints @ compute_palm_axes(joints, left=hand.side == "left"))
