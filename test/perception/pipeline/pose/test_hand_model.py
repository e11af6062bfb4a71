import numpy as np
import pytest

from hoi_perception.core.skeleton import JOINT_PARENTS, Joint
from hoi_perception.hands import SIDES
from hoi_perception.pipeline import Pipeline, Settings
from support.hand_views import SCENE_CAMERA, SceneHand, render_scene
from support.results import FREE_FRAME, detect_hands


@pytest.fixture(params=SIDES)
def hand(request, pipeline, sample):
    image = sample[FREE_FRAME].image
    (hand,) = detect_hands(pipeline, image if request.param == "right" else image[:, ::-1])
    return hand


def test_joints_3d_either_side_are_meters_from_wrist(hand):
    bone_lengths_m = np.linalg.norm(hand.joints_3d[1:] - hand.joints_3d[list(JOINT_PARENTS)], axis=1)
    assert not hand.joints_3d[Joint.WRIST].any()
    assert bone_lengths_m.min() > 0.015
    assert bone_lengths_m.max() < 0.11


@pytest.mark.parametrize("axis", [0, 1])
def test_joints_3d_either_side_follow_image_axes(hand, axis):
    assert np.corrcoef(hand.joints_3d[:, axis], hand.joints[:, axis])[0, 1] > 0.9


def test_mirrored_setting_flipped_image_gives_unmirrored_hand(pipeline):
    image = render_scene(SceneHand("right", 0.15, 0.2, -10))
    (expected,) = detect_hands(pipeline, image, SCENE_CAMERA)
    (hand,) = detect_hands(Pipeline(Settings(mirrored=True)), image[:, ::-1], SCENE_CAMERA)
    assert hand.side == "right"
    assert hand.joints[Joint.WRIST, 0] == pytest.approx(image.shape[1] - expected.joints[Joint.WRIST, 0], abs=4)
    np.testing.assert_allclose(hand.wrist.position_m, expected.wrist.position_m, atol=0.02)
    np.testing.assert_allclose(hand.joints_3d, expected.joints_3d, atol=0.015)
