"""Live depth images and camera poses."""

import numpy as np
import pytest
from geometry_msgs.msg import TransformStamped
from nav_msgs.msg import Odometry
from sensor_msgs.msg import Image
from tf2_msgs.msg import TFMessage

from hoi_perception.nodes.messages import image_to_msg
from hoi_perception.nodes.qos import LATCHED_QOS
from hoi_perception.pipeline import Pipeline, Settings
from support.node_harness import FramePublisher, both_modes, make_header, shift_image

pytestmark = [pytest.mark.ros, pytest.mark.slow]
FOV_DEG = 70


@both_modes
def test_nodes_depth_and_odometry_give_scaled_fixed_wrist(start_nodes, holding_image, composed):
    (hand,) = Pipeline(Settings(fov=FOV_DEG)).process(holding_image, 0).hands
    depth_m = 0.75 * (hand.wrist.position_m[2] + np.median(hand.joints_3d[:, 2]))
    harness = start_nodes(composed, parameters={"fov": FOV_DEG, "fixed_frame": "odom"})
    camera = FramePublisher(harness, holding_image)
    depth_publisher = harness.node.create_publisher(Image, "depth_registered/image_raw", 5)
    odometry_publisher = harness.node.create_publisher(Odometry, "odom", 5)
    mount = TransformStamped(header=make_header(0, "head"), child_frame_id="eye")
    mount.transform.translation.x = 10.0
    harness.node.create_publisher(TFMessage, "/tf_static", LATCHED_QOS).publish(TFMessage(transforms=[mount]))

    def publish_sensors(index):
        data = np.full((9, 16), depth_m, np.float32).tobytes()
        depth_publisher.publish(
            Image(header=make_header(index), height=9, width=16, step=64, encoding="32FC1", data=data)
        )
        odometry_publisher.publish(Odometry(header=make_header(index, "odom"), child_frame_id="head"))
        return image_to_msg(make_header(index), shift_image(holding_image, index))

    def get_scaled_states():
        states = harness.messages["right/hand_state"]
        return [
            state
            for state in states
            if state.fixed_frame_id and state.wrist.position.z < 0.85 * hand.wrist.position_m[2]
        ]

    camera.create_message = publish_sensors
    camera.publish_until(get_scaled_states, "a fixed wrist at the depth image's distance")
    state = get_scaled_states()[-1]
    assert state.fixed_frame_id == "odom"
    assert state.fixed_wrist.position.x == pytest.approx(state.wrist.position.x + 10)
