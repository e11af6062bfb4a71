"""The three stages that `Pipeline` and the nodes run.

Each stage takes and returns coordinates of the stored frame, so the stages can run in separate processes. Inside a
stage, the networks read the upright view that the `rotation` and `region` settings select.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import compress
from operator import attrgetter

from hoi_perception.core.array_types import Array
from hoi_perception.core.camera_model import create_camera_from_fov
from hoi_perception.hands import (
    EndReason,
    Frame,
    FrameResult,
    HandPose,
    HandRegion,
    InteractionEvent,
    LocaliserOutput,
    TrackedHand,
    TrackerOutput,
)
from hoi_perception.pipeline.camera_monitor import FreezeDetector, get_camera_state
from hoi_perception.pipeline.interaction.contact_filter import ContactFilter
from hoi_perception.pipeline.interaction.events import InteractionSegmenter
from hoi_perception.pipeline.interaction.grasp import GraspDetector
from hoi_perception.pipeline.localiser import Localiser
from hoi_perception.pipeline.orientation import OrientationEstimator
from hoi_perception.pipeline.ownership import OwnershipFilter
from hoi_perception.pipeline.pose.estimator import PoseEstimator
from hoi_perception.pipeline.pose.hand_model import HandModel
from hoi_perception.pipeline.pose.pose_filter import PoseFilter
from hoi_perception.pipeline.tracking.tracker import PoseTracker, RegionGetter
from hoi_perception.pipeline.viewport import Viewport, get_viewport
from hoi_perception.settings import Settings


class LocalisationStage:
    """Proposes hand regions and decides the image's rotation."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._localiser = Localiser(settings)
        self._estimates_rotation = (
            settings.rotation == "auto" and not settings.fixed_camera and self._localiser.has_orientation_output
        )
        self.reset()

    def reset(self) -> None:
        self._localiser.reset()
        self._ownership = OwnershipFilter()
        self._orientation = OrientationEstimator(self._predict_orientation)

    def look_ahead(self, frames: Iterator[Frame]) -> Iterator[Frame]:
        """Return the same frames, after deciding the rotation from the first of them."""
        return self._orientation.look_ahead(frames) if self._estimates_rotation else frames

    def orient_frame(self, frame: Frame) -> Frame:
        """Return the frame with `rotation` set, for this stage and the later ones."""
        rotation = self._orientation.rotation if self._settings.rotation == "auto" else int(self._settings.rotation)
        return frame if frame.rotation == rotation else replace(frame, rotation=rotation)

    def schedule_detection(self, frame: Frame) -> bool:
        """Return whether `detect_regions` is due for this frame. Call it once for each frame."""
        return self._localiser.schedule_detection(frame.time_s)

    def detect_regions(self, frame: Frame) -> LocaliserOutput:
        return self._detect_batch([frame])[0]

    def update_batch(self, frames: Sequence[Frame]) -> list[tuple[Frame, RegionGetter | None]]:
        """Orient consecutive frames of one size, and detect regions in those that are due."""
        frames = [self.orient_frame(frame) for frame in frames]
        due = [self.schedule_detection(frame) for frame in frames]
        outputs = iter(self._detect_batch(list(compress(frames, due))))
        return [
            (frame, partial(attrgetter("regions"), next(outputs)) if is_due else None)
            for frame, is_due in zip(frames, due, strict=True)
        ]

    def _detect_batch(self, frames: Sequence[Frame]) -> list[LocaliserOutput]:
        if not frames:
            return []
        viewport = get_viewport(self._settings, frames[0])
        outputs = self._localiser.detect_regions([viewport.extract_image(frame.image) for frame in frames])
        for frame, output in zip(frames, outputs, strict=True):
            if self._estimates_rotation and output.orientation is not None:
                self._orientation.update(frame, output.orientation)
        return [
            self._filter_ownership(viewport.restore_localiser_output(output), frame)
            for frame, output in zip(frames, outputs, strict=True)
        ]

    def _filter_ownership(self, output: LocaliserOutput, frame: Frame) -> LocaliserOutput:
        if output.fixed_camera_probability is None:
            return output
        frame_size = frame.image.shape[:2]
        regions = self._ownership.update(output.regions, output.fixed_camera_probability, frame_size, frame.time_s)
        return replace(output, regions=regions)

    def _predict_orientation(self, frame: Frame) -> Array:
        image = get_viewport(self._settings, frame).extract_image(frame.image)
        (output,) = self._localiser.detect_regions([image])
        assert output.orientation is not None
        return output.orientation


