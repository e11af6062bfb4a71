"""Tracking with the shipped networks, on rendered scenes."""

import cv2
import numpy as np
import pytest

from hoi_perception.core import boxes
from hoi_perception.core.skeleton import Joint
from hoi_perception.io.images import read_image
from hoi_perception.io.labels import read_labels
from hoi_perception.pipeline import Pipeline, Settings
from support.hand_views import SCENE_CAMERA, SCENE_DEPTH_M, SceneHand, add_sensor_noise, render_scene
from support.results import FREE_FRAME, HOLDING_FRAME, create_frames, get_completed_segments, get_events, process_live

WEARER_HAND = SceneHand("right", 0.2, 0.2, -10)
OPPOSITE_HAND = SceneHand("right", 0.17, -0.06, 175)


def get_tracks(result):
    return tuple((hand.side, hand.track) for hand in result.hands)


def count_tracks(results):
    return len({hand.track for result in results for hand in result.hands})


def measure_jitter_px(results):
    """Return each joint's standard deviation, for each hand."""
    assert len(set(map(get_tracks, results))) == 1
    return np.array([[hand.joints[:, :2] for hand in result.hands] for result in results]).std(0).max(2)


@pytest.mark.parametrize("index", [FREE_FRAME, HOLDING_FRAME])
def test_tracker_static_hand_under_noise_has_subpixel_jitter(pipeline, sample, index):
    assert measure_jitter_px(process_live(pipeline, add_sensor_noise(sample[index].image, 100))).max() < 1


@pytest.mark.slow
def test_tracker_real_static_hands_under_noise_have_subpixel_jitter(pipeline, data):
    paths = [path for path in read_labels(data / "val") if path.suffix == ".jpg"][::40]
    runs = [process_live(pipeline, add_sensor_noise(read_image(path), 40)) for path in paths]
    stable_runs = [run for run in runs if run[0].hands and len({len(result.hands) for result in run}) == 1]
    assert len(stable_runs) >= 0.7 * len(runs)
    assert np.percentile(np.concatenate([measure_jitter_px(run).ravel() for run in stable_runs]), 90) < 1


@pytest.mark.parametrize("causal", [False, True])
@pytest.mark.parametrize(
    "corrupt", [lambda image: [0 * image], lambda image: [cv2.blur(image, (45, 15))] * 3], ids=["black", "blurred"]
)
def test_tracker_corrupt_frames_during_grasp_cause_no_release(pipeline, sample, corrupt, causal):
    images = [frame.image for frame in sample[55:95]]
    corrupted = corrupt(images[20])
    images[20 : 20 + len(corrupted)] = corrupted
    results = list(pipeline.run(create_frames(images), causal=causal))
    assert [(event.kind, event.reason) for event in get_events(results)] == [("start", None), ("end", "end_of_stream")]
    assert count_tracks(results) == 1


def test_tracker_crossing_hands_keep_sides_and_ids(pipeline):
    xs_m = np.linspace(0.2, -0.14, 30)
    images = [render_scene(SceneHand("left", -x_m, 0.13, 15), SceneHand("right", x_m, 0.2, -15)) for x_m in xs_m]
    results = process_live(pipeline, images)
    assert len({track for result in results for track in get_tracks(result)}) == 2
    for result, x_m in zip(results, xs_m, strict=True):
        for hand in result.hands if abs(x_m) >= 0.06 else ():
            wrist_m = (x_m, 0.2, SCENE_DEPTH_M) if hand.side == "right" else (-x_m, 0.13, SCENE_DEPTH_M)
            assert np.linalg.norm(hand.joints[Joint.WRIST, :2] - SCENE_CAMERA.project_points(np.array([wrist_m]))) < 30
    assert len(results[-1].hands) == 2


def test_tracker_hand_half_outside_frame_keeps_track(pipeline):
    xs_m = [*np.linspace(0.3, 0.455, 12), *[0.455] * 12]
    results = process_live(pipeline, [render_scene(SceneHand("right", x_m, 0.2, 0)) for x_m in xs_m])
    assert set(map(get_tracks, results)) == {(("right", 1),)}


@pytest.mark.parametrize(
    "bystander", [SceneHand("right", -0.1, -0.14, 170), SceneHand("right", -0.2, 0.2, 0)], ids=["opposite", "beside"]
)
def test_tracker_bystander_hand_does_not_take_over_track(pipeline, bystander):
    results = process_live(pipeline, [render_scene(WEARER_HAND)] * 5 + [render_scene(WEARER_HAND, bystander)] * 25)
    for result in results:
        (hand,) = (hand for hand in result.hands if hand.side == "right")
        assert hand.track == 1
        assert boxes.compute_iou(hand.box, results[0].hands[0].box) > 0.7


def test_tracker_opposite_hand_after_wearer_hand_is_rejected(pipeline):
    results = process_live(pipeline, [render_scene(WEARER_HAND)] * 5 + [render_scene(OPPOSITE_HAND)] * 25)
    # The opposite hand appears where the wearer's was, so the ownership filter needs two localiser runs.
    assert {(len(result.hands), len(result.other_hands)) for result in results[9:]} == {(0, 1)}


def test_tracker_opposite_hand_without_wearer_is_reported(pipeline):
    (result,) = process_live(pipeline, [render_scene(OPPOSITE_HAND)])
    assert [hand.side for hand in result.hands] == ["right"]


def test_tracker_fixed_camera_reports_opposite_hand_after_upright_hand():
    images = [render_scene(WEARER_HAND)] * 5 + [render_scene(OPPOSITE_HAND)] * 10
    results = process_live(Pipeline(Settings(fixed_camera=True)), images)
    assert [hand.side for hand in results[-1].hands] == ["right"]


def test_tracker_one_hand_leaves_other_keeps_id(pipeline, sample):
    right = sample[FREE_FRAME].image
    both = np.hstack([right[:, :319:-1], right[:, 320:]])
    tracks = [dict(get_tracks(result)) for result in pipeline.run(create_frames([both] * 10 + [right[:, ::-1]] * 25))]
    assert tracks[0].keys() == {"left", "right"}
    assert tracks == [tracks[0]] * 10 + [{"left": tracks[0]["left"]}] * 25


def test_tracker_handedness_reversal_starts_new_track(pipeline, sample):
    image = sample[60].image[:, 30:]  # the hand is near the center, so its mirror image overlaps it
    results = list(pipeline.run(create_frames([image] * 20 + add_sensor_noise(image[:, ::-1], 40))))
    assert get_tracks(results[0]) == (("right", 1),)
    assert get_tracks(results[-1]) == (("left", 2),)
    assert max(len(result.hands) for result in results) == 1


@pytest.mark.parametrize(("missing_count", "expected_count"), [(1, 1), (9, 1), (25, 2)])
def test_tracker_missing_hand_keeps_id_until_timeout(pipeline, sample, missing_count, expected_count):
    image = sample[HOLDING_FRAME].image
    results = list(pipeline.run(create_frames([image] * 15 + [np.zeros_like(image)] * missing_count + [image] * 15)))
    assert not any(result.hands for result in results[15 : 15 + missing_count])
    assert len(get_completed_segments(results)) == expected_count
    assert count_tracks(results) == expected_count
