"""Groups messages by stamp, with message_filters if it is installed, else with the built-in synchronizer."""

from collections.abc import Callable
from importlib.util import find_spec
from typing import Protocol

from hoi_perception.conversions.image_messages import get_stamp_ns
from hoi_perception.conversions.result_messages import Message
from hoi_perception.core.timing import is_out_of_order

SYNCHRONIZER_QUEUE_SIZE = 16  # an image waits for its upstream result for this many frames: 0.5 s at 30 Hz

type Match = tuple[Message, ...]  # one message per input


class Synchronizer(Protocol):
    def add_message(self, input_index: int, message: Message) -> Match | None:
        """Return the set that `message` completes, if any."""


type SynchronizerFactory = Callable[[int, float], Synchronizer]  # from input_count and slop_s


class BuiltinSynchronizer:
    def __init__(self, input_count: int, slop_s: float) -> None:
        self._queues: list[dict[int, Message]] = [{} for _ in range(input_count)]
        self._slop_ns = round(slop_s * 1e9)

    def add_message(self, input_index: int, message: Message) -> Match | None:
        stamp_ns = get_stamp_ns(message)
        input_queue = self._queues[input_index]
        input_queue[stamp_ns] = message
        if len(input_queue) > SYNCHRONIZER_QUEUE_SIZE:
            del input_queue[min(input_queue)]
        if not all(self._queues):
            return None
        nearest_stamps = [min(queue, key=lambda other_ns: abs(other_ns - stamp_ns)) for queue in self._queues]
        if max(nearest_stamps) - min(nearest_stamps) > self._slop_ns:
            return None
        pairs = list(zip(self._queues, nearest_stamps, strict=True))
        self._queues = [
            {queued_ns: queued for queued_ns, queued in queue.items() if queued_ns > matched_ns}
            for queue, matched_ns in pairs
        ]
        return tuple(queue[matched_ns] for queue, matched_ns in pairs)


class MessageFiltersSynchronizer:
    def __init__(self, input_count: int, slop_s: float) -> None:
        import message_filters

        self._inputs = [message_filters.SimpleFilter() for _ in range(input_count)]
        self._matches: list[Match] = []
        if slop_s:
            synchronizer = message_filters.ApproximateTimeSynchronizer(self._inputs, SYNCHRONIZER_QUEUE_SIZE, slop_s)
        else:
            synchronizer = message_filters.TimeSynchronizer(self._inputs, SYNCHRONIZER_QUEUE_SIZE)
        # The callback only collects: an exception inside it would leave the synchronizer locked.
        synchronizer.registerCallback(lambda *match: self._matches.append(match))

    def add_message(self, input_index: int, message: Message) -> Match | None:
        self._inputs[input_index].signalMessage(message)
        return self._matches.pop() if self._matches else None


DEFAULT_FACTORY: SynchronizerFactory = (
    MessageFiltersSynchronizer if find_spec("message_filters") else BuiltinSynchronizer
)


class TimestampSynchronizer:
    """Groups one message from each of `input_count` topics whose stamps lie within `slop_s` of each other."""

    def __init__(
        self, input_count: int = 2, slop_s: float = 0.0, factory: SynchronizerFactory = DEFAULT_FACTORY
    ) -> None:
        self._input_count = input_count
        self._slop_s = slop_s
        self._factory = factory
        self._reset_queues()

    def _reset_queues(self) -> None:
        self._synchronizer = self._factory(self._input_count, self._slop_s)
        self._last_stamps_ns = [0] * self._input_count

    def add_message(self, input_index: int, message: Message) -> Match | None:
        stamp_ns = get_stamp_ns(message)
        step_s = (stamp_ns - self._last_stamps_ns[input_index]) / 1e9
        if is_out_of_order(step_s):
            return None
        # Both synchronizers evict the smallest stamp, so after a backward jump they would never match again.
        if step_s < 0:
            self._reset_queues()
        self._last_stamps_ns[input_index] = stamp_ns
        return self._synchronizer.add_message(input_index, message)
