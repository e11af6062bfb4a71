import threading

import pytest
from rclpy.node import Node

from hoi_perception.nodes.session import spinning

pytestmark = pytest.mark.ros


def test_spinning_callback_raises_keeps_running_callbacks(ros):
    node = Node("faulty")
    calls = threading.Semaphore(0)

    def raise_error():
        calls.release()
        raise ValueError("a faulty callback")

    node.create_timer(0.01, raise_error)
    with spinning(node):
        assert all(calls.acquire(timeout=30) for _ in range(3))
    node.destroy_node()
