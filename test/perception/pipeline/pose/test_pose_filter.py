from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from hoi_perception.core.rigid_transforms import create_transform
from hoi_perception.core.skeleton import BONE_INCIDENCE
from support.wrist_motion import (
    FPS,
    JOINTS_M,
    WRIST_M,
    add_ray_noise,
    create_pose,
    create_pose_in_camera,
    filter_poses,
    get_positions_m,
    render_depth_m,
)

STILL_WRISTS_M = np.tile(WRIST_M, (90, 1))


def filter_positions(wrists_m):
    return get_positions_m(filter_poses(map(create_pose, wrists_m)))


def create_head_motion(frame_count):
    angles_rad = 0.25 * np.sin(np.arange(frame_count) / 4)
    return [
        create_transform((0.2 * angle, 0, 0), Rotation.from_rotvec((0, angle, 0)).as_quat()) for angle in angles_rad
    ]


def test_update_ray_noise_is_attenuated():
    positions_m = filter_positions(add_ray_noise(STILL_WRISTS_M))[20:]
    assert np.median(np.linalg.norm(np.diff(positions_m, 2, axis=0), axis=1)) < 0.0025


@pytest.mark.parametrize("jump_m", [0.5 * WRIST_M, (0.2, 0, 0)], ids=["ray", "lateral"])
def test_update_single_outlier_is_rejected(jump_m):
    wrists_m = STILL_WRISTS_M.copy()
    wrists_m[45] += jump_m
    assert np.linalg.norm(filter_positions(wrists_m) - WRIST_M, axis=1).max() < 0.015


@pytest.mark.parametrize("jump_m", [0.5 * WRIST_M, (0.2, 0, 0)], ids=["ray", "lateral"])
def test_update_persistent_jump_is_followed_in_bounded_steps(jump_m):
    wrists_m = STILL_WRISTS_M.copy()
    wrists_m[45:] += jump_m
    positions_m = filter_positions(wrists_m)
    assert np.linalg.norm(np.diff(positions_m, axis=0), axis=1).max() < 0.06
    np.testing.assert_allclose(positions_m[-1], wrists_m[-1], atol=0.02)


def test_update_lateral_motion_lags_under_50_ms():
    speed_m_s = 0.5
    wrists_m = WRIST_M + np.outer((np.arange(25) / FPS - 0.3).clip(0), (speed_m_s, 0, 0))
    assert np.linalg.norm(filter_positions(wrists_m) - wrists_m, axis=1).max() < 0.05 * speed_m_s


def test_update_new_track_starts_at_its_measurement():
    poses = [create_pose(), create_pose(2 * WRIST_M, track=2)]
    np.testing.assert_allclose(get_positions_m(filter_poses(poses))[1], 2 * WRIST_M)


def test_update_missing_wrist_is_not_predicted():
    missing = replace(create_pose(), wrist_in_camera_m=None, wrist_uncertainty_m=None)
    pose = filter_poses([create_pose(), missing])[-1]
    assert (pose.wrist, pose.wrist_uncertainty_m) == (None, None)


def test_update_rotating_hand_keeps_bone_lengths_and_converges():
    rotations = Rotation.from_rotvec(np.outer(np.arange(60).clip(0, 20) / 10, (0.3, 0.5, 0.8)))
    poses = filter_poses(create_pose(joints_m=rotation.apply(JOINTS_M)) for rotation in rotations)
    lengths_m = np.linalg.norm([BONE_INCIDENCE @ pose.joints_3d for pose in poses], axis=2)
    assert np.ptp(lengths_m, axis=0).max() < 1e-6
    np.testing.assert_allclose(poses[-1].joints_3d, rotations[-1].apply(JOINTS_M), atol=0.003)


def test_update_noisier_joints_raise_uncertainty():
    clear, occluded = (filter_poses([create_pose(deviation_m=value)] * 10)[-1] for value in (0.003, 0.009))
    assert occluded.wrist_uncertainty_m > 2 * clear.wrist_uncertainty_m


def test_update_head_motion_leaves_fixed_wrist_still():
    matrices = create_head_motion(40)
    wrists = [pose.fixed_wrist for pose in filter_poses(map(create_pose_in_camera, matrices), camera_matrices=matrices)]
    np.testing.assert_allclose([wrist.position_m for wrist in wrists], STILL_WRISTS_M[:40], atol=1e-6)
    rotations = Rotation.from_quat([wrist.orientation_xyzw for wrist in wrists])
    assert (rotations * rotations[0].inv()).magnitude().max() < 1e-4


def test_update_missing_camera_pose_gives_no_fixed_wrist_and_no_jump():
    matrix = create_transform((5, 0, 0), (0, 1, 0, 1))
    poses = filter_poses([create_pose()] * 3, camera_matrices=[matrix, None, matrix])
    assert [pose.fixed_wrist is None for pose in poses] == [False, True, False]
    np.testing.assert_allclose(get_positions_m(poses), STILL_WRISTS_M[:3], atol=1e-9)


@pytest.mark.parametrize("in_millimeters", [False, True])
def test_update_depth_corrects_distance_and_size(in_millimeters):
    depth = render_depth_m(0.8 * (JOINTS_M + WRIST_M))
    depth = (1000 * depth[::2, ::2]).round().astype(np.uint16) if in_millimeters else depth
    (pose,) = filter_poses([create_pose()], depths=[depth])
    np.testing.assert_allclose(pose.joints_3d + pose.wrist_in_camera_m, 0.8 * (JOINTS_M + WRIST_M), atol=0.002)


def test_update_depth_dropout_keeps_measured_scale():
    depths = [render_depth_m(0.8 * (JOINTS_M + WRIST_M))] + [None] * 20
    np.testing.assert_allclose(
        filter_poses([create_pose()] * 21, depths)[-1].wrist_in_camera_m, 0.8 * WRIST_M, atol=0.002
    )


@pytest.mark.parametrize("value", [0.0, np.nan, np.inf, 2.0])
def test_update_depth_without_hand_falls_back_to_size(value):
    (pose,) = filter_poses([create_pose()], depths=[np.full((48, 64), value)])
    np.testing.assert_allclose(pose.wrist_in_camera_m, WRIST_M)
