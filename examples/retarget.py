"""Converts one hand to the joint angles of a robot hand with dex-retargeting, and publishes them on joint_targets.

.venv/bin/python examples/retarget.py CONFIG.yml URDF_DIRECTORY [--side left]
"""

import argparse
from typing import Any

from dex_retargeting.retargeting_config import RetargetingConfig
from hoi_msgs.msg import HandState
from rclpy.node import Node
from sensor_msgs.msg import JointState

from hoi_perception.nodes.session import ros_session, spinning
from hoi_perception.teleop import joints_in_wrist


def compute_joint_angles(retargeting: Any, hand: HandState) -> list[float]:
    joints = joints_in_wrist(hand)
    indices = retargeting.optimizer.target_link_human_indices
    # Position retargeting follows points; the other types follow the vectors between pairs of them.
    targets = joints[indices] if indices.ndim == 1 else joints[indices[1]] - joints[indices[0]]
    return [float(angle) for angle in retargeting.retarget(targets)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("config")
    parser.add_argument("urdf_directory")
    parser.add_argument("--side", choices=("left", "right"), default="right")
    parser.add_argument("--namespace", default="/wearable")
    options = parser.parse_args()
    RetargetingConfig.set_default_urdf_dir(options.urdf_directory)
    retargeting = RetargetingConfig.load_from_file(options.config).build()

    def publish_joint_targets(hand: HandState) -> None:
        if hand.visible:  # a lost hand sends no target, so the robot's own watchdog takes over
            angles = compute_joint_angles(retargeting, hand)
            publisher.publish(JointState(header=hand.header, name=retargeting.joint_names, position=angles))

    with ros_session([]) as stop:
        node = Node("retarget", namespace=options.namespace)
        publisher = node.create_publisher(JointState, "joint_targets", 1)
        node.create_subscription(HandState, f"{options.side}/hand_state", publish_joint_targets, 1)
        with spinning(node):
            stop.wait()


if __name__ == "__main__":
    main()
