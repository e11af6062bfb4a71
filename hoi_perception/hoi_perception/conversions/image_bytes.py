"""Decodes the bytes of a JPEG, PNG or other image file."""

import cv2
import numpy as np

from hoi_perception.core.array_types import Array
from hoi_perception.core.image_limits import SIZE_LIMIT_MESSAGE, validate_image_size
from hoi_perception.errors import InputError

JPEG_START_MARKER = b"\xff\xd8"
JPEG_END_MARKER = b"\xff\xd9"
JPEG_FILL_LEVEL = 128  # libjpeg's value for blocks that the data does not reach


def _has_unfilled_corner(image: Array) -> bool:
    """Check all four corners, because EXIF orientation can move the last block of the file to any of them."""
    edges = (np.s_[:4], np.s_[-4:])
    return any((image[rows, columns] == JPEG_FILL_LEVEL).all() for rows in edges for columns in edges)


def decode_image_bytes(data: Array, flags: int) -> Array | None:
    """Decode uint8 `data` with cv2.IMREAD_* `flags` to 8- or 16-bit samples. Return None if it is not a whole image."""
    # Some webcams omit the JPEG end marker. With the marker appended, only a truncated image has an unfilled corner.
    lacks_end_marker = data[:2].tobytes() == JPEG_START_MARKER and data[-2:].tobytes() != JPEG_END_MARKER
    if lacks_end_marker:
        data = np.append(data, np.frombuffer(JPEG_END_MARKER, np.uint8))
    try:
        image = cv2.imdecode(data, flags | cv2.IMREAD_ANYDEPTH)
    except cv2.error as error:
        if error.func == "validateInputImageSize":
            raise InputError(f"the image is {SIZE_LIMIT_MESSAGE}") from error
        return None
    if image is None or (lacks_end_marker and _has_unfilled_corner(image)):
        return None
    validate_image_size(*image.shape[:2])
    return image
