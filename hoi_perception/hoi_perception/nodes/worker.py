"""Callbacks keep only the newest input and one thread processes it, so a slow node drops frames and never lags."""

import queue
import threading
from collections.abc import Callable
from contextlib import suppress

from rclpy.node import Node

from hoi_perception.errors import InputError

LOG_THROTTLE_S = 5.0
TICK_PERIOD_S = 0.05


class LatestOnlyWorker[Input]:
    def __init__(self, node: Node) -> None:
        self._logger = node.get_logger()
        self._queue = queue.Queue[Input](maxsize=1)
        self.skipped_count = 0
        self.failure_count = 0
        self.last_failure = ""

    def submit_input(self, item: Input) -> None:
        with suppress(queue.Empty):
            self._queue.get_nowait()
            self.skipped_count += 1
        self._queue.put(item)

    def record_failure(self, reason: str) -> None:
        self.failure_count += 1
        self.last_failure = reason
        self._logger.error(f"dropped a frame: {reason}", throttle_duration_sec=LOG_THROTTLE_S)

    def run(
        self, stop_event: threading.Event, process_input: Callable[[Input], None], on_tick: Callable[[], None]
    ) -> None:
        """Process inputs until `stop_event`. `on_tick` runs after each input, and every TICK_PERIOD_S without one."""
        while not stop_event.is_set():
            try:
                item = self._queue.get(timeout=TICK_PERIOD_S)
                process_input(item)
            except queue.Empty:
                pass
            except InputError as error:
                self.record_failure(str(error))
            except Exception as error:  # the node must keep running after a bad message
                self.record_failure(repr(error))
            on_tick()
