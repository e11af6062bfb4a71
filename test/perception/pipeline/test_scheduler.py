import itertools
import random
import threading
import time

import pytest

from hoi_perception.pipeline import scheduler
from hoi_perception.pipeline.scheduler import run_stages

MAX_IN_FLIGHT = 4


@pytest.fixture(autouse=True, params=[1, 2, 8])
def core_count(request, monkeypatch):
    monkeypatch.setattr(scheduler, "get_usable_core_count", lambda: request.param)
    thread_count = threading.active_count()
    yield
    assert threading.active_count() <= thread_count


def compute_cost(_):
    return 1 / MAX_IN_FLIGHT


def make_accumulator(seed):
    """Return a stage whose results change if items reach it out of order or concurrently."""
    rng = random.Random(seed)
    total = 0

    def accumulate(item):
        nonlocal total
        previous_total = total
        time.sleep(rng.random() * 3e-4)
        total = previous_total + item
        return total

    return accumulate


def test_run_stages_stateful_stages_match_sequential_execution():
    expected = itertools.accumulate(itertools.accumulate(itertools.accumulate(range(100))))
    stages = [make_accumulator(seed) for seed in range(3)]
    assert list(run_stages(iter(range(100)), stages, compute_cost)) == list(expected)


@pytest.mark.parametrize("error_type", [ValueError, KeyboardInterrupt])
@pytest.mark.parametrize("failing_index", [0, 1, 2])
def test_run_stages_exception_is_raised_after_earlier_items(error_type, failing_index):
    def fail_at_seven(item):
        if item == 7:
            raise error_type
        return item

    source, *stages = (fail_at_seven if index == failing_index else int for index in range(3))
    results = run_stages(map(source, itertools.count()), stages, compute_cost)
    assert list(itertools.islice(results, 7)) == list(range(7))
    with pytest.raises(error_type):
        next(results)


def test_run_stages_slow_consumer_applies_backpressure():
    source = itertools.count()
    results = run_stages(source, [int], compute_cost)
    assert next(results) == 0
    time.sleep(0.05)
    results.close()
    assert next(source) <= 1 + MAX_IN_FLIGHT
