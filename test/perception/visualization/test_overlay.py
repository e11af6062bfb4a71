from dataclasses import replace

import numpy as np
import pytest

from hoi_perception.hands import FrameResult, Grasp, Mask, OtherHand
from hoi_perception.visualization.overlay import OTHER_HAND_COLOR, draw_overlay, format_caption
from support.results import make_hand


def test_draw_overlay_other_hand_gets_corner_brackets_only():
    other_hand = OtherHand(box=(10, 10, 50, 50), side="left", confidence=0.9)
    result = FrameResult(index=0, time_s=0, size=(60, 60), hands=(), other_hands=(other_hand,))
    overlay = draw_overlay(np.zeros((60, 60, 3), np.uint8), result, captions=False)
    np.testing.assert_array_equal(overlay[50, [10, 30, 50]], [OTHER_HAND_COLOR, (0, 0, 0), OTHER_HAND_COLOR])


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({}, "right hand: free"),
        ({"interacting": True}, "right hand: interacting"),
        ({"interacting": True, "object_id": 2, "grasp": Grasp.PINCH}, "right hand: object 2 (pinch)"),
    ],
)
def test_format_caption_gives_filtered_state(fields, expected):
    assert format_caption(replace(make_hand(0.01), **fields)) == expected


@pytest.mark.parametrize("object_y", [0, 60])
def test_draw_overlay_caption_does_not_cover_object(object_y):
    mask = Mask(20, object_y, np.ones((50, 100), np.uint8))
    hand = replace(make_hand(0.9, interacting=True), box=(30, object_y + 30, 80, object_y + 70), object_mask=mask)
    result = FrameResult(index=0, time_s=0, size=(200, 200), hands=(hand,))
    image = np.zeros((200, 200, 3), np.uint8)
    caption_pixels = draw_overlay(image, result) != draw_overlay(image, result, captions=False)
    assert caption_pixels.any()
    assert not mask.get_window(caption_pixels).any()
