"""Tests whether the image around a hand has changed by more than sensor noise."""

import cv2

from hoi_perception.core.array_types import Array, Image
from hoi_perception.hands import Crop

GRID_SIZE = 24
SAMPLES_PER_CELL = 4
MAX_NOISE_LEVELS = 7  # in a cell's mean; an edge that moves by 1% of the hand's size changes it more


def _compute_cell_means(image: Image, crop: Crop) -> Array:
    x = round(crop.center_x)
    y = round(crop.center_y)
    radius = round(crop.hand_size) + 1
    patch = image[max(y - radius, 0) : y + radius, max(x - radius, 0) : x + radius]
    samples = cv2.resize(patch, (GRID_SIZE * SAMPLES_PER_CELL,) * 2)
    return cv2.resize(samples, (GRID_SIZE, GRID_SIZE), interpolation=cv2.INTER_AREA)


class ReferencePatch:
    def __init__(self, image: Image, crop: Crop) -> None:
        self._crop = crop
        self._cell_means = _compute_cell_means(image, crop)

    def matches_image(self, image: Image) -> bool:
        return cv2.norm(_compute_cell_means(image, self._crop), self._cell_means, cv2.NORM_INF) <= MAX_NOISE_LEVELS
