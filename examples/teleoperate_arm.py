"""Drives a robot arm and its gripper from one hand, while a clutch is held. docs/robots.md describes the topics.

.venv/bin/python examples/teleoperate_arm.py [--side left] [--scale 0.5] [--max-speed 0.25]
"""

import argparse
import math
import threading
import time
from dataclasses import dataclass
from typing import Any

import numpy as np
from geometry_msgs.msg import PoseStamped
from hoi_msgs.msg import CameraStatus, HandState
from rclpy.node import Node
from rclpy.qos import qos_profile_sensor_data
from scipy.spatial.transform import Rotation
from std_msgs.msg import Bool, Float64, Header

from hoi_perception.conversions.pose_messages import read_pose
from hoi_perception.conversions.result_messages import pose_to_msg
from hoi_perception.core.array_types import Array
from hoi_perception.nodes.messages import ROS_TYPES
from hoi_perception.nodes.session import ros_session, spinning

CONTROL_PERIOD_S = 0.02
INPUT_TIMEOUTS_S = {"clutch": 0.3, "current_pose": 0.3, "camera_status": 0.6, "hand_state": 0.25}
MAX_HAND_STEP_M = 0.12  # between two messages
MAX_FOLLOWING_ERROR_M = 0.1  # between the target and the arm
GRIPPER_SPEED_PER_S = 3.0
GRIPPER_MATCH_TOLERANCE = 0.2
# From a level camera's optical frame (x right, y down, z forward) to a base that faces the same way (x forward, z up).
OPTICAL_TO_BASE = Rotation.from_matrix([[0, 0, 1], [-1, 0, 0], [0, -1, 0]])


@dataclass(frozen=True, kw_only=True)
class Limits:
    scale: float = 0.5  # meters of the arm per meter of the hand
    max_speed_m_s: float = 0.25
    max_turn_rad_s: float = 1.0
    max_reach_m: float = 0.3  # from where the clutch was engaged
    max_uncertainty_m: float = 0.15


@dataclass(frozen=True)
class Pose:
    position_m: Array
    rotation: Rotation


@dataclass(frozen=True, kw_only=True)
class Anchor:
    """The state when the clutch was engaged."""

    hand: Pose
    arm: Pose
    hand_identity: tuple[int, str]


def convert_pose(message: Any) -> Pose:
    pose = read_pose(message)
    return Pose(np.array(pose.position_m), Rotation.from_quat(pose.orientation_xyzw))


def get_wrist_message(hand: HandState) -> Any:
    return hand.fixed_wrist if hand.fixed_frame_id else hand.wrist


def limit_norm(vector: Array, max_norm: float) -> Array:
    norm = float(np.linalg.norm(vector))
    return vector if norm <= max_norm else vector * max_norm / norm


