"""Derives a monotonic frame time from a bag's stamps and recording times."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

from hoi_perception.core.timing import DEFAULT_FPS, TRACK_TIMEOUT_S, is_out_of_order

NS_PER_S = 1_000_000_000
MAX_STAMP_JUMP_NS = TRACK_TIMEOUT_S * NS_PER_S
MAX_CLOCK_RATE_RATIO = 2.0


class MessageTimes(NamedTuple):
    stamp_ns: int  # 0 if the driver sets none
    recorded_ns: int


def _compute_median_interval_ns(times_ns: list[int]) -> int:
    intervals_ns = sorted(later - earlier for earlier, later in itertools.pairwise(times_ns))
    return max(intervals_ns[len(intervals_ns) // 2], 0) if intervals_ns else 0


class BagClock:
    """Follows the stamps, and the recording times wherever the stamps are zero, repeat or jump."""

    def __init__(self, first_times: Sequence[MessageTimes]) -> None:
        """Estimate the frame rate from the first few frames."""
        stamp_interval_ns = _compute_median_interval_ns([times.stamp_ns for times in first_times])
        recorded_interval_ns = _compute_median_interval_ns([times.recorded_ns for times in first_times])
        self._period_ns = stamp_interval_ns or recorded_interval_ns or round(NS_PER_S / DEFAULT_FPS)
        # The recording times of a bag that a script wrote say nothing about the camera.
        rate_ratio = recorded_interval_ns / self._period_ns
        self._has_recording_clock = 1 / MAX_CLOCK_RATE_RATIO <= rate_ratio <= MAX_CLOCK_RATE_RATIO
        self._previous = first_times[0]
        self._is_first_frame = True
        self._is_stamp_repeated = False
        self._min_latency_ns = self._previous.recorded_ns - self._previous.stamp_ns
        self._time_ns = 0

    @property
    def fps(self) -> float:
        fps = NS_PER_S / self._period_ns
        return fps if 0.1 < fps < 1000 else DEFAULT_FPS

    def advance_time(self, times: MessageTimes) -> float:
        """Return the next frame's time in seconds from the first frame."""
        stamp_step_ns = times.stamp_ns - self._previous.stamp_ns
        is_late = times.stamp_ns != 0 and is_out_of_order(stamp_step_ns / NS_PER_S)
        if self._is_first_frame or is_late:  # a late frame shares the previous time, and so ends no track
            self._is_first_frame = False
            return self._time_ns / NS_PER_S
        latency_ns = times.recorded_ns - times.stamp_ns
        recorded_step_ns = times.recorded_ns - self._previous.recorded_ns
        if self._is_stamp_step_valid(times, latency_ns):
            self._time_ns += stamp_step_ns
            self._min_latency_ns = min(self._min_latency_ns, latency_ns)
        else:
            self._time_ns += (
                recorded_step_ns if self._has_recording_clock and recorded_step_ns >= 0 else self._period_ns
            )
            self._min_latency_ns = latency_ns
        self._is_stamp_repeated = stamp_step_ns == 0
        self._previous = times
        return self._time_ns / NS_PER_S

    def _is_stamp_step_valid(self, times: MessageTimes, latency_ns: int) -> bool:
        if not 0 < self._previous.stamp_ns < times.stamp_ns:
            return False
        if not self._has_recording_clock:
            return True
        # Dropped frames do not lower the latency below its minimum so far; a clock that was set forward does.
        return not self._is_stamp_repeated and latency_ns > self._min_latency_ns - MAX_STAMP_JUMP_NS
