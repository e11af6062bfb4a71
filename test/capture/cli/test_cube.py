import json
import shutil

import cv2
import numpy as np
import pytest

from hoi_capture import transforms
from hoi_capture.cli.main import main
from hoi_capture.cube.marker_set import MarkerSet, read_marker_set
from support.cli import read_jsonl
from support.rig_scene import CAMERA, MARKER_SET, POSES, render_cube

FRAME_COUNT = 3


def run_cube_command(recording_directory, definition_path, output_path):
    return main(["cube", str(recording_directory), "--cube", str(definition_path), "--out", str(output_path)])


def compute_positions_in_cam0_mm(records, camera_name):
    """Return the camera's position in cam0's frame by frame index, where both poses are valid."""
    poses = {(record["frame"], record["camera"]): record["cube_in_camera"] for record in records}
    positions_mm = {}
    for (frame_index, name), pose in poses.items():
        if name == camera_name and pose and (cam0_pose := poses[frame_index, "cam0"]):
            position_m = transforms.get_camera_position(np.array(pose))
            positions_mm[frame_index] = 1000 * transforms.transform_points(np.array(cam0_pose), position_m)
    return positions_mm


@pytest.fixture(scope="module")
def rendered_recording(tmp_path_factory):
    directory = tmp_path_factory.mktemp("recording")
    (directory / "cube.json").write_text(MARKER_SET.to_json())
    calibration = {
        "image_width": 640,
        "image_height": 480,
        "camera_matrix": CAMERA.matrix.ravel().tolist(),
        "distortion_coefficients": CAMERA.distortion.tolist(),
    }
    for name, pose in POSES.items():
        (directory / f"{name}.yaml").write_text(json.dumps(calibration))
        (directory / name).mkdir()
        for frame_index in range(FRAME_COUNT):
            cv2.imwrite(directory / name / f"{frame_index}.jpg", render_cube(pose, frame_index))
    return directory


@pytest.fixture
def recording(rendered_recording, tmp_path):
    return shutil.copytree(rendered_recording, tmp_path / "recording")


@pytest.fixture
def output_path(tmp_path):
    return tmp_path / "out/poses.jsonl"


def test_print_existing_other_cube_is_preserved(tmp_path):
    assert main(["print", "--out", str(tmp_path), "--side-mm", "40"]) == 0
    assert main(["print", "--out", str(tmp_path)]) == 1
    assert read_marker_set(tmp_path / "cube.json").radius_m < 0.03


def test_cube_rendered_recording_writes_documented_fields(recording, output_path):
    assert run_cube_command(recording, recording / "cube.json", output_path) == 0
    record = read_jsonl(output_path)[-1]
    assert " ".join(record) == "frame camera file cube_in_camera covariance residual_px markers problem"
    np.testing.assert_allclose(record["cube_in_camera"], POSES["cam2"], atol=0.02)


def test_cube_unreadable_image_affects_only_its_record(recording, output_path):
    (recording / "cam2/1.jpg").write_text("broken")
    assert run_cube_command(recording, recording / "cube.json", output_path) == 0
    (failed_record,) = [record for record in read_jsonl(output_path) if record["cube_in_camera"] is None]
    assert (failed_record["frame"], failed_record["camera"]) == (1, "cam2")
    assert "not a readable image" in failed_record["problem"]


def test_cube_image_size_mismatch_fails_without_output(recording, output_path, capsys):
    cv2.imwrite(recording / "cam2/1.jpg", np.zeros((720, 1280, 3), np.uint8))
    assert run_cube_command(recording, recording / "cube.json", output_path) == 1
    assert not output_path.exists()
    assert "the calibration is for 640x480, but the image is 1280x720" in capsys.readouterr().err


@pytest.mark.parametrize(
    "wrong_set",
    [
        MarkerSet("DICT_6X6_250", MARKER_SET.corners_m),
        MarkerSet("DICT_4X4_50", {key + 10: corners for key, corners in MARKER_SET.corners_m.items()}),
        MarkerSet("DICT_4X4_50", {key: np.roll(corners, 1, axis=0) for key, corners in MARKER_SET.corners_m.items()}),
    ],
    ids=["dictionary", "marker_ids", "layout"],
)
def test_cube_wrong_definition_fails_with_hint(recording, output_path, wrong_set, capsys):
    (recording / "cube.json").write_text(wrong_set.to_json())
    assert run_cube_command(recording, recording / "cube.json", output_path) == 1
    assert "check that --cube describes the recorded cube" in capsys.readouterr().err


def test_cube_rerun_same_input_creates_no_backup(recording, output_path):
    run_cube_command(recording, recording / "cube.json", output_path)
    assert run_cube_command(recording, recording / "cube.json", output_path) == 0
    assert list(output_path.parent.iterdir()) == [output_path]


def test_cube_rerun_other_input_backs_up_previous_output(recording, output_path):
    run_cube_command(recording, recording / "cube.json", output_path)
    previous_content = output_path.read_bytes()
    shutil.rmtree(recording / "cam2")
    assert run_cube_command(recording, recording / "cube.json", output_path) == 0
    assert len(read_jsonl(output_path)) == 2 * FRAME_COUNT
    assert output_path.with_name("poses.before-1.jsonl").read_bytes() == previous_content


@pytest.mark.parametrize("take", ["take-a", "take-b"])
def test_cube_real_fixed_cameras_keep_relative_positions(data, output_path, take):
    assert run_cube_command(data / "rig/cube" / take, data / "rig/cube/cube.json", output_path) == 0
    records = read_jsonl(output_path)
    deviations_mm = []
    for camera_name in ("cam1", "cam2"):
        positions_mm = np.array(list(compute_positions_in_cam0_mm(records, camera_name).values()))
        deviations_mm.extend(np.linalg.norm(positions_mm - np.median(positions_mm, axis=0), axis=1))
    assert len(deviations_mm) >= 0.85 * len(records) * 2 / 3
    assert np.median(deviations_mm) < 5
    assert np.percentile(deviations_mm, 95) < 20


def test_cube_real_camera_moved_converges_within_two_frames(data, tmp_path, output_path):
    take_directory = shutil.copytree(data / "rig/cube/take-b", tmp_path / "take", copy_function=shutil.copyfile)
    for path in sorted((take_directory / "cam2").iterdir())[20:]:
        shutil.copyfile(path, take_directory / "cam1" / path.name)
    assert run_cube_command(take_directory, data / "rig/cube/cube.json", output_path) == 0
    moved_mm = compute_positions_in_cam0_mm(read_jsonl(output_path), "cam1")
    target_mm = compute_positions_in_cam0_mm(read_jsonl(output_path), "cam2")
    assert np.linalg.norm(moved_mm[19] - target_mm[19]) > 100
    assert np.linalg.norm(moved_mm[21] - target_mm[21]) < 20
