"""The cube_pose node, which publishes each camera's pose in the cube frame."""

import threading
import time
from pathlib import Path

from hoi_msgs.msg import CameraPose, CameraPoseArray
from rclpy.node import Node
from std_msgs.msg import Header

from hoi_capture.cube.marker_set import read_marker_set
from hoi_capture.cube.tracker import CalibratedImage, CubePose, CubeTracker, PoseFailure
from hoi_capture.nodes.camera_synchronizer import CameraSynchronizer, FaultKind
from hoi_capture.nodes.parameters import declare_rig_parameters
from hoi_capture.nodes.pose_messages import camera_pose_to_msg
from hoi_capture.nodes.rig_camera import create_rig_cameras
from hoi_capture.nodes.tf_broadcaster import ImageFrame, RigTfBroadcaster
from hoi_capture.settings import CUBE_POSE_NODE, DEFAULT_NAMESPACE
from hoi_perception.conversions.image_messages import get_stamp_ns
from hoi_perception.conversions.result_messages import time_to_msg
from hoi_perception.errors import InputError
from hoi_perception.nodes.diagnostics import DiagnosticReport, publish_diagnostics
from hoi_perception.nodes.image_bridge import ImageMessage
from hoi_perception.nodes.messages import ROS_TYPES
from hoi_perception.nodes.qos import RESULT_QUEUE_DEPTH
from hoi_perception.nodes.session import spinning
from hoi_perception.nodes.worker import LatestOnlyWorker


class CubePoseNode:
    def __init__(self) -> None:
        node = Node(CUBE_POSE_NODE, namespace=DEFAULT_NAMESPACE)
        parameters = declare_rig_parameters(node)
        self._node = node
        self._tracker = CubeTracker(read_marker_set(Path(parameters.rig.cube).expanduser()))
        self._worker = LatestOnlyWorker[dict[str, ImageMessage]](node)
        self._cameras = create_rig_cameras(node, parameters, self._receive_image)
        self._synchronizer = CameraSynchronizer(
            list(self._cameras), parameters.rig.slop_s, host_clock_offset_s=time.time() - time.monotonic()
        )
        self._latest_poses: dict[str, CubePose] = {}
        self._input_errors: dict[str, str] = {}  # by camera name, for the latest image set
        self._array_publisher = node.create_publisher(CameraPoseArray, "camera_poses", RESULT_QUEUE_DEPTH)
        self._pose_publishers = {
            name: node.create_publisher(CameraPose, f"{name}/pose", RESULT_QUEUE_DEPTH) for name in self._cameras
        }
        self._tf_broadcaster = RigTfBroadcaster(node)
        publish_diagnostics(node, self._get_diagnostics)

    def run(self, stop_event: threading.Event) -> None:
        with spinning(self._node):
            self._worker.run(stop_event, self._process_image_set, lambda: None)
        self._node.destroy_node()

    def _receive_image(self, camera_name: str, message: ImageMessage) -> None:
        if messages := self._synchronizer.add_image(camera_name, message, time.monotonic()):
            self._worker.submit_input(messages)

    def _decode_images(self, messages: dict[str, ImageMessage]) -> dict[str, CalibratedImage]:
        """Record the error of each camera that is omitted from the result, and log it when it changes."""
        images = {}
        input_errors = {}
        for name, message in messages.items():
            try:
                images[name] = self._cameras[name].decode_image(message)
            except InputError as error:
                input_errors[name] = str(error)
                if self._input_errors.get(name) != input_errors[name]:
                    self._node.get_logger().error(f"no pose for {name}: {error}")
        self._input_errors = input_errors
        return images

    def _process_image_set(self, messages: dict[str, ImageMessage]) -> None:
        earliest_stamp_ns = min(map(get_stamp_ns, messages.values()))
        images = self._decode_images(messages)
        poses = self._tracker.process_images(images, earliest_stamp_ns / 1e9)
        poses |= {name: CubePose(failure_reason=error) for name, error in self._input_errors.items()}
        self._latest_poses = poses
        cube_frame = self._tf_broadcaster.cube_frame
        pose_messages = [
            camera_pose_to_msg(Header(stamp=message.header.stamp, frame_id=cube_frame), name, poses[name])
            for name, message in messages.items()
        ]
        header = Header(stamp=time_to_msg(ROS_TYPES, earliest_stamp_ns), frame_id=cube_frame)
        self._array_publisher.publish(CameraPoseArray(header=header, cameras=pose_messages))
        for pose_message in pose_messages:
            self._pose_publishers[pose_message.camera].publish(pose_message)
        image_frames = {
            name: ImageFrame(messages[name].header.frame_id.lstrip("/"), image.camera.pose_in_frame)
            for name, image in images.items()
        }
        self._tf_broadcaster.publish_transforms(pose_messages, image_frames)

    def _get_diagnostics(self) -> dict[str, DiagnosticReport]:
        faults = self._synchronizer.get_faults(time.monotonic())
        reports = {}
        for name, camera in self._cameras.items():
            pose = self._latest_poses.get(name, CubePose(failure_reason="no pose yet"))
            if fault := faults.get(name):
                detail = camera.subscription.no_data_reason if fault.kind is FaultKind.SILENT else fault.detail
                reports[name] = DiagnosticReport("ERROR", f"{name}: {fault.kind}: {detail}")
            elif name in self._input_errors or pose.failure_reason is PoseFailure.WRONG_DEFINITION:
                reports[name] = DiagnosticReport("ERROR", f"{name}: {pose.failure_reason}")
            elif pose.residual_px is None:
                reports[name] = DiagnosticReport("WARN", f"{name}: {pose.failure_reason}")
            else:
                reports[name] = DiagnosticReport(
                    "OK", f"{name} has a pose", {"residual_px": round(pose.residual_px, 2)}
                )
        return reports
