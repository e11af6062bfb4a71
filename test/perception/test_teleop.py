from types import SimpleNamespace

import numpy as np
import pytest

from hoi_perception.core.skeleton import Joint
from hoi_perception.errors import InputError
from hoi_perception.hands import SIDES
from hoi_perception.teleop import joints_in_wrist
from support.hand_views import SceneHand, render_scene
from support.results import detect_hands


def detect_hand(pipeline, side, rotation_deg):
    """The rotation is mirrored for a left hand, so that each arm enters from its own side."""
    (hand,) = detect_hands(
        pipeline, render_scene(SceneHand(side, 0, 0.15, rotation_deg * (1 if side == "right" else -1)))
    )
    return hand


@pytest.mark.parametrize("side", SIDES)
def test_joints_in_wrist_rotated_view_gives_same_joints(pipeline, side):
    first, second = (joints_in_wrist(detect_hand(pipeline, side, rotation_deg)) for rotation_deg in (-10, -45))
    assert np.linalg.norm(first - second, axis=1).mean() < 0.01


@pytest.mark.parametrize("side", SIDES)
def test_joints_in_wrist_either_side_has_documented_axes(pipeline, side):
    x, y, z = joints_in_wrist(detect_hand(pipeline, side, -10)).T
    assert z[Joint.MIDDLE_TIP] > 0.14
    assert x[Joint.MIDDLE_TIP] > 0.01
    assert (y[Joint.THUMB_TIP] > y[Joint.LITTLE_TIP]) == (side == "right")


@pytest.mark.parametrize("side", SIDES)
def test_joints_in_wrist_message_equals_hand(pipeline, side):
    hand = detect_hand(pipeline, side, -10)
    points = [SimpleNamespace(x=x, y=y, z=z) for x, y, z in hand.joints_3d]
    message = SimpleNamespace(side=side, visible=True, joints_3d=points)
    np.testing.assert_allclose(joints_in_wrist(message), joints_in_wrist(hand))


def test_joints_in_wrist_invisible_hand_raises():
    with pytest.raises(InputError, match="not visible"):
        joints_in_wrist(SimpleNamespace(side="left", visible=False))
