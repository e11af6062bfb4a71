"""Describes a held object's appearance as a unit vector, so that a dot product measures similarity."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from hoi_perception.core.array_types import Array, Image
from hoi_perception.hands import Hand
from hoi_perception.pipeline.crop import MASK_THRESHOLD

GRID_SIZE = (40, 40)
MIN_CELL_COUNT = 4
FEATURE_WEIGHT = 0.6  # of the similarity; the color histogram has the rest
BIN_COUNT = 6
# Log B, G, R to bin positions of brightness, red minus green and blue minus green. Illumination changes only the first.
_LOG_LEVELS = np.log(np.arange(256, dtype=np.float32) + 6)
_TO_BINS = np.array([[1 / 1.8, 0, 5], [1 / 1.8, -5, -5], [1 / 1.8, 5, 0]], np.float32)
_BIN_OFFSETS = np.array([-2.2 / 0.6, 2.5, 2.5], np.float32)
_BIN_CENTERS = np.arange(BIN_COUNT, dtype=np.float32)


@dataclass(frozen=True, eq=False, kw_only=True)
class DetectedHand(Hand):
    """A hand before the temporal filters."""

    object_descriptor: Array | None


def normalize_vector(vector: Array) -> Array:
    return vector / (math.sqrt(vector @ vector) + 1e-9)


def _compute_color_histogram(pixels: Array) -> Array:
    """Return the square roots of a trilinearly interpolated histogram of (N, 3) BGR `pixels`."""
    positions = (_LOG_LEVELS[pixels] @ _TO_BINS + _BIN_OFFSETS).clip(0, BIN_COUNT - 1)
    brightness, red, blue = np.maximum(1 - np.abs(positions.T[..., None] - _BIN_CENTERS), 0)
    chroma = (red[:, :, None] * blue[:, None]).reshape(len(pixels), -1)
    return np.asarray(np.sqrt((brightness.T @ chroma).ravel() / len(pixels)))


def describe_object(crop: Image, features: Array, responses: Array) -> Array | None:
    """Pool colors and the encoder's (channels, rows, columns) `features` under the object's mask.

    `responses` holds the hand's and the object's uint8 maps over `crop`. Return None if the mask is nearly empty.
    """
    hand_response, object_response = (cv2.resize(response, GRID_SIZE) for response in responses)
    is_object = (object_response > MASK_THRESHOLD) & (hand_response <= MASK_THRESHOLD)
    if np.count_nonzero(is_object) < MIN_CELL_COUNT:
        return None
    histogram = _compute_color_histogram(cv2.resize(crop, GRID_SIZE)[is_object])
    weights = cv2.resize(is_object.astype(np.float32), features.shape[:0:-1], interpolation=cv2.INTER_AREA).ravel()
    # Subtracting the crop's mean removes what all of this scene's features have in common.
    pooled = features.reshape(len(features), -1) @ (weights / weights.sum() - 1 / len(weights))
    return np.concatenate(
        [math.sqrt(1 - FEATURE_WEIGHT) * histogram, math.sqrt(FEATURE_WEIGHT) * normalize_vector(pooled)]
    )
