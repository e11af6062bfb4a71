"""The non-linear hand crop: magnified at the center for the fingers, compressed at the border to fit the held object.

There are three coordinate systems: pixels of the frame; offsets from the crop's center, in hand sizes; and crop
coordinates, which run from -1 to 1 across the crop.
"""

import math
from functools import cache

import cv2
import numpy as np

from hoi_perception.core import boxes
from hoi_perception.core.array_types import Array, Box, Image
from hoi_perception.hands import Crop, Mask

CROP_SIZE_PX = 160
CENTER_SLOPE = 0.9  # hand sizes per crop coordinate at the center
CROP_RADIUS = 1.72  # hand sizes from the center to the border. Training uses it, and the weights store their own
MIN_HAND_SIZE_RATIO = 0.11  # of the frame's short side; limits the zoom on a hand that the frame's edge truncates
MASK_THRESHOLD = 127  # of a uint8 response map


def crop_to_offsets[T](coordinates: T, radius: float = CROP_RADIUS) -> T:
    """Convert crop coordinates to offsets. Accepts floats, arrays and tensors."""
    return coordinates * (CENTER_SLOPE + (radius - CENTER_SLOPE) * coordinates * coordinates)  # type: ignore[operator, return-value]


_COORDINATE_TABLE = np.linspace(-2, 2, 513)


@cache
def _get_offset_table(radius: float) -> Array:
    return crop_to_offsets(_COORDINATE_TABLE, radius)


def offsets_to_crop(offsets: Array, radius: float = CROP_RADIUS) -> Array:
    """Convert offsets to crop coordinates."""
    return np.asarray(np.interp(offsets, _get_offset_table(radius), _COORDINATE_TABLE))


def get_cell_centers(count: int) -> Array:
    """Return the crop coordinates of the centers of `count` equal cells along one axis."""
    return np.asarray((np.arange(count) + 0.5) / count * 2 - 1, np.float32)


@cache
def _get_pixel_offsets(radius: float) -> Array:
    return crop_to_offsets(get_cell_centers(CROP_SIZE_PX), radius)


def create_crop(box: Box, frame_size: tuple[int, ...], mirrored: bool) -> Crop:
    center_x, center_y = boxes.get_center(box)
    hand_size = max(boxes.get_long_side(box), MIN_HAND_SIZE_RATIO * min(frame_size[:2]))
    return Crop(center_x=center_x, center_y=center_y, hand_size=hand_size, mirrored=mirrored)


def _get_scale_x(crop: Crop) -> float:
    return -crop.hand_size if crop.mirrored else crop.hand_size


def offsets_to_pixels(crop: Crop, offsets: Array) -> Array:
    """Convert (N, 2) offsets to frame pixels."""
    return np.asarray(offsets * np.array([_get_scale_x(crop), crop.hand_size]) + (crop.center_x, crop.center_y))


def pixels_to_offsets(crop: Crop, points: Array) -> Array:
    """Convert (N, 2) frame pixels to offsets."""
    return np.asarray((points - (crop.center_x, crop.center_y)) / np.array([_get_scale_x(crop), crop.hand_size]))


def offsets_to_box(crop: Crop, left: float, top: float, right: float, bottom: float) -> Box:
    """Convert a box's edges from offsets to frame pixels."""
    xa, xb = (crop.center_x + offset * _get_scale_x(crop) for offset in (left, right))
    ya, yb = (crop.center_y + offset * crop.hand_size for offset in (top, bottom))
    return min(xa, xb), min(ya, yb), max(xa, xb), max(ya, yb)


def downsample_image(image: Image, sample_spacing_px: float) -> tuple[Image, int]:
    """Downsample by a power of two for samples `sample_spacing_px` apart. Return the image and the factor.

    Bilinear sampling aliases above two pixels per sample, which would make results depend on the resolution.
    """
    factor = 1
    while sample_spacing_px > 2 * factor and min(image.shape[:2]) >= 2 * factor:
        factor *= 2
    if factor == 1:
        return image, factor
    # The remainder is dropped, so that coordinates scale by exactly `factor`.
    height = image.shape[0] // factor
    width = image.shape[1] // factor
    return cv2.resize(image[: factor * height, : factor * width], (width, height)), factor