class ArmController:
    """The control law, without ROS communication. After any stop, the clutch must be released and engaged again."""

    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._inputs: dict[str, tuple[float, Any]] = {}
        self._anchor: Anchor | None = None
        self._is_armed = False
        self._is_gripper_following = False
        self._last_hand_position_m = np.zeros(3)
        self._target = Pose(np.zeros(3), Rotation.identity())
        self.gripper = 1.0
        self.status = "waiting for the clutch to be released"

    def set_input(self, name: str, message: Any, now_s: float) -> None:
        self._inputs[name] = (now_s, message)

    def get_input(self, name: str) -> Any:
        return self._inputs[name][1]

    def update(self, now_s: float) -> Pose | None:
        """Call every CONTROL_PERIOD_S. Return the arm's target, or None if nothing is to be sent."""
        if "clutch" in self._inputs and not self.get_input("clutch").data:
            hold_pose = self.stop("the clutch is released", now_s)
            self._is_armed = True
            return hold_pose
        if not self._is_armed:
            return None
        if fault := self._find_input_fault(now_s) or self._find_tracking_fault():
            return self.stop(fault, now_s)
        hand_state = self.get_input("hand_state")
        hand = convert_pose(get_wrist_message(hand_state))
        self._last_hand_position_m = hand.position_m
        if self._anchor is None:
            self._target = convert_pose(self.get_input("current_pose").pose)
            identity = (hand_state.track, hand_state.fixed_frame_id)
            self._anchor = Anchor(hand=hand, arm=self._target, hand_identity=identity)
            self._is_gripper_following = False
            self.status = "engaged"
        self._move_target(self._anchor, hand, Rotation.identity() if hand_state.fixed_frame_id else OPTICAL_TO_BASE)
        self._move_gripper(hand_state.gripper)
        return self._target

    def stop(self, reason: str, now_s: float) -> Pose | None:
        """Return the pose at which a moving arm is to hold. The gripper keeps its command, so nothing is dropped."""
        was_engaged = self._anchor is not None
        self._anchor = None
        self._is_armed = False
        self.status = f"stopped: {reason}"
        if not was_engaged or self._is_stale("current_pose", now_s):
            return None
        arm_pose = self.get_input("current_pose").pose
        return convert_pose(arm_pose) if read_pose(arm_pose).is_valid else None

    def _is_stale(self, name: str, now_s: float) -> bool:
        return name not in self._inputs or now_s - self._inputs[name][0] > INPUT_TIMEOUTS_S[name]

    def _find_input_fault(self, now_s: float) -> str | None:
        if stale_names := [name for name in INPUT_TIMEOUTS_S if self._is_stale(name, now_s)]:
            return f"no message on {', '.join(stale_names)}"
        if (camera_state := self.get_input("camera_status").state) != CameraStatus.OK:
            return f"the camera is {camera_state}"
        hand = self.get_input("hand_state")
        if not (hand.visible and hand.has_wrist):
            return "the hand has no wrist pose" if hand.visible else "the hand is not visible"
        if not hand.wrist_uncertainty <= self._limits.max_uncertainty_m:
            return f"the wrist's uncertainty is {hand.wrist_uncertainty:.2f} m"
        poses = (get_wrist_message(hand), self.get_input("current_pose").pose)
        if not (all(read_pose(pose).is_valid for pose in poses) and 0 <= hand.gripper <= 1):
            return "a pose or the gripper's opening is invalid"
        return None

    def _find_tracking_fault(self) -> str | None:
        if self._anchor is None:
            return None
        hand = self.get_input("hand_state")
        if (hand.track, hand.fixed_frame_id) != self._anchor.hand_identity:
            return "the hand's track or frame changed"
        if math.dist(read_pose(get_wrist_message(hand)).position_m, self._last_hand_position_m) > MAX_HAND_STEP_M:
            return "the hand jumped"
        arm_position_m = read_pose(self.get_input("current_pose").pose).position_m
        if math.dist(arm_position_m, self._target.position_m) > MAX_FOLLOWING_ERROR_M:
            return "the arm does not follow its target"
        return None

    def _move_target(self, anchor: Anchor, hand: Pose, to_base: Rotation) -> None:
        limits = self._limits
        offset_m = limit_norm(
            limits.scale * to_base.apply(hand.position_m - anchor.hand.position_m), limits.max_reach_m
        )
        goal_rotation = to_base * hand.rotation * anchor.hand.rotation.inv() * to_base.inv() * anchor.arm.rotation
        step_m = anchor.arm.position_m + offset_m - self._target.position_m
        turn_rad = (goal_rotation * self._target.rotation.inv()).as_rotvec()
        self._target = Pose(
            self._target.position_m + limit_norm(step_m, limits.max_speed_m_s * CONTROL_PERIOD_S),
            Rotation.from_rotvec(limit_norm(turn_rad, limits.max_turn_rad_s * CONTROL_PERIOD_S))
            * self._target.rotation,
        )

    def _move_gripper(self, opening: float) -> None:
        """Follow only once the hand has matched the gripper, so that engaging with an open hand drops nothing."""
        self._is_gripper_following |= abs(opening - self.gripper) < GRIPPER_MATCH_TOLERANCE
        if self._is_gripper_following:
            max_step = GRIPPER_SPEED_PER_S * CONTROL_PERIOD_S
            self.gripper += min(max(opening - self.gripper, -max_step), max_step)


def run_controller(controller: ArmController, side: str, namespace: str) -> None:
    def publish_command(target: Pose | None) -> None:
        if target:
            frame_id = controller.get_input("current_pose").header.frame_id
            header = Header(stamp=node.get_clock().now().to_msg(), frame_id=frame_id)
            pose = pose_to_msg(ROS_TYPES, target.position_m.tolist(), target.rotation.as_quat().tolist())
            target_publisher.publish(PoseStamped(header=header, pose=pose))
            gripper_publisher.publish(Float64(data=controller.gripper))

    def subscribe_input(name: str, message_type: type, topic: str) -> None:
        def store_message(message: Any) -> None:
            with lock:
                controller.set_input(name, message, time.monotonic())

        node.create_subscription(message_type, topic, store_message, qos_profile_sensor_data)

    lock = threading.Lock()
    with ros_session([]) as stop:
        node = Node("teleoperate_arm", namespace=namespace)
        target_publisher = node.create_publisher(PoseStamped, "arm/target_pose", 1)
        gripper_publisher = node.create_publisher(Float64, "arm/gripper", 1)
        subscribe_input("clutch", Bool, "arm/clutch")
        subscribe_input("current_pose", PoseStamped, "arm/current_pose")
        subscribe_input("camera_status", CameraStatus, "camera_status")
        subscribe_input("hand_state", HandState, f"{side}/hand_state")
        printed_status = ""
        with spinning(node):
            try:
                while not stop.wait(CONTROL_PERIOD_S):
                    with lock:
                        publish_command(controller.update(time.monotonic()))
                    if controller.status != printed_status:
                        printed_status = controller.status
                        print(printed_status, flush=True)
            finally:
                with lock:
                    publish_command(controller.stop("shutting down", time.monotonic()))


def parse_positive_float(text: str) -> float:
    if not 0 < float(text) < math.inf:
        raise argparse.ArgumentTypeError(f"expected a positive number, got {text!r}")
    return float(text)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--side", choices=("left", "right"), default="right")
    parser.add_argument("--namespace", default="/wearable")
    parser.add_argument("--scale", type=parse_positive_float, default=Limits.scale, help="arm meters per hand meter")
    parser.add_argument("--max-speed", type=parse_positive_float, default=Limits.max_speed_m_s, help="in m/s")
    options = parser.parse_args()
    limits = Limits(scale=options.scale, max_speed_m_s=options.max_speed)
    run_controller(ArmController(limits), options.side, options.namespace)


if __name__ == "__main__":
    main()
