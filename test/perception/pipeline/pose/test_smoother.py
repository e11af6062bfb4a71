import numpy as np
import pytest

from hoi_perception.hands import FrameResult
from hoi_perception.pipeline.pose.smoother import MAX_BLOCK_LENGTH, smooth_wrists
from support.wrist_motion import FPS, WRIST_M, add_ray_noise, create_pose, filter_poses, get_positions_m


def create_results(poses, times_s):
    return [
        FrameResult(index, time_s, (9, 9), (pose,))
        for index, (pose, time_s) in enumerate(zip(poses, times_s, strict=True))
    ]


def test_smooth_wrists_reach_has_less_error_than_forward_filter():
    times_s = np.arange(120) / FPS
    wrists_m = WRIST_M * (1 + 0.2 * np.sin(3 * times_s))[:, None]
    forward = filter_poses(map(create_pose, add_ray_noise(wrists_m, 0.01)))
    smoothed = [result.hands[0] for result in smooth_wrists(create_results(forward, times_s))]
    forward_error_m, smoothed_error_m = (
        np.abs(get_positions_m(poses) - wrists_m).mean() for poses in (forward, smoothed)
    )
    assert smoothed_error_m < 0.7 * forward_error_m


@pytest.mark.parametrize("seed", range(4))
def test_smooth_wrists_irregular_times_keep_every_result_in_order(seed):
    times_s = np.random.default_rng(seed).choice([0, 0.03, 0.03, 0.03, 0.7, 3, -1], 60).cumsum()
    results = create_results(filter_poses([create_pose()] * 60), times_s)
    assert [result.index for result in smooth_wrists(results)] == list(range(60))


def test_smooth_wrists_constant_time_bounds_delay():
    count = 2 * MAX_BLOCK_LENGTH
    results = iter(create_results(filter_poses([create_pose()]) * count, [0] * count))
    next(smooth_wrists(results))
    assert len(list(results)) == MAX_BLOCK_LENGTH


def test_smooth_wrists_without_wrist_adds_no_delay():
    results = iter([FrameResult(index, index / FPS, (9, 9), ()) for index in range(2)])
    next(smooth_wrists(results))
    assert next(results).index == 1
