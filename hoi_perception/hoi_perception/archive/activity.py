"""Reduces a recording's frames to time intervals, from which all tables are computed."""

from collections import Counter
from collections.abc import Iterable

import msgspec

from hoi_perception.archive.interactions import Interaction
from hoi_perception.archive.intervals import Interval, append_interval
from hoi_perception.core.timing import EPSILON_S, MAX_FRAME_GAP_S, TRACK_TIMEOUT_S
from hoi_perception.hands import SIDES, CameraState, FrameResult, Grasp, InteractionEvent, Side

MIN_CLOCK_TIME_S = 1.1e9  # in 2004: an earlier Unix time is an uptime, a simulation's time, or an unset clock


class Activity(msgspec.Struct, kw_only=True):
    """Times are seconds from the recording's first frame."""

    span: Interval | None = None  # from the first processed frame to the last
    valid: list[Interval] = []  # the camera works
    in_view: dict[Side, list[Interval]] = msgspec.field(default_factory=lambda: {side: [] for side in SIDES})
    segments: list[Interaction] = []
    clock_origin_s: float | None = None  # the Unix time of second 0


class ActivityBuilder:
    """Its memory grows with the number of intervals, not with the number of frames."""

    def __init__(self) -> None:
        self.activity = Activity()
        self._was_valid = False
        self._grasp_counts: dict[Side, Counter[Grasp]] = {side: Counter() for side in SIDES}

    def add_result(self, result: FrameResult) -> None:
        activity = self.activity
        instant = (result.time_s, result.time_s)
        activity.span = (activity.span[0], result.time_s) if activity.span else instant
        if result.stamp_ns and result.stamp_ns / 1e9 >= MIN_CLOCK_TIME_S:
            # The last stamp counts, because a host without a clock of its own sets it during the recording.
            activity.clock_origin_s = result.stamp_ns / 1e9 - result.time_s
        is_valid = result.camera == CameraState.OK
        if is_valid:
            append_interval(activity.valid, instant, MAX_FRAME_GAP_S if self._was_valid else 0.0)
        self._was_valid = is_valid
        for event in result.events:
            if event.kind == "end":
                self.add_end_event(event)
            else:
                self._grasp_counts[event.segment.side].clear()
        for hand in result.hands:
            append_interval(activity.in_view[hand.side], instant, TRACK_TIMEOUT_S + EPSILON_S)
            if hand.grasp:
                self._grasp_counts[hand.side][hand.grasp] += 1

    def add_end_event(self, event: InteractionEvent) -> None:
        segment = event.segment
        grasp_counts = self._grasp_counts[segment.side]
        self.activity.segments.append(
            Interaction(
                side=segment.side,
                start_s=round(segment.start_s, 3),
                end_s=round(segment.end_s, 3),
                grasp=max(grasp_counts, key=grasp_counts.__getitem__, default=None),
                object_id=segment.object_id,
                end_reason=event.reason,
                confidence=segment.confidence,
            )
        )


def compute_activity(results: Iterable[FrameResult]) -> Activity:
    builder = ActivityBuilder()
    for result in results:
        builder.add_result(result)
    return builder.activity
