"""Writes images as an MP4 that browsers play.

The codec is VP9, because its encoder (libvpx) is BSD-licensed and royalty-free. FFmpeg's H.264 encoder, x264, is
under the GPL, and browsers do not play MPEG-4 Part 2.
"""

import math
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from fractions import Fraction
from pathlib import Path
from typing import BinaryIO

import av
import cv2
import numpy as np
from av.video.reformatter import ColorRange, Colorspace

from hoi_perception.core.array_types import Image, ImageSize
from hoi_perception.system.atomic import write_atomically
from hoi_perception.visualization.transforms import compute_centering_transform

# Constant quality at the encoder's highest speed. static-thresh skips blocks that differ only by noise.
VP9_OPTIONS = {
    "deadline": "realtime",
    "cpu-used": "8",
    "lag-in-frames": "0",
    "crf": "36",
    "b": "0",
    "static-thresh": "500",
}
TICKS_PER_S = 90_000
MIN_FRAME_DURATION_S = 0.001  # for frames that share a timestamp
MAX_FRAME_DURATION_S = 60.0  # a longer gap is a clock that was set during the recording
MAX_PENDING_IMAGES = 2
PIXELS_PER_THREAD = 1280 * 720  # on larger frames, one thread would be slower than the pipeline


class _VideoEncoder:
    """Encodes on its own thread. The video has the size of the first image; other shapes are letterboxed."""

    def __init__(self, file: BinaryIO, fps: float, sample_aspect_ratio: Fraction, options: dict[str, str]) -> None:
        self._container = av.open(file, "w", format="mp4")
        self._stream = self._container.add_stream(
            "libvpx-vp9", rate=Fraction(fps).limit_denominator(TICKS_PER_S), options=options
        )
        self._sample_aspect_ratio = sample_aspect_ratio
        self._size: ImageSize | None = None
        self._period_s = 1 / fps
        self._last_time_s: float | None = None
        self._elapsed_s = 0.0
        self._last_pts: int | None = None
        self._executor = ThreadPoolExecutor(1)
        self._pending: deque[Future[None]] = deque()

    def write_image(self, image: Image, time_s: float | None = None) -> None:
        """Append `image`, which must not be modified afterward. Without `time_s`, it follows at the nominal rate."""
        self._pending.append(self._executor.submit(self._encode_image, image, self._compute_pts(time_s)))
        if len(self._pending) > MAX_PENDING_IMAGES:
            self._pending.popleft().result()

    def flush(self) -> None:
        """Encode the pending images and write the index. Raises OSError if any write failed."""
        while self._pending:
            self._pending.popleft().result()
        if self._size:
            self._mux_frame(None)
        self._container.close()

    def close(self) -> None:
        self._executor.shutdown(cancel_futures=True)
        # After a failure, the trailer cannot be written either, and the first error is the one to report.
        with suppress(OSError, av.FFmpegError):
            self._container.close()

    def _compute_pts(self, time_s: float | None) -> int:
        if self._last_pts is None:
            self._last_pts = 0
        else:
            step_s = self._period_s if time_s is None or self._last_time_s is None else time_s - self._last_time_s
            if not 0 <= step_s <= max(MAX_FRAME_DURATION_S, 2 * self._period_s):
                step_s = self._period_s
            self._elapsed_s += step_s
            min_pts = self._last_pts + round(MIN_FRAME_DURATION_S * TICKS_PER_S)
            self._last_pts = max(round(self._elapsed_s * TICKS_PER_S), min_pts)
        self._last_time_s = time_s
        return self._last_pts

    def _configure_encoder(self, size: ImageSize) -> None:
        context = self._stream.codec_context
        context.height, context.width = size
        context.pix_fmt = "yuv420p"
        context.colorspace = Colorspace.ITU601  # that of the conversion from BGR; players assume BT.709 for HD
        context.color_range = ColorRange.MPEG
        context.sample_aspect_ratio = self._sample_aspect_ratio
        context.time_base = Fraction(1, TICKS_PER_S)
        context.thread_count = math.ceil(context.height * context.width / PIXELS_PER_THREAD)

    def _encode_image(self, image: Image, pts: int) -> None:
        if self._size is None:
            self._size = (image.shape[0], image.shape[1])
            self._configure_encoder(self._size)
        frame = _create_video_frame(letterbox_image(image, self._size))
        frame.pts = pts
        frame.time_base = Fraction(1, TICKS_PER_S)
        self._mux_frame(frame)

    def _mux_frame(self, frame: av.VideoFrame | None) -> None:
        for packet in self._stream.encode(frame):
            packet.duration = round(self._period_s * TICKS_PER_S)  # the muxer uses only the last packet's
            self._container.mux(packet)


@contextmanager
def open_video_writer(
    path: Path,
    fps: float,
    sample_aspect_ratio: Fraction = Fraction(1),
    *,
    encoder_options: dict[str, str] | None = None,
) -> Iterator[Callable[..., None]]:
    """Yield `write_image(image, time_s=None)`. `path` appears when the block succeeds.

    A failed write raises an OSError that names `path`.
    """
    with (
        write_atomically(path) as partial_path,
        # A Python file raises every write error, and FFmpeg would parse a name as a URL.
        partial_path.open("wb") as file,
        closing(_VideoEncoder(file, fps, sample_aspect_ratio, VP9_OPTIONS | (encoder_options or {}))) as writer,
    ):
        yield writer.write_image
        writer.flush()


def _create_video_frame(image: Image) -> av.VideoFrame:
    """OpenCV converts to YUV faster than FFmpeg does, but only images of even dimensions."""
    height, width = image.shape[:2]
    if height % 2 or width % 2:
        return av.VideoFrame.from_ndarray(image, format="bgr24")
    planes = np.asarray(cv2.cvtColor(image, cv2.COLOR_BGR2YUV_I420), np.uint8)
    return av.VideoFrame.from_ndarray(planes, format="yuv420p")


def letterbox_image(image: Image, size: ImageSize) -> Image:
    """Return `image` scaled to fit (height, width) `size` without distortion, centered on black."""
    if image.shape[:2] == size:
        return image
    height, width = size
    scale = min(height / image.shape[0], width / image.shape[1])
    transform = compute_centering_transform((image.shape[1] / 2, image.shape[0] / 2), scale, size)
    return cv2.warpAffine(image, transform, (width, height))
