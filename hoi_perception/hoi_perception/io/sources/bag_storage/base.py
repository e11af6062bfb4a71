"""The interface of a storage format."""

import heapq
import itertools
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

from hoi_perception.core.timing import MAX_FRAME_GAP_S

type ErrorCallback = Callable[[str], object]

CAMERA_INFO_TYPE = "sensor_msgs/msg/CameraInfo"
IMAGE_TYPES = (
    "sensor_msgs/msg/Image",
    "sensor_msgs/msg/CompressedImage",
    "ffmpeg_image_transport_msgs/msg/FFMPEGPacket",
    "foxglove_msgs/msg/CompressedVideo",
    "foxglove_msgs/msg/CompressedImage",
)
TF_TYPES = ("tf2_msgs/msg/TFMessage", "tf/msg/tfMessage")
ODOMETRY_TYPE = "nav_msgs/msg/Odometry"
SENSOR_TYPES = frozenset({CAMERA_INFO_TYPE, *IMAGE_TYPES, *TF_TYPES, ODOMETRY_TYPE})
MAX_SPLIT_OVERLAP_S = 0.5  # between the recording times of consecutive files
TRUNCATED_MESSAGE = "the file is truncated, or its recording was interrupted"


@dataclass(frozen=True)
class Connection:
    topic: str
    message_type: str  # in ROS 2's form, package/msg/Name
    serialization: Literal["cdr", "ros1"]
    definition: str  # in .msg syntax; empty if the file has none in that syntax


class SerializedMessage(NamedTuple):
    connection: Connection
    recorded_ns: int
    data: bytes


class ChunkLocation(NamedTuple):
    start_ns: int  # recording time of its earliest message
    offset: int


def merge_chunks(
    chunks: Iterable[ChunkLocation],
    read_chunk: Callable[[int], list[SerializedMessage]],
    report_error: ErrorCallback,
) -> Iterator[SerializedMessage]:
    """Yield the messages of chunks, which may overlap, by recording time. `read_chunk` takes a chunk's offset."""
    heap: list[tuple[int, int, SerializedMessage]] = []
    tie_breaker = itertools.count()
    for chunk in sorted(chunks):
        while heap and heap[0][0] <= chunk.start_ns:
            yield heapq.heappop(heap)[2]
        try:
            for message in read_chunk(chunk.offset):
                heapq.heappush(heap, (message.recorded_ns, next(tie_breaker), message))
        except Exception:  # the errors of the parsers and decompressors share no base class
            report_error(f"skipped the corrupt chunk at byte {chunk.offset}")
    while heap:
        yield heapq.heappop(heap)[2]


class BagFile(ABC):
    """A file's camera and pose topics. Other topics are never parsed, so their definitions cannot cause an error."""

    def __init__(self) -> None:
        self.message_counts: Counter[Connection] = Counter()
        self.start_ns = 0  # recording times of the first and the last message
        self.end_ns = 0
        self.is_truncated = False

    @abstractmethod
    def read_messages(self, topics: Collection[str], report_error: ErrorCallback) -> Iterator[SerializedMessage]:
        """Yield the readable messages on `topics` in recording order, and report each part that is skipped."""

    def is_continued_by(self, other: BagFile) -> bool:
        """Return whether `other` starts where this file ends, as the next file of a split recording does."""
        gap_s = (other.start_ns - self.end_ns) / 1e9
        return other.start_ns > self.start_ns and -MAX_SPLIT_OVERLAP_S < gap_s < MAX_FRAME_GAP_S

    def _count_message(self, connection: Connection, recorded_ns: int) -> None:
        self.start_ns = min(self.start_ns, recorded_ns) if self.message_counts else recorded_ns
        self.end_ns = max(self.end_ns, recorded_ns)
        self.message_counts[connection] += 1
