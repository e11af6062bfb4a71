"""The tracker's parameters and state."""

from dataclasses import dataclass, field

from hoi_perception.core.array_types import Box
from hoi_perception.hands import Side
from hoi_perception.pipeline.pose.estimator import PoseEstimate
from hoi_perception.pipeline.tracking.motion_gate import ReferencePatch
from hoi_perception.pipeline.tracking.one_euro import OneEuroFilter


@dataclass(frozen=True, kw_only=True)
class TrackerConfig:
    # Minimum side score of a reported hand: logit(Settings.min_confidence).
    min_logit: float
    # A proposal matches an estimate above this IoU.
    proposal_match_iou: float = 0.3
    # Two estimates are the same hand above this IoU, or above this intersection over the smaller box.
    duplicate_iou: float = 0.5
    duplicate_containment: float = 0.85
    # At or below this presence logit, neither the track's history nor the localiser can keep a hand.
    rejection_logit: float = -1.0
    # The presence logit of a clearly visible hand; the training target is 3.9.
    max_presence_logit: float = 3.7
    # The detector score where the localiser proposed nothing.
    missing_detector_score: float = 0.05
    # The detector score that adds no evidence. It is high because the pose network is biased towards presence.
    neutral_detector_score: float = 0.57
    detector_weight: float = 1.5
    # Added to the presence of a hand that was reported in the previous frame. Higher values keep false hands longer.
    continuity_logit: float = 2.0
    detector_time_constant_s: float = 0.2
    handedness_time_constant_s: float = 0.6
    # Below this magnitude of the localiser's handedness logit, a new hand is estimated both mirrored and unmirrored.
    confident_handedness_logit: float = 2.5
    # The weight of the localiser's handedness logit in that case. For a front view, it is no better than chance.
    ambiguous_handedness_weight: float = 0.5
    # The other side must win by this much to end a track.
    side_hysteresis_logit: float = 1.0
    # A track that has been missing for longer is re-estimated only in frames where the localiser ran.
    lost_track_delay_s: float = 0.08
    # A hand further than max_jump + max_speed_per_s * elapsed_s from its track, in hand sizes, starts a new track.
    max_jump: float = 1.0
    max_speed_per_s: float = 8.0
    # Below this displacement between frames, in hand sizes, the motion gate is armed.
    static_displacement: float = 0.02
    # Assignment gain saturates this far above min_logit, so that a new detection cannot displace a confident track.
    saturation_logit: float = 2.0
    saturated_gain_slope: float = 0.1
    incumbent_gain: float = 1.0
    # Above this other_probability, a region is another person's hand.
    other_threshold: float = 0.5
    # The pose network does not verify other people's hands, so they need this detector score.
    min_other_score: float = 0.35


@dataclass(kw_only=True)
class Track:
    """One hand over time. Its side never changes: if the handedness evidence reverses, a new track starts."""

    id: int
    side: Side
    box: Box
    created_s: float
    last_seen_s: float
    last_detection_s: float
    detector_score: float = 0.0
    right_logit: float = 0.0
    last_estimate: PoseEstimate | None = None
    reference_patch: ReferencePatch | None = None  # of the image that last_estimate came from
    joints_filter: OneEuroFilter = field(default_factory=OneEuroFilter)


@dataclass(frozen=True, kw_only=True)
class Candidate:
    """A pose estimate with its fused evidence, before side assignment."""

    estimate: PoseEstimate
    track: Track | None  # None for a new proposal
    detector_score: float
    presence_logit: float
    right_logit: float
