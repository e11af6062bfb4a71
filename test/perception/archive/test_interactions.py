import pytest

from hoi_perception.archive.interactions import Interaction, mark_both_hands, select_interactions
from hoi_perception.hands import EndReason, Grasp


def make_segment(start_s, end_s, side="right", end_reason=EndReason.RELEASED, **fields):
    return Interaction(side=side, start_s=start_s, end_s=end_s, end_reason=end_reason, **fields)


@pytest.mark.parametrize(
    ("segments", "expected_intervals"),
    [
        ([make_segment(0, 0.4)], []),
        ([make_segment(0, 0.3), make_segment(0.5, 0.8)], [(0, 0.8)]),
        ([make_segment(0, 1), make_segment(1.6, 3)], [(0, 1), (1.6, 3)]),
        ([make_segment(0, 1, "left"), make_segment(1.1, 3)], [(0, 1), (1.1, 3)]),
        ([make_segment(0, 1, end_reason=EndReason.CAMERA_FAULT), make_segment(1.1, 3)], [(0, 1), (1.1, 3)]),
        (
            [make_segment(0, 1, object_id=1), make_segment(1.1, 2), make_segment(2.1, 3, object_id=2)],
            [(0, 2), (2.1, 3)],
        ),
    ],
    ids=["short", "fragments", "long gap", "other hand", "camera fault", "other object"],
)
def test_select_interactions_merges_before_it_drops(segments, expected_intervals):
    assert [item.interval for item in select_interactions(segments, 0.6, 0.5)] == expected_intervals


def test_select_interactions_merged_parts_are_weighted_by_duration():
    segments = [
        make_segment(0, 3, grasp=Grasp.PINCH, confidence=1.0),
        make_segment(3, 4, grasp=Grasp.POWER, confidence=0.6),
    ]
    (merged,) = select_interactions(segments, 0, 0.5)
    assert (merged.grasp, merged.confidence) == (Grasp.PINCH, pytest.approx(0.9, abs=1e-4))


@pytest.mark.parametrize(
    ("other_start_s", "other_object_id", "expected"), [(1, 1, True), (1, 2, False), (1, None, None), (1.95, 1, False)]
)
def test_mark_both_hands_needs_overlap_and_equal_object(other_start_s, other_object_id, expected):
    interactions = [make_segment(0, 2, object_id=1), make_segment(other_start_s, 4, "left", object_id=other_object_id)]
    assert [item.both_hands for item in mark_both_hands(interactions)] == [expected, expected]
