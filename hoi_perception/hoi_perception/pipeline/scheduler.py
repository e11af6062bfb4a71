"""Runs a sequence of stateful stages over a stream of items, in order, on several cores.

One thread per stage would leave cores idle behind the slowest stage, and which stage is slowest depends on the input.
Instead, each thread runs any stage that has input and is not already running.
"""

import atexit
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from typing import Any, NamedTuple

from hoi_perception.system.process import get_usable_core_count

type Stage = Callable[[Any], Any]

SOURCE_INDEX = 0  # the stage that reads the next item


class _EndOfStream(NamedTuple):
    """A sentinel that follows the last item through the stages."""

    error: BaseException | None


class StageScheduler:
    """The worker threads and the output queue of each stage. The thread that calls `get_result` is a worker too."""

    def __init__(self, items: Iterator[Any], stages: Sequence[Stage], compute_cost: Callable[[Any], float]) -> None:
        self._stages: list[Stage] = [lambda _: next(items, _EndOfStream(None)), *stages]
        self._compute_cost = compute_cost
        self._output_queues: list[deque[Any]] = [deque() for _ in self._stages]
        self._in_flight_costs: deque[float] = deque()
        self._available = [True] * len(self._stages)
        self._condition = threading.Condition()
        self._stopped = False
        thread_count = min(get_usable_core_count() - 1, len(stages))
        self._threads = [threading.Thread(target=self._run_worker, daemon=True) for _ in range(thread_count)]
        for thread in self._threads:
            thread.start()

    def get_result(self) -> Any:
        while self._run_next_stage(until=lambda: bool(self._output_queues[-1])):
            pass
        with self._condition:
            self._in_flight_costs.popleft()
            self._condition.notify_all()
            return self._output_queues[-1].popleft()

    def stop_workers(self) -> None:
        with self._condition:
            self._stopped = True
            self._condition.notify_all()
        for thread in self._threads:
            thread.join()
        self._threads.clear()

    def _run_worker(self) -> None:
        while self._run_next_stage(until=lambda: self._stopped):
            pass

    def _find_ready_stages(self) -> list[int]:
        has_input = (sum(self._in_flight_costs) < 1, *self._output_queues[:-1])
        return [index for index, available in enumerate(self._available) if available and has_input[index]]

    def _run_next_stage(self, until: Callable[[], bool]) -> bool:
        """Run one stage on one item and return True, or return False once `until()` is true."""
        with self._condition:
            self._condition.wait_for(lambda: until() or self._find_ready_stages())
            if until():
                return False
            index = self._find_ready_stages()[0]
            item = None if index == SOURCE_INDEX else self._output_queues[index - 1].popleft()
            self._available[index] = False
        try:
            if not isinstance(item, _EndOfStream):
                item = self._stages[index](item)
        except BaseException as error:  # including KeyboardInterrupt, which must reach the caller
            item = _EndOfStream(error)
        with self._condition:
            if index == SOURCE_INDEX:
                self._in_flight_costs.append(0 if isinstance(item, _EndOfStream) else self._compute_cost(item))
            self._output_queues[index].append(item)
            self._available[index] = not isinstance(item, _EndOfStream)
            self._condition.notify_all()
        return True


def run_stages(items: Iterator[Any], stages: Sequence[Stage], compute_cost: Callable[[Any], float]) -> Generator[Any]:
    """Yield the same results, in the same order and with the same exception, as one `map` per stage.

    Each stage processes one item at a time. For backpressure, no item is read while the costs of the items in flight
    sum to 1 or more.
    """
    scheduler = StageScheduler(items, stages, compute_cost)
    # If the caller abandons the generator, interpreter shutdown would kill a worker inside native code.
    atexit.register(scheduler.stop_workers)
    try:
        while not isinstance(result := scheduler.get_result(), _EndOfStream):
            yield result
    finally:
        atexit.unregister(scheduler.stop_workers)
        scheduler.stop_workers()
    if result.error:
        raise result.error
