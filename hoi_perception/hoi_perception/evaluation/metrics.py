"""The metrics of docs/accuracy.md. Each is the mean of samples that are pooled over all clips."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from itertools import combinations, groupby

import numpy as np
from pycocotools import mask as coco

from hoi_perception.core.array_types import Array
from hoi_perception.core.boxes import compute_iou, get_long_side
from hoi_perception.core.run_length import Rle
from hoi_perception.core.skeleton import Joint
from hoi_perception.evaluation.predictions import PredictedFrame, PredictedHand
from hoi_perception.hands import SIDES, Side
from hoi_perception.io.labels import MIN_MASK_SCORE, VISIBILITY_VISIBLE, LabeledFrame, LabeledHand, validate_mask_size

MATCH_IOU = 0.3
OTHER_AS_WEARER_IOU = 0.5  # stricter than MATCH_IOU, because the wearer's hand may overlap the other person's
PCK_THRESHOLD = 0.1  # as a fraction of the labeled box's long side
SEGMENT_IOU = 0.5
# Each of these metrics is the mean of two recalls.
BALANCED_METRICS = {
    "contact_balanced": ("recall_contact", "recall_free"),
    "object_identity": ("same_object_recall", "different_object_recall"),
}

type MetricSamples = defaultdict[str, list[float]]
type Metrics = dict[str, float]
type _Match = tuple[LabeledHand, PredictedHand]


def score_clip(frames: list[LabeledFrame], predictions: Mapping[int, PredictedFrame]) -> MetricSamples:
    """Return the samples of one clip. `predictions` holds every labeled frame, by index."""
    samples: MetricSamples = defaultdict(list)
    matches: list[_Match] = []
    for frame in frames:
        matches += _score_detections(samples, frame, predictions[frame.index].hands)
        _score_other_hands(samples, frame, predictions[frame.index])
    for label, hand in matches:
        _score_masks(samples, label, hand)
        _score_contact(samples, label, hand)
    _score_object_identity(samples, matches)
    if frames[0].timeline:
        for side in SIDES:
            predicted_contacts = [
                any(hand.side == side and hand.interacting for hand in predictions[frame.index].hands)
                for frame in frames
            ]
            _score_timeline(samples, get_contact_states(frames, side), predicted_contacts)
    return samples


def summarize_metrics(clip_samples: Iterable[MetricSamples]) -> Metrics:
    """Pool the samples of several clips. A metric without samples is omitted."""
    pooled: MetricSamples = defaultdict(list)
    for samples in clip_samples:
        for name, values in samples.items():
            pooled[name] += values
    minutes = sum(pooled.pop("minutes", ()))
    false_start_count = sum(pooled.pop("false_starts", ()))
    metrics = {name: float(np.mean(values)) for name, values in pooled.items() if values}
    if minutes:
        metrics["false_starts_per_min"] = false_start_count / minutes
    for kind in ("start", "end"):
        if delays_s := pooled[f"{kind}_delay_s"]:
            metrics[f"{kind}_delay_median_s"] = float(np.median(delays_s))
    for name, (first_recall, second_recall) in BALANCED_METRICS.items():
        if first_recall in metrics and second_recall in metrics:
            metrics[name] = (metrics[first_recall] + metrics[second_recall]) / 2
    return {name: round(value, 3) for name, value in sorted(metrics.items())}


def get_contact_states(frames: list[LabeledFrame], side: Side) -> list[str]:
    """Return the labeled state of one hand in each frame, or "absent"."""
    return [next((hand.state for hand in frame.hands if hand.side == side), "absent") for frame in frames]


def compute_aligned_error_mm(prediction_m: Array, ground_truth_m: Array) -> float:
    """Return the PA-MPJPE of (N, 3) joints: their mean distance after Procrustes alignment without reflection."""
    prediction_m = prediction_m - prediction_m.mean(0)
    ground_truth_m = ground_truth_m - ground_truth_m.mean(0)
    u, singular_values, vt = np.linalg.svd(prediction_m.T @ ground_truth_m)
    signs = np.array([1.0, 1.0, np.sign(np.linalg.det(u @ vt))])
    scale = singular_values @ signs / max(np.square(prediction_m).sum(), 1e-12)
    return _compute_mean_distance_mm(scale * prediction_m @ (u * signs) @ vt, ground_truth_m)


def _compute_mean_distance_mm(prediction_m: Array, ground_truth_m: Array) -> float:
    return float(np.linalg.norm(prediction_m - ground_truth_m, axis=1).mean() * 1000)


def _score_detections(samples: MetricSamples, frame: LabeledFrame, hands: list[PredictedHand]) -> list[_Match]:
    """Match each label to the unmatched prediction of its side with the highest IoU, and return the matches."""
    for hand in hands:
        if hand.hand_mask:
            validate_mask_size(frame, hand.hand_mask["size"])
    unmatched = list(hands)
    matches = []
    for label in frame.hands:
        candidates = [hand for hand in unmatched if hand.side == label.side]
        match = max(candidates, key=lambda hand: compute_iou(hand.box, label.box), default=None)
        if match and compute_iou(match.box, label.box) < MATCH_IOU:
            match = None
        samples["hands_found"].append(match is not None)
        _score_joints(samples, label, match)
        if match:
            unmatched.remove(match)
            matches.append((label, match))
    samples["hands_precision"] += [1.0] * len(matches) + [0.0] * len(unmatched)
    return matches


def _score_other_hands(samples: MetricSamples, frame: LabeledFrame, prediction: PredictedFrame) -> None:
    for label in frame.other_hands:
        is_found = any(compute_iou(hand.box, label.box) >= MATCH_IOU for hand in prediction.other_hands)
        is_confused = any(compute_iou(hand.box, label.box) >= OTHER_AS_WEARER_IOU for hand in prediction.hands)
        samples["other_hands_found"].append(is_found)
        samples["other_hands_as_wearer"].append(is_confused)


def _score_joints(samples: MetricSamples, label: LabeledHand, hand: PredictedHand | None) -> None:
    if label.joints is not None:
        visible = label.joints[:, 2] == VISIBILITY_VISIBLE
        hits = np.zeros(visible.sum(), bool)
        if hand:
            errors_px = np.linalg.norm(np.array(hand.joints)[visible, :2] - label.joints[visible, :2], axis=1)
            hits = errors_px <= PCK_THRESHOLD * get_long_side(label.box)
            samples["joints_hit_when_found"] += hits.tolist()
        samples["joints_hit"] += hits.tolist()
    if hand and label.joints_3d is not None:
        joints_m = np.array(hand.joints_3d)
        samples["pose_3d_mm"].append(compute_aligned_error_mm(joints_m, label.joints_3d))
        samples["pose_3d_unaligned_mm"].append(
            _compute_mean_distance_mm(joints_m - joints_m[Joint.WRIST], label.joints_3d)
        )


def _compute_mask_overlap(ground_truth: Rle, prediction: Rle | None) -> tuple[float, float]:
    """Return the IoU and the pixel recall."""
    if not prediction:
        return 0.0, 0.0
    intersection = float(coco.area(coco.merge([ground_truth, prediction], intersect=True)))
    union = float(coco.area(coco.merge([ground_truth, prediction])))
    return intersection / max(union, 1), intersection / max(float(coco.area(ground_truth)), 1)


def _score_masks(samples: MetricSamples, label: LabeledHand, hand: PredictedHand) -> None:
    if label.hand_mask and label.hand_mask_score >= MIN_MASK_SCORE:
        iou, _ = _compute_mask_overlap(label.hand_mask, hand.hand_mask)
        samples["hand_iou"].append(iou)
    if label.object_mask and label.object_mask_score >= MIN_MASK_SCORE:
        iou, recall = _compute_mask_overlap(label.object_mask, hand.object_mask)
        samples["object_iou"].append(iou)
        samples["object_pixels_hit"].append(recall)
    if label.state == "free":
        samples["false_objects"].append(bool(hand.object_mask))


def _score_contact(samples: MetricSamples, label: LabeledHand, hand: PredictedHand) -> None:
    if label.grasp and hand.interacting:
        samples["grasp_accuracy"].append(hand.grasp == label.grasp)
    if label.state == "unsure":
        return
    is_contact = label.state == "contact"
    samples["contact_brier"].append((hand.contact - float(is_contact)) ** 2)
    for name in ("contact_accuracy", f"recall_{label.state}"):
        samples[name].append(hand.interacting == is_contact)


def _score_object_identity(samples: MetricSamples, matches: list[_Match]) -> None:
    """Over the pairs of held objects in one clip, the predicted ids should be equal where the labeled names are."""
    objects = [(label.object_name, hand.object_id) for label, hand in matches if label.object_name and hand.interacting]
    for (first_name, first_id), (second_name, second_id) in combinations(objects, 2):
        has_same_id = first_id is not None and first_id == second_id
        if first_name == second_name:
            samples["same_object_recall"].append(has_same_id)
        else:
            samples["different_object_recall"].append(not has_same_id)


def _find_segments(flags: Iterable[bool]) -> list[set[int]]:
    """Return the indices of each run of True."""
    runs = groupby(enumerate(flags), key=lambda pair: pair[1])
    return [{index for index, _ in run} for is_set, run in runs if is_set]


def _score_timeline(samples: MetricSamples, states: list[str], predicted_contacts: list[bool]) -> None:
    """Score one hand in one clip, without the frames that are labeled unsure."""
    indices = [index for index, state in enumerate(states) if state != "unsure"]
    ground_truth = [states[index] == "contact" for index in indices]
    predictions = [predicted_contacts[index] for index in indices]
    is_ever_visible = set(states) != {"absent"}  # a hand that never appears contributes only false positives
    samples["frame_accuracy"] += [
        expected == predicted
        for expected, predicted in zip(ground_truth, predictions, strict=True)
        if is_ever_visible or predicted
    ]
    labeled_segments = _find_segments(ground_truth)
    predicted_segments = _find_segments(predictions)
    match_count = sum(
        any(len(labeled & predicted) >= SEGMENT_IOU * len(labeled | predicted) for predicted in predicted_segments)
        for labeled in labeled_segments
    )
    # The mean of these samples is F1 = 2 TP / (labeled + predicted).
    error_count = len(labeled_segments) + len(predicted_segments) - 2 * match_count
    samples["f1_at_50"] += [1.0] * (2 * match_count) + [0.0] * error_count
