import json
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from hoi_perception.core.camera_model import Camera
from hoi_perception.errors import CalibrationError
from hoi_perception.io.calibration import create_camera_from_info, read_calibration
from hoi_perception.pipeline import Pipeline
from hoi_perception.synthetic.demo_scene import render_frame

K = np.array([[500.0, 0, 322], [0, 505, 236], [0, 0, 1]])
DISTORTIONS = {
    "plumb_bob": [-0.3, 0.1, 0.001, -0.001, 0],
    "rational_polynomial": [0.33, -0.07, 0, 0, -0.003, 0.73, -0.04, -0.02],
    "equidistant": [-0.05, 0.01, -0.007, 0.002],
}
POINTS_M = np.column_stack([np.random.default_rng(0).uniform(-0.5, 0.5, (200, 2)), np.ones(200)])
KALIBR_CAMERA = """{}:
  camera_model: pinhole
  intrinsics: [{}, 505, 322, 236]
  distortion_model: equidistant
  distortion_coeffs: [0, 0, 0, 0]
  resolution: [640, 480]
"""


def make_roi(x_offset=0, y_offset=0, width=0, height=0):
    return SimpleNamespace(x_offset=x_offset, y_offset=y_offset, width=width, height=height)


def make_info(model="plumb_bob", binning=0, **fields):
    defaults = {"k": K.ravel(), "d": DISTORTIONS[model], "r": np.eye(3).ravel(), "p": (K @ np.eye(3, 4)).ravel()}
    defaults |= {"width": 640, "height": 480, "binning_x": binning, "binning_y": binning, "roi": make_roi()}
    return SimpleNamespace(distortion_model=model, **defaults | fields)


def write_openicc(path, intrinsic_type, **distortion):
    intrinsics = {"aspect_ratio": 1.01, "focal_length": 500, "principal_pt_x": 322, "principal_pt_y": 236, "skew": 0}
    fields = {"image_width": 640, "image_height": 480, "intrinsic_type": intrinsic_type}
    path.write_text(json.dumps(fields | {"intrinsics": intrinsics | distortion}, indent="\t"))
    return path


@pytest.mark.parametrize("model", DISTORTIONS)
def test_info_camera_undistortion_inverts_projection(model):
    camera = create_camera_from_info(make_info(model))
    np.testing.assert_allclose(camera.undistort_points(camera.project_points(POINTS_M)), POINTS_M[:, :2], atol=1e-5)


@pytest.mark.parametrize("model", DISTORTIONS)
def test_info_camera_follows_image_scale(model):
    camera = create_camera_from_info(make_info(model))
    scaled_pixels = camera.scale_to_image((960, 1280)).project_points(POINTS_M)
    np.testing.assert_allclose(scaled_pixels, 2 * camera.project_points(POINTS_M))


@pytest.mark.parametrize("model", DISTORTIONS)
def test_info_camera_follows_binning_and_roi(model):
    pixels = create_camera_from_info(make_info(model)).project_points(POINTS_M)
    camera = create_camera_from_info(make_info(model, binning=2, roi=make_roi(100, 40, 400, 300)))
    assert camera.size == (150, 200)
    np.testing.assert_allclose(camera.project_points(POINTS_M), (pixels - (100, 40)) / 2)


def test_info_camera_accepts_off_center_roi():
    camera = create_camera_from_info(make_info(roi=make_roi(0, 0, 320, 240)))
    assert camera.scale_to_image((240, 320)).matrix[0, 2] == 322


@pytest.mark.parametrize("distortion", [[], [0] * 5])
def test_info_camera_equidistant_without_coefficients_is_ideal_fisheye(distortion):
    camera = create_camera_from_info(make_info("equidistant", d=distortion))
    np.testing.assert_allclose(camera.project_points(np.array([[1.0, 0, 1]])), [[322.5 + 500 * np.pi / 4, 236.5]])


@pytest.mark.parametrize(
    ("info", "image_size", "expected"),
    [
        (make_info(k=np.zeros(9)), (480, 640), "not calibrated"),
        (make_info(), (720, 1280), "for 640x480, but the image is 1280x720"),
        (make_info(width=0, height=0), (960, 1280), "principal point does not fit a 1280x960"),
        (make_info(width=320, height=240), (240, 320), "principal point does not fit a 320x240"),
        (make_info(width=1280, height=960, binning=2), (480, 640), "principal point does not fit a 1280x960"),
    ],
)
def test_info_camera_unusable_calibration_is_refused(info, image_size, expected):
    with pytest.raises(CalibrationError, match=expected):
        create_camera_from_info(info).scale_to_image(image_size)


def test_camera_pixel_beyond_lens_model_has_no_ray():
    camera = Camera(K, np.array([-0.4, 0, 0, 0, 0]))
    assert np.isnan(camera.undistort_points(np.array([[900.0, 700]]))).all()


@pytest.mark.parametrize(("topic", "expected"), [("/cam/image_rectified", (400, 0)), ("/rect_cam/image_raw", (500, 5))])
def test_info_camera_uses_projection_matrix_only_if_rectified(topic, expected):
    camera = create_camera_from_info(make_info(p=[400, 0, 320, 0, 0, 400, 240, 0, 0, 0, 1, 0]), topic)
    assert (camera.matrix[0, 0], len(camera.distortion)) == expected


