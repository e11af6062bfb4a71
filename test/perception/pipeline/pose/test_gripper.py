import numpy as np
import pytest

from hoi_perception.core.skeleton import Joint
from hoi_perception.pipeline.pose.gripper import compute_gripper
from support.hand_views import HAND_LENGTH_M
from support.wrist_motion import JOINTS_M


def compute_openings(pinches_m):
    openings = [None]
    for pinch_m in pinches_m:
        joints_m = JOINTS_M.copy()
        joints_m[Joint.THUMB_TIP] = joints_m[Joint.INDEX_TIP] + (pinch_m, 0, 0)
        openings.append(compute_gripper(joints_m, openings[-1]))
    return openings[1:]


def test_compute_gripper_full_motion_reaches_both_ends():
    assert compute_openings([0.1, 0.05, 0.015, 0.05, 0.1])[::2] == [1, 0, 1]


def test_compute_gripper_tremor_changes_nothing():
    assert len(set(compute_openings(0.05 + 0.003 * np.sin(np.arange(20))))) == 1


@pytest.mark.parametrize(
    ("center_m", "first_m"), [(0.15 * HAND_LENGTH_M, 0.01), (0.45 * HAND_LENGTH_M, 0.12)], ids=["closed", "open"]
)
def test_compute_gripper_tremor_at_an_end_changes_nothing(center_m, first_m):
    assert len(set(compute_openings([first_m, *(center_m + 0.001 * np.sin(np.arange(20)))]))) == 1