def _get_pixel_bounds(box: Box, frame_size: tuple[int, ...]) -> tuple[int, int, int, int]:
    x1, y1, x2, y2 = boxes.clip_box(box, frame_size)
    left = math.floor(x1)
    top = math.floor(y1)
    return left, top, max(math.ceil(x2), left), max(math.ceil(y2), top)


def extract_crop(image: Image, crop: Crop, radius: float = CROP_RADIUS) -> Image:
    """Return the (CROP_SIZE_PX, CROP_SIZE_PX, 3) network input. It is black outside the frame."""
    box = offsets_to_box(crop, -radius, -radius, radius, radius)
    x1, y1, x2, y2 = _get_pixel_bounds(box, image.shape)
    if x1 == x2 or y1 == y2:
        return np.zeros((CROP_SIZE_PX, CROP_SIZE_PX, 3), np.uint8)
    patch, factor = downsample_image(image[y1:y2, x1:x2], 2 * CENTER_SLOPE * crop.hand_size / CROP_SIZE_PX)
    offsets = _get_pixel_offsets(radius) * np.float32(crop.hand_size / factor)
    map_x, map_y = np.empty((2, CROP_SIZE_PX, CROP_SIZE_PX), np.float32)
    map_x[:] = (offsets[::-1] if crop.mirrored else offsets) + np.float32((crop.center_x - x1) / factor - 0.5)
    map_y[:] = offsets[:, None] + np.float32((crop.center_y - y1) / factor - 0.5)
    return cv2.remap(patch, map_x, map_y, cv2.INTER_LINEAR)


@cache
def _get_cell_table(cell_count: int) -> Array:
    """Return the fractional cell index of each entry of _COORDINATE_TABLE, clamped to the map."""
    return np.asarray(((_COORDINATE_TABLE + 1) * cell_count / 2 - 0.5).clip(0, cell_count - 1))


def _compute_interpolation_weights(offsets: Array, cells: range, cell_count: int, radius: float) -> Array:
    """Return the (pixels, cells) matrix of linear interpolation along one axis, for pixels at `offsets`."""
    positions = np.interp(offsets, _get_offset_table(radius), _get_cell_table(cell_count))
    distances = positions.astype(np.float32)[:, None] - np.arange(cells.start, cells.stop, dtype=np.float32)
    return np.asarray(np.maximum(1 - np.abs(distances), 0))


def response_to_mask(
    crop: Crop, response: Array, frame_size: tuple[int, ...], radius: float = CROP_RADIUS
) -> Mask | None:
    """Return the frame's pixels where a square uint8 map over the crop exceeds MASK_THRESHOLD, or None if none do."""
    cell_count = len(response)
    column, row, width, height = cv2.boundingRect((response > MASK_THRESHOLD).view(np.uint8))
    edges = (column - 0.5, row - 0.5, column + width + 0.5, row + height + 0.5)
    offsets = (crop_to_offsets(min(max(edge / cell_count * 2 - 1, -1.0), 1.0), radius) for edge in edges)
    x1, y1, x2, y2 = _get_pixel_bounds(offsets_to_box(crop, *offsets), frame_size)
    if not width or x1 == x2 or y1 == y2:
        return None
    columns = range(max(column - 1, 0), min(column + width + 1, cell_count))
    rows = range(max(row - 1, 0), min(row + height + 1, cell_count))
    offsets_x = np.arange(x1 + 0.5 - crop.center_x, x2 - crop.center_x) / _get_scale_x(crop)
    offsets_y = np.arange(y1 + 0.5 - crop.center_y, y2 - crop.center_y) / crop.hand_size
    weights_x = _compute_interpolation_weights(offsets_x, columns, cell_count, radius)
    weights_y = _compute_interpolation_weights(offsets_y, rows, cell_count, radius)
    # Separable interpolation is much faster than cv2.remap for a large mask.
    resampled = weights_y @ (response[rows.start : rows.stop, columns.start : columns.stop] @ weights_x.T)
    pixels = (resampled > MASK_THRESHOLD + 0.5).view(np.uint8)
    x, y, width, height = cv2.boundingRect(pixels)
    return Mask(x1 + x, y1 + y, pixels[y : y + height, x : x + width]) if width else None
