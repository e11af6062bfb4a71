"""The One Euro filter (Casiez et al., 2012): a low-pass filter whose cutoff rises with speed."""

import math
from typing import NamedTuple

import numpy as np

from hoi_perception.core.array_types import Array

MIN_CUTOFF_HZ = 1.0
VELOCITY_CUTOFF_HZ = 2.0
SPEED_COEFFICIENT = 6.0  # Hz of cutoff per hand size per second


class _FilterState(NamedTuple):
    time_s: float
    points: Array
    velocity: Array


def _compute_alpha(cutoff_hz: float | Array, elapsed_s: float) -> float | Array:
    return 1 - np.exp(-2 * math.pi * cutoff_hz * elapsed_s)


class OneEuroFilter:
    def __init__(self) -> None:
        self._state: _FilterState | None = None

    def update(self, points: Array, time_s: float, hand_size: float) -> Array:
        """Return the filtered (N, D) `points`, which have the unit of `hand_size`."""
        velocity = np.zeros_like(points)
        if (previous := self._state) and time_s > previous.time_s:
            elapsed_s = time_s - previous.time_s
            displacement = points - previous.points
            velocity_alpha = _compute_alpha(VELOCITY_CUTOFF_HZ, elapsed_s)
            velocity = previous.velocity + velocity_alpha * (displacement / elapsed_s - previous.velocity)
            speed = np.sqrt((velocity * velocity).sum(1, keepdims=True)) / hand_size
            alpha = _compute_alpha(MIN_CUTOFF_HZ + SPEED_COEFFICIENT * speed, elapsed_s)
            points = previous.points + alpha * displacement
        self._state = _FilterState(time_s, points, velocity)
        return points
