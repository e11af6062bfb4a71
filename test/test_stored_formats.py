"""Files that a released version wrote still open with the same values. fixtures/README.md describes them."""

import json
import shutil
from pathlib import Path

import cv2
import msgspec
import numpy as np
import pytest
from rosbags.highlevel import AnyReader

from hoi_capture.cli.main import main as run_hoi_capture
from hoi_capture.cube.marker_set import read_marker_set
from hoi_capture.labels.storage import read_capture_pair
from hoi_perception.cli.main import main as run_hoi
from hoi_perception.core.run_length import decode_rle
from hoi_perception.evaluation.predictions import read_predictions
from hoi_perception.io import open_footage
from hoi_perception.io.labels import read_labels
from hoi_perception.pipeline import Pipeline, Settings

FIXTURES = Path(__file__).with_name("fixtures")
LABELED_IMAGE = FIXTURES / "labels/train/grasp.jpg"
WEIGHTS = FIXTURES / "weights"


@pytest.fixture(scope="module")
def stored_hand():
    (hand,) = read_predictions(FIXTURES / "results/clip.jsonl").frames[2].hands
    return json.loads(msgspec.json.encode(hand))


@pytest.fixture(scope="module")
def labeled_frame():
    (frame,) = read_labels(FIXTURES / "labels/train.jsonl")[LABELED_IMAGE]
    return frame


@pytest.fixture(scope="module")
def new_results(tmp_path_factory):
    output_directory = tmp_path_factory.mktemp("results")
    arguments = ["run", str(LABELED_IMAGE), "--masks", "--weights", str(WEIGHTS), "--out", str(output_directory)]
    assert run_hoi(arguments) == 0
    return output_directory


def read_bag_messages(topic):
    with AnyReader([FIXTURES / "results/clip.rosbag2"]) as reader:
        messages = reader.messages(reader.topics[topic].connections)
        return [reader.deserialize(data, connection.msgtype) for connection, _, data in messages]


@pytest.mark.parametrize(
    ("key", "expected"),
    [
        ("side", "right"),
        ("box", [272.8, 133.8, 371.4, 237.5]),
        ("contact", 0.978),
        ("interacting", True),
        ("object_box", [238, 166, 312, 222]),
    ],
)
def test_stored_results_keep_value(stored_hand, key, expected):
    assert stored_hand[key] == expected


def test_stored_results_mask_decodes(stored_hand):
    assert decode_rle(stored_hand["object_mask"]).sum() == 2617


def test_new_results_keep_stored_keys(new_results):
    stored = json.loads((FIXTURES / "results/clip.jsonl").read_text().splitlines()[0])
    new = json.loads((new_results / "grasp.jsonl").read_text())
    assert new.keys() >= stored.keys()
    assert new["hands"][0].keys() >= stored["hands"][0].keys()


def test_new_segments_keep_stored_columns(new_results):
    stored_header = (FIXTURES / "results/clip.segments.csv").read_text().splitlines()[0]
    assert (new_results / "grasp.segments.csv").read_text().startswith(stored_header)


def test_stored_result_bag_keeps_hand_states():
    states = read_bag_messages("/wearable/hand_states")
    assert [state.hands[0].interacting for state in states] == [False, False, True, True, True, True]


def test_stored_result_bag_keeps_events():
    events = read_bag_messages("/wearable/interaction_events")
    assert [(event.kind, event.side) for event in events] == [("start", "right"), ("end", "right")]


def test_stored_labels_keep_frame_fields(labeled_frame):
    assert (labeled_frame.index, labeled_frame.timeline, labeled_frame.first_person) == (0, True, False)
    assert decode_rle(labeled_frame.screen_mask).sum() == 5 * 160


def test_stored_labels_keep_hands(labeled_frame):
    hands = [(hand.side, hand.state, hand.box, hand.object_box) for hand in labeled_frame.hands]
    assert hands == [
        ("right", "contact", (68, 32, 96, 60), (60, 30, 68, 40)),
        ("left", "unsure", (2, 50, 20, 80), None),
    ]


def test_stored_labels_keep_joints(labeled_frame):
    hand = labeled_frame.hands[0]
    np.testing.assert_allclose(hand.joints[0], [89.7, 54.7, 2])
    assert np.shape(hand.joints_3d) == (21, 3)


def test_stored_labels_keep_masks(labeled_frame):
    hand = labeled_frame.hands[0]
    assert (decode_rle(hand.hand_mask).sum(), hand.hand_mask_score) == (440, 0.9)
    assert (decode_rle(hand.object_mask).sum(), hand.object_mask_score) == (80, 0.8)


def test_stored_capture_keeps_labels():
    clips = read_labels(FIXTURES / "capture")
    states = {path.stem: frames[0].hands[0].state for path, frames in clips.items()}
    kinds = {"with_object": "contact", "bare": "free"}
    assert states == {f"cam{index}_{kind}": state for index in range(3) for kind, state in kinds.items()}


def test_stored_capture_keeps_views():
    view = read_capture_pair(FIXTURES / "capture/000001").with_object["cam0"]
    assert view.image.shape == (240, 320, 3)
    np.testing.assert_array_equal(view.camera.matrix, [[310, 0, 159.5], [0, 310, 119.5], [0, 0, 1]])
    np.testing.assert_allclose(view.cube_in_camera[:3, 3], [-0.070012, 0.039934, 0.473607], atol=1e-6)


def test_stored_capture_is_reviewed(tmp_path):
    capture_directory = shutil.copytree(FIXTURES / "capture", tmp_path / "capture")
    assert run_hoi_capture(["review", str(capture_directory)]) == 0
    assert cv2.imread(str(capture_directory / "review/sheet001.jpg")).shape == (256, 6 * 256, 3)


def test_stored_cube_keeps_corners():
    corners_m = np.concatenate(list(read_marker_set(FIXTURES / "capture/cube.json").corners_m.values()))
    assert np.linalg.norm(corners_m, axis=1).max() == pytest.approx(0.036443, abs=1e-6)


def test_stored_weights_give_stored_outputs():
    (result,) = Pipeline(Settings(weights=str(WEIGHTS))).run(open_footage(LABELED_IMAGE))
    (hand,) = result.hands
    assert hand.side == "right"
    assert hand.contact == pytest.approx(0.881, abs=0.005)
    assert hand.pinch_m == pytest.approx(0.0767, abs=0.001)
    assert hand.object_mask.full_frame(*result.size).any()
