"""The third stage: hand states, interaction events and the camera's status."""

import math
import time
from collections.abc import Sequence
from dataclasses import replace
from typing import override

from hoi_msgs.msg import CameraStatus, HandPoseArray, HandState, HandStateArray, InteractionEvent
from rclpy.duration import Duration
from rclpy.node import Node
from sensor_msgs.msg import Image
from std_msgs.msg import Header
from visualization_msgs.msg import MarkerArray

from hoi_perception.conversions.result_messages import InteractionEventEncoder, hand_states_to_msg
from hoi_perception.conversions.viewer_messages import hands_to_markers
from hoi_perception.hands import SIDES, EndReason, Frame
from hoi_perception.nodes.messages import ROS_TYPES, msg_to_poses
from hoi_perception.nodes.qos import EVENT_QUEUE_DEPTH, IMAGE_QUEUE_DEPTH, RESULT_QUEUE_DEPTH
from hoi_perception.nodes.stages.base import Stage, UpstreamTopic, publish_if_subscribed, publish_image_if_subscribed
from hoi_perception.nodes.stages.tracker import TrackedFrame
from hoi_perception.pipeline.pose.estimator import PoseEstimator
from hoi_perception.pipeline.stages import InteractionStage
from hoi_perception.settings import Settings
from hoi_perception.visualization.overlay import draw_masks, draw_overlay

HEARTBEAT_PERIOD_S = 0.2
EVENT_ACK_TIMEOUT = Duration(seconds=1)


class DetectorNodeStage(Stage[TrackedFrame, None]):
    upstream = UpstreamTopic(name="hand_poses", message_type=HandPoseArray, node_name="pose_tracker")

    def __init__(self, node: Node, settings: Settings, pose_estimator: PoseEstimator | None = None) -> None:
        self._interaction = InteractionStage(settings, pose_estimator)
        self._event_encoder = InteractionEventEncoder(ROS_TYPES)
        self._clock = node.get_clock()
        self._states_publisher = node.create_publisher(HandStateArray, "hand_states", RESULT_QUEUE_DEPTH)
        self._side_publishers = {
            side: node.create_publisher(HandState, f"{side}/hand_state", RESULT_QUEUE_DEPTH) for side in SIDES
        }
        self._events_publisher = node.create_publisher(InteractionEvent, "interaction_events", EVENT_QUEUE_DEPTH)
        self._status_publisher = node.create_publisher(CameraStatus, "camera_status", RESULT_QUEUE_DEPTH)
        self._markers_publisher = node.create_publisher(MarkerArray, "hand_markers", RESULT_QUEUE_DEPTH)
        self._response_publisher = node.create_publisher(Image, "grasp_response", IMAGE_QUEUE_DEPTH)
        self._overlay_publisher = node.create_publisher(Image, "overlay", IMAGE_QUEUE_DEPTH)
        self._last_header = Header()
        self._has_visible_hands = False
        self._camera_state: str = CameraStatus.SILENT
        self._status_published_s = -math.inf

    @override
    def create_input(self, frame: Frame, upstream_message: HandPoseArray) -> TrackedFrame:
        return TrackedFrame(replace(frame, rotation=upstream_message.rotation), msg_to_poses(upstream_message))

    @override
    def process_frame(self, header: Header, inputs: TrackedFrame) -> None:
        result = self._interaction.update(inputs.frame, inputs.tracked)
        self._last_header = header
        states = hand_states_to_msg(ROS_TYPES, header, result)
        self._states_publisher.publish(states)
        for event in self._event_encoder.encode_result(header, result):
            self._events_publisher.publish(event)
        self._publish_sides(states.hands)
        self._publish_status(str(result.camera))
        publish_image_if_subscribed(self._response_publisher, header, lambda: draw_masks(result))
        publish_image_if_subscribed(self._overlay_publisher, header, lambda: draw_overlay(inputs.frame.image, result))

    @override
    def report_pause(self, state: str, end_reason: EndReason | None) -> None:
        if self._has_visible_hands:
            self._publish_sides([])
        # The events go first, so that a subscriber learns the reason before it reacts to the status.
        events = self._interaction.finish(end_reason) if end_reason else ()
        for event in events:
            self._events_publisher.publish(self._event_encoder.encode_event(self._last_header, event))
        self._publish_status(state)
        if events:
            self._events_publisher.wait_for_all_acked(EVENT_ACK_TIMEOUT)

    @override
    def get_diagnostic_values(self) -> dict[str, str]:
        return {"camera": self._camera_state}

    def _publish_sides(self, hands: Sequence[HandState]) -> None:
        hands_by_side = {hand.side: hand for hand in hands}
        self._has_visible_hands = bool(hands)
        for side, publisher in self._side_publishers.items():
            if publisher.get_subscription_count():
                publisher.publish(hands_by_side.get(side) or HandState(header=self._last_header, side=side))
        publish_if_subscribed(
            self._markers_publisher, lambda: hands_to_markers(ROS_TYPES, self._last_header, hands_by_side)
        )

    def _publish_status(self, state: str) -> None:
        now_s = time.monotonic()
        if state == self._camera_state and now_s - self._status_published_s < HEARTBEAT_PERIOD_S:
            return
        self._camera_state = state
        self._status_published_s = now_s
        header = Header(stamp=self._clock.now().to_msg(), frame_id=self._last_header.frame_id)
        self._status_publisher.publish(CameraStatus(header=header, state=state))
