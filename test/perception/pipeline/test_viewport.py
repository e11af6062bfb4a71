"""The rotation and region settings change what the networks read, never the coordinates of the results."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from hoi_perception.hands import Frame, TrackerOutput
from hoi_perception.pipeline import Pipeline, Settings
from hoi_perception.pipeline.stages import InteractionStage, LocalisationStage, TrackingStage
from support.hand_views import SCENE_CAMERA
from support.results import HOLDING_FRAME, detect_hands

all_rotations = pytest.mark.parametrize("rotation", [90, 180, 270])


@pytest.fixture
def image(sample):
    return sample[HOLDING_FRAME].image


def rotate_points_counterclockwise(points, size, quarter_turns):
    height, width = size
    for _ in range(quarter_turns):
        points = np.column_stack([points[:, 1], width - points[:, 0]])
        height, width = width, height
    return points


@all_rotations
def test_rotation_setting_gives_pixels_of_stored_frame(pipeline, image, rotation):
    quarter_turns = rotation // 90
    stored = np.rot90(image, quarter_turns)
    size = image.shape[:2]
    (upright,) = detect_hands(pipeline, image)
    (hand,) = detect_hands(Pipeline(Settings(rotation=rotation)), stored)
    assert (hand.side, hand.contact) == (upright.side, pytest.approx(upright.contact, abs=1e-3))
    corners = rotate_points_counterclockwise(np.reshape(upright.box, (2, 2)), size, quarter_turns)
    np.testing.assert_allclose(hand.box, np.sort(corners, axis=0).ravel())
    np.testing.assert_allclose(hand.joints[:, :2], rotate_points_counterclockwise(upright.joints, size, quarter_turns))
    for mask, upright_mask in ((hand.hand_mask, upright.hand_mask), (hand.object_mask, upright.object_mask)):
        expected = np.rot90(upright_mask.full_frame(*size), quarter_turns)
        np.testing.assert_array_equal(mask.full_frame(*stored.shape[:2]), expected)


@all_rotations
@pytest.mark.parametrize("mirrored", [False, True])
def test_rotation_setting_gives_3d_in_stored_optical_frame(pipeline, image, rotation, mirrored):
    stored = np.rot90(image, rotation // 90)
    (upright,) = detect_hands(pipeline, image, SCENE_CAMERA)
    settings = Settings(rotation=-rotation % 360 if mirrored else rotation, mirrored=mirrored)
    (hand,) = detect_hands(
        Pipeline(settings), stored[:, ::-1] if mirrored else stored, SCENE_CAMERA.rotate_clockwise(rotation)
    )
    to_stored = Rotation.from_euler("z", -rotation, degrees=True)
    tolerance_m = 0.03 if mirrored else 1e-4  # the networks are not exactly mirror symmetric
    np.testing.assert_allclose(hand.wrist.position_m, to_stored.apply(upright.wrist.position_m), atol=tolerance_m)
    np.testing.assert_allclose(hand.joints_3d, to_stored.apply(upright.joints_3d), atol=tolerance_m)


@pytest.mark.parametrize(("region", "offset_px"), [("left", 0), ("right", 640), ("0.5,0,1,1", 640)])
def test_region_setting_side_by_side_reports_only_that_half(pipeline, image, region, offset_px):
    (expected,) = detect_hands(pipeline, image)
    (hand,) = detect_hands(Pipeline(Settings(region=region)), np.hstack([image, image]))
    np.testing.assert_allclose(hand.joints, np.add(expected.joints, (offset_px, 0, 0)))
    np.testing.assert_allclose(hand.object_box, np.add(expected.object_box, (offset_px, 0, offset_px, 0)))


def test_region_setting_smaller_than_one_pixel_has_no_hands(image):
    assert not detect_hands(Pipeline(Settings(region="0.9999,0.9999,1,1")), image, SCENE_CAMERA)


def test_heatmaps_rotated_region_peak_at_stored_position(image):
    stored = np.rot90(np.hstack([image, image]))
    output = LocalisationStage(Settings(rotation=90, region="top")).detect_regions(Frame(0, 0, stored))
    heatmap = output.heatmaps.sum(2)
    peak = (np.add(np.unravel_index(heatmap.argmax(), heatmap.shape), 0.5) * stored.shape[:2] / heatmap.shape)[::-1]
    np.testing.assert_allclose(peak, np.reshape(output.regions[0].box, (2, 2)).mean(0), atol=25)


@all_rotations
def test_stages_in_separate_processes_follow_frame_rotation(image, rotation):
    """Only the first stage knows the rotation. Features and the freeze state do not cross a process boundary."""
    stored = np.rot90(image, rotation // 90)
    localisation = LocalisationStage(Settings(rotation=rotation))
    frame = localisation.orient_frame(Frame(0, 0, stored))
    tracked = TrackingStage(Settings()).update(frame, lambda: localisation.detect_regions(frame).regions)
    received = TrackerOutput(hands=tuple(replace(hand, features=None) for hand in tracked.hands))
    result = InteractionStage(Settings()).update(frame, received)
    expected = Pipeline(Settings(rotation=rotation)).process(stored, 0)
    assert result.rotation == rotation
    assert result.hands[0].hand_mask.box == expected.hands[0].hand_mask.box
    assert result.hands[0].contact == pytest.approx(expected.hands[0].contact, abs=1e-3)


def test_camera_pose_in_frame_transforms_3d_results(pipeline, image):
    transform = np.eye(4)
    transform[:3] = np.column_stack([Rotation.from_rotvec((0.02, -0.05, 0.01)).as_matrix(), (0.06, 0, 0)])
    (expected,) = detect_hands(pipeline, image, SCENE_CAMERA)
    (hand,) = detect_hands(pipeline, image, replace(SCENE_CAMERA, pose_in_frame=transform))
    np.testing.assert_allclose(hand.wrist.position_m, transform[:3] @ (*expected.wrist.position_m, 1))
    np.testing.assert_allclose(hand.joints_3d, expected.joints_3d @ transform[:3, :3].T)
