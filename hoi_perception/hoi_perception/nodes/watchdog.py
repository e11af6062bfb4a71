"""Decides why a node processes no images. Every timeout runs on the time of arrival, because stamps can stop."""

import math
from dataclasses import dataclass

from hoi_msgs.msg import CameraStatus

from hoi_perception.core.timing import MAX_FRAME_GAP_S, TRACK_TIMEOUT_S
from hoi_perception.hands import EndReason

# Below TRACK_TIMEOUT_S, so that the last image before a silence does not count as a stall.
RECENT_ARRIVAL_S = 0.3


@dataclass(frozen=True)
class Pause:
    state: str  # of CameraStatus
    end_reason: EndReason | None  # None while open interactions may still continue


DISABLED = Pause(CameraStatus.DISABLED, EndReason.DISABLED)
SHUTDOWN = Pause(CameraStatus.DISABLED, EndReason.SHUTDOWN)


class Watchdog:
    """All times are monotonic seconds."""

    def __init__(self) -> None:
        self._last_arrival_s = -math.inf
        self._last_processed_s = -math.inf
        self._last_disabled_s = -math.inf

    def record_arrival(self, now_s: float) -> None:
        self._last_arrival_s = now_s

    def record_processed(self, now_s: float) -> None:
        self._last_processed_s = now_s

    def check_timeouts(self, now_s: float, *, enabled: bool) -> Pause | None:
        if not enabled:
            self._last_disabled_s = now_s
            return DISABLED
        idle_s = now_s - self._last_processed_s
        if idle_s <= TRACK_TIMEOUT_S:
            return None
        if now_s - self._last_disabled_s <= TRACK_TIMEOUT_S:
            return DISABLED  # just enabled: the first image is still being processed
        state = CameraStatus.STALLED if now_s - self._last_arrival_s < RECENT_ARRIVAL_S else CameraStatus.SILENT
        return Pause(state, EndReason.CAMERA_FAULT if idle_s > MAX_FRAME_GAP_S else None)
