"""Starts and stops ROS in a process."""

import logging
import os
import sys
import threading
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.logging import get_logger
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions

from hoi_perception.errors import InputError, NodeError, collapse_whitespace, format_error
from hoi_perception.nodes.environment import use_large_frame_profile
from hoi_perception.nodes.parameter_files import get_parameter_files, read_parameter_sections
from hoi_perception.nodes.worker import LOG_THROTTLE_S
from hoi_perception.system.signals import capture_stop_signals

SPIN_TIMEOUT_S = 0.1
HUMBLE_WARNING = (
    "ROS_DISTRO is humble, but this process runs a later ROS 2, whose discovery messages can crash Humble nodes "
    "in the same ROS_DOMAIN_ID; see docs/ros.md#humble"
)


@contextmanager
def ros_session(arguments: Sequence[str] | None = None) -> Iterator[threading.Event]:
    """Initialize rclpy for the block. ROS stays up after a signal, so that final messages can be published.

    Args:
        arguments: Command line for rclpy; None means `sys.argv`.

    Yields:
        An event that SIGINT and SIGTERM set.

    Raises:
        NodeError: rclpy rejected `arguments` or could not start the middleware.
    """
    use_large_frame_profile()
    with capture_stop_signals() as stop_event:
        try:
            rclpy.init(args=arguments, signal_handler_options=SignalHandlerOptions.NO)
        except RuntimeError as error:
            raise NodeError(f"ROS 2 failed to initialize: {collapse_whitespace(error)}") from error
        if os.environ.get("ROS_DISTRO") == "humble":
            get_logger("hoi").warning(HUMBLE_WARNING)
        try:
            yield stop_event
        finally:
            rclpy.try_shutdown()


@contextmanager
def spinning(node: Node) -> Iterator[None]:
    """Run a node's callbacks on another thread during the block.

    An exception in a callback is logged with its traceback, and the other callbacks keep running.

    Args:
        node: A node that belongs to no other executor.
    """
    executor = SingleThreadedExecutor()
    executor.add_node(node)
    finished_event = threading.Event()

    def spin_until_finished() -> None:
        while not finished_event.is_set() and node.context.ok():
            try:
                executor.spin_once(timeout_sec=SPIN_TIMEOUT_S)
            except Exception:
                message = f"exception in a callback: {traceback.format_exc()}"
                node.get_logger().error(message, throttle_duration_sec=LOG_THROTTLE_S)

    thread = threading.Thread(target=spin_until_finished)
    thread.start()
    try:
        yield
    finally:
        finished_event.set()
        thread.join()


class _RosLogHandler(logging.Handler):
    def __init__(self, name: str) -> None:
        super().__init__()
        self._logger = get_logger(name)

    def emit(self, record: logging.LogRecord) -> None:
        # rclpy allows only one severity per call site.
        if record.levelno >= logging.WARNING:
            self._logger.warning(record.getMessage())
        else:
            self._logger.info(record.getMessage())


def run_node(name: str, run: Callable[[threading.Event], None]) -> None:
    """Run a node's process, and exit with a one-line message on an expected error such as a bad parameter.

    Args:
        name: The prefix of the error message, and the ROS logger that receives the pipeline's log records.
        run: Creates the node and runs it until its argument is set.
    """
    try:
        for path in get_parameter_files(sys.argv):
            read_parameter_sections(path)  # rclpy's error for a malformed file does not name the cause
        with ros_session() as stop_event:
            package_logger = logging.getLogger("hoi_perception")
            package_logger.setLevel(logging.INFO)
            package_logger.addHandler(_RosLogHandler(name))
            run(stop_event)
    except (InputError, NodeError, OSError) as error:
        sys.exit(f"{name}: {format_error(error)}")
