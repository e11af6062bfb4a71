"""Rotation decisions, with scripted outputs in place of the localiser's orientation output."""

from dataclasses import replace

import numpy as np
import pytest

from hoi_perception.io import open_footage
from hoi_perception.pipeline import Pipeline, Settings
from hoi_perception.pipeline.localiser import Localiser
from hoi_perception.pipeline.orientation import MAX_LOOK_AHEAD_S, MAX_VOTES, MIN_VOTE_LEAD, OrientationEstimator
from support.results import HOLDING_FRAME, create_frames, process_live

AMBIGUOUS = None
IMAGE = np.zeros((9, 9, 3), np.uint8)


def make_probabilities(quarter_turns):
    return np.full(4, 0.25) if quarter_turns is AMBIGUOUS else 0.01 + 0.96 * np.eye(4)[quarter_turns]


def make_predictor(rotations):
    """`rotations` holds the clockwise degrees that make each frame upright."""

    def predict(frame):
        rotation = rotations[frame.index]
        return make_probabilities(AMBIGUOUS if rotation is AMBIGUOUS else (frame.rotation - rotation) // 90 % 4)

    return predict


def estimate_live(predict, frame_count):
    estimator = OrientationEstimator(predict)
    rotations = []
    for frame in create_frames([IMAGE] * frame_count):
        frame = replace(frame, rotation=estimator.rotation)
        estimator.update(frame, predict(frame))
        rotations.append(estimator.rotation)
    return rotations


@pytest.mark.parametrize("rotation", [90, 180, 270])
def test_update_rotated_stream_switches_and_logs_once(rotation, caplog):
    rotations = estimate_live(make_predictor([rotation] * 20), 20)
    assert rotations == [0] * (MIN_VOTE_LEAD - 1) + [rotation] * (21 - MIN_VOTE_LEAD)
    assert [record.args for record in caplog.records] == [(rotation,)]


@pytest.mark.parametrize(
    "rotations",
    [[AMBIGUOUS] * 20, [180, 180, 0] * 20, [0] * 40 + [90] * 20, [180, *[AMBIGUOUS] * 40] * 10],
    ids=["ambiguous", "inconsistent", "brief_head_tilt", "sparse_errors"],
)
def test_update_weak_evidence_keeps_image_upright(rotations):
    assert set(estimate_live(make_predictor(rotations), len(rotations))) == {0}


def test_update_prediction_not_confirmed_by_other_views_is_ignored():
    assert set(estimate_live(lambda frame: make_probabilities(2 if frame.rotation in (0, 180) else 0), 20)) == {0}


def test_update_remounted_camera_switches_after_bounded_delay():
    rotations = [0] * 200 + [180] * (MAX_VOTES + MIN_VOTE_LEAD)
    assert estimate_live(make_predictor(rotations), len(rotations))[-1] == 180


@pytest.mark.parametrize(
    ("rotations", "expected"),
    [([180] * 200, 180), ([AMBIGUOUS] * 30 + [90] * 170, 90), ([270], 270), ([180] + [0] * 199, 0), ([], 0)],
    ids=["rotated", "ambiguous_start", "single_image", "wrong_first_frame", "empty"],
)
def test_look_ahead_decides_before_first_frame_and_keeps_frames(rotations, expected):
    estimator = OrientationEstimator(make_predictor(rotations))
    frames = create_frames([IMAGE] * len(rotations))
    assert [(frame, estimator.rotation) for frame in estimator.look_ahead(iter(frames))] == [
        (frame, expected) for frame in frames
    ]


@pytest.mark.parametrize(("rotation", "max_time_s"), [(0, 0), (AMBIGUOUS, MAX_LOOK_AHEAD_S + 0.1)])
def test_look_ahead_reads_bounded_number_of_frames(rotation, max_time_s):
    frames = iter(create_frames([IMAGE] * 300))
    next(OrientationEstimator(make_predictor([rotation] * 300)).look_ahead(frames))
    assert next(frames).time_s <= max_time_s + 0.04


@pytest.fixture
def sideways_images(sample, monkeypatch):
    """Demo frames stored sideways. The localiser's orientation is scripted from the scene's dark top edge."""
    detect_regions = Localiser.detect_regions

    def predict(image):
        return make_probabilities(np.argmin([np.rot90(image, k)[:20].mean() for k in range(4)]))

    def detect_with_orientation(self, images):
        outputs = zip(images, detect_regions(self, images), strict=True)
        return [replace(output, orientation=predict(image)) for image, output in outputs]

    monkeypatch.setattr(Localiser, "detect_regions", detect_with_orientation)
    return [np.rot90(frame.image) for frame in sample[HOLDING_FRAME - 30 : HOLDING_FRAME]]


@pytest.fixture
def orientation_output(request, monkeypatch):
    monkeypatch.setattr(
        Localiser, "has_orientation_output", property(lambda _: request.param, lambda *_: None), raising=False
    )


@pytest.mark.parametrize(
    ("orientation_output", "settings", "expected"),
    [
        (True, Settings(), 90),
        (False, Settings(), 0),
        (True, Settings(fixed_camera=True), 0),
        (True, Settings(rotation=0), 0),
    ],
    indirect=["orientation_output"],
    ids=["auto", "weights_without_output", "fixed_camera", "explicit"],
)
def test_run_sideways_recording_rotates_from_first_frame_only_if_auto(
    orientation_output, sideways_images, settings, expected
):
    assert {result.rotation for result in Pipeline(settings).run(create_frames(sideways_images))} == {expected}


@pytest.mark.parametrize("orientation_output", [True], indirect=True)
def test_process_sideways_stream_switches_within_half_a_second(orientation_output, sideways_images):
    results = process_live(Pipeline(), sideways_images)
    assert {(result.rotation, *(hand.side for hand in result.hands)) for result in results[15:]} == {(90, "right")}


@pytest.fixture
def trained_pipeline(pipeline):
    if not Localiser(Settings()).has_orientation_output:
        pytest.skip("the shipped localiser has no orientation output")
    return pipeline


@pytest.mark.slow
@pytest.mark.parametrize("name", ["val", "val-wide", "val-people", "val-pose", "rig"])
def test_run_real_upright_footage_is_never_rotated(trained_pipeline, data, name):
    paths = sorted(path for path in (data / name).rglob("*") if path.suffix in (".mp4", ".jpg", ".png"))
    assert paths
    assert not [path for path in paths if any(result.rotation for result in trained_pipeline.run(open_footage(path)))]


@pytest.mark.slow
@pytest.mark.parametrize("rotation", [90, 180, 270])
def test_run_real_rotated_clips_are_mostly_upright_from_first_frame(trained_pipeline, data, rotation):
    decisions = []
    for path in sorted((data / "val-wide").rglob("*.mp4")):
        frames = (replace(frame, image=np.rot90(frame.image, rotation // 90)) for frame in open_footage(path))
        decisions.append(next(trained_pipeline.run(frames)).rotation)
    assert set(decisions) <= {0, rotation}
    assert decisions.count(rotation) >= 0.7 * len(decisions)
