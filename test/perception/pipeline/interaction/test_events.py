import pytest

from hoi_perception.hands import CameraState, EndReason, FrameResult
from hoi_perception.pipeline.interaction.events import InteractionSegmenter
from support.results import make_hand

HOLDING = make_hand(0.9, interacting=True)


def make_result(time_s, hands, camera=CameraState.OK):
    return FrameResult(index=round(30 * time_s), time_s=time_s, size=(9, 9), hands=tuple(hands), camera=camera)


@pytest.fixture
def segmenter():
    """A segmenter with an interaction that started at time 0, and arrived at time 100."""
    segmenter = InteractionSegmenter(discontinuity_reason=EndReason.CAMERA_FAULT)
    segmenter.update(make_result(0, [HOLDING]), arrival_s=100)
    return segmenter


@pytest.mark.parametrize(
    ("result", "expected"),
    [
        pytest.param(make_result(0.1, [HOLDING]), [], id="holding"),
        pytest.param(make_result(0.4, []), [], id="briefly_missing"),
        pytest.param(make_result(0.4, [], CameraState.COVERED), [], id="briefly_covered"),
        pytest.param(make_result(0.1, [make_hand(0.1)]), ["released"], id="released"),
        pytest.param(make_result(0.6, []), ["hand_lost"], id="missing"),
        pytest.param(make_result(0.1, [make_hand(0.1, track=2)]), ["hand_lost"], id="replaced_track"),
        pytest.param(make_result(0.6, [], CameraState.COVERED), ["camera_fault"], id="covered"),
        pytest.param(make_result(0.1, [], CameraState.FROZEN), ["camera_fault"], id="frozen"),
        pytest.param(make_result(3, []), ["camera_fault"], id="time_jump"),
    ],
)
def test_update_next_frame_gives_end_reason(segmenter, result, expected):
    assert [event.reason for event in segmenter.update(result, arrival_s=100 + result.time_s).events] == expected


def test_update_missing_hand_under_stopped_stamps_times_out_on_arrival(segmenter):
    assert [event.reason for event in segmenter.update(make_result(0, []), arrival_s=100.6).events] == ["hand_lost"]
