from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from hoi_perception.evaluation.metrics import compute_aligned_error_mm, score_clip, summarize_metrics
from hoi_perception.evaluation.predictions import PredictedFrame, PredictedHand, PredictedOtherHand
from hoi_perception.io.labels import LabeledHand
from support.labels import BOX, make_timeline_labels


def make_prediction(*, interacting=True, side="right", **fields):
    joints = [(2, 2, 1)] * 7 + [(2, 13, 1)] * 14
    return PredictedHand(
        side=side, box=BOX, joints=joints, joints_3d=joints, contact=0.5, interacting=interacting, **fields
    )


def compute_metrics(frames, hands, other_hands=()):
    predictions = {index: PredictedFrame(index, [hand], list(other_hands)) for index, hand in enumerate(hands)}
    return summarize_metrics([score_clip(frames, predictions)])


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("hands_found", 5 / 6),
        ("hands_precision", 5 / 6),
        ("contact_balanced", 1),
        ("contact_brier", 0.25),
        ("frame_accuracy", 4 / 5),
        ("f1_at_50", 2 / 3),
        ("joints_hit", 5 / 18),
    ],
)
def test_score_clip_known_predictions_give_expected_metric(name, expected):
    frames = make_timeline_labels(["contact", "contact", "free", "free", "unsure", "contact"])
    hands = [make_prediction(interacting=interacting) for interacting in (True, True, False, False, True)]
    hands.append(make_prediction(interacting=False, side="left"))
    assert compute_metrics(frames, hands)[name] == pytest.approx(expected, abs=1e-3)


def test_score_clip_grasp_accuracy_counts_only_interacting_hands():
    hands = [make_prediction(grasp=grasp) for grasp in ("pinch", "power", None, "pinch")]
    hands.append(make_prediction(interacting=False))
    assert compute_metrics(make_timeline_labels(["contact"] * 5, grasp="pinch"), hands)["grasp_accuracy"] == 0.5


@pytest.mark.parametrize(("object_ids", "expected"), [((1, 1, 2), 1), ((None,) * 3, 0.5), ((1, 2, 2), 0.25)])
def test_score_clip_object_identity_compares_pairs(object_ids, expected):
    frames = [
        replace(frame, hands=(replace(frame.hands[0], object_name=name),))
        for frame, name in zip(make_timeline_labels(["contact"] * 3), ("cup", "cup", "pen"), strict=True)
    ]
    hands = [make_prediction(object_id=object_id) for object_id in object_ids]
    assert compute_metrics(frames, hands)["object_identity"] == expected


def test_score_clip_other_hands_give_recall_and_confusion():
    boxes = [BOX, (200, 0, 300, 100), (400, 0, 500, 100), (600, 0, 700, 100)]
    (frame,) = make_timeline_labels(["free"])
    frame = replace(frame, hands=(), other_hands=tuple(LabeledHand("left", box, "unsure") for box in boxes))
    metrics = compute_metrics([frame], [make_prediction()], [PredictedOtherHand(box) for box in boxes[1:3]])
    assert (metrics["other_hands_found"], metrics["other_hands_as_wearer"]) == (0.5, 0.25)


def make_similar_joints(seed):
    """Return random joints, and a rotated, scaled and translated copy."""
    rng = np.random.default_rng(seed)
    joints_m = rng.normal(0, 0.05, (21, 3))
    return joints_m, 1.7 * Rotation.from_quat(rng.normal(size=4)).apply(joints_m) + 3


@pytest.mark.parametrize("seed", range(5))
def test_aligned_error_similarity_transform_gives_zero(seed):
    ground_truth_m, prediction_m = make_similar_joints(seed)
    assert compute_aligned_error_mm(prediction_m, ground_truth_m) < 1e-6


@pytest.mark.parametrize("seed", range(5))
def test_aligned_error_reflection_is_not_removed(seed):
    ground_truth_m, prediction_m = make_similar_joints(seed)
    assert compute_aligned_error_mm(-prediction_m, ground_truth_m) > 20
