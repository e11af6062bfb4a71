"""Association and scoring on synthetic estimates, without any network."""

import math

import numpy as np
import pytest

from hoi_perception.core.skeleton import JOINT_COUNT
from hoi_perception.hands import HandRegion
from hoi_perception.pipeline.crop import create_crop
from hoi_perception.pipeline.pose.estimator import PoseEstimate
from hoi_perception.pipeline.tracking.association import (
    assign_sides,
    belongs_to_other_person,
    select_other_hands,
    should_evaluate_proposal,
)
from hoi_perception.pipeline.tracking.scoring import score_track
from hoi_perception.pipeline.tracking.track import Candidate, Track, TrackerConfig

CONFIG = TrackerConfig(min_logit=1.0)


def make_box(x):
    return (x, 0, x + 100, 100)


def make_estimate(x=0, presence=3.0):
    joints = np.zeros((JOINT_COUNT, 3))
    crop = create_crop(make_box(x), (360, 640), mirrored=False)
    return PoseEstimate(crop=crop, box=make_box(x), joints=joints, presence_logit=presence, right_logit=0, features={})


def make_track(side="right", **fields):
    return Track(id=1, side=side, box=make_box(0), created_s=0, last_seen_s=1, last_detection_s=1, **fields)


def make_candidate(x=0, right=5.0, presence=4.0, track=None):
    estimate = make_estimate(x)
    return Candidate(estimate=estimate, track=track, detector_score=0.7, presence_logit=presence, right_logit=right)


@pytest.mark.parametrize(
    ("candidates", "expected_indices"),
    [
        pytest.param([], {}, id="none"),
        pytest.param([make_candidate(), make_candidate(300, right=-5)], {"right": 0, "left": 1}, id="both"),
        pytest.param([make_candidate(presence=0.5)], {}, id="below_threshold"),
        pytest.param([make_candidate(), make_candidate(10, right=-5, presence=2)], {"right": 0}, id="duplicate"),
        pytest.param([make_candidate(), make_candidate(300, presence=5)], {"right": 1}, id="stronger_wins"),
        pytest.param([make_candidate(), make_candidate(300, right=0.5)], {"right": 0, "left": 1}, id="ambiguous_side"),
        pytest.param(
            [make_candidate(track=make_track()), make_candidate(300, presence=6)], {"right": 0}, id="incumbent"
        ),
        pytest.param([make_candidate(right=-0.8, track=make_track())], {"right": 0}, id="hysteresis"),
        pytest.param([make_candidate(right=-3, track=make_track())], {"left": 0}, id="side_change"),
    ],
)
def test_assign_sides_candidates_give_expected_assignment(candidates, expected_indices):
    assignment = assign_sides(candidates, CONFIG)
    assert {side: candidates.index(candidate) for side, candidate in assignment.items()} == expected_indices


def make_region(x, score=0.9, other=0.0):
    return HandRegion(box=make_box(x), score=score, right_probability=0.5, other_probability=other)


@pytest.mark.parametrize(
    ("regions", "expected"),
    [
        pytest.param([], False, id="no_region"),
        pytest.param([make_region(10, other=0.9)], True, id="other_person"),
        pytest.param([make_region(300, other=0.9)], False, id="other_person_elsewhere"),
        pytest.param([make_region(40, other=0.9), make_region(5)], False, id="wearer_overlaps_more"),
    ],
)
def test_belongs_to_other_person_follows_best_region(regions, expected):
    assert belongs_to_other_person(make_estimate(), regions, CONFIG) == expected


@pytest.mark.parametrize(
    ("region", "expected_count"),
    [
        pytest.param(make_region(300, other=0.9), 1, id="other_person"),
        pytest.param(make_region(300), 0, id="wearer"),
        pytest.param(make_region(300, score=0.15, other=0.9), 0, id="weak"),
        pytest.param(make_region(10, other=0.9), 0, id="reported_as_wearer"),
    ],
)
def test_select_other_hands_keeps_confident_separate_regions(region, expected_count):
    assert len(select_other_hands([region], [make_box(0)], CONFIG)) == expected_count


def test_should_evaluate_proposal_other_person_is_skipped():
    assert not should_evaluate_proposal(make_region(0, other=0.9), [], CONFIG)


@pytest.mark.parametrize(
    ("score", "candidate_xs", "expected"),
    [
        pytest.param(0.5, [], True, id="new"),
        pytest.param(0.13, [], False, id="cannot_reach_threshold"),
        pytest.param(0.9, [10], False, id="already_tracked"),
        pytest.param(0.5, [200, 400], False, id="weaker_than_two_hands"),
        pytest.param(0.9, [200, 400], True, id="stronger_than_two_hands"),
    ],
)
def test_should_evaluate_proposal_only_if_it_can_change_assignment(score, candidate_xs, expected):
    candidates = [make_candidate(x) for x in candidate_xs]
    assert should_evaluate_proposal(HandRegion(make_box(0), score, 0.5), candidates, CONFIG) == expected


@pytest.mark.parametrize(
    ("regions", "expected_sign"),
    [(None, 0), ([], -1), ([HandRegion(make_box(0), 0.9, 0.5)], 1)],
    ids=["skipped", "missed", "matched"],
)
def test_score_track_localiser_result_moves_detector_score(regions, expected_sign):
    track = make_track(detector_score=0.5)
    candidate = score_track(track, make_estimate(), regions, CONFIG, time_s=1.1, previous_frame_s=1)
    assert np.sign(candidate.detector_score - track.detector_score) == expected_sign


def test_score_track_rejected_estimate_overrides_history():
    estimate = make_estimate(presence=-2)
    candidate = score_track(make_track(detector_score=0.99), estimate, None, CONFIG, time_s=1.1, previous_frame_s=1)
    assert candidate.presence_logit == -math.inf
