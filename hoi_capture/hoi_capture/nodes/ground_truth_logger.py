"""The ground_truth_logger node, which captures, labels and stores a sample on request."""

import threading
import time
from collections import deque
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from hoi_msgs.msg import CameraPose, CameraPoseArray, CaptureSample
from rclpy.node import Node
from std_msgs.msg import Header
from std_srvs.srv import Trigger

from hoi_capture.cube.marker_set import read_marker_set
from hoi_capture.errors import SampleRejectedError
from hoi_capture.labels.labeler import Labeler
from hoi_capture.labels.storage import add_sample
from hoi_capture.labels.triangulation import MIN_VIEW_COUNT
from hoi_capture.labels.types import CapturePair, MultiViewFrame, View
from hoi_capture.nodes.parameters import declare_rig_parameters
from hoi_capture.nodes.pose_messages import msg_to_pose
from hoi_capture.nodes.rig_camera import create_rig_cameras
from hoi_capture.settings import (
    BARE_SERVICE,
    DEFAULT_NAMESPACE,
    LOGGER_NODE,
    WITH_OBJECT_SERVICE,
)
from hoi_perception.conversions.image_messages import get_stamp_ns
from hoi_perception.conversions.result_messages import points_to_msg
from hoi_perception.errors import InputError, format_error
from hoi_perception.nodes.image_bridge import ImageMessage
from hoi_perception.nodes.messages import ROS_TYPES
from hoi_perception.nodes.qos import EVENT_QUEUE_DEPTH, RESULT_QUEUE_DEPTH
from hoi_perception.nodes.session import spinning

BUFFER_LENGTH = 12  # images per camera; a pose arrives later than its image
MAX_POSE_AGE_S = 0.5


class _ReceivedPoses(NamedTuple):
    received_s: float
    message: CameraPoseArray


class _Capture(NamedTuple):
    views: MultiViewFrame
    header: Header
    warnings: str  # "; <camera>: <reason>" for each camera without a view


class GroundTruthLoggerNode:
    def __init__(self) -> None:
        node = Node(LOGGER_NODE, namespace=DEFAULT_NAMESPACE)
        parameters = declare_rig_parameters(node)
        self._node = node
        self._labeler = Labeler(parameters.labels)
        self._cube_radius_m = read_marker_set(Path(parameters.rig.cube).expanduser()).radius_m
        self._output_directory = Path(parameters.rig.out).expanduser().absolute()
        self._output_directory.mkdir(parents=True, exist_ok=True)
        self._cameras = create_rig_cameras(node, parameters, self._buffer_image)
        self._image_buffers = {name: deque[ImageMessage](maxlen=BUFFER_LENGTH) for name in self._cameras}
        self._pose_buffer = deque[_ReceivedPoses](maxlen=BUFFER_LENGTH)
        self._views_with_object: MultiViewFrame | None = None
        self._sample_publisher = node.create_publisher(CaptureSample, "samples", EVENT_QUEUE_DEPTH)
        node.create_subscription(CameraPoseArray, "camera_poses", self._buffer_poses, RESULT_QUEUE_DEPTH)
        node.create_service(Trigger, WITH_OBJECT_SERVICE, partial(self._handle_trigger, self._capture_with_object))
        node.create_service(Trigger, BARE_SERVICE, partial(self._handle_trigger, self._capture_bare))

    def run(self, stop_event: threading.Event) -> None:
        with spinning(self._node):
            stop_event.wait()
        self._node.destroy_node()

    def _buffer_image(self, camera_name: str, message: ImageMessage) -> None:
        self._image_buffers[camera_name].append(message)

    def _buffer_poses(self, message: CameraPoseArray) -> None:
        self._pose_buffer.append(_ReceivedPoses(time.monotonic(), message))

    def _handle_trigger(
        self, capture: Callable[[], str], _request: Trigger.Request, _response: Trigger.Response
    ) -> Trigger.Response:
        try:
            return Trigger.Response(success=True, message=capture())
        except InputError as error:
            error_message = f"rejected: {error}"
        except OSError as error:
            error_message = f"not stored: {format_error(error)}"
        except Exception as error:  # the client must get a response, and the node must keep running
            error_message = f"failed: {error!r}"
        return Trigger.Response(success=False, message=error_message)

    def _find_image(self, pose: CameraPose) -> ImageMessage | None:
        messages = self._image_buffers.get(pose.camera, ())
        return next((message for message in messages if get_stamp_ns(message) == get_stamp_ns(pose)), None)

    def _find_latest_poses(self) -> CameraPoseArray:
        """Return the latest pose set, no older than MAX_POSE_AGE_S, whose images are all buffered."""
        for received_s, message in reversed(self._pose_buffer):
            if time.monotonic() - received_s < MAX_POSE_AGE_S and all(map(self._find_image, message.cameras)):
                return message
        raise SampleRejectedError("no recent set of images with poses; /diagnostics names the missing camera or node")

    def _capture_views(self) -> _Capture:
        poses = self._find_latest_poses()
        views = {}
        failure_reasons = dict.fromkeys(self._cameras, "silent, frozen or out of sync")
        for pose in poses.cameras:
            failure_reasons[pose.camera] = pose.problem
            if pose.valid:
                image, camera = self._cameras[pose.camera].decode_image(self._find_image(pose))
                views[pose.camera] = View(
                    image=image,
                    camera=camera,
                    cube_in_camera=msg_to_pose(pose.pose.pose).inv().as_matrix(),
                    stamp_ns=get_stamp_ns(pose),
                )
        warnings = "".join(f"; {name}: {reason}" for name, reason in failure_reasons.items() if reason)
        if len(views) < MIN_VIEW_COUNT:
            raise SampleRejectedError(f"too few views: {MIN_VIEW_COUNT} cameras need a pose{warnings}")
        return _Capture(views, poses.header, warnings)

    def _capture_with_object(self) -> str:
        self._views_with_object = None  # a failed capture must not leave the previous one in effect
        capture = self._capture_views()
        self._labeler.check_hand_visible(capture.views)
        self._views_with_object = capture.views
        return f"shot {len(capture.views)} views with the object{capture.warnings}"

    def _capture_bare(self) -> str:
        """On failure the capture with the object is retained, so that this call can be retried."""
        if self._views_with_object is None:
            raise SampleRejectedError(f"shoot the hand with the object first, with {WITH_OBJECT_SERVICE}")
        capture = self._capture_views()
        pair = CapturePair(with_object=self._views_with_object, bare=capture.views, cube_radius_m=self._cube_radius_m)
        labels = self._labeler.compute_labels(pair)
        sample_directory = add_sample(self._output_directory, pair, labels)
        self._views_with_object = None
        errors_mm = {name: labels.triangulation.errors_mm[name] for name in labels.with_object}
        self._sample_publisher.publish(
            CaptureSample(
                header=capture.header,
                path=str(sample_directory),
                side=labels.side,
                joints=points_to_msg(ROS_TYPES, labels.triangulation.joints_m),
                cameras=list(errors_mm),
                errors_mm=list(errors_mm.values()),
            )
        )
        exclusions = "".join(f"; {name} is excluded: {reason}" for name, reason in labels.excluded_cameras.items())
        return (
            f"accepted {sample_directory}: {labels.side} hand, {len(errors_mm)} views, "
            f"{max(errors_mm.values()):.1f} mm{capture.warnings}{exclusions}"
        )
