import numpy as np
import pytest

from hoi_perception.pipeline.tracking.one_euro import OneEuroFilter

pytestmark = pytest.mark.parametrize("fps", [30, 60, 120])


def filter_points(points, fps):
    one_euro = OneEuroFilter()
    return np.array([one_euro.update(point, index / fps, hand_size=100) for index, point in enumerate(points)])


def test_filter_static_point_reduces_noise(fps):
    noise = np.random.default_rng(0).normal(0, 1, (300, 21, 2))
    assert filter_points(noise, fps)[30:].std() < 0.6


def test_filter_fast_point_lags_under_20_ms(fps):
    speed_px_s = 300.0
    points = np.arange(fps)[:, None, None] * np.array([[speed_px_s, 0]]) / fps
    assert np.abs(filter_points(points, fps) - points).max() / speed_px_s < 0.02
