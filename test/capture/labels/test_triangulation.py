import tomllib
from dataclasses import replace

import numpy as np
import pytest

from hoi_capture import transforms
from hoi_capture.errors import SampleRejectedError
from hoi_capture.labels.triangulation import JointObservation, MultiViewSolver, triangulate_joints
from hoi_capture.settings import LabelSettings
from hoi_perception.core.camera_model import Camera
from hoi_perception.core.skeleton import JOINT_COUNT, JOINT_PARENTS, Joint
from support.rig_scene import CAMERA, POSES, get_ground_truth_joints

MAX_ERROR_MM = LabelSettings().max_error_mm
GROUND_TRUTH_M = get_ground_truth_joints(grip=0.5)


def create_observation(cube_in_camera, camera, joints_px):
    return JointObservation(
        cube_in_camera=cube_in_camera,
        normalized_points=camera.undistort_points(joints_px),
        confidence=np.ones(JOINT_COUNT),
        focal_px=camera.focal_px,
    )


def simulate_observations(seed=0, noise_px=1.0):
    rng = np.random.default_rng(seed)
    observations = {}
    for name, pose in POSES.items():
        joints_px = CAMERA.project_points(transforms.transform_points(pose, GROUND_TRUTH_M))
        observations[name] = create_observation(pose, CAMERA, joints_px + rng.normal(0, noise_px, joints_px.shape))
    return observations


def translate_observation(observation, angle_rad, distance_px=40):
    offset = distance_px / observation.focal_px * np.array([np.cos(angle_rad), np.sin(angle_rad)])
    return replace(observation, normalized_points=observation.normalized_points + offset)


def compute_joint_errors_mm(triangulation):
    return 1000 * np.linalg.norm(triangulation.joints_m - GROUND_TRUTH_M, axis=1)


def compute_bone_length_std_m(joint_sequence):
    joints_m = np.array(joint_sequence)
    return np.linalg.norm(joints_m[:, 1:] - joints_m[:, list(JOINT_PARENTS)], axis=2).std(axis=0).mean()


@pytest.mark.parametrize("view_count", [2, 3])
def test_triangulate_joints_noisy_views_recover_joints(view_count):
    observations = dict(list(simulate_observations(seed=view_count).items())[:view_count])
    triangulation = triangulate_joints(observations, MAX_ERROR_MM)
    assert compute_joint_errors_mm(triangulation).mean() < 2.5
    assert not triangulation.outlier_cameras


def test_triangulate_joints_low_confidence_reduces_outlier_weight():
    observations = simulate_observations(noise_px=0)
    observations["cam0"].normalized_points[Joint.INDEX_TIP] += 25 / CAMERA.focal_px
    full_weight_errors_mm = compute_joint_errors_mm(triangulate_joints(observations, MAX_ERROR_MM))
    observations["cam0"].confidence[Joint.INDEX_TIP] = 0.46
    low_weight_errors_mm = compute_joint_errors_mm(triangulate_joints(observations, MAX_ERROR_MM))
    assert low_weight_errors_mm[Joint.INDEX_TIP] < full_weight_errors_mm[Joint.INDEX_TIP] / 2


def test_triangulate_joints_joint_in_one_view_is_nan():
    observations = simulate_observations(noise_px=0)
    observations["cam0"].confidence[Joint.LITTLE_TIP] = 0.01
    observations["cam1"].normalized_points[Joint.LITTLE_TIP] = np.nan
    errors_mm = compute_joint_errors_mm(triangulate_joints(observations, MAX_ERROR_MM))
    assert np.flatnonzero(np.isnan(errors_mm)).tolist() == [Joint.LITTLE_TIP]


def test_triangulate_joints_one_view_is_rejected():
    with pytest.raises(SampleRejectedError, match="too few views: the hand is detected in 1; expected at least 2"):
        triangulate_joints({"cam0": simulate_observations()["cam0"]}, MAX_ERROR_MM)


def test_triangulate_joints_no_parallax_is_rejected():
    with pytest.raises(SampleRejectedError, match="only 0 joints are visible from two directions"):
        triangulate_joints(dict.fromkeys(["first", "second"], simulate_observations()["cam0"]), MAX_ERROR_MM)


def test_triangulate_joints_two_inconsistent_views_are_rejected():
    observations = simulate_observations()
    inconsistent = {"cam0": translate_observation(observations["cam0"], 1.5), "cam1": observations["cam1"]}
    with pytest.raises(SampleRejectedError, match=r"the views disagree: cam\d by \d+ mm"):
        triangulate_joints(inconsistent, MAX_ERROR_MM)


@pytest.fixture(scope="module")
def real_frames(data):
    """For each frame, the observations of the cameras that detected the hand."""
    joints_px = np.load(data / "rig/landmarks/right_2d.npy")
    calibrations = tomllib.loads((data / "rig/landmarks/calibration.toml").read_text())
    frames = [{} for _ in joints_px[0]]
    for camera_index, camera_joints_px in enumerate(joints_px):
        name = f"cam_{camera_index}"
        calibration = calibrations[name]
        camera = Camera(np.array(calibration["matrix"]), np.array(calibration["distortions"]))
        translation_m = np.array(calibration["translation"]) / 1000
        pose = transforms.vector_to_transform(np.append(calibration["rotation"], translation_m))
        for frame_index in np.flatnonzero((camera_joints_px != -1).all(axis=(1, 2))):
            frames[frame_index][name] = create_observation(pose, camera, camera_joints_px[frame_index])
    return frames


def test_triangulate_joints_real_bone_lengths_vary_less_than_linear(real_frames):
    refined_m = [triangulate_joints(observations, MAX_ERROR_MM).joints_m for observations in real_frames[::3]]
    linear_m = [MultiViewSolver(observations.values()).triangulate_linear() for observations in real_frames[::3]]
    assert compute_bone_length_std_m(refined_m) < 0.85 * compute_bone_length_std_m(linear_m)


def test_triangulate_joints_real_translated_view_is_never_an_inlier(real_frames):
    rng = np.random.default_rng(0)
    accepted_count = 0
    for observations in real_frames[::2]:
        if len(observations) < 3:
            continue
        names = rng.choice(list(observations), 3, replace=False).tolist()
        subset = {name: observations[name] for name in names}
        subset[names[0]] = translate_observation(subset[names[0]], rng.uniform(0, 2 * np.pi))
        try:
            assert triangulate_joints(subset, MAX_ERROR_MM).outlier_cameras == (names[0],)
            accepted_count += 1
        except SampleRejectedError as error:
            assert "disagree" in str(error)
    assert accepted_count > 100
