"""A node that feeds camera images to a stage."""

import itertools
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, replace

from rclpy.node import Node
from std_msgs.msg import Header

from hoi_perception.conversions.bit_depth import BitDepthScaler
from hoi_perception.conversions.image_messages import get_stamp_ns
from hoi_perception.conversions.result_messages import Message
from hoi_perception.conversions.ros_names import DEFAULT_NAMESPACE
from hoi_perception.core.timing import is_out_of_order
from hoi_perception.hands import Frame
from hoi_perception.nodes.diagnostics import DiagnosticReport, publish_diagnostics
from hoi_perception.nodes.enable_service import EnableService
from hoi_perception.nodes.health import HealthMonitor
from hoi_perception.nodes.image_bridge import ImageMessage, decode_image
from hoi_perception.nodes.parameters import check_parameter_names, declare_settings
from hoi_perception.nodes.qos import RESULT_QUEUE_DEPTH
from hoi_perception.nodes.sensor_settings import SensorSettings
from hoi_perception.nodes.session import spinning
from hoi_perception.nodes.stages.base import Stage
from hoi_perception.nodes.subscriptions import CameraSubscription
from hoi_perception.nodes.synchronizer import TimestampSynchronizer
from hoi_perception.nodes.transport_settings import TransportSettings
from hoi_perception.nodes.watchdog import SHUTDOWN, Pause, Watchdog
from hoi_perception.nodes.worker import LatestOnlyWorker
from hoi_perception.settings import Settings

ZERO_STAMP_ERROR = "the camera's stamps are zero, so separate nodes cannot match its images; use the composed node"
IMAGE_INPUT_INDEX = 0
UPSTREAM_INPUT_INDEX = 1


@dataclass(frozen=True)
class _ReceivedImage:
    image: ImageMessage
    arrival_s: float
    upstream_message: Message | None = None

    @property
    def header(self) -> Header:
        """For the synchronizer."""
        return self.image.header


class PerceptionNode[Input, Output]:
    """Callbacks run on the executor's thread; the stage runs only on the thread that calls `run`."""

    def __init__(self, name: str, create_stage: Callable[[Node, Settings], Stage[Input, Output]]) -> None:
        node = Node(name, namespace=DEFAULT_NAMESPACE)
        settings = declare_settings(node, Settings)
        transport = declare_settings(node, TransportSettings).image_transport
        declare_settings(node, SensorSettings)  # all nodes share one parameter file
        check_parameter_names(node)
        self._node = node
        self._stage = create_stage(node, settings)
        upstream = self._stage.upstream
        self._synchronizer = TimestampSynchronizer()
        self._worker = LatestOnlyWorker[_ReceivedImage](node)
        self._enable_service = EnableService(node, is_server=upstream is None)
        self._watchdog = Watchdog()
        self._scaler = BitDepthScaler()
        self._frame_indices = itertools.count()
        self._origin_ns = 0
        self._last_stamp_ns = 0
        camera = CameraSubscription(node, self._receive_image, transport=transport)
        self._health = HealthMonitor(camera, self._worker, upstream)
        publish_diagnostics(node, self._get_diagnostics)
        if upstream:
            node.create_subscription(upstream.message_type, upstream.name, self._receive_upstream, RESULT_QUEUE_DEPTH)

    def run(self, stop_event: threading.Event) -> None:
        with spinning(self._node):
            try:
                self._worker.run(stop_event, self._process_image, self._check_timeouts)
            finally:
                self._report_pause(SHUTDOWN)
        self._node.destroy_node()

    def _receive_image(self, image: ImageMessage) -> None:
        received = _ReceivedImage(image, arrival_s=time.monotonic())
        self._watchdog.record_arrival(received.arrival_s)
        self._health.received_count += 1
        if not self._stage.upstream:
            self._submit_image(received, upstream_message=None)
        elif not get_stamp_ns(image):
            self._worker.record_failure(ZERO_STAMP_ERROR)
        elif match := self._synchronizer.add_message(IMAGE_INPUT_INDEX, received):
            self._submit_image(*match)

    def _receive_upstream(self, message: Message) -> None:
        if match := self._synchronizer.add_message(UPSTREAM_INPUT_INDEX, message):
            self._submit_image(*match)

    def _submit_image(self, received: _ReceivedImage, upstream_message: Message | None) -> None:
        if self._enable_service.enabled:
            self._worker.submit_input(replace(received, upstream_message=upstream_message))

    def _process_image(self, received: _ReceivedImage) -> None:
        if not self._enable_service.enabled:  # it was queued before the service call, and would publish "ok" after it
            return
        stamp_ns = get_stamp_ns(received.image) or round(received.arrival_s * 1e9)
        if is_out_of_order((stamp_ns - self._last_stamp_ns) / 1e9):
            self._health.late_count += 1
            return
        self._origin_ns = self._origin_ns or stamp_ns  # as a float, the absolute stamp would lose its nanoseconds
        frame = Frame(
            index=next(self._frame_indices),
            time_s=(stamp_ns - self._origin_ns) / 1e9,
            image=decode_image(received.image, self._scaler),
            arrival_s=received.arrival_s,
        )
        self._last_stamp_ns = stamp_ns
        self._stage.process_frame(received.header, self._stage.create_input(frame, received.upstream_message))
        now_s = time.monotonic()
        self._watchdog.record_processed(now_s)
        self._health.record_processed(latency_s=now_s - received.arrival_s)

    def _check_timeouts(self) -> None:
        if pause := self._watchdog.check_timeouts(time.monotonic(), enabled=self._enable_service.enabled):
            self._report_pause(pause)

    def _report_pause(self, pause: Pause) -> None:
        if pause.end_reason:
            self._last_stamp_ns = 0
        self._stage.report_pause(pause.state, pause.end_reason)

    def _get_diagnostics(self) -> dict[str, DiagnosticReport]:
        report = self._health.create_report(self._stage.get_diagnostic_values(), enabled=self._enable_service.enabled)
        return {"": report}
