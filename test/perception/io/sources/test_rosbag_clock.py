import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hoi_perception.io.sources.rosbag_clock import BagClock, MessageTimes

STEADY_MS = list(range(0, 320, 40))
EPOCH_MS = 1_700_000_000_000


def compute_times_ms(stamps_ms, recorded_ms):
    times = [
        MessageTimes(stamp * 10**6, (EPOCH_MS + recorded) * 10**6)
        for stamp, recorded in zip(stamps_ms, recorded_ms, strict=True)
    ]
    clock = BagClock(times[:6])
    return [round(1000 * clock.advance_time(entry)) for entry in times]


@pytest.mark.parametrize(
    "stamps_ms",
    [
        pytest.param([0] * 8, id="zero"),
        pytest.param([7] * 8, id="constant"),
        pytest.param([1000, 1000, 1000, 2000, 2000, 2000, 2000, 2000], id="whole_seconds"),
        pytest.param([1000, 2000, 2000, 2000, 2000, 2000, 2000, 2000], id="whole_seconds_early_tick"),
        pytest.param([10, 50, 90, 0, 170, 210, 250, 290], id="one_zero"),
        pytest.param([10, 50, 90, 1130, 170, 210, 250, 290], id="one_ahead"),
        pytest.param([5010, 5050, 5090, 130, 5170, 5210, 5250, 5290], id="one_behind"),
        pytest.param([10, 5050, 5090, 5130, 5170, 5210, 5250, 5290], id="first_stale"),
        pytest.param([5010, 5050, 5090, 10, 50, 90, 130, 170], id="looped"),
        pytest.param([10, 50, 90, *(EPOCH_MS + time for time in STEADY_MS[:5])], id="clock_set"),
    ],
)
def test_clock_faulty_stamps_follow_recording_times(stamps_ms):
    assert compute_times_ms(stamps_ms, STEADY_MS) == STEADY_MS


@pytest.mark.parametrize(
    ("times_ms", "recorded_ms"),
    [
        pytest.param([0, 40, 80, 120, 160, 200], [0, 55, 70, 130, 150, 210], id="jitter"),
        pytest.param([0, 40, 80, 120, 3120, 3160], [0, 40, 80, 120, 3120, 3160], id="dropped_frames"),
        pytest.param([0, 40, 80, 120, 2120, 2160], [0, 40, 80, 2080, 2120, 2160], id="network_stall"),
        pytest.param([0, 40, 80, 120, 3120, 3160], [0, 1, 2, 3, 4, 5], id="scripted_with_gap"),
        pytest.param([0, 3000, 6000, 9000], [0, 30, 60, 90], id="scripted_timelapse"),
    ],
)
def test_clock_valid_stamps_are_kept(times_ms, recorded_ms):
    assert compute_times_ms([EPOCH_MS + time for time in times_ms], recorded_ms) == times_ms


def test_clock_late_frame_shares_previous_time():
    assert compute_times_ms([10, 60, 40, 110, 160, 210], STEADY_MS[:6]) == [0, 50, 50, 100, 150, 200]


def test_clock_without_any_times_uses_default_rate():
    assert compute_times_ms([0] * 4, [0] * 4) == [0, 33, 67, 100]


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 3000), st.integers(0, 3000)), min_size=1, max_size=12))
def test_clock_any_stamps_give_monotonic_times_from_zero(pairs_ms):
    times_ms = compute_times_ms(*zip(*pairs_ms, strict=True))
    assert times_ms == sorted([0, *times_ms[1:]])
