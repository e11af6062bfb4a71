"""Tracks the wearer's two hands: schedules pose estimation, and updates the tracks from the side assignment."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from hoi_perception.core import boxes
from hoi_perception.core.array_types import Box, Image
from hoi_perception.core.log_odds import logit, sigmoid
from hoi_perception.core.timing import is_discontinuity, is_track_expired
from hoi_perception.hands import Frame, HandPose, HandRegion, OtherHand, Side, TrackedHand, TrackerOutput
from hoi_perception.pipeline.crop import create_crop
from hoi_perception.pipeline.pose.estimator import PoseEstimate, PoseEstimator, compute_handedness_logit
from hoi_perception.pipeline.pose.hand_model import HandModel, HandModelFit
from hoi_perception.pipeline.tracking.association import (
    assign_sides,
    belongs_to_other_person,
    select_other_hands,
    should_evaluate_proposal,
)
from hoi_perception.pipeline.tracking.motion_gate import ReferencePatch
from hoi_perception.pipeline.tracking.scoring import compute_presence_logit, compute_side_score, score_track
from hoi_perception.pipeline.tracking.track import Candidate, Track, TrackerConfig
from hoi_perception.settings import Settings

type RegionGetter = Callable[[], Sequence[HandRegion]]

OPPOSITE_SIDES: dict[Side, Side] = {"left": "right", "right": "left"}


@dataclass(frozen=True, kw_only=True)
class TrackObservation:
    """A track in one frame, before the hand model and smoothing."""

    track: Track
    frame: Frame
    estimate: PoseEstimate
    box: Box
    confidence: float


class PoseTracker:
    def __init__(self, settings: Settings, estimator: PoseEstimator, hand_model: HandModel) -> None:
        self._settings = settings
        self._config = TrackerConfig(min_logit=logit(settings.min_confidence))
        if settings.fixed_camera:
            self._config = replace(self._config, other_threshold=1.0)
        self._estimator = estimator
        self._hand_model = hand_model
        self.reset()

    def reset(self) -> None:
        self._tracks: dict[Side, Track] = {}
        self._track_ids = itertools.count(1)
        self._previous_frame_s: float | None = None
        self._image_geometry: tuple[int, ...] = ()
        self._last_regions: Sequence[HandRegion] = ()
        self._other_hands: tuple[OtherHand, ...] = ()  # of the localiser's last run

    def update_batch(self, inputs: Sequence[tuple[Frame, RegionGetter | None]]) -> list[TrackerOutput]:
        """Track consecutive upright frames. The 3D results are unfiltered, as `PoseFilter.update` expects them.

        A frame's getter is None if the localiser skipped the frame. It is called only after the existing tracks have
        been re-estimated, so the localiser can run concurrently on another thread.
        """
        observations = []
        other_hands = []
        for frame, get_regions in inputs:
            observations.append(self._track_frame(frame, get_regions))
            other_hands.append(self._other_hands)
        # Tracking does not depend on the hand model, so all frames' hands go through it in one batch.
        fits = iter(
            self._hand_model.fit_hands([(hand.estimate, hand.frame.camera) for hands in observations for hand in hands])
        )
        return [
            TrackerOutput(hands=tuple(self._build_tracked_hand(hand, next(fits)) for hand in hands), other_hands=others)
            for hands, others in zip(observations, other_hands, strict=True)
        ]

    def _track_frame(self, frame: Frame, get_regions: RegionGetter | None) -> list[TrackObservation]:
        image_geometry = (*frame.image.shape, frame.rotation)
        if is_discontinuity(self._previous_frame_s, frame.time_s) or image_geometry != self._image_geometry:
            self._tracks.clear()
            self._other_hands = ()
            self._last_regions = ()
        self._image_geometry = image_geometry

        candidates, regions = self._collect_candidates(frame, get_regions)
        assignment = assign_sides(candidates, self._config)
        for side, candidate in assignment.items():
            if candidate.track and candidate.track.side != side:
                del self._tracks[candidate.track.side]
        observations = [
            self._update_track(side, candidate, frame, ran_localiser=get_regions is not None)
            for side, candidate in assignment.items()
        ]
        self._tracks = {
            side: track for side, track in self._tracks.items() if not is_track_expired(track.last_seen_s, frame.time_s)
        }
        if regions is not None:
            other_regions = select_other_hands(regions, [hand.box for hand in observations], self._config)
            self._other_hands = tuple(map(self._build_other_hand, other_regions))
        self._previous_frame_s = frame.time_s
        return observations

    def _collect_candidates(
        self, frame: Frame, get_regions: RegionGetter | None
    ) -> tuple[list[Candidate], Sequence[HandRegion] | None]:
        tracks = [track for track in self._tracks.values() if get_regions or not self._is_lost(track)]
        estimates = self._reestimate_tracks(frame.image, tracks)
        regions = get_regions() if get_regions else None
        if regions is not None:
            self._last_regions = regions
        candidates = [
            score_track(
                track, estimate, regions, self._config, time_s=frame.time_s, previous_frame_s=self._previous_frame_s
            )
            for track, estimate in zip(tracks, estimates, strict=True)
            if not belongs_to_other_person(estimate, self._last_regions, self._config)
        ]
        for region in regions or ():
            if should_evaluate_proposal(region, candidates, self._config):
                candidate = self._score_proposal(region, frame.image)
                # The pose network may have moved from the region to a neighboring hand.
                if not belongs_to_other_person(candidate.estimate, self._last_regions, self._config):
                    candidates.append(candidate)
        return candidates, regions

    def _build_other_hand(self, region: HandRegion) -> OtherHand:
        side = region.likely_side
        return OtherHand(box=region.box, side=self._unmirror_side(side), confidence=region.score)

    def _unmirror_side(self, side: Side) -> Side:
        return OPPOSITE_SIDES[side] if self._settings.mirrored else side

    def _is_lost(self, track: Track) -> bool:
        previous_s = self._previous_frame_s
        return previous_s is not None and previous_s - track.last_seen_s > self._config.lost_track_delay_s

    def _estimate_poses(self, image: Image, hands: Sequence[tuple[Box, Side]]) -> list[PoseEstimate]:
        """Estimate each hand from a crop around its box, and again from a new crop if it is off center."""
        crops = [create_crop(box, image.shape, mirrored=side == "left") for box, side in hands]
        estimates = self._estimator.estimate_poses(image, crops)
        off_center = [
            estimate
            for estimate in estimates
            if estimate.presence_logit > self._config.rejection_logit and not estimate.is_centered(image.shape)
        ]
        crops = [create_crop(estimate.box, image.shape, estimate.crop.mirrored) for estimate in off_center]
        recentered = dict(zip(off_center, self._estimator.estimate_poses(image, crops), strict=True))
        return [recentered.get(estimate, estimate) for estimate in estimates]

    def _reestimate_tracks(self, image: Image, tracks: Sequence[Track]) -> list[PoseEstimate]:
        """Reuse a track's last estimate where the image is static, because a new estimate would only add jitter."""
        reused = {
            track.id: track.last_estimate
            for track in tracks
            if track.reference_patch and track.reference_patch.matches_image(image)
        }
        moving = [(track.box, track.side) for track in tracks if track.id not in reused]
        new_estimates = iter(self._estimate_poses(image, moving))
        return [reused.get(track.id) or next(new_estimates) for track in tracks]

    def _score_proposal(self, region: HandRegion, image: Image) -> Candidate:
        config = self._config
        (estimate,) = self._estimate_poses(image, [(region.box, region.likely_side)])
        prior_logit = logit(region.right_probability)
        right_logit = estimate.right_logit + prior_logit
        if abs(prior_logit) < config.confident_handedness_logit and estimate.presence_logit > config.rejection_logit:
            flipped_crop = create_crop(estimate.box, image.shape, mirrored=not estimate.crop.mirrored)
            flipped = self._estimator.estimate_pose(image, flipped_crop)
            right_logit = config.ambiguous_handedness_weight * prior_logit + compute_handedness_logit(estimate, flipped)
            if (right_logit < 0) == flipped_crop.mirrored:
                estimate = flipped
        return Candidate(
            estimate=estimate,
            track=None,
            detector_score=region.score,
            presence_logit=compute_presence_logit(estimate, region.score, config),
            right_logit=right_logit,
        )

    def _get_or_start_track(self, side: Side, box: Box, time_s: float) -> Track:
        if track := self._tracks.get(side):
            max_distance = self._config.max_jump + self._config.max_speed_per_s * (time_s - track.last_seen_s)
            if boxes.compute_normalized_distance(track.box, box) <= max_distance:
                return track
        self._tracks[side] = Track(
            id=next(self._track_ids), side=side, box=box, created_s=time_s, last_seen_s=time_s, last_detection_s=time_s
        )
        return self._tracks[side]

    def _estimate_as_side(self, estimate: PoseEstimate, side: Side, image: Image) -> PoseEstimate:
        """Return an estimate whose crop is mirrored as `side` requires."""
        mirrored = side == "left"
        if estimate.crop.mirrored == mirrored:
            return estimate
        return self._estimator.estimate_pose(image, create_crop(estimate.box, image.shape, mirrored))

    def _update_track(self, side: Side, candidate: Candidate, frame: Frame, *, ran_localiser: bool) -> TrackObservation:
        box = candidate.estimate.box
        estimate = self._estimate_as_side(candidate.estimate, side, frame.image)
        track = self._get_or_start_track(side, box, frame.time_s)
        if track.last_estimate is not estimate:
            is_static = boxes.compute_normalized_distance(track.box, box) < self._config.static_displacement
            track.reference_patch = ReferencePatch(frame.image, estimate.crop) if is_static else None
        track.box = box
        track.last_seen_s = frame.time_s
        track.last_estimate = estimate
        track.detector_score = candidate.detector_score
        track.right_logit = candidate.right_logit
        if ran_localiser:
            track.last_detection_s = frame.time_s
        confidence = sigmoid(compute_side_score(candidate, side, self._config))
        return TrackObservation(track=track, frame=frame, estimate=estimate, box=box, confidence=confidence)

    def _build_tracked_hand(self, observation: TrackObservation, fit: HandModelFit) -> TrackedHand:
        track = observation.track
        estimate = observation.estimate
        joints_px = track.joints_filter.update(fit.joints_px, observation.frame.time_s, estimate.crop.hand_size)
        pose = HandPose(
            side=self._unmirror_side(track.side),
            track=track.id,
            confidence=observation.confidence,
            box=observation.box,
            joints=np.concatenate([joints_px, estimate.joints[:, 2:]], 1),
            joints_3d=fit.joints_m,
            wrist_in_camera_m=fit.wrist_m,
            wrist_uncertainty_m=fit.joint_deviation_m,
        )
        return TrackedHand(pose, estimate.crop, estimate.features)
