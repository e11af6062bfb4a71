"""A robust Kalman filter for a 3-vector that a camera measures unequally well along its ray and across it."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hoi_perception.core.array_types import Array


@dataclass(frozen=True, kw_only=True)
class MotionModel:
    """All values are in the filtered vector's unit, and seconds."""

    rest_acceleration: float  # the square root of the acceleration's spectral density at zero speed
    acceleration_per_speed: float  # its increase with the speed, so that a still hand is smoothed the most
    velocity_time_constant_s: float  # of the velocity's decay
    output_time_constant_s: float  # over which a correction is spread
    outlier_threshold: float  # standard deviations beyond which an innovation's influence decreases
    max_speed: float


class Deviations(NamedTuple):
    """Standard deviations along the ray, and along each of the two axes across it."""

    ray: float
    lateral: float


class _AxisCovariance:
    """The 2x2 covariance of the value and its velocity along one axis. It uses floats: NumPy is slow at this size."""

    def __init__(self, deviation: float, speed_deviation: float) -> None:
        self.value = deviation**2
        self._cross = 0.0
        self._velocity = speed_deviation**2

    def predict(self, elapsed_s: float, travel_s: float, decay: float, density: float) -> None:
        noise = density * elapsed_s
        self.value += travel_s * (2 * self._cross + travel_s * self._velocity) + noise * travel_s**2 / 3
        self._cross = decay * (self._cross + travel_s * self._velocity) + noise * travel_s / 2
        self._velocity = decay**2 * self._velocity + noise

    def correct(self, squared_innovation: float, deviation: float, threshold: float) -> tuple[float, float]:
        """Return the gains of the value and the velocity."""
        variance = self.value + deviation**2
        # An outlier is down-weighted, not dropped: if it persists, the covariance grows until it is accepted.
        variance = max(variance, squared_innovation / threshold**2)
        value_gain = self.value / variance
        velocity_gain = self._cross / variance
        self._velocity -= velocity_gain * self._cross
        self._cross *= 1 - value_gain
        self.value *= 1 - value_gain
        return value_gain, velocity_gain


class MotionFilter:
    """The covariance is diagonal in the ray's frame, which rotates slowly compared with the filter's memory."""

    def __init__(self, model: MotionModel, value: Array, deviations: Deviations) -> None:
        self._model = model
        self._value = value
        self._velocity = np.zeros(3)
        self.output: Array = value
        speed_deviation = model.max_speed / 4
        self._ray_covariance = _AxisCovariance(deviations.ray, speed_deviation)
        self._lateral_covariance = _AxisCovariance(deviations.lateral, speed_deviation)

    @property
    def variance(self) -> float:
        """The trace of the value's covariance."""
        return self._ray_covariance.value + 2 * self._lateral_covariance.value

    def transform_state(self, rotation: Array, translation: Array | float = 0.0) -> None:
        self._value = rotation @ self._value + translation
        self._velocity = rotation @ self._velocity
        self.output = rotation @ self.output + translation

    def update(self, measured: Array, ray: Array, deviations: Deviations, elapsed_s: float) -> Array:
        """Return the new `output`. `ray` is a unit vector."""
        model = self._model
        decay = math.exp(-elapsed_s / model.velocity_time_constant_s)
        travel_s = model.velocity_time_constant_s * (1 - decay)
        # Only the lateral speed is trusted, so that noise along the ray cannot raise the filter's bandwidth.
        squared_speed = self._velocity @ self._velocity - (self._velocity @ ray) ** 2
        density = model.rest_acceleration**2 + model.acceleration_per_speed**2 * float(squared_speed)
        self._ray_covariance.predict(elapsed_s, travel_s, decay, density)
        self._lateral_covariance.predict(elapsed_s, travel_s, decay, density)
        travel = travel_s * self._velocity
        predicted = self._value + travel

        innovation = measured - predicted
        ray_length = float(innovation @ ray)
        ray_innovation = ray_length * ray
        lateral_innovation = innovation - ray_innovation
        ray_gains = self._ray_covariance.correct(ray_length**2, deviations.ray, model.outlier_threshold)
        lateral_gains = self._lateral_covariance.correct(
            float(lateral_innovation @ lateral_innovation) / 2, deviations.lateral, model.outlier_threshold
        )
        self._value = predicted + ray_gains[0] * ray_innovation + lateral_gains[0] * lateral_innovation
        self._velocity = decay * self._velocity + ray_gains[1] * ray_innovation + lateral_gains[1] * lateral_innovation

        # The output follows the velocity at once and a correction gradually, which removes jitter without adding lag.
        step = self._value - self.output
        step -= math.exp(-elapsed_s / model.output_time_constant_s) * (step - travel)
        if (length := math.sqrt(step @ step)) > model.max_speed * elapsed_s:
            step *= model.max_speed * elapsed_s / length
        self.output = self.output + step
        return np.asarray(self.output)
