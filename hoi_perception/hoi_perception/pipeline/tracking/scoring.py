"""Fuses the localiser's, the pose network's and the track's evidence, in log-odds."""

import math
from collections.abc import Sequence

from hoi_perception.core import boxes
from hoi_perception.core.log_odds import logit, sigmoid
from hoi_perception.hands import SIDES, HandRegion, Side
from hoi_perception.pipeline.pose.estimator import PoseEstimate
from hoi_perception.pipeline.tracking.track import Candidate, Track, TrackerConfig


def compute_detector_logit(detector_score: float, config: TrackerConfig) -> float:
    return config.detector_weight * (logit(detector_score) - logit(config.neutral_detector_score))


def compute_presence_logit(estimate: PoseEstimate, detector_score: float, config: TrackerConfig) -> float:
    if estimate.presence_logit <= config.rejection_logit or boxes.compute_area(estimate.box) < 1:
        return -math.inf
    return estimate.presence_logit + compute_detector_logit(detector_score, config)


def score_track(
    track: Track,
    estimate: PoseEstimate,
    regions: Sequence[HandRegion] | None,
    config: TrackerConfig,
    *,
    time_s: float,
    previous_frame_s: float | None,
) -> Candidate:
    """Combine a track's history with its new estimate. `regions` is None if the localiser skipped this frame."""
    detector_score = track.detector_score
    right_logit = estimate.right_logit
    if regions is not None:
        match = next((region for region in regions if matches_region(estimate, region, config)), None)
        score = match.score if match else config.missing_detector_score
        detector_alpha = 1 - math.exp((track.last_detection_s - time_s) / config.detector_time_constant_s)
        detector_score += (score - detector_score) * detector_alpha
        if match:
            right_logit += logit(match.right_probability)
    # A running mean while the track is young, then an exponential moving average.
    elapsed_s = time_s - track.last_seen_s
    handedness_alpha = max(
        elapsed_s / (time_s - track.created_s + elapsed_s + 1e-9),
        1 - math.exp(-elapsed_s / config.handedness_time_constant_s),
    )
    continuity_logit = config.continuity_logit if track.last_seen_s == previous_frame_s else 0.0
    return Candidate(
        estimate=estimate,
        track=track,
        detector_score=detector_score,
        presence_logit=compute_presence_logit(estimate, detector_score, config) + continuity_logit,
        right_logit=track.right_logit + handedness_alpha * (right_logit - track.right_logit),
    )


def matches_region(estimate: PoseEstimate, region: HandRegion, config: TrackerConfig) -> bool:
    return boxes.compute_iou(region.box, estimate.box) > config.proposal_match_iou


def compute_side_score(candidate: Candidate, side: Side, config: TrackerConfig) -> float:
    """Return the log-odds that the candidate is the hand of `side`."""
    side_logit = candidate.right_logit if side == "right" else -candidate.right_logit
    if candidate.track:
        side_logit += config.side_hysteresis_logit if candidate.track.side == side else -config.side_hysteresis_logit
    return candidate.presence_logit + math.log(max(sigmoid(side_logit), 1e-6))


def compute_assignment_gain(candidate: Candidate, side: Side, config: TrackerConfig) -> float:
    """Return the gain of assigning `side`, positive if the hand may be reported.

    Among confident candidates, the one that already tracks this side gains most.
    """
    score = compute_side_score(candidate, side, config)
    gain = score - config.min_logit
    if gain <= config.saturation_logit:
        return gain
    gain = config.saturation_logit + config.saturated_gain_slope * (gain - config.saturation_logit)
    best_score = max(compute_side_score(candidate, any_side, config) for any_side in SIDES)
    if candidate.track and candidate.track.side == side and score == best_score:
        gain += config.incumbent_gain
    return gain
