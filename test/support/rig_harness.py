"""The rig's nodes, started by hoi-capture live, with simulated cameras and a subscriber to their outputs."""

import signal
import subprocess
import threading
import time
from collections import defaultdict

from diagnostic_msgs.msg import DiagnosticArray
from hoi_msgs.msg import CameraPose, CaptureSample
from rclpy.node import Node
from rclpy.time import Time
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import Header
from tf2_msgs.msg import TFMessage

from hoi_perception.conversions.image_messages import get_stamp_ns
from hoi_perception.nodes.messages import camera_info_to_msg, image_to_msg
from hoi_perception.nodes.session import spinning
from support.cli import HOI_EXECUTABLE, REPOSITORY_ROOT
from support.rig_scene import CAMERA, IMAGE_SIZE, MARKER_SET, POSES
from support.waiting import wait_until

CAPTURE_EXECUTABLE = f"{HOI_EXECUTABLE}-capture"
OUTPUT_TOPICS = {"cam1/pose": CameraPose, "samples": CaptureSample, "/tf": TFMessage, "/diagnostics": DiagnosticArray}
FRAME_INTERVAL_S = 0.1


class RigHarness:
    def __init__(self, stack, working_directory):
        (working_directory / "cube.json").write_text(MARKER_SET.to_json())
        command = [CAPTURE_EXECUTABLE, "live", "--params", REPOSITORY_ROOT / "config/capture.yaml"]
        self.process = subprocess.Popen(command, cwd=working_directory, stderr=subprocess.PIPE, text=True)
        stack.callback(self.stop_nodes)
        self.node = Node("cameras", namespace="/rig")
        stack.callback(self.node.destroy_node)
        self.messages = defaultdict(list)
        self.cameras = dict.fromkeys(POSES, CAMERA)
        self.clock_offsets_s = {"cam0": 0, "cam1": 0.011, "cam2": 0.019}
        self._images = {}
        for topic, message_type in OUTPUT_TOPICS.items():
            self.node.create_subscription(message_type, topic, self.messages[topic].append, 50)
        stack.enter_context(spinning(self.node))
        stop_event = threading.Event()
        thread = threading.Thread(target=self._publish_images, args=(stop_event,))
        thread.start()
        stack.callback(thread.join)
        stack.callback(stop_event.set)

    def _publish_images(self, stop_event):
        image_publishers = {name: self.node.create_publisher(Image, f"{name}/image_raw", 3) for name in POSES}
        info_publishers = {name: self.node.create_publisher(CameraInfo, f"{name}/camera_info", 3) for name in POSES}
        while not stop_event.wait(FRAME_INTERVAL_S):
            now_s = time.time()
            for name, image in self._images.items():
                stamp = Time(seconds=now_s + self.clock_offsets_s[name]).to_msg()
                header = Header(stamp=stamp, frame_id=f"{name}_optical")
                info_publishers[name].publish(camera_info_to_msg(header, self.cameras[name], IMAGE_SIZE))
                image_publishers[name].publish(image_to_msg(header, image))

    def publish_and_wait(self, renderings):
        """Publish these renderings from now on, and wait for nine valid poses of cam1."""
        self._images = {name: rendering.image for name, rendering in renderings.items()}
        start_ns = time.time_ns()
        poses = self.messages["cam1/pose"]
        wait_until(lambda: sum(pose.valid and get_stamp_ns(pose) > start_ns for pose in poses) > 8, "poses")

    def get_diagnostic_message(self, camera_name):
        statuses = [status for array in self.messages["/diagnostics"] for status in array.status]
        return next((status.message for status in reversed(statuses) if status.hardware_id == camera_name), "")

    def get_latest_transforms(self):
        """Return the transforms of the latest /tf message by child frame."""
        return {transform.child_frame_id: transform for transform in self.messages["/tf"][-1].transforms}

    def stop_nodes(self):
        """Return the nodes' standard error."""
        self.process.send_signal(signal.SIGINT)
        _, error_output = self.process.communicate(timeout=30)
        return error_output
