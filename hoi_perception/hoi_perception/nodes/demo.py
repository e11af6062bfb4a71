"""Plays a frame source through the three node processes, and records their overlay and events."""

import os
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
from hoi_msgs.msg import InteractionEvent
from rclpy.node import Node
from rclpy.time import Time
from sensor_msgs.msg import Image

from hoi_perception.conversions.image_messages import get_stamp_ns
from hoi_perception.core.array_types import Array
from hoi_perception.errors import NodeError
from hoi_perception.hands import Frame
from hoi_perception.io.sources.source import FrameSource
from hoi_perception.io.writers.video import open_video_writer
from hoi_perception.nodes.environment import get_perception_nodes, restrict_discovery_to_localhost
from hoi_perception.nodes.image_bridge import decode_image
from hoi_perception.nodes.launcher import Processes, check_processes_running, launch_nodes
from hoi_perception.nodes.player import Player
from hoi_perception.nodes.qos import EVENT_QUEUE_DEPTH
from hoi_perception.nodes.session import ros_session, spinning
from hoi_perception.system.staging import remove_abandoned_outputs

STARTUP_TIMEOUT_S = 60.0
SETTLE_TIME_S = 0.5
OVERLAY_TIMEOUT_S = 5.0  # after it, the frame counts as lost
OVERLAY_QUEUE_DEPTH = 10
MAX_SIDE_PX = 1280  # larger raw frames would overrun the shared memory between the processes


@dataclass(frozen=True)
class DemoResult:
    published_count: int
    processed_count: int


class _OverlayRecorder:
    """Writes overlays on the executor's thread. A write error stops the demo and is kept for the main thread."""

    def __init__(self, write_image: Callable[[Array, float], None], stop_event: threading.Event) -> None:
        self._write_image = write_image
        self._stop_event = stop_event
        self._has_overlay = threading.Event()
        self.frame_count = 0
        self.error: Exception | None = None

    def record_overlay(self, message: Image) -> None:
        if self.error:
            return
        try:
            self._write_image(decode_image(message), get_stamp_ns(message) / 1e9)
            self.frame_count += 1
        except Exception as error:
            self.error = error
            self._stop_event.set()
        self._has_overlay.set()

    def pace_frames(self, frames: Iterator[Frame], processes: Processes) -> Iterator[Frame]:
        """Yield each frame when the previous one's overlay has arrived, because a busy node drops frames."""
        for frame in frames:
            self._has_overlay.clear()
            yield frame
            if not self._has_overlay.wait(OVERLAY_TIMEOUT_S) and not self._stop_event.is_set():
                check_processes_running(processes)


def _limit_frame_size(frame: Frame) -> Frame:
    scale = MAX_SIDE_PX / max(frame.image.shape)
    if scale >= 1:
        return frame
    image = cv2.resize(frame.image, None, fx=scale, fy=scale)
    return replace(frame, image=image, camera=None)  # the overlay needs no calibration


def _wait_for_nodes(player: Player, processes: Processes, stop_event: threading.Event) -> None:
    deadline_s = time.monotonic() + STARTUP_TIMEOUT_S
    while player.subscriber_count < len(processes) and not stop_event.wait(0.1):
        check_processes_running(processes)
        if time.monotonic() > deadline_s:
            raise NodeError(f"the nodes were not discovered within {STARTUP_TIMEOUT_S:.0f} s")
    stop_event.wait(SETTLE_TIME_S)


def run_demo(source: FrameSource, output_path: Path, report_event: Callable[[str], None]) -> DemoResult:
    """Write the overlay video to `output_path`, and pass a line of text for each event to `report_event`."""
    restrict_discovery_to_localhost()
    namespace = f"/demo_{os.getpid()}"
    output_path.parent.mkdir(parents=True, exist_ok=True)
    remove_abandoned_outputs(output_path.parent)
    with (
        ros_session([]) as stop_event,
        open_video_writer(output_path, source.fps, source.sample_aspect_ratio) as write_image,
    ):
        node = Node("hoi_demo", namespace=namespace)
        player = Player(node, stop_event)
        recorder = _OverlayRecorder(write_image, stop_event)

        def receive_event(event: InteractionEvent) -> None:
            time_s = (Time.from_msg(event.end).nanoseconds - player.first_stamp_ns) / 1e9
            reason = f" ({event.reason})" if event.reason else ""
            report_event(f"{time_s:6.2f} s  {event.kind:5}  {event.side} hand{reason}")

        node.create_subscription(Image, "overlay", recorder.record_overlay, OVERLAY_QUEUE_DEPTH)
        node.create_subscription(InteractionEvent, "interaction_events", receive_event, EVENT_QUEUE_DEPTH)
        nodes = get_perception_nodes(composed=False)
        with spinning(node), launch_nodes(nodes, namespace, ["--log-level", "warn"]) as processes:
            _wait_for_nodes(player, processes, stop_event)
            frames: Iterator[Frame] = map(_limit_frame_size, source)
            if not source.is_live:
                frames = recorder.pace_frames(frames, processes)
            published_count = player.play_source(replace(source, frames=frames))
            if not stop_event.wait(SETTLE_TIME_S):
                check_processes_running(processes)
        if recorder.error:
            raise recorder.error
        if not recorder.frame_count:
            raise NodeError(f"the nodes processed none of {published_count} frames")
    return DemoResult(published_count=published_count, processed_count=recorder.frame_count)
