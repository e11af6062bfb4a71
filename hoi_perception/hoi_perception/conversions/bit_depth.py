"""Scales 16-bit samples to 8 bits."""

import cv2
import numpy as np

from hoi_perception.core.array_types import Array
from hoi_perception.errors import InputError

SENSOR_BIT_DEPTHS = (8, 10, 12, 14, 16)
SAMPLE_STRIDE_PX = 7  # odd, so that the samples cover every color of a Bayer pattern
PEAK_QUANTILE = 0.999  # excludes the metadata that industrial cameras embed in the first pixels


class BitDepthScaler:
    """Infers one camera's bit depth: drivers put 10- and 12-bit samples in 16-bit images without declaring it.

    The inferred depth never decreases, so a dark scene or a covered lens is not amplified after a bright frame.
    """

    def __init__(self) -> None:
        self._bit_depth = SENSOR_BIT_DEPTHS[0]

    def scale_to_8_bits(self, pixels: Array) -> Array:
        """Return uint16 `pixels` as uint8 of the same shape, and uint8 `pixels` unchanged."""
        if pixels.dtype == np.uint8:
            return pixels
        if pixels.dtype != np.uint16:
            raise InputError(f"the image has {pixels.dtype} samples; expected uint8 or uint16")
        samples = pixels[::SAMPLE_STRIDE_PX, ::SAMPLE_STRIDE_PX]
        peak = np.quantile(samples, PEAK_QUANTILE, method="lower")
        required_depth = next(depth for depth in SENSOR_BIT_DEPTHS if peak < 1 << depth)
        self._bit_depth = max(self._bit_depth, required_depth)
        return cv2.convertScaleAbs(pixels, alpha=255 / ((1 << self._bit_depth) - 1))
