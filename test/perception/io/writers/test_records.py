from dataclasses import replace

import pytest

from hoi_perception.hands import FrameResult, Grasp, OtherHand
from hoi_perception.io.writers.records import build_frame_record
from support.results import make_hand


def build_record(**fields):
    result = FrameResult(**{"index": 0, "time_s": 0, "size": (9, 9), "hands": (), **fields})
    return build_frame_record(result, include_masks=False)


@pytest.mark.parametrize(("interacting", "expected_grasp"), [(True, "pinch"), (False, None)])
def test_build_frame_record_grasp_is_null_unless_interacting(interacting, expected_grasp):
    hand = replace(make_hand(0.9, interacting=interacting), grasp=Grasp.PINCH)
    assert build_record(hands=(hand,))["hands"][0]["grasp"] == expected_grasp


def test_build_frame_record_other_hands_are_separate():
    record = build_record(other_hands=(OtherHand(box=(1.04, 2, 3, 4), side="left", confidence=0.87654),))
    assert record["other_hands"] == [{"box": [1, 2, 3, 4], "side": "left", "confidence": 0.877}]
    assert record["hands"] == []
