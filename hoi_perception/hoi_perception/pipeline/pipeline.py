"""Connects the three stages, for a live stream or a recording."""

import itertools
import math
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace

import numpy as np

from hoi_perception.core.array_types import Array, Image
from hoi_perception.core.camera_model import Camera
from hoi_perception.core.image_limits import validate_image_size
from hoi_perception.core.rigid_transforms import is_rigid_transform
from hoi_perception.errors import InputError
from hoi_perception.hands import CameraPose, EndReason, Frame, FrameResult, InteractionEvent
from hoi_perception.pipeline.batching import BATCH_POLICIES
from hoi_perception.pipeline.interaction.contact_filter import apply_centered_filter
from hoi_perception.pipeline.interaction.events import InteractionSegmenter, append_final_events
from hoi_perception.pipeline.pose.depth import validate_depth
from hoi_perception.pipeline.pose.smoother import smooth_wrists
from hoi_perception.pipeline.scheduler import Stage, run_stages
from hoi_perception.pipeline.stages import InteractionStage, LocalisationStage, TrackingStage
from hoi_perception.settings import Settings


class Pipeline:
    """Finds hands, held objects and interactions in one stream at a time.

    Args:
        settings: The settings; None for the defaults.

    Raises:
        WeightsError: The weights are missing or unreadable.
        DeviceError: `settings.device` is "cuda" and CUDA is unavailable.
    """

    def __init__(self, settings: Settings | None = None) -> None:
        self._settings = settings or Settings()
        self._localisation = LocalisationStage(self._settings)
        self._tracking = TrackingStage(self._settings)
        self.pose_estimator = self._tracking.pose_estimator  # for callers that estimate poses from their own crops
        self._interaction = InteractionStage(self._settings, self.pose_estimator)
        self._frame_indices = itertools.count()

    def process(
        self,
        image: Image,
        time_s: float,
        camera: Camera | None = None,
        *,
        arrival_s: float | None = None,
        depth: Array | None = None,
        camera_pose: CameraPose | None = None,
    ) -> FrameResult:
        """Process one live frame with the causal filter.

        Args:
            image: (height, width, 3) uint8, BGR.
            time_s: Capture time in seconds, from any origin.
            camera: The calibration from `read_calibration`, needed for `hand.wrist` unless `Settings.fov` is set.
            arrival_s: `time.monotonic()` when the frame was received. Pass it if `time_s` comes from the camera's own
                clock, which may stop when the camera hangs.
            depth: A depth image that is registered to `image`, as uint16 millimeters or float meters.
            camera_pose: The camera's pose at `time_s`, needed for `hand.fixed_wrist`.

        Returns:
            This frame's result. Its `index` counts the frames since the last `finish`.

        Raises:
            InputError: An argument is invalid, or `camera` does not match the image.
        """
        frame = Frame(
            index=0,
            time_s=time_s,
            image=image,
            camera=camera,
            arrival_s=arrival_s,
            depth=depth,
            camera_pose=camera_pose,
        )
        return self._process_frame(replace(_validate_frame(frame), index=next(self._frame_indices)))

    def finish(self, reason: EndReason = EndReason.END_OF_STREAM) -> tuple[InteractionEvent, ...]:
        """End a live stream and reset the pipeline for another.

        Args:
            reason: The `reason` of the returned events.

        Returns:
            An end event for each open interaction.
        """
        self._frame_indices = itertools.count()
        self._localisation.reset()
        self._tracking.reset()
        return self._interaction.finish(reason)

    def run(self, frames: Iterable[Frame], *, causal: bool = False) -> Iterator[FrameResult]:
        """Process a whole stream.

        Args:
            frames: The frames in order, for example from `open_footage`. They are read ahead, on several threads.
            causal: Process one frame at a time with causal filters, as `process` does, not with the centered ones.

        Yields:
            One result for each frame, in order. The last result ends every open interaction.

        Raises:
            InputError: `frames` raised it or holds an invalid frame. All earlier frames' results are yielded first.
        """
        self.finish()
        read_errors: list[InputError] = []

        def read_valid_frames() -> Iterator[Frame]:
            """Turn a read error into a normal end of stream, so that every stage flushes."""
            try:
                yield from map(_validate_frame, frames)
            except InputError as error:
                read_errors.append(error)

        segmenter = InteractionSegmenter(discontinuity_reason=EndReason.END_OF_STREAM)
        results: Iterator[FrameResult]
        if causal:
            results = map(self._process_frame, read_valid_frames())
        else:
            unfiltered = self._process_batches(read_valid_frames())
            results = map(segmenter.update, apply_centered_filter(smooth_wrists(unfiltered), self._settings))
        finish = self.finish if causal else segmenter.finish
        yield from append_final_events(results, lambda: finish(EndReason.END_OF_STREAM))
        if read_errors:
            raise read_errors[0]

    def run_with_frames(self, frames: Iterable[Frame], *, causal: bool = False) -> Iterator[tuple[Frame, FrameResult]]:
        """Like `run`, but yield each result with its frame. Frames stay in memory until their results are ready."""
        pending: deque[Frame] = deque()

        def record_frames() -> Iterator[Frame]:
            for frame in frames:
                pending.append(frame)
                yield frame

        for result in self.run(record_frames(), causal=causal):
            yield pending.popleft(), result

    def _process_frame(self, frame: Frame) -> FrameResult:
        ((frame, tracked),) = self._tracking.update_batch(self._localisation.update_batch([frame]))
        return self._interaction.update(frame, tracked)

    def _process_batches(self, frames: Iterator[Frame]) -> Iterator[FrameResult]:
        policy = BATCH_POLICIES[self._settings.device]
        batches = policy.split_frames(self._localisation.look_ahead(frames))
        stages: Sequence[Stage] = (
            self._localisation.update_batch,
            self._tracking.update_batch,
            self._interaction.detect_contacts,
        )
        with closing(run_stages(batches, stages, policy.compute_cost)) as result_batches:
            for results in result_batches:
                yield from results


def _validate_frame(frame: Frame) -> Frame:
    """Return the frame with its calibration scaled to its image, or raise InputError."""
    image = frame.image
    if not isinstance(image, np.ndarray) or image.dtype != np.uint8 or image.shape[2:] != (3,) or not image.size:
        actual = f"{image.shape} {image.dtype}" if isinstance(image, np.ndarray) else type(image).__name__
        raise InputError(f"expected a (height, width, 3) uint8 BGR image, got {actual}")
    validate_image_size(*image.shape[:2])
    if not math.isfinite(frame.time_s):
        raise InputError(f"time_s must be a finite number of seconds, got {frame.time_s}")
    if frame.depth is not None:
        validate_depth(frame.depth, image.shape)
    if frame.camera_pose and not is_rigid_transform(frame.camera_pose.matrix):
        raise InputError("camera_pose.matrix must be a (4, 4) rigid transform of finite numbers")
    return replace(frame, camera=frame.camera.scale_to_image(image.shape)) if frame.camera else frame
