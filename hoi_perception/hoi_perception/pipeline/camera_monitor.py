"""Distinguishes a covered or frozen camera from a view without hands."""

import math
from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from hoi_perception.core.array_types import Array, Box, Image
from hoi_perception.core.timing import EPSILON_S, is_discontinuity
from hoi_perception.hands import CameraState, Frame, TrackerOutput

THUMBNAIL_SIZE = (96, 54)  # sampled without averaging, which would remove the sensor noise
COARSE_SIZE = (24, 14)
MIN_DETAIL_LEVELS = 5  # gray levels; a lens cap or a finger leaves only smooth gradients and noise
MIN_DETAIL_FRACTION = 0.02

FREEZE_WINDOW_S = 1.0
STAMP_TIMEOUT_S = 1.2  # above one second, because some drivers stamp in whole seconds
GRID_SIZE = (16, 9)
CENTER_CELLS = np.s_[3:6, 5:11]
CENTER_PIXELS = np.s_[18:36, 32:64]
MAX_OVERLAY_FRACTION = 0.12  # of the cells; a burnt-in clock changes fewer
MAX_HAND_CHANGE_FRACTION = 0.5  # of the cells under a hand; a clock may overlap it
MOTION_LEVELS = 40  # gray levels; above what noise or requantization changes
RECOVERY_MOTION_LEVELS = 70  # higher, so that a coarse keyframe does not end a freeze
# A video encoder changes a frozen image at each keyframe and for a few frames after it.
MAX_NEW_FRAME_FRACTION = 0.4
MAX_NEW_FRAME_COUNT = 12  # in the window; a slow camera padded with duplicates delivers more
RECOVERY_NEW_FRAME_FRACTION = 0.6
MIN_RECURRENCE_COUNT = 2


def get_camera_state(image: Image, tracked: TrackerOutput) -> CameraState:
    if not tracked.hands and _is_blank(image):
        return CameraState.COVERED
    return CameraState.FROZEN if tracked.frozen else CameraState.OK


def _is_blank(image: Image) -> bool:
    thumbnail = cv2.resize(image, THUMBNAIL_SIZE, interpolation=cv2.INTER_NEAREST)
    coarse = cv2.resize(thumbnail, COARSE_SIZE, interpolation=cv2.INTER_AREA)
    gray = cv2.cvtColor(coarse, cv2.COLOR_BGR2GRAY).astype(np.float32)
    detail = np.abs(gray - cv2.blur(gray, (3, 3)))[1:-1, 1:-1]
    return bool((detail >= MIN_DETAIL_LEVELS).mean() < MIN_DETAIL_FRACTION)


class _FrameRecord(NamedTuple):
    time_s: float
    thumbnail: Array
    is_new: bool  # differs from the previous frame by more than an overlay
    center_hash: int
    is_recurrence: bool  # differs from the previous frame, but its center equals an earlier frame's


class FreezeDetector:
    """Detects a camera that repeats one image, or whose stamps have stopped.

    A working sensor adds new noise to every frame. A frozen image has no motion, and either most of its frames equal
    their predecessor, or an encoder alternates between a few versions of it.
    """

    def __init__(self) -> None:
        self._window: deque[_FrameRecord] = deque()
        self._is_repeating = False
        self._stamp_s = math.nan
        self._stamp_arrival_s = 0.0

    def update(self, frame: Frame, hand_boxes: Sequence[Box]) -> bool:
        """Return whether the camera is frozen at this frame."""
        time_s = frame.time_s if frame.arrival_s is None else frame.arrival_s
        if frame.time_s != self._stamp_s:
            self._stamp_s = frame.time_s
            self._stamp_arrival_s = time_s
        self._add_frame(frame.image, time_s, hand_boxes)
        self._is_repeating = self._has_repeated_frames() and not self._has_motion()
        return self._is_repeating or time_s - self._stamp_arrival_s >= STAMP_TIMEOUT_S

    def _add_frame(self, image: Image, time_s: float, hand_boxes: Sequence[Box]) -> None:
        window = self._window
        if window and is_discontinuity(window[-1].time_s, time_s):
            window.clear()
        thumbnail = cv2.cvtColor(cv2.resize(image, THUMBNAIL_SIZE, interpolation=cv2.INTER_NEAREST), cv2.COLOR_BGR2GRAY)
        center_hash = hash(thumbnail[CENTER_PIXELS].tobytes())
        is_new = not window or _is_new_image(thumbnail != window[-1].thumbnail, hand_boxes, image.shape)
        earlier_hashes = [record.center_hash for record in window]
        record = _FrameRecord(
            time_s=time_s,
            thumbnail=thumbnail,
            is_new=is_new,
            center_hash=center_hash,
            is_recurrence=is_new and center_hash in earlier_hashes and center_hash != earlier_hashes[-1],
        )
        # Frames that share one time add no evidence, and must not grow the window without bound.
        if window and window[-1].time_s == time_s:
            window.pop()
        window.append(record)
        while len(window) > 1 and time_s - window[1].time_s >= FREEZE_WINDOW_S - EPSILON_S:
            window.popleft()

    def _has_repeated_frames(self) -> bool:
        oldest, *records = self._window
        if not records or records[-1].time_s - oldest.time_s < FREEZE_WINDOW_S - EPSILON_S:
            return False
        new_count = sum(record.is_new for record in records)
        if self._is_repeating and new_count <= RECOVERY_NEW_FRAME_FRACTION * len(records):
            return True
        return (
            new_count <= min(MAX_NEW_FRAME_FRACTION * len(records), MAX_NEW_FRAME_COUNT)
            or sum(record.is_recurrence for record in records) >= MIN_RECURRENCE_COUNT
        )

    def _has_motion(self) -> bool:
        """Return whether the window has large changes, other than in a small area outside the image's center."""
        threshold = RECOVERY_MOTION_LEVELS if self._is_repeating else MOTION_LEVELS
        moving_cells = _pool_cells(np.ptp([record.thumbnail for record in self._window], axis=0) > threshold)
        return bool(moving_cells[CENTER_CELLS].any() or moving_cells.mean() > MAX_OVERLAY_FRACTION)


def _pool_cells(pixels: Array) -> Array:
    """Return which cells of the grid hold a set pixel of a boolean thumbnail."""
    return np.asarray(cv2.resize(pixels.view(np.uint8) * 255, GRID_SIZE, interpolation=cv2.INTER_AREA) > 0)


def _is_new_image(changed_pixels: Array, hand_boxes: Sequence[Box], image_size: tuple[int, ...]) -> bool:
    changed_cells = _pool_cells(changed_pixels)
    if np.count_nonzero(changed_cells) > MAX_OVERLAY_FRACTION * changed_cells.size:
        return True
    # In front of a clipped or heavily compressed background, only the hands change.
    cells_per_px = np.divide(GRID_SIZE, image_size[1::-1])
    for box in hand_boxes:
        (x1, y1), (x2, y2) = (np.reshape(box, (2, 2)) * cells_per_px).astype(int)
        hand_cells = changed_cells[y1 : y2 + 1, x1 : x2 + 1]
        if np.count_nonzero(hand_cells) > MAX_HAND_CHANGE_FRACTION * hand_cells.size:
            return True
    return False
