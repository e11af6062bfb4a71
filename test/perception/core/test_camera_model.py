from dataclasses import replace

import numpy as np
import pytest

from hoi_perception.core.camera_model import Camera, create_pinhole_camera
from hoi_perception.errors import CalibrationError

SIZE = (360, 640)
MATRIX = np.array([[400.0, 0, 330], [0, 420, 170], [0, 0, 1]])


@pytest.mark.parametrize("calibrated_size", [(720, 1280), (2160, 3840), (180, 320), (480, 640), (540, 960)])
@pytest.mark.parametrize("stated_size", [SIZE, None])
def test_scale_to_image_matrix_of_another_resolution_raises(calibrated_size, stated_size):
    camera = replace(create_pinhole_camera(400, *calibrated_size), size=stated_size)
    with pytest.raises(CalibrationError, match="principal point does not fit a 640x360 image"):
        camera.scale_to_image(SIZE)


def test_crop_and_scale_matrix_already_binned_raises():
    camera = replace(create_pinhole_camera(400, *SIZE), size=(720, 1280))
    with pytest.raises(CalibrationError, match="suggests a resolution near 639x359"):
        camera.crop_and_scale(0, 0, camera.size, (0.5, 0.5))


def test_scale_to_image_off_center_window_is_accepted():
    window = create_pinhole_camera(400, *SIZE).crop_and_scale(400, 200, (100, 200), (1, 1))
    np.testing.assert_allclose(window.scale_to_image((100, 200)).project_points(np.array([[0, 0, 1]])), [[-80, -20]])


@pytest.mark.parametrize(
    "camera",
    [
        Camera(MATRIX, np.array([-0.2, 0.05, 0.01, -0.02, 0.003]), size=SIZE),
        Camera(MATRIX, np.linspace(-0.02, 0.03, 12), size=SIZE),
        Camera(MATRIX, np.array([-0.05, 0.01, 0.02, -0.01]), fisheye=True, size=SIZE),
    ],
    ids=["plumb_bob", "thin_prism", "fisheye"],
)
def test_rotate_clockwise_quarter_turn_projects_to_rotated_pixels(camera):
    points_m = np.random.default_rng(0).normal((0, 0, 1), 0.2, (20, 3))
    x, y = camera.project_points(points_m).T
    rotated = camera.rotate_clockwise(90)
    assert rotated.size == SIZE[::-1]
    rotated_points_m = points_m[:, [1, 0, 2]] * (-1, 1, 1)
    np.testing.assert_allclose(rotated.project_points(rotated_points_m), np.column_stack([SIZE[0] - y, x]))
