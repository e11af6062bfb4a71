"""Reads a video file, or the chapters of one recording as one stream.

Decoding uses OpenCV, which is loaded anyway. PyAV decodes no faster, and importing it costs each process 35 ms.
"""

import math
import os
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path

import cv2

from hoi_perception.core.array_types import Image
from hoi_perception.core.image_limits import validate_image_size
from hoi_perception.core.timing import DEFAULT_FPS, MAX_FRAME_GAP_S
from hoi_perception.errors import CorruptInputError, InputError
from hoi_perception.hands import Frame
from hoi_perception.io.sources.containers import is_mirrored, is_truncated
from hoi_perception.io.sources.frame_source import FrameSource

VIDEO_SUFFIXES = frozenset(
    {".mp4", ".m4v", ".mov", ".3gp", ".mkv", ".webm", ".avi", ".wmv", ".flv", ".ogv", ".mpg", ".mpeg"}
    | {".ts", ".mts", ".m2ts", ".h264", ".264", ".h265", ".265", ".hevc", ".mjpg", ".mjpeg"}
)
SINGLE_THREAD_MAX_PIXELS = 1_500_000  # larger frames take longer to decode than all the networks take to run
# OpenCV reports the end of the file, a corrupt packet and a long run of audio packets alike, so a failure is retried.
MIN_GRAB_ATTEMPTS = 100
MAX_GRAB_ATTEMPTS = 100_000
MAX_MISSING_TAIL_S = 0.5  # declared durations are inexact, so a shorter deficit is not corruption
MAX_INTERVAL_PERIODS = 1.5  # a longer interval between frames is a gap


def get_frame_rate(capture: cv2.VideoCapture) -> float:
    fps = capture.get(cv2.CAP_PROP_FPS)
    return fps if 0 < fps < math.inf else DEFAULT_FPS


def _open_capture(path: Path) -> cv2.VideoCapture:
    # FFmpeg reads a relative name with a colon as a protocol, and OpenCV crashes on a str that is not valid UTF-8.
    filename: str = os.fsencode(path.resolve())  # type: ignore[assignment]
    capture = cv2.VideoCapture(filename, cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1])
    height = capture.get(cv2.CAP_PROP_FRAME_HEIGHT)
    width = capture.get(cv2.CAP_PROP_FRAME_WIDTH)
    validate_image_size(height, width)
    if height * width > SINGLE_THREAD_MAX_PIXELS:
        capture.open(filename, cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 2])
    capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)
    return capture


def _read_duration_s(path: Path) -> float:
    """Return the video stream's declared duration, or 0. Unlike the frame count, it excludes trimmed frames."""
    import av

    try:
        with path.open("rb") as file, av.open(file, "r") as container:
            stream = container.streams.video[0]
            return float((stream.duration or 0) * stream.time_base) if stream.time_base else 0.0
    except av.FFmpegError, IndexError:
        return 0.0


