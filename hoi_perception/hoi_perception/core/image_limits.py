"""The maximum frame size."""

from hoi_perception.errors import InputError

MAX_PIXELS = 1 << 26
MAX_SIDE_PX = 16384
SIZE_LIMIT_MESSAGE = f"over the limit of {MAX_PIXELS // 10**6} megapixels and {MAX_SIDE_PX} px a side"


def validate_image_size(height: float, width: float) -> None:
    if height * width > MAX_PIXELS or max(height, width) > MAX_SIDE_PX:
        raise InputError(f"a {width:.0f}x{height:.0f} frame is {SIZE_LIMIT_MESSAGE}")
