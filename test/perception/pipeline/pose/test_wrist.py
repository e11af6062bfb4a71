import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from hoi_perception.core.camera_model import Camera, create_pinhole_camera
from hoi_perception.core.skeleton import JOINT_COUNT, Joint, compute_palm_axes
from hoi_perception.errors import InputError
from hoi_perception.hands import CameraPose
from hoi_perception.pipeline import Pipeline, Settings
from hoi_perception.pipeline.pose.wrist import rotate_to_virtual_camera, solve_translation
from hoi_perception.synthetic.hand_mesh import create_joints_mm
from hoi_perception.synthetic.projection import transform_to_camera_m
from support.hand_views import HAND_LENGTH_M, create_hand_pose, render_hand
from support.results import detect_hands

SIZE = (480, 640)
PINHOLE = create_pinhole_camera(480, *SIZE)
FISHEYE = Camera(create_pinhole_camera(330, *SIZE).matrix, np.array([-0.05, 0.01, 0, 0]), fisheye=True, size=SIZE)
DEPTH_M = 0.45


@pytest.fixture
def pipeline():
    return Pipeline(Settings(hand_length_m=HAND_LENGTH_M))


def detect_hand(pipeline, image, camera=PINHOLE):
    (hand,) = detect_hands(pipeline, image, camera)
    return hand


def render_at(x_m):
    return render_hand(create_hand_pose((x_m, 0.12, DEPTH_M), (-20, 0, 0)), 0.2, PINHOLE, SIZE)


@pytest.mark.parametrize("seed", range(10))
def test_solve_translation_exact_points_give_exact_wrist(seed):
    rng = np.random.default_rng(seed)
    joints_m = Rotation.from_quat(rng.normal(size=4)).apply(create_joints_mm(rng.random()) / 1000)
    wrist_m = rng.normal((0, 0, 0.6), 0.1)
    weights = rng.random(JOINT_COUNT)
    points_m = joints_m + wrist_m
    points, rotation = rotate_to_virtual_camera(points_m[:, :2] / points_m[:, 2:], weights)
    np.testing.assert_allclose(rotation @ solve_translation(joints_m @ rotation, points, weights), wrist_m, atol=1e-9)


@pytest.mark.parametrize(("camera", "max_error"), [(PINHOLE, 0.05), (FISHEYE, 0.065)], ids=["pinhole", "fisheye"])
def test_wrist_rendered_hands_median_error_is_bounded(pipeline, camera, max_error):
    rng = np.random.default_rng(0)
    relative_errors = []
    rotation_errors_deg = []
    pinch_errors_m = []
    for _ in range(12):
        wrist_m = np.array([rng.uniform(-0.1, 0.35), rng.uniform(0.15, 0.35), 1]) * rng.uniform(0.33, 0.55)
        pose = create_hand_pose(wrist_m, rng.normal((-20, 0, 0), 18))
        grip = rng.uniform(0, 0.6)
        hand = detect_hand(pipeline, render_hand(pose, grip, camera, SIZE), camera)
        joints_m = transform_to_camera_m(create_joints_mm(grip), pose)
        expected_rotation = Rotation.from_matrix(compute_palm_axes(joints_m, left=False))
        rotation_error = Rotation.from_quat(hand.wrist.orientation_xyzw).inv() * expected_rotation
        relative_errors.append(np.linalg.norm(hand.wrist.position_m - wrist_m) / np.linalg.norm(wrist_m))
        rotation_errors_deg.append(np.degrees(rotation_error.magnitude()))
        pinch_errors_m.append(abs(hand.pinch_m - np.linalg.norm(joints_m[Joint.THUMB_TIP] - joints_m[Joint.INDEX_TIP])))
    assert np.median(relative_errors) < max_error
    assert np.median(rotation_errors_deg) < 20
    assert np.median(pinch_errors_m) < 0.015


def test_wrist_without_calibration_is_none(pipeline):
    assert detect_hand(pipeline, render_at(0.08), camera=None).wrist is None


def test_wrist_flipped_image_is_flipped(pipeline):
    image = render_at(0.08)
    right_m, left_m = (np.array(detect_hand(pipeline, view).wrist.position_m) for view in (image, image[:, ::-1]))
    np.testing.assert_allclose(left_m * (-1, 1, 1), right_m, atol=0.015)


def test_wrist_half_hand_length_is_at_half_distance(pipeline):
    image = render_at(0.08)
    small = detect_hand(Pipeline(Settings(hand_length_m=HAND_LENGTH_M / 2)), image)
    np.testing.assert_allclose(
        small.wrist.position_m, np.divide(detect_hand(pipeline, image).wrist.position_m, 2), atol=1e-4
    )


def test_smoothing_fast_motion_has_bounded_lag(pipeline):
    speed_m_s = 0.5
    times_s = np.arange(22) / 30
    images = [render_at(x_m) for x_m in -0.1 + speed_m_s * (times_s - 0.25).clip(0)]
    smoothed = [
        pipeline.process(image, time_s, PINHOLE).hands[0] for image, time_s in zip(images, times_s, strict=True)
    ]
    pairs = list(zip((detect_hand(pipeline, image) for image in images), smoothed, strict=True))
    lags_m = np.array([raw.wrist.position_m[0] - smooth.wrist.position_m[0] for raw, smooth in pairs])
    lags_px = np.array([(raw.joints - smooth.joints)[:, 0].mean() for raw, smooth in pairs])
    is_moving = times_s > 0.25
    assert lags_m[is_moving].max() / speed_m_s < 0.1  # the onset has an infinite acceleration
    assert np.abs(lags_m[times_s > 0.45]).max() / speed_m_s < 0.03
    assert lags_px[is_moving].max() / (speed_m_s / DEPTH_M * PINHOLE.focal_px) < 0.05


def test_wrist_fov_equals_ideal_calibration():
    image = render_at(0.08)
    pipeline = Pipeline(Settings(fov=np.degrees(2 * np.arctan(SIZE[1] / 2 / PINHOLE.focal_px))))
    expected = detect_hand(Pipeline(), image).wrist.position_m
    np.testing.assert_allclose(detect_hand(pipeline, image, camera=None).wrist.position_m, expected, atol=1e-5)


def test_wrist_calibration_overrides_fov():
    image = render_at(0.08)
    assert detect_hand(Pipeline(Settings(fov=120)), image).wrist == detect_hand(Pipeline(), image).wrist


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ({"depth": np.zeros(SIZE, np.uint8)}, "uint16 millimeters or float meters"),
        ({"depth": np.zeros((9, 9))}, "not registered"),
        ({"camera_pose": CameraPose("odom", np.zeros((4, 4)))}, "rigid transform"),
    ],
)
def test_process_invalid_sensor_input_names_cause(pipeline, arguments, expected):
    with pytest.raises(InputError, match=expected):
        pipeline.process(np.zeros((*SIZE, 3), np.uint8), 0, PINHOLE, **arguments)
