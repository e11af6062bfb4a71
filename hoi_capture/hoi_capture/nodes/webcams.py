"""Publishes local webcams as the rig's cameras, in place of ROS camera drivers."""

import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from rclpy.node import Node
from rclpy.publisher import Publisher
from sensor_msgs.msg import Image
from std_msgs.msg import Header

from hoi_perception.errors import InputError
from hoi_perception.io.sources.source import FrameSource, open_footage
from hoi_perception.nodes.messages import image_to_msg, time_to_msg
from hoi_perception.nodes.qos import CAMERA_QUEUE_DEPTH

STOP_TIMEOUT_S = 2.0  # a webcam that hangs must not block the exit


@contextmanager
def publish_webcams(indices_by_name: Mapping[str, int], namespace: str) -> Iterator[None]:
    """Publish `<name>/image_raw` during the block, stamped on arrival so that all webcams share this host's clock.

    Raises:
        DeviceError: A webcam cannot be opened.
    """
    sources = {name: open_footage(index) for name, index in indices_by_name.items()}
    node = Node("webcams", namespace=namespace)
    stop_event = threading.Event()

    def publish_frames(name: str, source: FrameSource, publisher: Publisher) -> None:
        try:
            for frame in source:
                if stop_event.is_set():
                    return
                header = Header(stamp=time_to_msg(time.time_ns()), frame_id=f"{name}_optical_frame")
                publisher.publish(image_to_msg(header, frame.image))
        except InputError as error:  # the rig continues with the other cameras
            node.get_logger().error(f"{name}: {error}")

    threads = []
    for name, source in sources.items():
        publisher = node.create_publisher(Image, f"{name}/image_raw", CAMERA_QUEUE_DEPTH)
        threads.append(threading.Thread(target=publish_frames, args=(name, source, publisher), daemon=True))
        threads[-1].start()
    try:
        yield
    finally:
        stop_event.set()
        for thread in threads:
            thread.join(STOP_TIMEOUT_S)
        node.destroy_node()
