"""Runs a device while a hand holds an object, and stops it as soon as that is no longer certain.

.venv/bin/hoi live &
.venv/bin/python examples/react_to_grasp.py [--ros-args -r __ns:=/wearable]
"""

import math
import time
from contextlib import suppress

import rclpy
from hoi_msgs.msg import CameraStatus, InteractionEvent
from rclpy.clock import Clock, ClockType
from rclpy.executors import ExternalShutdownException
from rclpy.node import Node

HEARTBEAT_TIMEOUT_S = 0.6  # three camera_status periods


class DeviceController:
    def __init__(self, node: Node) -> None:
        self._open_interaction_ids: set[str] = set()
        self._camera_state = ""
        self._last_status_s = -math.inf
        node.create_subscription(InteractionEvent, "interaction_events", self._receive_event, 100)
        node.create_subscription(CameraStatus, "camera_status", self._receive_status, 5)
        node.create_timer(0.05, self._check_status, clock=Clock(clock_type=ClockType.STEADY_TIME))

    def _receive_event(self, event: InteractionEvent) -> None:
        if event.kind == InteractionEvent.START and self._camera_state == CameraStatus.OK:
            if not self._open_interaction_ids:
                print(f"RUN: the {event.side} hand holds something", flush=True)  # start your device here
            self._open_interaction_ids.add(event.id)
        elif self._open_interaction_ids == {event.id}:
            self.stop_device(event.reason)
        else:
            self._open_interaction_ids.discard(event.id)

    def _receive_status(self, status: CameraStatus) -> None:
        if not self._camera_state:
            print("ready", flush=True)
        self._camera_state = status.state
        self._last_status_s = time.monotonic()

    def _check_status(self) -> None:
        if time.monotonic() - self._last_status_s > HEARTBEAT_TIMEOUT_S:
            self.stop_device("no camera_status from the perception nodes")
        elif self._camera_state != CameraStatus.OK:
            self.stop_device(f"the camera is {self._camera_state}")

    def stop_device(self, reason: str) -> None:
        """Only a new start event runs the device again."""
        if self._open_interaction_ids:
            print(f"STOP: {reason}", flush=True)  # stop your device here
        self._open_interaction_ids.clear()


def main() -> None:
    rclpy.init()
    node = Node("assistant", namespace="/wearable")
    controller = DeviceController(node)
    try:
        with suppress(KeyboardInterrupt, ExternalShutdownException):
            rclpy.spin(node)
    finally:
        controller.stop_device("the controller is shutting down")


if __name__ == "__main__":
    main()
