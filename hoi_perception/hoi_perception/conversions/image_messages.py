"""Decodes ROS Image and CompressedImage messages, without importing ROS."""

from typing import Any

import cv2
import numpy as np

from hoi_perception.conversions.bit_depth import BitDepthScaler
from hoi_perception.conversions.image_bytes import decode_image_bytes
from hoi_perception.conversions.raw_images import BgrConverter, convert_raw_image
from hoi_perception.core.array_types import Image
from hoi_perception.core.image_limits import validate_image_size
from hoi_perception.errors import InputError, collapse_whitespace

DEPTH_ENCODINGS = ("16UC1", "32FC1", "compressedDepth")
# OpenCV names a Bayer pattern by its second row.
BAYER_CONVERSIONS = {
    "bayer_rggb": cv2.COLOR_BayerBG2BGR,
    "bayer_bggr": cv2.COLOR_BayerRG2BGR,
    "bayer_gbrg": cv2.COLOR_BayerGR2BGR,
    "bayer_grbg": cv2.COLOR_BayerGB2BGR,
}


def get_stamp_ns(message: Any) -> int:
    """Return the stamp of a message with a header, or of a Foxglove message, which has a `timestamp` instead."""
    stamp = message.header.stamp if hasattr(message, "header") else message.timestamp
    return int(stamp.sec * 1_000_000_000 + stamp.nanosec)


def get_frame_id(message: Any) -> str:
    return str(getattr(message, "header", message).frame_id)


def get_image_encoding(message: Any) -> str:
    return str(message.format if hasattr(message, "format") else message.encoding)


def is_depth_image(message: Any) -> bool:
    return any(encoding in get_image_encoding(message) for encoding in DEPTH_ENCODINGS)


def _select_color_conversion(image_format: str) -> int | None:
    """Return the cv2.COLOR_* code for image_transport's "<original encoding>; <codec> compressed <order>"."""
    original_encoding, separator, compression = image_format.lower().partition(";")
    if not separator or "bgr" in compression:
        return None
    if "rgb" in compression or original_encoding.startswith(("rgb", "bgr")):
        return cv2.COLOR_RGB2BGR
    return BAYER_CONVERSIONS.get(original_encoding.rstrip("0123456789 "))


def _decode_compressed_image(message: Any, scaler: BitDepthScaler) -> Image:
    """Detect the codec from the data: drivers fill `format` inconsistently."""
    conversion = _select_color_conversion(message.format)
    flags = cv2.IMREAD_GRAYSCALE if conversion in BAYER_CONVERSIONS.values() else cv2.IMREAD_COLOR
    # Like image_transport, ignore EXIF orientation: CameraInfo describes the stored pixels.
    pixels = decode_image_bytes(np.frombuffer(message.data, np.uint8), flags | cv2.IMREAD_IGNORE_ORIENTATION)
    if pixels is None:
        raise InputError(f"a compressed image of format {message.format!r} cannot be decoded as JPEG or PNG")
    pixels = scaler.scale_to_8_bits(pixels)
    return pixels if conversion is None else cv2.cvtColor(pixels, conversion)


def convert_with_rosbags(message: Any) -> Image:
    from rosbags.image.image import image_to_cvimage

    return np.asarray(image_to_cvimage(message, "bgr8"))


def decode_image_message(
    message: Any, to_bgr: BgrConverter = convert_with_rosbags, scaler: BitDepthScaler | None = None
) -> Image:
    """Decode an Image or CompressedImage to (height, width, 3) uint8 BGR.

    Pass the same `scaler` for all images of a camera; without one, each image's bit depth is inferred by itself.
    """
    encoding = get_image_encoding(message)
    if is_depth_image(message):
        raise InputError(f"a {encoding!r} image holds depth; use the camera's color topic")
    scaler = scaler or BitDepthScaler()
    if hasattr(message, "format"):
        return _decode_compressed_image(message, scaler)
    validate_image_size(message.height, message.width)
    description = f"a {message.width}x{message.height} {encoding!r} image"
    if not message.width or not message.height:
        raise InputError(f"{description} has no pixels")
    try:
        return convert_raw_image(message, to_bgr, scaler)
    except Exception as error:  # the errors of cv_bridge, rosbags and OpenCV share no base class
        raise InputError(f"{description} cannot be converted to BGR: {collapse_whitespace(error)}") from error
