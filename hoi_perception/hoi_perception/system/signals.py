"""SIGINT and SIGTERM as an event, for a clean shutdown."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def capture_stop_signals() -> Iterator[threading.Event]:
    """During the block, SIGINT and SIGTERM set the event and do nothing else."""
    stop = threading.Event()

    def handle_signal(*_: object) -> None:
        # Use another thread: the signal may have interrupted this one while it holds the event's lock.
        threading.Thread(target=stop.set).start()

    previous_handlers = {number: signal.signal(number, handle_signal) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield stop
    finally:
        for number, handler in previous_handlers.items():
            signal.signal(number, handler)
