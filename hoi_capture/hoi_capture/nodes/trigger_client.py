"""Calls the logger's services on a key press or after a countdown, for a user whose hands are occupied."""

import math
import os
import select
import sys
import termios
import threading
import tty
from collections.abc import Iterator
from contextlib import contextmanager
from enum import Enum, auto
from typing import Any

from rcl_interfaces.srv import ListParameters
from rclpy.client import Client
from rclpy.node import Node
from std_srvs.srv import Trigger

from hoi_capture.settings import BARE_SERVICE, LOGGER_NODE, WITH_OBJECT_SERVICE
from hoi_perception.errors import NodeError
from hoi_perception.nodes.session import ros_session, spinning

SERVICE_TIMEOUT_S = 20
PING_TIMEOUT_S = 1
KEY_POLL_INTERVAL_S = 0.1
QUIT_KEY = "q"
RESTART_KEY = "r"
INSTRUCTIONS = {
    WITH_OBJECT_SERVICE: "Grasp the object and hold still",
    BARE_SERVICE: "Have the object taken away, and keep the hand as it is",
}


class _Action(Enum):
    CAPTURE = auto()
    RESTART = auto()
    QUIT = auto()


@contextmanager
def _use_cbreak_mode() -> Iterator[None]:
    """Make a terminal deliver each key without Enter, so that a foot pedal can trigger a capture."""
    if not sys.stdin.isatty():
        yield
        return
    saved_attributes = tty.setcbreak(sys.stdin)
    try:
        yield
    finally:
        termios.tcsetattr(sys.stdin, termios.TCSAFLUSH, saved_attributes)


def _wait_for_key(instruction: str, stop_event: threading.Event) -> _Action:
    print(f"{instruction}, then press a key ({RESTART_KEY}: start again, {QUIT_KEY}: quit)", flush=True)
    if sys.stdin.isatty():
        termios.tcflush(sys.stdin, termios.TCIFLUSH)  # key repeat must not trigger the next capture
    while not stop_event.is_set():
        readable_files, _, _ = select.select([sys.stdin], [], [], KEY_POLL_INTERVAL_S)
        if readable_files:
            key = os.read(sys.stdin.fileno(), 1).decode("latin-1") or QUIT_KEY  # empty at the end of input
            return {QUIT_KEY: _Action.QUIT, RESTART_KEY: _Action.RESTART}.get(key, _Action.CAPTURE)
    return _Action.QUIT


def _wait_for_countdown(instruction: str, countdown_s: int, stop_event: threading.Event) -> _Action:
    print(f"{instruction}: ", flush=True)
    for remaining_s in range(countdown_s, 0, -1):
        print(f"{remaining_s}\a ", end="", flush=True)
        if stop_event.wait(1):
            return _Action.QUIT
    return _Action.CAPTURE


def _call_service(client: Client, request: object, timeout_s: float) -> Any:
    """Return the response, or None after `timeout_s`."""
    return client.call(request, timeout_sec=timeout_s) if client.wait_for_service(timeout_s) else None


def _wait_for_logger(node: Node, stop_event: threading.Event) -> None:
    """A service can be discovered before its responses are routed, so repeat an idempotent call until one returns."""
    client = node.create_client(ListParameters, f"{LOGGER_NODE}/list_parameters")
    for _ in range(math.ceil(SERVICE_TIMEOUT_S / PING_TIMEOUT_S)):
        if stop_event.is_set() or _call_service(client, ListParameters.Request(), PING_TIMEOUT_S):
            return
    raise NodeError(f"no {LOGGER_NODE} responds in {node.get_namespace()}; start `hoi-capture live` first")


def _capture_samples(node: Node, countdown_s: int | None, max_sample_count: float, stop_event: threading.Event) -> int:
    clients = {service: node.create_client(Trigger, service) for service in INSTRUCTIONS}
    _wait_for_logger(node, stop_event)
    service = WITH_OBJECT_SERVICE
    accepted_count = 0
    while accepted_count < max_sample_count:
        if countdown_s:
            action = _wait_for_countdown(INSTRUCTIONS[service], countdown_s, stop_event)
        else:
            action = _wait_for_key(INSTRUCTIONS[service], stop_event)
        if action is _Action.QUIT:
            break
        if action is _Action.RESTART:
            service = WITH_OBJECT_SERVICE
            continue
        if not (response := _call_service(clients[service], Trigger.Request(), SERVICE_TIMEOUT_S)):
            raise NodeError(f"{LOGGER_NODE} did not respond to {service} within {SERVICE_TIMEOUT_S} s")
        print(response.message, flush=True)
        if response.success and service == WITH_OBJECT_SERVICE:
            service = BARE_SERVICE
        elif response.success:
            accepted_count += 1
            service = WITH_OBJECT_SERVICE
        elif countdown_s:  # with keys, the user chooses between a retry and a restart
            service = WITH_OBJECT_SERVICE
    return accepted_count


def run_trigger_client(namespace: str, countdown_s: int | None, max_sample_count: float) -> int:
    """Return the number of accepted samples."""
    with ros_session([]) as stop_event:
        node = Node("hoi_capture_shoot", namespace=namespace)
        with spinning(node), _use_cbreak_mode():
            return _capture_samples(node, countdown_s, max_sample_count, stop_event)
