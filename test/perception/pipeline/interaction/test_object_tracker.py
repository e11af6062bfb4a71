from dataclasses import replace

import numpy as np
import pytest

from hoi_perception.hands import EndReason, FrameResult, Hand, Mask
from hoi_perception.pipeline.interaction.appearance import DetectedHand, describe_object
from hoi_perception.pipeline.interaction.events import InteractionSegmenter
from hoi_perception.pipeline.interaction.object_tracker import ObjectTracker
from support.results import get_completed_segments, make_hand

FPS = 30
DESCRIPTORS = dict(zip(("mug", "knife"), np.eye(2), strict=True))
MASK_X = {"mug": 10, "knife": 50}


def make_holding_hand(side, name):
    """`name` is the held object, or None for a free hand."""
    hand = make_hand(0.9, track=1 if side == "left" else 2, side=side, interacting=name is not None)
    mask = Mask(MASK_X[name], 10, np.ones((9, 9), np.uint8)) if name else None
    return DetectedHand(**vars(replace(hand, object_mask=mask)), object_descriptor=DESCRIPTORS.get(name))


def track_objects(frames):
    """`frames` holds each frame's hands."""
    tracker = ObjectTracker()
    return [
        tracker.update(FrameResult(index=index, time_s=index / FPS, size=(99, 99), hands=tuple(hands)))
        for index, hands in enumerate(frames)
    ]


def track_seconds(seconds):
    """`seconds` holds the left and the right hand's object for one second each."""
    return track_objects(
        [
            [make_holding_hand("left", left), make_holding_hand("right", right)]
            for left, right in seconds
            for _ in range(FPS)
        ]
    )


@pytest.mark.parametrize(
    ("seconds", "expected"),
    [
        pytest.param([("mug", "mug")], [(1, 1)], id="both_hands"),
        pytest.param([("mug", "knife")], [(1, 2)], id="two_objects"),
        pytest.param([("mug", None), ("mug", "mug"), (None, "mug")], [(1, None), (1, 1), (None, 1)], id="handover"),
        pytest.param([("mug", None), (None, None), (None, "mug")], [(1, None), (None, None), (None, 1)], id="put_down"),
        pytest.param([("mug", None), (None, None), ("knife", None)], [(1, None), (None, None), (2, None)], id="other"),
        pytest.param([("mug", None), ("knife", None)], [(1, None), (2, None)], id="change_without_pause"),
        pytest.param([("mug", "mug"), ("mug", "knife")], [(1, 1), (1, 2)], id="stop_sharing"),
    ],
)
def test_object_tracker_ids_follow_objects(seconds, expected):
    results = track_seconds(seconds)[FPS - 1 :: FPS]
    assert [tuple(hand.object_id for hand in result.hands) for result in results] == expected


@pytest.mark.parametrize(
    ("seconds", "expected"),
    [
        pytest.param([("mug", None), ("knife", None)], [1, 2], id="change"),
        pytest.param([("mug", "mug"), ("knife", "mug")], [2], id="stop_sharing"),
    ],
)
def test_segmenter_object_change_splits_unless_shared(seconds, expected):
    segmenter = InteractionSegmenter(EndReason.END_OF_STREAM)
    results = [segmenter.update(result) for result in track_seconds([*seconds, (None, None)])]
    assert [segment.object_id for segment in get_completed_segments(results) if segment.side == "left"] == expected


def test_object_tracker_mask_dropout_is_bridged_briefly():
    hand = make_holding_hand("left", "mug")
    moved = replace(hand, box=(5, 0, 14, 9), object_mask=None, object_descriptor=None)
    results = track_objects([[hand]] + [[moved]] * FPS)
    assert [results[index].hands[0].object_box for index in (3, FPS)] == [(15, 10, 24, 19), None]


def test_object_tracker_returns_public_hands():
    assert {type(hand) for hand in track_seconds([("mug", None)])[0].hands} == {Hand}


def test_describe_object_same_color_is_more_similar_than_another():
    responses = np.zeros((2, 40, 40), np.uint8)
    responses[1, 10:20, 10:20] = 255
    features = np.random.default_rng(0).normal(size=(8, 10, 10))
    red, darker_red, green = (
        describe_object(np.full((160, 160, 3), color, np.uint8), features, responses)
        for color in ((40, 40, 200), (35, 35, 175), (40, 200, 40))
    )
    assert (red @ red, red @ darker_red > 0.95, red @ green < 0.65) == (pytest.approx(1, abs=1e-4), True, True)
