"""Pure functions that select proposals, separate other people's hands and assign sides."""

import itertools
from collections.abc import Sequence

from hoi_perception.core import boxes
from hoi_perception.core.array_types import Box
from hoi_perception.hands import SIDES, HandRegion, Side
from hoi_perception.pipeline.pose.estimator import PoseEstimate
from hoi_perception.pipeline.tracking.scoring import compute_assignment_gain, compute_detector_logit, matches_region
from hoi_perception.pipeline.tracking.track import Candidate, TrackerConfig


def should_evaluate_proposal(region: HandRegion, candidates: Sequence[Candidate], config: TrackerConfig) -> bool:
    """Return whether running the pose network on `region` could change the assignment."""
    if is_other_hand(region, config):
        return False
    if config.max_presence_logit + compute_detector_logit(region.score, config) < config.min_logit:
        return False
    present = [candidate for candidate in candidates if candidate.presence_logit > config.min_logit]
    if any(matches_region(candidate.estimate, region, config) for candidate in present):
        return False
    return len(present) < len(SIDES) or region.score > min(candidate.detector_score for candidate in present)


def is_other_hand(region: HandRegion, config: TrackerConfig) -> bool:
    return region.other_probability > config.other_threshold


def belongs_to_other_person(estimate: PoseEstimate, regions: Sequence[HandRegion], config: TrackerConfig) -> bool:
    """Return whether the region that overlaps `estimate` most is another person's hand."""
    matches = [region for region in regions if matches_region(estimate, region, config)]
    best = max(matches, key=lambda region: region.score * boxes.compute_iou(region.box, estimate.box), default=None)
    return best is not None and is_other_hand(best, config)


def select_other_hands(
    regions: Sequence[HandRegion], wearer_boxes: Sequence[Box], config: TrackerConfig
) -> list[HandRegion]:
    """Return the confident regions of other people's hands, except those that are reported as the wearer's."""
    return [
        region
        for region in regions
        if is_other_hand(region, config)
        and region.score >= config.min_other_score
        and all(boxes.compute_iou(region.box, box) <= config.proposal_match_iou for box in wearer_boxes)
    ]


def are_duplicates(first: Candidate, second: Candidate, config: TrackerConfig) -> bool:
    return (
        boxes.compute_iou(first.estimate.box, second.estimate.box) > config.duplicate_iou
        or boxes.compute_intersection_over_smaller(first.estimate.box, second.estimate.box)
        > config.duplicate_containment
    )


def assign_sides(candidates: Sequence[Candidate], config: TrackerConfig) -> dict[Side, Candidate]:
    """Return the assignment of at most one left and one right hand, not duplicates, with the highest total gain."""
    options_by_side = (
        [(0.0, None), *((compute_assignment_gain(candidate, side, config), candidate) for candidate in candidates)]
        for side in SIDES
    )
    best_pair: tuple[Candidate | None, ...] = (None, None)
    best_gain = 0.0
    for (left_gain, left), (right_gain, right) in itertools.product(*options_by_side):
        gain = left_gain + right_gain
        if gain > best_gain and not (left and right and are_duplicates(left, right, config)):
            best_pair = (left, right)
            best_gain = gain
    return {side: candidate for side, candidate in zip(SIDES, best_pair, strict=True) if candidate}
