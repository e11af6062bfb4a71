import numpy as np

from hoi_perception.core import boxes
from hoi_perception.synthetic.demo_scene import get_ground_truth_joints
from support.results import FREE_FRAME, detect_hands


def test_joints_rendered_hand_match_ground_truth(pipeline, sample):
    (hand,) = detect_hands(pipeline, sample[FREE_FRAME].image)
    errors_px = np.linalg.norm(hand.joints[:, :2] - get_ground_truth_joints(sample[FREE_FRAME].time_s), axis=1)
    assert np.median(errors_px) < 0.08 * boxes.get_long_side(hand.box)