class TrackingStage:
    """Tracks the hands and estimates their poses. It reports no hands while the camera is frozen."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self.pose_estimator = PoseEstimator(settings)
        self._tracker = PoseTracker(settings, self.pose_estimator, HandModel(settings))
        self.reset()

    def reset(self) -> None:
        self._tracker.reset()
        self._pose_filter = PoseFilter(self._settings.hand_length_m)
        self._freeze_detector = FreezeDetector()

    def update(self, frame: Frame, get_regions: RegionGetter | None) -> TrackerOutput:
        """Track one frame. `get_regions` is None if the localiser skipped it; see `PoseTracker.update_batch`."""
        ((_, tracked),) = self.update_batch([(frame, get_regions)])
        return tracked

    def update_batch(self, inputs: Sequence[tuple[Frame, RegionGetter | None]]) -> list[tuple[Frame, TrackerOutput]]:
        """Track consecutive frames of one size and rotation."""
        frames = [apply_fov(frame, self._settings.fov) for frame, _ in inputs]
        viewport = get_viewport(self._settings, frames[0])
        upright_inputs = [
            (viewport.extract_frame(frame), partial(_extract_regions, viewport, get_regions) if get_regions else None)
            for frame, (_, get_regions) in zip(frames, inputs, strict=True)
        ]
        outputs = []
        for frame, upright in zip(frames, self._tracker.update_batch(upright_inputs), strict=True):
            tracked = viewport.to_stored.map_tracker_output(upright)
            if self._freeze_detector.update(frame, [hand.pose.box for hand in tracked.hands]):
                outputs.append((frame, TrackerOutput(frozen=True)))
            else:
                hands = tuple(self._filter_hand(hand, frame) for hand in tracked.hands)
                outputs.append((frame, TrackerOutput(hands=hands, other_hands=tracked.other_hands, frozen=False)))
        return outputs

    def _filter_hand(self, hand: TrackedHand, frame: Frame) -> TrackedHand:
        pose = hand.pose
        if frame.camera and (transform := frame.camera.pose_in_frame) is not None:
            pose = _transform_3d(pose, transform)
        return TrackedHand(self._pose_filter.update(pose, frame), hand.crop, hand.features)


def apply_fov(frame: Frame, fov_deg: float) -> Frame:
    """Return the frame with an ideal camera of `fov_deg`, unless it has a calibration or `fov_deg` is 0."""
    if frame.camera or not fov_deg:
        return frame
    return replace(frame, camera=create_camera_from_fov(fov_deg, *frame.image.shape[:2]))


def _transform_3d(pose: HandPose, transform: Array) -> HandPose:
    rotation = transform[:3, :3]
    wrist_m = pose.wrist_in_camera_m
    return replace(
        pose,
        joints_3d=pose.joints_3d @ rotation.T,
        wrist_in_camera_m=None if wrist_m is None else rotation @ wrist_m + transform[:3, 3],
    )


def _extract_regions(viewport: Viewport, get_regions: RegionGetter) -> Sequence[HandRegion]:
    return viewport.to_upright.map_boxes(get_regions())


class InteractionStage:
    """Estimates contact and masks, and turns the filtered contact state into events.

    Pass the tracking stage's `pose_estimator` if both stages share a process, so that the network is loaded once.
    """

    def __init__(self, settings: Settings, pose_estimator: PoseEstimator | None = None) -> None:
        self._settings = settings
        self._grasp_detector = GraspDetector(settings, pose_estimator or PoseEstimator(settings))
        self._contact_filter = ContactFilter(settings, centered=False)
        self._segmenter = InteractionSegmenter(discontinuity_reason=EndReason.CAMERA_FAULT)
        self._freeze_detector = FreezeDetector()

    def update(self, frame: Frame, tracked: TrackerOutput) -> FrameResult:
        """Return one live frame's result, with the causal filter."""
        (unfiltered,) = self.detect_contacts([(frame, tracked)])
        (filtered,) = self._contact_filter.push(unfiltered)
        return self._segmenter.update(filtered, frame.arrival_s)

    def finish(self, reason: EndReason) -> tuple[InteractionEvent, ...]:
        """End the stream, and return an end event for each open interaction."""
        self._contact_filter.flush()
        self._freeze_detector = FreezeDetector()
        return self._segmenter.finish(reason)

    def detect_contacts(self, inputs: Sequence[tuple[Frame, TrackerOutput]]) -> list[FrameResult]:
        """Return unfiltered results without events, for consecutive frames of one size and rotation."""
        viewport = get_viewport(self._settings, inputs[0][0])
        inputs = [(frame, self._apply_freeze_detection(frame, tracked)) for frame, tracked in inputs]
        grasp_inputs = []
        for frame, tracked in inputs:
            if tracked.hands:
                image = viewport.extract_image(frame.image)
                grasp_inputs += [(image, hand) for hand in viewport.to_upright.map_tracker_output(tracked).hands]
        hands = map(viewport.to_stored.map_hand, self._grasp_detector.detect_grasps(grasp_inputs))
        return [
            FrameResult(
                index=frame.index,
                time_s=frame.time_s,
                size=frame.image.shape[:2],
                hands=tuple(next(hands) for _ in tracked.hands),
                camera=get_camera_state(viewport.crop_image(frame.image), tracked),
                stamp_ns=frame.stamp_ns,
                frame_id=frame.frame_id,
                other_hands=tracked.other_hands,
                rotation=viewport.rotation,
            )
            for frame, tracked in inputs
        ]

    def _apply_freeze_detection(self, frame: Frame, tracked: TrackerOutput) -> TrackerOutput:
        """Run the freeze test here if the tracker's result of it is not available."""
        if tracked.frozen is None and self._freeze_detector.update(frame, [hand.pose.box for hand in tracked.hands]):
            return TrackerOutput(frozen=True)
        return tracked
