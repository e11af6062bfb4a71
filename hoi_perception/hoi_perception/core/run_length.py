"""Masks as COCO run-length encoding."""

import warnings
from typing import Any

import cv2
import numpy as np
from pycocotools import mask as coco

from hoi_perception.core.array_types import Array, Box, ImageSize

type Rle = dict[str, Any]


def compute_run_lengths(pixels: Array) -> Array:
    """Return the uint32 lengths of the alternating runs in a flat binary array, starting with a run of zeros."""
    edges = np.flatnonzero(pixels[1:] != pixels[:-1]) + 1
    bounds = np.concatenate([[0, 0] if pixels[0] else [0], edges, [len(pixels)]]).astype(np.uint32)
    return np.asarray(bounds[1:] - bounds[:-1])


def encode_rle(pixels: Array, origin: tuple[int, int], size: ImageSize) -> Rle:
    """Encode a patch whose top-left pixel is at `origin` (x, y) in a frame of `size`, without expanding it."""
    x, y = origin
    height, width = size
    rows, columns = pixels.shape
    padded = np.zeros((columns, rows + 2), np.uint8)
    padded[:, 1:-1] = cv2.transpose(pixels.view(np.uint8))
    flat = padded.ravel()
    column, row = np.divmod(np.flatnonzero(flat[1:] != flat[:-1]), rows + 2)
    edges = (column + x) * height + row + y
    if rows == height:  # a run may continue from the bottom of one column to the top of the next
        edges, repeats = np.unique(edges, return_counts=True)
        edges = edges[repeats == 1]
    bounds = np.concatenate([[0], edges[edges < height * width], [height * width]])
    counts = bounds[1:] - bounds[:-1]
    encoded = coco.frPyObjects({"size": [height, width], "counts": counts.tolist()}, height, width)
    return {"size": [height, width], "counts": encoded["counts"].decode()}


def encode_mask(pixels: Array) -> Rle | None:
    """Encode a full-frame boolean array. Return None if it has no set pixel."""
    return encode_rle(pixels, (0, 0), pixels.shape) if pixels.any() else None


def get_rle_box(rle: Rle | None) -> Box:
    x, y, width, height = coco.toBbox(rle).tolist() if rle else (0, 0, 0, 0)
    return x, y, x + width, y + height


def decode_rle(rle: Rle) -> Array:
    """Return a (height, width) uint8 array that is 1 inside the mask."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)  # pycocotools predates NumPy 2's `copy` keyword
        return np.asarray(coco.decode(rle))
