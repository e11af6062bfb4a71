"""Reads a camera's frames from a ROS 1 or ROS 2 bag, without ROS."""

import itertools
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from hoi_perception.conversions.bit_depth import BitDepthScaler
from hoi_perception.conversions.image_messages import (
    decode_image_message,
    get_frame_id,
    get_image_encoding,
    get_stamp_ns,
    is_depth_image,
)
from hoi_perception.conversions.video_messages import DecodedVideoFrame, VideoMessageDecoder, is_video_message
from hoi_perception.core.array_types import Image
from hoi_perception.core.camera_model import Camera
from hoi_perception.errors import CorruptInputError, InputError
from hoi_perception.hands import Frame
from hoi_perception.io.calibration import create_camera_from_info, is_calibrated
from hoi_perception.io.sources.bag_storage.base import CAMERA_INFO_TYPE, IMAGE_TYPES
from hoi_perception.io.sources.camera_poses import attach_camera_poses
from hoi_perception.io.sources.frame_source import FrameSource
from hoi_perception.io.sources.rosbag_clock import BagClock, MessageTimes
from hoi_perception.io.sources.rosbag_depth import BagDepthReader
from hoi_perception.io.sources.rosbag_messages import BagMessageReader, deserialize_message
from hoi_perception.io.sources.rosbag_poses import BagPoseReader
from hoi_perception.io.sources.rosbag_topics import select_camera_info_topic, select_image_topic

CLOCK_SAMPLE_COUNT = 6  # frames from which the frame rate is estimated
MAX_REORDERED_PACKETS = 1000  # a decoder never returns a frame of an older packet


@dataclass(frozen=True)
class _PendingFrame:
    """A frame whose pixels are converted only if it lies in the requested time range."""

    index: int
    times: MessageTimes
    frame_id: str
    camera_info: Any
    decode_image: Callable[[], Image]


class _BagCameraReader:
    def __init__(self, bag: BagMessageReader, requested_topic: str | None) -> None:
        self._bag = bag
        self.warnings = self._bag.warnings
        self.read_errors: list[str] = []
        if not (image_topics := self._bag.list_topics(IMAGE_TYPES)):
            deque(self._bag.read_messages((), self.read_errors))
            self._raise_read_errors()
        self._image_topic = select_image_topic(image_topics, requested_topic, self._is_depth_topic)
        self._info_topic = select_camera_info_topic(self._bag.list_topics([CAMERA_INFO_TYPE]), self._image_topic)
        # The first CameraInfo may be recorded after the first images.
        self._camera_info = self._bag.read_first_message(self._info_topic) if self._info_topic else None
        other_topics = sorted(image_topics - {self._image_topic})
        self._depth_reader = BagDepthReader(bag, list(filter(self._is_depth_topic, other_topics)))
        self._has_calibration_warning = False
        self._scaler = BitDepthScaler()
        self._video_decoder = VideoMessageDecoder()
        self._video_packets: dict[int, tuple[int, int]] = {}  # the frame index and recorded_ns of each
        self._video_packet_indices = itertools.count()
        self._has_video_frame = False

        self._pending_frames = self._read_pending_frames()
        self._first_frames = deque(itertools.islice(self._pending_frames, CLOCK_SAMPLE_COUNT))
        if not self._first_frames:
            self._raise_read_errors()
            raise InputError(f"{self._image_topic} has no keyframe, so none of its packets can be decoded")
        self.clock = BagClock([frame.times for frame in self._first_frames])

    @property
    def frame_count(self) -> int:
        counts = self._bag.message_counts
        return sum(count for connection, count in counts.items() if connection.topic == self._image_topic)

    def read_frames(self, start_s: float) -> Iterator[Frame]:
        while frame := self._first_frames.popleft() if self._first_frames else next(self._pending_frames, None):
            time_s = self.clock.advance_time(frame.times)
            if time_s < start_s:
                continue
            try:
                image = frame.decode_image()
            except InputError as error:
                self.read_errors.append(f"skipped message {frame.index} on {self._image_topic}: {error}")
                continue
            color_frame = Frame(
                index=frame.index,
                time_s=time_s,
                image=image,
                camera=self._create_camera(frame.camera_info, image),
                stamp_ns=frame.times.stamp_ns or frame.times.recorded_ns,
                frame_id=frame.frame_id,
            )
            yield replace(color_frame, depth=self._depth_reader.read_depth(color_frame))

    def _raise_read_errors(self) -> None:
        if self.read_errors:
            raise CorruptInputError(f"no image is readable; {self.read_errors[0]}")

    def _is_depth_topic(self, topic: str) -> bool:
        if (message := self._bag.read_first_message(topic)) is None:
            return False
        return is_depth_image(message) or ("mono16" in get_image_encoding(message) and "depth" in topic.lower())

    def _create_camera(self, camera_info: Any, image: Image) -> Camera | None:
        if camera_info is None or not is_calibrated(camera_info):
            return None
        try:
            return create_camera_from_info(camera_info, self._image_topic).scale_to_image(image.shape)
        except InputError as error:
            if not self._has_calibration_warning:
                self.warnings.append(f"no wrist poses where {self._info_topic} does not fit: {error}")
                self._has_calibration_warning = True
            return None

    def _read_pending_frames(self) -> Iterator[_PendingFrame]:
        topics = [topic for topic in (self._image_topic, self._info_topic) if topic]
        message_counters = {topic: itertools.count() for topic in topics}
        for serialized in self._bag.read_messages(topics, self.read_errors):
            topic = serialized.connection.topic
            index = next(message_counters[topic])
            try:
                message = deserialize_message(serialized)
                if topic == self._info_topic:
                    self._camera_info = message
                elif is_video_message(message):
                    self._video_packets[next(self._video_packet_indices)] = (index, serialized.recorded_ns)
                    yield from map(self._wrap_video_frame, self._video_decoder.decode_message(message))
                else:
                    yield _PendingFrame(
                        index=index,
                        times=MessageTimes(get_stamp_ns(message), serialized.recorded_ns),
                        frame_id=get_frame_id(message),
                        camera_info=self._camera_info,
                        decode_image=partial(decode_image_message, message, scaler=self._scaler),
                    )
            except InputError as error:
                self.read_errors.append(f"skipped message {index} on {topic}: {error}")
        yield from map(self._wrap_video_frame, self._video_decoder.flush_frames())

    def _wrap_video_frame(self, frame: DecodedVideoFrame) -> _PendingFrame:
        index, recorded_ns = self._video_packets[frame.packet_index]
        self._video_packets.pop(frame.packet_index - MAX_REORDERED_PACKETS, None)
        if not self._has_video_frame and index:
            self.warnings.append(f"skipped {index} message(s) before the first keyframe on {self._image_topic}")
        self._has_video_frame = True
        return _PendingFrame(
            index=index,
            times=MessageTimes(frame.stamp_ns, recorded_ns),
            frame_id=frame.frame_id,
            camera_info=self._camera_info,
            decode_image=frame.convert_to_bgr,
        )


def open_bag(paths: list[Path], topic: str | None, start_s: float, fixed_frame: str) -> FrameSource:
    """Open a bag directory, or the consecutive files of one recording."""
    bag = BagMessageReader(paths)
    reader = _BagCameraReader(bag, topic)
    frames = reader.read_frames(start_s)
    if fixed_frame:
        frames = attach_camera_poses(frames, BagPoseReader(bag, fixed_frame).lookup_pose, bag.warnings.append)
    return FrameSource(
        frames=frames,
        fps=reader.clock.fps,
        frame_count=reader.frame_count,
        warnings=reader.warnings,
        read_errors=reader.read_errors,
    )
