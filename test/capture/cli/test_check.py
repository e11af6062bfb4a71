"""hoi-capture check and --cameras, with simulated webcams."""

import subprocess
import sys

import pytest

from hoi_capture.cli.main import main
from hoi_perception.io.images import read_image
from hoi_perception.io.writers.image import write_image
from support.rig_scene import CAMERA, IMAGE_SIZE, MARKER_SET, POSES, render_cube, render_view

pytestmark = pytest.mark.ros

# In a process of its own, because a command initializes ROS itself.
SCRIPT = """
import sys, time, cv2
from hoi_capture.cli.main import main

class FakeCapture:
    def __init__(self, index):
        self.image = cv2.imread(f"webcam{index}.png")
    def __getattr__(self, name):
        return lambda *_: 10
    def read(self):
        time.sleep(0.1)
        return self.image is not None, self.image

cv2.VideoCapture = FakeCapture
sys.exit(main())
"""
CALIBRATION = f"""
image_width: {IMAGE_SIZE[1]}
image_height: {IMAGE_SIZE[0]}
camera_matrix: {{rows: 3, cols: 3, data: {CAMERA.matrix.ravel().tolist()}}}
distortion_model: plumb_bob
distortion_coefficients: {{rows: 1, cols: 5, data: [0, 0, 0, 0, 0]}}
"""


@pytest.fixture(scope="module")
def check_run(tmp_path_factory):
    """Webcam 4 sees everything, webcam 2 only the cube, and webcam 7 delivers no frame."""
    directory = tmp_path_factory.mktemp("check")
    (directory / "cube.json").write_text(MARKER_SET.to_json())
    for name in POSES:
        (directory / f"{name}.yaml").write_text(CALIBRATION)
    write_image(directory / "webcam4.png", render_view(POSES["cam0"], with_object=False).image)
    write_image(directory / "webcam2.png", render_cube(POSES["cam1"]))
    arguments = ["check", "--cameras", "4", "2", "7", "--calibrations", ".", "--timeout-s", "5"]
    command = [sys.executable, "-c", SCRIPT, *arguments]
    return directory, subprocess.run(command, cwd=directory, capture_output=True, text=True, timeout=300)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("line_index", "expected_texts"),
    [
        (0, ["cam0: ready: 640x480 px", "a hand is detected", "3 marker(s) of the cube"]),
        (1, ["cam1: NOT READY", "no hand is detected", "of the cube"]),
        (2, ["cam2: NOT READY: no image"]),
    ],
)
def test_check_reports_what_each_camera_sees(check_run, line_index, expected_texts):
    _, process = check_run
    line = process.stdout.splitlines()[line_index]
    assert [text for text in expected_texts if text not in line] == [], process.stdout + process.stderr


@pytest.mark.slow
def test_check_camera_not_ready_fails_and_writes_images(check_run):
    directory, process = check_run
    assert process.returncode == 1
    assert read_image(directory / "check.jpg").shape == (360, 3 * 480, 3)


@pytest.mark.parametrize(
    ("options", "expected_message"),
    [(["0"], "at least 2 different"), (["1", "1"], "at least 2 different"), (["0", "1"], "needs --calibrations")],
)
def test_live_invalid_cameras_option_fails_with_cause(capsys, options, expected_message):
    assert main(["live", "--cameras", *options]) == 1
    assert expected_message in capsys.readouterr().err