def test_info_camera_rectified_with_unset_r_and_p_uses_k():
    camera = create_camera_from_info(make_info(r=np.zeros(9), p=np.zeros(12)), "/cam/image_rect")
    np.testing.assert_array_equal(camera.matrix, K)
    assert camera.pose_in_frame is None


def test_info_camera_right_of_stereo_pair_gives_wrist_in_header_frame():
    matrix = np.array([[500, 0, 319.5], [0, 500, 179.5], [0, 0, 1]])
    rotation = cv2.Rodrigues(np.array([0.02, 0.1, -0.03]))[0]
    translation_m = np.array([-0.12, 0, 0])

    def compute_wrist_m(rotation, translation_m):
        projection = matrix @ np.column_stack([np.eye(3), translation_m])
        info = make_info(k=matrix.ravel(), r=rotation.ravel(), p=projection.ravel(), height=360)
        (hand,) = Pipeline().process(render_frame(0), 0, create_camera_from_info(info, "/right/image_rect")).hands
        return np.array(hand.wrist.position_m)

    wrist_in_rectified_m = compute_wrist_m(np.eye(3), np.zeros(3))
    wrist_m = compute_wrist_m(rotation, translation_m)
    np.testing.assert_allclose(rotation @ wrist_m + translation_m, wrist_in_rectified_m, atol=1e-6)


@pytest.fixture
def kalibr_path(tmp_path):
    path = tmp_path / "chain.yaml"
    path.write_text(KALIBR_CAMERA.format("cam0", 500) + KALIBR_CAMERA.format("cam1", 600))
    return path


def test_read_calibration_kalibr_camera_is_selected_by_name(kalibr_path):
    camera = read_calibration(f"{kalibr_path}:cam1")
    assert (camera.matrix[0, 0], camera.fisheye, camera.size) == (600, True, (480, 640))


def test_read_calibration_kalibr_chain_without_name_lists_cameras(kalibr_path):
    with pytest.raises(CalibrationError, match="holds the cameras cam0, cam1"):
        read_calibration(kalibr_path)


@pytest.mark.parametrize(
    ("intrinsic_type", "coefficients", "expected"),
    [
        ("FISHEYE", {"radial_distortion_1": -0.02, "radial_distortion_4": 1e-5}, (True, [-0.02, 0, 0, 1e-5])),
        ("PINHOLE", {"radial_distortion_1": -0.1, "radial_distortion_2": 0.01}, (False, [-0.1, 0.01, 0, 0, 0])),
        (
            "PINHOLE_RADIAL_TANGENTIAL",
            {"radial_distortion_3": 0.03, "tangential_distortion_1": 0.001, "tangential_distortion_2": 0.002},
            (False, [0, 0, 0.001, 0.002, 0.03]),
        ),
    ],
)
def test_read_calibration_openicc_gives_camera(tmp_path, intrinsic_type, coefficients, expected):
    camera = read_calibration(write_openicc(tmp_path / "gopro.json", intrinsic_type, **coefficients))
    np.testing.assert_allclose(camera.matrix, K)
    assert (camera.fisheye, camera.distortion.tolist(), camera.size) == (*expected, (480, 640))


def test_read_calibration_openicc_unsupported_model_is_named(tmp_path):
    with pytest.raises(CalibrationError, match="intrinsic_type is 'DOUBLE_SPHERE'; expected one of FISHEYE"):
        read_calibration(write_openicc(tmp_path / "gopro.json", "DOUBLE_SPHERE"))


@pytest.mark.parametrize(
    "text", ["", "words", "a: [", "camera_matrix: {data: [1]}", "\0\1", "x: !!opencv-matrix", '{"a":', "intrinsics: 1"]
)
def test_read_calibration_other_file_is_one_error(tmp_path, text):
    (tmp_path / "c.yaml").write_text(text)
    with pytest.raises(CalibrationError, match=r"c\.yaml: (not a calibration|the calibration lacks)"):
        read_calibration(tmp_path / "c.yaml")


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n")], ids=["unix", "windows"])
@pytest.mark.parametrize(
    ("name", "focal_px", "expected"),
    [
        ("kalibr-tagslam/cameras.yaml", 1404.917, (5, False, (1200, 1920))),
        ("opencv-yml-aruco/tutorial_camera_charuco.yml", 452.511, (5, False, (480, 640))),
        ("opencv-yml-aruco/tutorial_camera_params.yml", 628.158, (5, False, None)),
        ("ros-fisheye-image_pipeline/left.yaml", 290.739, (4, True, (503, 800))),
        ("ros-fisheye-image_pipeline/ost.yaml", 290.050, (4, True, (503, 800))),
        ("ros-ost-droidcam/ost.txt", 451.217, (5, False, (480, 640))),
        ("ros-rational-0x126/camera_info.yaml", 1501.928, (8, False, (1860, 2880))),
        ("ros-usb_cam/camera_info.yaml", 438.783, (5, False, (480, 640))),
    ],
)
def test_read_calibration_real_file_gives_camera(data, tmp_path, encoding, newline, name, focal_px, expected):
    original_path = data / "calibration" / name
    path = tmp_path / original_path.name
    path.write_text(original_path.read_text(), encoding, newline=newline)
    camera = read_calibration(path)
    assert camera.matrix[0, 0] == pytest.approx(focal_px, abs=1e-3)
    assert (len(camera.distortion), camera.fisheye, camera.size) == expected
