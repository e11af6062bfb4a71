"""Decodes ROS depth images (REP 118), raw or compressedDepth, without importing ROS."""

import struct
from collections.abc import Iterable
from typing import Any

import cv2
import numpy as np

from hoi_perception.conversions.image_bytes import decode_image_bytes
from hoi_perception.conversions.image_messages import get_frame_id, get_image_encoding, get_stamp_ns
from hoi_perception.conversions.raw_images import get_rows
from hoi_perception.core.array_types import Array
from hoi_perception.errors import InputError
from hoi_perception.pipeline.pose.depth import validate_depth

MAX_DEPTH_OFFSET_NS = 25_000_000  # between the stamps of a color image and its depth image
SAMPLE_TYPES = {"16UC1": "u2", "mono16": "u2", "32FC1": "f4"}
COMPRESSION_HEADER = struct.Struct("<iff")  # a format, and the two parameters of the inverse depth's quantization


def select_depth_message(messages: Iterable[Any], color_stamp_ns: int) -> Any:
    """Return the message whose stamp is nearest. Raise InputError if even that one is of another instant."""
    nearest = min(messages, key=lambda message: abs(get_stamp_ns(message) - color_stamp_ns))
    if (offset_ns := abs(get_stamp_ns(nearest) - color_stamp_ns)) > MAX_DEPTH_OFFSET_NS:
        raise InputError(f"its nearest stamp is {offset_ns / 1e6:.0f} ms from the color image's")
    return nearest


def decode_registered_depth(message: Any, color_frame_id: str, color_size: tuple[int, ...]) -> Array:
    """Return the image as `Frame.depth`. Raise InputError if it is unreadable or belongs to another camera."""
    if (frame_id := get_frame_id(message)).lstrip("/") != color_frame_id.lstrip("/"):
        raise InputError(f"its frame {frame_id!r} is not the color image's {color_frame_id!r}, so it is not registered")
    depth = _decode_compressed_depth(message) if hasattr(message, "format") else _decode_raw_depth(message)
    validate_depth(depth, color_size)
    return depth


def _decode_raw_depth(message: Any) -> Array:
    if message.encoding not in SAMPLE_TYPES:
        raise InputError(f"its encoding is {message.encoding!r}; expected {' or '.join(SAMPLE_TYPES)}")
    sample_type = np.dtype(SAMPLE_TYPES[message.encoding])
    rows = get_rows(message.data, message.height, message.step, message.width * sample_type.itemsize)
    samples = np.ascontiguousarray(rows).view(sample_type.newbyteorder(">" if message.is_bigendian else "<"))
    return samples.astype(sample_type, copy=False)


def _decode_compressed_depth(message: Any) -> Array:
    image_format = get_image_encoding(message)
    data = np.frombuffer(message.data, np.uint8)
    header_size = COMPRESSION_HEADER.size if "compressedDepth" in image_format else 0
    samples = decode_image_bytes(data[header_size:], cv2.IMREAD_GRAYSCALE) if len(data) > header_size else None
    if samples is None:
        raise InputError(f"its format {image_format!r} cannot be decoded as PNG")
    if not (header_size and image_format.startswith("32FC1")):
        return samples
    _, numerator, offset = COMPRESSION_HEADER.unpack_from(data)
    return np.asarray(np.divide(numerator, samples - offset, out=np.zeros(samples.shape), where=samples > 0))
