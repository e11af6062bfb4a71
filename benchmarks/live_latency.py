"""Publishes a clip as a raw camera stream, and measures the latency from publish() to each image's `hand_states`."""

import argparse
import itertools
import os
import threading
import time

import cv2
import numpy as np
import psutil
from hoi_msgs.msg import HandStateArray
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import Header

from hoi_perception.conversions.image_messages import get_stamp_ns
from hoi_perception.core.camera_model import create_pinhole_camera
from hoi_perception.io import open_footage
from hoi_perception.nodes.environment import get_perception_nodes, restrict_discovery_to_localhost
from hoi_perception.nodes.launcher import check_processes_running, launch_nodes
from hoi_perception.nodes.messages import camera_info_to_msg, image_to_msg, time_to_msg
from hoi_perception.nodes.session import ros_session, spinning

MAX_DISTINCT_FRAMES = 300
DISCOVERY_DELAY_S = 1.0
DRAIN_DELAY_S = 0.5


class LatencyProbe:
    def __init__(self, namespace: str, options: argparse.Namespace) -> None:
        width, height = options.size
        frames = itertools.islice(open_footage(options.clip), MAX_DISTINCT_FRAMES)
        self._images = [
            image_to_msg(Header(frame_id="camera"), cv2.resize(frame.image, options.size)) for frame in frames
        ]
        camera = None if options.uncalibrated else create_pinhole_camera(width / 2, height, width)
        self._camera_info = camera_info_to_msg(Header(), camera, (height, width))
        self._rate_hz = options.rate
        self._frame_count = round(options.seconds * options.rate)
        self._latencies_ms: list[float] = []
        self._hand_counts: list[int] = []
        self._memory_samples_mb: list[list[int]] = []
        self.node = Node("benchmark", namespace=namespace)
        reliability = ReliabilityPolicy.BEST_EFFORT if options.best_effort else ReliabilityPolicy.RELIABLE
        image_qos = QoSProfile(depth=5, reliability=reliability)
        self.image_publisher = self.node.create_publisher(Image, "image_raw", image_qos)
        self._info_publisher = self.node.create_publisher(CameraInfo, "camera_info", 5)
        self.node.create_subscription(HandStateArray, "hand_states", self._record_result, 10)

    def _record_result(self, message: HandStateArray) -> None:
        self._latencies_ms.append((time.time_ns() - get_stamp_ns(message)) / 1e6)
        self._hand_counts.append(len(message.hands))

    def publish_clip(self, node_pids: list[int], stop_event: threading.Event) -> None:
        start_s = time.monotonic()
        images = itertools.islice(itertools.cycle(self._images + self._images[::-1]), self._frame_count)
        for index, image in enumerate(images):
            if stop_event.wait(max(start_s + index / self._rate_hz - time.monotonic(), 0)):
                return
            image.header.stamp = time_to_msg(time.time_ns())
            self.image_publisher.publish(image)
            self._camera_info.header = image.header
            self._info_publisher.publish(self._camera_info)
            if index in (self._frame_count // 10, self._frame_count - 1):
                self._memory_samples_mb.append([psutil.Process(pid).memory_info().rss // 2**20 for pid in node_pids])

    def print_summary(self) -> None:
        processed_count = len(self._latencies_ms)
        print(
            f"processed {processed_count} of {self._frame_count} frames ({processed_count / self._frame_count:.1%}), "
            f"{np.mean(self._hand_counts):.1f} hands per frame"
        )
        median_ms, p95_ms, max_ms = np.percentile(self._latencies_ms, [50, 95, 100])
        print(f"latency: median {median_ms:.1f} ms, p95 {p95_ms:.1f} ms, maximum {max_ms:.1f} ms")
        first_ms, *_, last_ms = map(np.median, np.array_split(self._latencies_ms, 10))
        print(
            f"first and last tenth: median {first_ms:.1f} and {last_ms:.1f} ms, "
            f"resident MB {self._memory_samples_mb[0]} and {self._memory_samples_mb[-1]}"
        )


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clip")
    parser.add_argument("--seconds", type=float, default=30)
    parser.add_argument("--rate", type=float, default=30, help="in Hz")
    parser.add_argument("--size", type=int, nargs=2, default=(1280, 720), metavar=("WIDTH", "HEIGHT"))
    parser.add_argument("--composed", action="store_true", help="run all stages in one node")
    parser.add_argument("--best-effort", action="store_true", help="publish with best-effort reliability")
    parser.add_argument("--uncalibrated", action="store_true", help="publish no intrinsics, which omits the wrist pose")
    return parser.parse_args()


def main() -> None:
    options = parse_options()
    restrict_discovery_to_localhost()
    namespace = f"/benchmark_{os.getpid()}"
    with (
        ros_session([]) as stop_event,
        launch_nodes(get_perception_nodes(composed=options.composed), namespace, ["--log-level", "warn"]) as processes,
    ):
        probe = LatencyProbe(namespace, options)
        with spinning(probe.node):
            while probe.image_publisher.get_subscription_count() < len(processes) and not stop_event.wait(0.1):
                check_processes_running(processes)
            stop_event.wait(DISCOVERY_DELAY_S)
            probe.publish_clip([process.pid for process in processes.values()], stop_event)
            if stop_event.wait(DRAIN_DELAY_S):
                return
    probe.print_summary()


if __name__ == "__main__":
    main()
