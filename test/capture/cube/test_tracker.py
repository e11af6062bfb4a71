import numpy as np
import pytest

from hoi_capture import transforms
from hoi_capture.cube.marker_set import MarkerSet
from hoi_capture.cube.tracker import CalibratedImage, CubeTracker, PoseFailure
from support.rig_scene import (
    CAMERA,
    IMAGE_SIZE,
    MARKER_SET,
    POSES,
    compute_position_error_m,
    create_look_at_pose,
    render_cube,
    simulate_observations,
)

FPS = 30
DISTANT_CAMERA_POSES = POSES | {"cam0": create_look_at_pose((0.08, -0.1, 0.7), target_m=(0, 0, 0))}
SINGLE_FACE = {"cam0": [0]}


def create_random_motion(rng, rotation_std_rad, translation_std_m):
    return transforms.vector_to_transform(rng.normal(0, np.repeat([rotation_std_rad, translation_std_m], 3)))


@pytest.fixture(scope="module", params=range(6))
def random_motion_results(request):
    """Pairs of an estimate and its ground truth, while the cube and the cameras move and two faces are hidden."""
    rng = np.random.default_rng(request.param)
    tracker = CubeTracker(MARKER_SET)
    rig_poses = dict(POSES)
    results = []
    for frame_index in range(40):
        if rng.random() < 0.3:
            moved_name = rng.choice(list(rig_poses))
            rig_poses[moved_name] = create_random_motion(rng, 0.03, 0.01) @ rig_poses[moved_name]
        cube_motion = create_random_motion(rng, 0.6, 0.03)
        poses = {name: pose @ cube_motion for name, pose in rig_poses.items()}
        visible_ids = {name: rng.choice(6, 4, replace=False) for name in poses}
        estimates = tracker.fuse_observations(simulate_observations(poses, rng, visible_ids), frame_index / FPS)
        results += [(estimates[name], pose) for name, pose in poses.items()]
    return results


def select_valid_errors(results):
    return [
        (estimate, compute_position_error_m(estimate.cube_in_camera, expected_pose))
        for estimate, expected_pose in results
        if estimate.cube_in_camera is not None
    ]


def test_tracker_random_motion_gives_no_flipped_pose(random_motion_results):
    assert max(np.linalg.norm(error_m) for _, error_m in select_valid_errors(random_motion_results)) < 0.04


def test_tracker_random_motion_gives_mostly_valid_poses(random_motion_results):
    assert len(select_valid_errors(random_motion_results)) > len(random_motion_results) / 2


def test_tracker_random_motion_gives_reason_for_each_invalid_pose(random_motion_results):
    assert all(estimate.failure_reason for estimate, _ in random_motion_results if estimate.cube_in_camera is None)


def test_tracker_random_motion_covariance_bounds_position_error(random_motion_results):
    chi_squared_values = [
        error_m @ np.linalg.solve(estimate.covariance[:3, :3], error_m)
        for estimate, error_m in select_valid_errors(random_motion_results)
    ]
    assert np.percentile(chi_squared_values, 95) < 8  # three degrees of freedom


def test_tracker_moved_camera_converges_within_two_frames():
    tracker = CubeTracker(MARKER_SET)
    poses = dict(POSES)
    move_index = 8
    errors_m = []
    for frame_index in range(12):
        if frame_index == move_index:
            poses["cam1"] = create_look_at_pose((-0.18, -0.24, 0.31))
        images = {name: CalibratedImage(render_cube(pose, frame_index), CAMERA) for name, pose in poses.items()}
        estimates = tracker.process_images(images, frame_index / FPS)
        if frame_index != move_index:
            errors_m += [compute_position_error_m(estimates[name].cube_in_camera, poses[name]) for name in poses]
    assert np.linalg.norm(errors_m, axis=1).max() < 0.016


def test_tracker_single_small_face_is_ambiguous():
    observations = simulate_observations(DISTANT_CAMERA_POSES, np.random.default_rng(0), SINGLE_FACE)
    assert CubeTracker(MARKER_SET).fuse_observations(observations, 0)["cam0"].failure_reason == PoseFailure.AMBIGUOUS


def test_tracker_single_small_face_is_resolved_by_other_cameras():
    rng = np.random.default_rng(0)
    tracker = CubeTracker(MARKER_SET)
    tracker.fuse_observations(simulate_observations(DISTANT_CAMERA_POSES, rng, SINGLE_FACE), 0)
    cube_rotation = transforms.vector_to_transform(np.array([0.6, 0.5, 0, 0, 0, 0]))
    rotated_poses = {name: pose @ cube_rotation for name, pose in DISTANT_CAMERA_POSES.items()}
    for time_s in range(1, 9):
        tracker.fuse_observations(simulate_observations(rotated_poses, rng), time_s)
    estimate = tracker.fuse_observations(simulate_observations(DISTANT_CAMERA_POSES, rng, SINGLE_FACE), 9)["cam0"]
    assert np.linalg.norm(compute_position_error_m(estimate.cube_in_camera, DISTANT_CAMERA_POSES["cam0"])) < 0.03


@pytest.mark.parametrize(
    "image",
    [np.zeros((*IMAGE_SIZE, 3), np.uint8), np.hstack([render_cube(POSES["cam0"])[:, 100:420]] * 2)],
    ids=["blank", "two_cubes"],
)
def test_tracker_no_unique_marker_gives_no_pose(image):
    estimates = CubeTracker(MARKER_SET).process_images({"cam0": CalibratedImage(image, CAMERA)}, 0)
    assert estimates["cam0"].failure_reason == "no marker is seen"


def test_tracker_wrong_definition_invalidates_single_marker_poses():
    rng = np.random.default_rng(0)
    rotated_corners_m = {key: np.roll(corners_m, 1, axis=0) for key, corners_m in MARKER_SET.corners_m.items()}
    wrong_set = MarkerSet(MARKER_SET.dictionary_name, rotated_corners_m)
    tracker = CubeTracker(wrong_set)
    for frame_index in range(3):
        observations = simulate_observations(POSES, rng, {"cam2": [0]}, wrong_set)
        estimates = tracker.fuse_observations(observations, frame_index / FPS)
    assert observations["cam2"].hypotheses
    assert [estimate.failure_reason for estimate in estimates.values()] == [PoseFailure.WRONG_DEFINITION] * 3
