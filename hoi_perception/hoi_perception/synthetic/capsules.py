"""Renders capsules as shaded solids, orthographically. Points are x and y in pixels and z towards the viewer."""

from collections.abc import Iterable

import cv2
import numpy as np

from hoi_perception.core.array_types import Array, ImageSize
from hoi_perception.synthetic.hand_mesh import Capsule

BACKGROUND_HEIGHT = -1000.0
LIGHT_DIRECTION = np.array([-0.35, -0.4, 0.85], np.float32)
SKIN_GAMMA_BGR = np.array([1.25, 1.15, 0.85], np.float32)  # shadows on skin are red


def render_height_map(capsules: Iterable[Capsule], size: ImageSize) -> Array:
    """Return z of the nearest surface at each pixel, or BACKGROUND_HEIGHT where there is none."""
    heights = np.full(size, BACKGROUND_HEIGHT, np.float32)
    for start, end, start_radius, end_radius in capsules:
        margin_px = max(start_radius, end_radius) + 1
        x1, y1 = (np.minimum(start, end)[:2] - margin_px).clip(0, size[::-1]).astype(int)
        x2, y2 = (np.maximum(start, end)[:2] + margin_px).clip(0, size[::-1]).astype(int)
        x = np.arange(x1, x2) - start[0]
        y = np.arange(y1, y2)[:, None] - start[1]
        dx, dy, dz = end - start
        axis_fraction = ((x * dx + y * dy) / (dx * dx + dy * dy + 1e-6)).clip(0, 1)
        radius = start_radius + axis_fraction * (end_radius - start_radius)
        depth_squared = radius**2 - (x - axis_fraction * dx) ** 2 - (y - axis_fraction * dy) ** 2
        surface = np.where(
            depth_squared > 0, start[2] + axis_fraction * dz + np.sqrt(depth_squared.clip(0)), BACKGROUND_HEIGHT
        )
        heights[y1:y2, x1:x2] = np.maximum(heights[y1:y2, x1:x2], surface)
    return heights


def compute_shading(heights: Array) -> Array:
    """Return diffuse shading from 0 to 1, with creases rounded and darkened."""
    inside = (heights > BACKGROUND_HEIGHT).astype(np.float32)

    def blur_heights(sigma: float) -> Array:
        return np.asarray(
            cv2.GaussianBlur(heights * inside, (0, 0), sigma) / (cv2.GaussianBlur(inside, (0, 0), sigma) + 1e-6)
        )

    surface = blur_heights(1.5)
    slope_y, slope_x = np.gradient(surface)
    cosine = (LIGHT_DIRECTION[2] - LIGHT_DIRECTION[0] * slope_x - LIGHT_DIRECTION[1] * slope_y) / np.sqrt(
        1 + slope_x**2 + slope_y**2
    )
    return np.asarray((0.35 + 0.65 * cosine.clip(0)) * (1 - ((blur_heights(4) - surface) / 25).clip(0, 0.4)))


def shade_skin(heights: Array, tone_bgr: Array) -> Array:
    return np.asarray(tone_bgr * compute_shading(heights)[..., None] ** SKIN_GAMMA_BGR)


def composite_layer(image: Array, colors: Array, mask: Array) -> Array:
    """Blend `colors` over a float image inside `mask`, with a soft edge and a drop shadow."""
    alpha: Array = mask.astype(np.float32)
    shadow = cv2.warpAffine(cv2.blur(alpha, (21, 21)), np.array([[1.0, 0, 9], [0, 1, 11]]), alpha.shape[::-1])
    alpha = cv2.blur(alpha, (2, 2))
    return cv2.blendLinear(colors.astype(np.float32), image * (1 - 0.4 * shadow[..., None]), alpha, 1 - alpha)
