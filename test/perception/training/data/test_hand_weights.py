from pathlib import Path

import pytest

from hoi_perception.io.labels import LabeledHand
from hoi_perception.training.data.dataset import MediaFile
from hoi_perception.training.data.frame_store import StoredFrame, StoredHand
from hoi_perception.training.data.hand_weights import GESTURE_WEIGHT, TRANSITION_WEIGHT, compute_hand_weights


def create_clip(path, states, set_name="train"):
    file = MediaFile(set_name=set_name, path=Path(path), labels=[], first_person=True, is_held_out=False)
    hands = [StoredHand(LabeledHand(side="left", box=(0, 0, 9, 9), state=state), is_other=False) for state in states]
    common = {"width": 9, "height": 9, "is_labeled": True, "is_complete": True, "has_screen": False}
    return [(StoredFrame(file=file, hands=(hand,), sequence=file.path, **common), hand) for hand in hands]


def test_hand_weights_free_hand_before_grasp_is_oversampled():
    weights = compute_hand_weights(create_clip("a/grasp.mp4", ["free", "free", "contact", "contact"]), {"train": 1})
    assert weights[1] == pytest.approx(TRANSITION_WEIGHT * weights[0])


def test_hand_weights_gesture_is_undersampled():
    hands = create_clip("a/grasp.mp4", ["free", "free", "contact"]) + create_clip("b/wave.mp4", ["free"] * 3)
    weights = compute_hand_weights(hands, {"train": 1})
    assert weights[3] == pytest.approx(GESTURE_WEIGHT * weights[0])


def test_hand_weights_sets_get_their_totals():
    hands = create_clip("a/a.mp4", ["free", "contact"] * 5) + create_clip("b/b.mp4", ["contact"], "wide")
    weights = compute_hand_weights(hands, {"train": 0.3, "wide": 0.7})
    assert (weights[:10].sum(), weights[10]) == pytest.approx((0.3, 0.7))
