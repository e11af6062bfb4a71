import threading
from unittest.mock import Mock

import pytest

from hoi_perception.nodes.worker import LatestOnlyWorker

pytestmark = pytest.mark.ros


def run_one_tick(worker, process_input):
    stop = threading.Event()
    worker.run(stop, process_input, on_tick=stop.set)


def test_worker_several_pending_inputs_processes_only_newest():
    worker = LatestOnlyWorker(Mock())
    for item in range(10):
        worker.submit_input(item)
    processed = []
    run_one_tick(worker, processed.append)
    assert (processed, worker.skipped_count) == ([9], 9)


def test_worker_exception_is_recorded():
    worker = LatestOnlyWorker(Mock())
    worker.submit_input("not a number")
    run_one_tick(worker, int)
    assert worker.failure_count == 1
    assert "not a number" in worker.last_failure
