"""Measures the rig's speed and precision on real recordings. aniposelib is included if it is installed."""

import argparse
import time
import tomllib
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from hoi_capture import transforms
from hoi_capture.cube.marker_set import read_marker_set
from hoi_capture.cube.recording import estimate_recorded_poses
from hoi_capture.labels.triangulation import JointObservation, MultiViewSolver, triangulate_joints
from hoi_capture.settings import LabelSettings
from hoi_perception.core.array_types import Array
from hoi_perception.core.camera_model import Camera
from hoi_perception.core.skeleton import JOINT_COUNT, JOINT_PARENTS
from hoi_perception.core.timing import DEFAULT_FPS
from timing import configure_benchmark_process


def measure_cube_tracking(recording_directory: Path) -> None:
    """The cameras are fixed, so the variation of their positions in the first camera's frame is the error."""
    marker_set = read_marker_set(recording_directory.parent / "cube.json")
    start_s = time.process_time()
    records = list(estimate_recorded_poses(recording_directory, marker_set, DEFAULT_FPS))
    frame_count = records[-1].frame_index + 1
    frame_ms = 1000 * (time.process_time() - start_s) / frame_count
    poses = np.array([record.cube_in_camera or np.full((4, 4), np.nan) for record in records])
    poses = poses.reshape(frame_count, -1, 4, 4)
    positions_m = np.array(
        [
            [transforms.transform_points(first_pose, transforms.get_camera_position(pose)) for pose in other_poses]
            for first_pose, *other_poses in poses
        ]
    )
    deviations_mm = 1000 * np.linalg.norm(positions_m - np.nanmedian(positions_m, axis=0), axis=2)
    median_mm, p95_mm = np.nanpercentile(deviations_mm, [50, 95])
    print(
        f"{recording_directory.name}: {np.isfinite(deviations_mm).mean():.0%} of camera pairs valid, "
        f"deviation median {median_mm:.1f} mm, p95 {p95_mm:.1f} mm, "
        f"{frame_ms:.1f} ms of CPU time per set of {poses.shape[1]} images, decoding included"
    )


def measure_bone_lengths(method_name: str, triangulate_recording: Callable[[], Array]) -> None:
    start_s = time.perf_counter()
    joints_m = triangulate_recording()
    hand_ms = 1000 * (time.perf_counter() - start_s) / len(joints_m)
    lengths_mm = 1000 * np.linalg.norm(joints_m[:, 1:] - joints_m[:, list(JOINT_PARENTS)], axis=2)
    length_std_mm = np.nanstd(lengths_mm, axis=0).mean()
    print(f"{method_name:28} bone length standard deviation {length_std_mm:.2f} mm, {hand_ms:.2f} ms per hand")


def build_observations(joints_px: Array, calibration_path: Path) -> list[dict[str, JointObservation]]:
    """Return each frame's observations. `joints_px` is (camera, frame, 21, 2), with NaN for a missing hand."""
    calibrations = tomllib.loads(calibration_path.read_text())
    frames: list[dict[str, JointObservation]] = [{} for _ in joints_px[0]]
    for camera_index, camera_joints_px in enumerate(joints_px):
        name = f"cam_{camera_index}"
        calibration = calibrations[name]
        camera = Camera(np.array(calibration["matrix"]), np.array(calibration["distortions"]))
        translation_m = np.array(calibration["translation"]) / 1000
        pose = transforms.vector_to_transform(np.append(calibration["rotation"], translation_m))
        for frame_index in np.flatnonzero(np.isfinite(camera_joints_px).all(axis=(1, 2))):
            frames[frame_index][name] = JointObservation(
                cube_in_camera=pose,
                normalized_points=camera.undistort_points(camera_joints_px[frame_index] + 0.5),
                confidence=np.ones(JOINT_COUNT),
                focal_px=camera.focal_px,
            )
    return frames


def measure_aniposelib(joints_px: Array, calibration_path: Path) -> None:
    from aniposelib.cameras import CameraGroup

    cameras = CameraGroup.load(str(calibration_path))
    points_px = joints_px.reshape(len(joints_px), -1, 2)
    bones = [[parent, joint] for joint, parent in enumerate(JOINT_PARENTS, start=1)]
    measure_bone_lengths(
        "aniposelib, linear", lambda: cameras.triangulate(points_px).reshape(-1, JOINT_COUNT, 3) / 1000
    )
    measure_bone_lengths(
        "aniposelib, whole recording", lambda: cameras.triangulate_optim(joints_px, constraints=bones) / 1000
    )


def measure_triangulation(landmarks_directory: Path) -> None:
    calibration_path = landmarks_directory / "calibration.toml"
    joints_px = np.load(landmarks_directory / "right_2d.npy").astype(float)
    joints_px[(joints_px == -1).any(axis=3)] = np.nan
    frames = build_observations(joints_px, calibration_path)
    max_error_mm = LabelSettings().max_error_mm
    measure_bone_lengths(
        "hoi_capture", lambda: np.array([triangulate_joints(views, max_error_mm).joints_m for views in frames])
    )
    measure_bone_lengths(
        "linear", lambda: np.array([MultiViewSolver(views.values()).triangulate_linear() for views in frames])
    )
    if find_spec("aniposelib"):
        measure_aniposelib(joints_px, calibration_path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path, help="contains cube/ and landmarks/")
    options = parser.parse_args()
    configure_benchmark_process()
    for recording_directory in sorted(filter(Path.is_dir, (options.directory / "cube").iterdir())):
        measure_cube_tracking(recording_directory)
    measure_triangulation(options.directory / "landmarks")


if __name__ == "__main__":
    main()
