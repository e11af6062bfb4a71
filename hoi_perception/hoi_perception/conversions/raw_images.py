"""Converts the pixel layouts of sensor_msgs/Image to BGR."""

import re
from types import SimpleNamespace
from typing import Any, Protocol

import cv2
import numpy as np

from hoi_perception.conversions.bit_depth import BitDepthScaler
from hoi_perception.core.array_types import Array, Image
from hoi_perception.errors import InputError


class BgrConverter(Protocol):
    def __call__(self, message: Any, /) -> Image:
        """Convert an 8-bit Image message without row padding to (height, width, 3) uint8 BGR."""


# Encodings that cv_bridge or rosbags lacks, and their equivalents.
ENCODING_ALIASES = {
    "8uc1": "mono8",
    "8uc3": "bgr8",
    "8uc4": "bgra8",
    "16uc3": "bgr16",
    "16uc4": "bgra16",
    "uyvy": "yuv422",
    "yuyv": "yuv422_yuy2",
    "yuy2": "yuv422_yuy2",
}
SEMI_PLANAR_ENCODINGS = ("nv12", "nv21", "nv24")
INTERLEAVED_ENCODING = re.compile(r"(?P<layout>mono|rgba?|bgra?|bayer_(?:rggb|bggr|gbrg|grbg))(?P<bits>8|1[0246])")
CHANNEL_COUNTS = {"rgb": 3, "bgr": 3, "rgba": 4, "bgra": 4}  # mono and Bayer have one
SWAPPED_DETAIL_RATIO = 2.0


def get_rows(data: Any, row_count: int, step: int, row_bytes: int, offset: int = 0) -> Array:
    """Return (row_count, row_bytes) uint8 from rows that are `step` bytes apart, without their padding."""
    if step < row_bytes:
        raise InputError(f"step is {step} bytes; expected at least {row_bytes}")
    required_bytes = offset + row_count * step
    if len(data) < required_bytes:
        raise InputError(f"data has {len(data)} bytes; expected {required_bytes}")
    return np.frombuffer(data, np.uint8, row_count * step, offset).reshape(row_count, step)[:, :row_bytes]


def _convert_semi_planar(message: Any, encoding: str) -> Image:
    """Convert a luma plane that is followed by one plane of interleaved chroma."""
    height = message.height
    width = message.width
    step = message.step
    if len(message.data) == height * step:  # some drivers set step to the size of both planes over the height
        step = step // 3 if encoding == "nv24" else step * 2 // 3
    luma = get_rows(message.data, height, step, width)
    if encoding == "nv24":
        chroma = get_rows(message.data, height, 2 * step, 2 * width, offset=height * step)
        chroma = chroma.reshape(height, width, 2)[::2, ::2].reshape(height // 2, width)
    else:
        chroma = get_rows(message.data, height // 2, step, width, offset=height * step)
    conversion = cv2.COLOR_YUV2BGR_NV21 if encoding == "nv21" else cv2.COLOR_YUV2BGR_NV12
    return cv2.cvtColor(np.concatenate([luma, chroma]), conversion)


def _measure_detail(plane: Array) -> float:
    """Return the mean absolute vertical gradient of a subsample of `plane`."""
    gradient = np.abs(np.diff(plane[::8, ::7].astype(np.int16), axis=0))
    return float(gradient.sum() / max(gradient.size, 1))


def _read_uyvy_pixels(message: Any, encoding: str) -> Array:
    """Return YUV 4:2:2 of either byte order as (height, 2 * width) UYVY, which both converters read."""
    rows = get_rows(message.data, message.height, message.step, 2 * message.width)
    # Drivers often declare the wrong order. Luma has far more detail than chroma, so a clear difference overrides it.
    even_detail = _measure_detail(rows[:, 0::2])
    odd_detail = _measure_detail(rows[:, 1::2])
    if encoding == "yuv422":
        is_luma_first = even_detail > SWAPPED_DETAIL_RATIO * odd_detail + 1
    else:
        is_luma_first = odd_detail <= SWAPPED_DETAIL_RATIO * even_detail + 1
    return np.ascontiguousarray(rows).view(np.uint16).byteswap().view(np.uint8) if is_luma_first else rows


def _read_interleaved_pixels(message: Any, layout: str, bit_count: int, scaler: BitDepthScaler) -> Array:
    """Return (height, width * channels) uint8."""
    sample_count = message.width * CHANNEL_COUNTS.get(layout, 1)
    if bit_count == 8:
        return get_rows(message.data, message.height, message.step, sample_count)
    rows = np.ascontiguousarray(get_rows(message.data, message.height, message.step, 2 * sample_count))
    samples = rows.view(">u2" if message.is_bigendian else "<u2")
    return scaler.scale_to_8_bits(samples.astype(np.uint16, copy=False))


def convert_raw_image(message: Any, to_bgr: BgrConverter, scaler: BitDepthScaler) -> Image:
    """Convert an Image message. `to_bgr` receives only 8-bit rows without padding, which both converters read alike."""
    encoding = message.encoding.lower()
    encoding = ENCODING_ALIASES.get(encoding, encoding)
    if encoding in SEMI_PLANAR_ENCODINGS:
        return _convert_semi_planar(message, encoding)
    if encoding in ("yuv422", "yuv422_yuy2"):
        rows = _read_uyvy_pixels(message, encoding)
        encoding = "yuv422"
    elif match := INTERLEAVED_ENCODING.fullmatch(encoding):
        rows = _read_interleaved_pixels(message, match["layout"], int(match["bits"]), scaler)
        encoding = f"{match['layout']}8"
    else:
        raise InputError("expected an RGB, BGR, mono, Bayer, YUV 4:2:2, nv12, nv21 or nv24 encoding")
    normalized_message = SimpleNamespace(
        height=message.height,
        width=message.width,
        encoding=encoding,
        is_bigendian=0,
        step=rows.shape[1],
        data=rows.ravel(),
    )
    return to_bgr(normalized_message)
