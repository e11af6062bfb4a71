"""Groups simultaneous images from the cameras that are publishing and share a clock."""

import math
import statistics
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from hoi_perception.conversions.image_messages import get_stamp_ns
from hoi_perception.nodes.image_bridge import ImageMessage, VideoImage
from hoi_perception.nodes.synchronizer import TimestampSynchronizer

CAMERA_TIMEOUT_S = 1.0
MAX_CLOCK_OFFSET_S = 0.2  # a larger offset between two cameras' stamps indicates different clocks
CLOCK_OFFSET_WINDOW = 5
# Simulated cameras repeat their pixels in a static scene, so repetition is a freeze only while another camera's
# pixels change this many times within CAMERA_TIMEOUT_S.
MIN_REFERENCE_CHANGE_COUNT = 5


class FaultKind(StrEnum):
    SILENT = "silent"
    FROZEN = "frozen"
    OUT_OF_SYNC = "out of sync"


class CameraFault(NamedTuple):
    kind: FaultKind
    detail: str = ""


def _have_equal_data(first: ImageMessage, second: ImageMessage) -> bool:
    """Video frames count as different, since a lossy codec need not reproduce a repeated image exactly."""
    return not isinstance(first, VideoImage) and not isinstance(second, VideoImage) and first.data == second.data


@dataclass
class _CameraHistory:
    """All times are arrival times on the monotonic clock."""

    last_image: ImageMessage | None = None
    last_received_s: float = -math.inf
    last_stamp_change_s: float = -math.inf
    pixel_changes_s: deque[float] = field(default_factory=lambda: deque(maxlen=MIN_REFERENCE_CHANGE_COUNT))
    clock_offsets_s: deque[float] = field(default_factory=lambda: deque(maxlen=CLOCK_OFFSET_WINDOW))

    def record_image(self, image: ImageMessage, now_s: float) -> None:
        if self.last_image is None or get_stamp_ns(image) != get_stamp_ns(self.last_image):
            self.last_stamp_change_s = now_s
        if self.last_image is None or not _have_equal_data(image, self.last_image):
            self.pixel_changes_s.append(now_s)
        self.clock_offsets_s.append(get_stamp_ns(image) / 1e9 - now_s)
        self.last_image = image
        self.last_received_s = now_s

    def count_recent_pixel_changes(self, now_s: float) -> int:
        return sum(now_s - change_s < CAMERA_TIMEOUT_S for change_s in self.pixel_changes_s)


class CameraSynchronizer:
    """Excludes a silent, frozen or unsynchronized camera, so that it cannot block the others.

    `now_s` is the monotonic clock, and `host_clock_offset_s` is this host's ROS time minus the monotonic clock.
    """

    def __init__(self, camera_names: Sequence[str], slop_s: float, host_clock_offset_s: float) -> None:
        self._slop_s = slop_s
        self._host_clock_offset_s = host_clock_offset_s
        self._histories = {name: _CameraHistory() for name in camera_names}
        self._active_names: list[str] = []
        self._synchronizer = TimestampSynchronizer()
        self._last_match_s = -math.inf

    def add_image(self, camera_name: str, image: ImageMessage, now_s: float) -> dict[str, ImageMessage] | None:
        """Return the image set that `image` completes, if any."""
        history = self._histories[camera_name]
        history.record_image(image, now_s)
        faults = self._find_camera_faults(now_s)
        if (active_names := [name for name in self._histories if name not in faults]) != self._active_names:
            self._active_names = active_names
            self._synchronizer = TimestampSynchronizer(len(active_names), self._slop_s)
        if camera_name in faults or history.last_stamp_change_s != now_s:
            return None
        if not (images := self._synchronizer.add_message(active_names.index(camera_name), image)):
            return None
        self._last_match_s = now_s
        return dict(zip(active_names, images, strict=True))

    def get_faults(self, now_s: float) -> dict[str, CameraFault]:
        faults = self._find_camera_faults(now_s)
        if now_s - self._last_match_s > CAMERA_TIMEOUT_S:
            detail = f"no images are within slop_s ({self._slop_s:g} s) of each other"
            return dict.fromkeys(self._active_names, CameraFault(FaultKind.OUT_OF_SYNC, detail)) | faults
        return faults

    def _find_camera_faults(self, now_s: float) -> dict[str, CameraFault]:
        faults = self._find_timeouts(now_s)
        return faults | self._find_clock_faults([name for name in self._histories if name not in faults])

    def _find_timeouts(self, now_s: float) -> dict[str, CameraFault]:
        change_counts = {name: history.count_recent_pixel_changes(now_s) for name, history in self._histories.items()}
        has_reference_camera = max(change_counts.values()) >= MIN_REFERENCE_CHANGE_COUNT
        faults = {}
        for name, history in self._histories.items():
            if now_s - history.last_received_s >= CAMERA_TIMEOUT_S:
                faults[name] = CameraFault(FaultKind.SILENT)
            elif now_s - history.last_stamp_change_s >= CAMERA_TIMEOUT_S:
                faults[name] = CameraFault(FaultKind.FROZEN, "its images repeat one timestamp")
            elif has_reference_camera and history.last_received_s - history.pixel_changes_s[-1] >= CAMERA_TIMEOUT_S:
                faults[name] = CameraFault(FaultKind.FROZEN, "its images repeat the same pixels")
        return faults

    def _find_clock_faults(self, camera_names: list[str]) -> dict[str, CameraFault]:
        offsets_s = {name: statistics.median(self._histories[name].clock_offsets_s) for name in camera_names}

        def rank_reference_clock(offset_s: float) -> tuple[int, float]:
            """Prefer the clock that most cameras share, then the one nearest to this host's."""
            outlier_count = sum(abs(offset_s - other_s) > MAX_CLOCK_OFFSET_S for other_s in offsets_s.values())
            return outlier_count, abs(offset_s - self._host_clock_offset_s)

        reference_s = min(offsets_s.values(), key=rank_reference_clock, default=0.0)
        return {
            name: CameraFault(
                FaultKind.OUT_OF_SYNC, f"its timestamps are {offset_s - reference_s:+.2f} s from the other cameras'"
            )
            for name, offset_s in offsets_s.items()
            if abs(offset_s - reference_s) > MAX_CLOCK_OFFSET_S
        }
