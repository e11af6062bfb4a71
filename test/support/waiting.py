"""Polls a condition with a timeout."""

import time


def wait_until(condition, description, timeout_s=60, pause_s=0.005):
    deadline_s = time.monotonic() + timeout_s
    while not condition():
        assert time.monotonic() < deadline_s, f"timed out waiting for {description}"
        time.sleep(pause_s)