class _VideoFile:
    """One file, opened at its first frame."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._is_truncated = is_truncated(path)
        self._is_mirrored = is_mirrored(path)
        self._capture = _open_capture(path)
        self.fps = get_frame_rate(self._capture)
        self.frame_count = max(int(self._capture.get(cv2.CAP_PROP_FRAME_COUNT)), 0)
        self._is_transposed = self._capture.get(cv2.CAP_PROP_ORIENTATION_META) % 180 == 90
        self._grabbed_count = 0
        self._has_failed_grab = False
        self._first_gap_s: float | None = None
        self.read_error: str | None = None
        self.warning: str | None = None
        # FFmpeg also opens a text file, as the animation of a terminal.
        is_text = self._capture.get(cv2.CAP_PROP_FOURCC) == cv2.VideoWriter.fourcc(*"ansi")
        if is_text or not self._grab_frame():
            reason = "; the file is truncated" if self._is_truncated else ""
            raise CorruptInputError(f"not a readable video or image{reason}")

    @property
    def sample_aspect_ratio(self) -> Fraction:
        numerator = int(self._capture.get(cv2.CAP_PROP_SAR_NUM))
        denominator = int(self._capture.get(cv2.CAP_PROP_SAR_DEN))
        if numerator <= 0 or denominator <= 0:
            return Fraction(1)
        return Fraction(denominator, numerator) if self._is_transposed else Fraction(numerator, denominator)

    def retrieve_image(self) -> Image:
        """Convert the current frame to BGR, as a player displays it."""
        has_image, image = self._capture.retrieve()
        if not has_image:
            raise CorruptInputError(f"frame {self._grabbed_count - 1} of {self.path.name} cannot be converted to BGR")
        if not self._is_mirrored:
            return image
        # OpenCV's rotation follows the display matrix's x axis, which leaves the stored y axis to be flipped.
        return cv2.flip(image, 1 if self._is_transposed else 0)

    def grab_frames(self) -> Iterator[float]:
        """Decode each frame and yield its time in seconds from the first."""
        first_position_ms = self._capture.get(cv2.CAP_PROP_POS_MSEC)
        time_s = 0.0
        try:
            yield time_s
            while self._grab_frame():
                stamp_s = (self._capture.get(cv2.CAP_PROP_POS_MSEC) - first_position_ms) / 1000
                self._check_interval(time_s, stamp_s)
                time_s = stamp_s if stamp_s > time_s else time_s + 1 / self.fps  # raw streams have no timestamps
                yield time_s
        finally:
            self._capture.release()
        self._check_length(time_s + 1 / self.fps)

    def _grab_frame(self) -> bool:
        remaining_count = self.frame_count - self._grabbed_count
        for attempt in range(min(MIN_GRAB_ATTEMPTS + max(remaining_count, 0), MAX_GRAB_ATTEMPTS)):
            if self._capture.grab():
                self._grabbed_count += 1
                self._has_failed_grab |= attempt > 0
                return True
        return False

    def _check_interval(self, previous_s: float, time_s: float) -> None:
        if (time_s - previous_s) * self.fps <= MAX_INTERVAL_PERIODS:
            return
        if self._first_gap_s is None:
            self._first_gap_s = previous_s
        if self._has_failed_grab and self.read_error is None:
            self.read_error = f"the video is corrupt after {previous_s:.2f} s"

    def _check_length(self, end_s: float) -> None:
        missing_count = self.frame_count - self._grabbed_count
        if self._is_truncated:
            self.read_error = f"the video is truncated after {end_s:.2f} s"
        elif missing_count <= 0:  # any gap is part of the recording
            self.read_error = None
        elif self.read_error:
            return
        elif missing_count > MAX_MISSING_TAIL_S * self.fps and _read_duration_s(self.path) > end_s + MAX_MISSING_TAIL_S:
            self.read_error = f"the video is corrupt after {end_s:.2f} s"
        elif self._first_gap_s is not None:  # a demuxer skips corrupt data without an error, as if frames were dropped
            self.warning = f"about {missing_count} frame(s) are missing, the first after {self._first_gap_s:.2f} s"


class _ChapterReader:
    def __init__(self, paths: list[Path]) -> None:
        self._paths = paths
        self.warnings: list[str] = []
        self.read_errors: list[str] = []

    def _format_messages(self, path: Path, message: str | None) -> list[str]:
        if message is None:
            return []
        return [f"{path.name}: {message}" if len(self._paths) > 1 else message]

    def open_files(self) -> Iterator[_VideoFile]:
        """Open the readable chapters one at a time: each decoder holds several frames."""
        for path in self._paths:
            try:
                yield _VideoFile(path)
            except InputError as error:
                self.read_errors += self._format_messages(path, str(error))

    def read_frames(
        self, video: _VideoFile | None, next_videos: Iterator[_VideoFile], start_s: float
    ) -> Iterator[Frame]:
        index = 0
        offset_s = 0.0
        while video is not None:
            error_count = len(self.read_errors)
            for chapter_time_s in video.grab_frames():
                # Updated at every frame, because the caller stops early at the end of a time range.
                self.read_errors[error_count:] = self._format_messages(video.path, video.read_error)
                time_s = offset_s + chapter_time_s
                if time_s >= start_s:
                    yield Frame(index=index, time_s=time_s, image=video.retrieve_image())
                index += 1
            self.read_errors[error_count:] = self._format_messages(video.path, video.read_error)
            self.warnings += self._format_messages(video.path, video.warning)
            offset_s = time_s + 1 / video.fps
            video = next(next_videos, None)
            if len(self.read_errors) > error_count:
                offset_s += MAX_FRAME_GAP_S  # an unknown duration may be missing, so no track continues


def open_video(paths: list[Path], start_s: float) -> FrameSource:
    """Open consecutive chapters as one stream. Frames before `start_s` are decoded but not converted."""
    reader = _ChapterReader(paths)
    videos = reader.open_files()
    first_video = next(videos, None)
    if first_video is None:
        raise CorruptInputError("; ".join(reader.read_errors))
    size_ratio = sum(path.stat().st_size for path in paths) / first_video.path.stat().st_size
    return FrameSource(
        frames=reader.read_frames(first_video, videos, start_s),
        fps=first_video.fps,
        frame_count=round(first_video.frame_count * size_ratio) or None,
        sample_aspect_ratio=first_video.sample_aspect_ratio,
        warnings=reader.warnings,
        read_errors=reader.read_errors,
    )
