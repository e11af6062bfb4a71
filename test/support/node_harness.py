"""Runs the perception nodes in their own processes, and records everything that they publish."""

import array
import itertools
import math
import os
import signal
import subprocess
import sys
import tempfile
from collections import defaultdict
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import psutil
import pytest
from diagnostic_msgs.msg import DiagnosticArray
from hoi_msgs import msg
from rclpy.node import Node
from sensor_msgs.msg import CompressedImage, Image
from std_msgs.msg import Header
from std_srvs.srv import SetBool
from tf2_msgs.msg import TFMessage
from visualization_msgs.msg import MarkerArray

from hoi_perception.nodes.messages import image_to_msg, time_to_msg
from hoi_perception.nodes.session import spinning
from support.cli import HOI_EXECUTABLE, REPOSITORY_ROOT
from support.waiting import wait_until

EPOCH_NS = 1_700_000_000_123_456_789
FRAME_PERIOD_NS = 33_333_333
WARM_UP_FRAME_ID = "warm-up"
# These carry their image's header.
IMAGE_STAMPED_TOPICS = {
    "hand_regions": msg.HandRegionArray,
    "hand_poses": msg.HandPoseArray,
    "hand_states": msg.HandStateArray,
    "left/hand_state": msg.HandState,
    "right/hand_state": msg.HandState,
    "interaction_events": msg.InteractionEvent,
    "hand_heatmap": Image,
    "grasp_response": Image,
    "overlay": Image,
}
OTHER_TOPICS = {
    "/diagnostics": DiagnosticArray,
    "/tf": TFMessage,
    "hand_markers": MarkerArray,
    "camera_status": msg.CameraStatus,
}
NAMESPACES = (f"/test_{number}" for number in itertools.count())
both_modes = pytest.mark.parametrize("composed", [False, True], ids=["separate", "composed"])


def make_header(index, frame_id="eye"):
    return Header(stamp=time_to_msg(EPOCH_NS + index * FRAME_PERIOD_NS), frame_id=frame_id)


def make_jpeg_message(header, image):
    data = array.array("B", cv2.imencode(".jpg", image)[1].tobytes())
    return CompressedImage(header=header, format="jpeg", data=data)


def shift_image(image, index):
    """Imitate head motion, so that a repeated image is not a frozen camera."""
    return np.roll(image, (round(6 * math.cos(index / 3)), round(8 * math.sin(index / 3))), axis=(0, 1))


class NodeHarness:
    """`build_command(namespace)` replaces `hoi live`; `parameters` replace config/perception.yaml."""

    def __init__(self, stack, composed=True, parameters=None, build_command=None, environment=None):
        self.namespace = next(NAMESPACES)
        self.detector_name = "hoi_composed" if composed else "hoi_detector"
        self.messages = defaultdict(list)
        self._stack = stack
        self._directory = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        self._environment = (environment or os.environ) | {"ROS_HOME": str(self._directory)}
        self._log_path = self._directory / "log.txt"
        self._connected_topics = {"interaction_events"}
        params_file = REPOSITORY_ROOT / "config/perception.yaml"
        if parameters:
            params_file = self._directory / "parameters.yaml"
            params_file.write_text(f"/**: {{ros__parameters: {parameters}}}")
        command = [HOI_EXECUTABLE, "live", "--namespace", self.namespace, "--params", params_file]
        if composed:
            command.append("--composed")
        self.process = self.start_process(build_command(self.namespace) if build_command else command)
        self.node = Node("listener", namespace=self.namespace)
        stack.callback(self.node.destroy_node)
        for topic, message_type in (IMAGE_STAMPED_TOPICS | OTHER_TOPICS).items():
            self.node.create_subscription(message_type, topic, partial(self._record_message, topic), 200)
        self._enable_client = self.node.create_client(SetBool, "enable")
        stack.enter_context(spinning(self.node))

    def start_process(self, command):
        """Start a process that writes to the shared log and is stopped at teardown."""
        with self._log_path.open("a") as log:
            process = subprocess.Popen(command, stdout=log, stderr=log, env=self._environment)
        self._stack.callback(stop_process, process)
        return process

    def read_log(self):
        return self._log_path.read_text()

    def find_node_process(self, name):
        (process,) = (child for child in psutil.Process(self.process.pid).children() if name in child.cmdline())
        return process

    def _record_message(self, topic, message):
        if topic in IMAGE_STAMPED_TOPICS and message.header.frame_id == WARM_UP_FRAME_ID:
            self._connected_topics.add(topic)
        else:
            self.messages[topic].append(message)

    def connect_camera(self, topic="image_raw", message_type=Image, qos=5):
        """Return a publisher whose blank frames have produced output on every topic, so discovery is complete."""
        publisher = self.node.create_publisher(message_type, topic, qos)
        create_message = image_to_msg if message_type is Image else make_jpeg_message
        indices = itertools.count(-100_000)

        def publish_blank_frame():
            header = make_header(next(indices), WARM_UP_FRAME_ID)
            publisher.publish(create_message(header, np.zeros((90, 160, 3), np.uint8)))
            return self._connected_topics == set(IMAGE_STAMPED_TOPICS)

        wait_until(publish_blank_frame, "output on every topic")
        return publisher

    def publish_and_wait(self, publisher, message):
        """Publish one image and return its hand_states, so that no result depends on the machine's speed."""
        states = self.messages["hand_states"]
        previous_count = len(states)
        publisher.publish(message)
        wait_until(lambda: len(states) > previous_count, "hand_states", 20)
        return states[-1]

    def call_enable(self, *, enabled):
        assert self._enable_client.wait_for_service(30)
        assert self._enable_client.call(SetBool.Request(data=enabled)).success

    def _get_diagnostic_status(self, node_name):
        name = f"{self.namespace}/{node_name or self.detector_name}"
        statuses = [status for array in self.messages["/diagnostics"] for status in array.status if status.name == name]
        return statuses[-1] if statuses else None

    def get_diagnostic_message(self, node_name=None):
        status = self._get_diagnostic_status(node_name)
        return status.message if status else ""

    def get_diagnostic_values(self, node_name=None):
        status = self._get_diagnostic_status(node_name)
        return {pair.key: pair.value for pair in status.values} if status else {}

    def get_camera_state(self):
        statuses = self.messages["camera_status"]
        return statuses[-1].state if statuses else None

    def wait_for_events(self, count):
        events = self.messages["interaction_events"]
        wait_until(lambda: len(events) >= count, f"{count} events")
        return events


class FramePublisher:
    """Publishes one scene at about 30 Hz. Tests replace `create_message(index)` to imitate a faulty camera."""

    def __init__(self, harness, image, publisher=None):
        self.image = image
        self.publisher = publisher or harness.connect_camera()
        self._events = harness.messages["interaction_events"]
        self.last_index = -1

    def create_message(self, index):
        return image_to_msg(make_header(index), shift_image(self.image, index))

    def publish_until(self, condition, description):
        def publish_frame():
            self.last_index += 1
            self.publisher.publish(self.create_message(self.last_index))
            return condition()

        wait_until(publish_frame, description, 60, 0.03)

    def publish_until_events(self, count):
        self.publish_until(lambda: len(self._events) >= count, f"{count} events")
        return self._events


def stop_process(process):
    """Send SIGINT and return the exit status."""
    process.send_signal(signal.SIGCONT)
    process.send_signal(signal.SIGINT)
    return process.wait(timeout=30)


def build_node_command(name, namespace, *ros_arguments):
    module = "hoi_perception.nodes.main"
    return [sys.executable, "-P", "-m", module, name, "--ros-args", "-r", f"__ns:={namespace}", *ros_arguments]
