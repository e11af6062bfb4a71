"""Reads and deserializes the camera messages of a bag's files."""

import itertools
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from rosbags.typesys import Stores, TypesysError, get_types_from_msg, get_typestore

from hoi_perception.errors import CorruptInputError, InputError, collapse_whitespace
from hoi_perception.io.sources.bag_paths import BagFormat, get_split_prefix, list_bag_files
from hoi_perception.io.sources.bag_storage import open_bag_file
from hoi_perception.io.sources.bag_storage.base import (
    IMAGE_TYPES,
    TRUNCATED_MESSAGE,
    BagFile,
    Connection,
    SerializedMessage,
)

_FOXGLOVE_DEFINITION = "builtin_interfaces/Time timestamp\nstring frame_id\nuint8[] data\nstring format"
# For bags without definitions, as Humble records them. rosbags has those of sensor_msgs.
DEFAULT_DEFINITIONS = {
    "foxglove_msgs/msg/CompressedVideo": _FOXGLOVE_DEFINITION,
    "foxglove_msgs/msg/CompressedImage": _FOXGLOVE_DEFINITION,
    "ffmpeg_image_transport_msgs/msg/FFMPEGPacket": (
        "std_msgs/Header header\nint32 width\nint32 height\nstring encoding\n"
        "uint64 pts\nuint8 flags\nbool is_bigendian\nuint8[] data"
    ),
}


@cache
def _create_typestore(connection: Connection) -> Any:
    """Prefer the bag's own definition: RealSense's recorder, for one, adds a field to Image."""
    if connection.definition:
        with suppress(TypesysError, KeyError):
            typestore = get_typestore(Stores.EMPTY)
            typestore.register(get_types_from_msg(connection.definition, connection.message_type))
            typestore.get_msgdef(connection.message_type)  # fails if a nested definition is missing
            return typestore
    typestore = get_typestore(Stores.ROS1_NOETIC if connection.serialization == "ros1" else Stores.ROS2_HUMBLE)
    if definition := DEFAULT_DEFINITIONS.get(connection.message_type):
        typestore.register(get_types_from_msg(definition, connection.message_type))
    return typestore


def deserialize_message(message: SerializedMessage) -> Any:
    connection = message.connection
    typestore = _create_typestore(connection)
    try:
        if connection.serialization == "ros1":
            return typestore.deserialize_ros1(message.data, connection.message_type)
        data = message.data
        if data.startswith(BagFormat.ZSTD.value):  # rosbag2's per-message compression; CDR starts with a zero byte
            from compression import zstd

            data = zstd.decompress(data)
        return typestore.deserialize_cdr(data, connection.message_type)
    except Exception as error:  # the errors of the deserializer and the decompressor share no base class
        reason = collapse_whitespace(error) or type(error).__name__
        raise CorruptInputError(f"the message cannot be deserialized ({reason})") from error


class BagMessageReader:
    """The readable files of one bag. An unreadable file costs only its own messages."""

    def __init__(self, paths: list[Path]) -> None:
        """`paths` is one bag directory, or the consecutive files of one recording."""
        self.warnings: list[str] = []
        self._is_single_file = len(paths) == 1 and paths[0].is_file()
        self._missing_file_errors: list[str] = []
        self._files: dict[Path, BagFile | CorruptInputError] = {}
        self.message_counts: Counter[Connection] = Counter()
        if paths[0].is_dir():
            self._open_directory(paths[0])
        else:
            self._open_files(paths)

    def read_messages(self, topics: Collection[str], read_errors: list[str]) -> Iterator[SerializedMessage]:
        """Yield the messages on `topics`, and append each unreadable part to `read_errors` when it is reached."""
        for path in self._files:
            yield from self._read_file(path, topics, read_errors)
        read_errors += self._missing_file_errors

    def read_valid_messages(self, *topics: str) -> Iterator[Any]:
        """Yield the deserialized messages on `topics`, and skip the unreadable ones."""
        for message in self.read_messages(topics, read_errors=[]):
            with suppress(CorruptInputError):
                yield deserialize_message(message)

    def read_first_message(self, topic: str) -> Any:
        return next(self.read_valid_messages(topic), None)

    def list_topics(self, message_types: Collection[str]) -> set[str]:
        return {connection.topic for connection in self.message_counts if connection.message_type in message_types}

    def _open_files(self, paths: list[Path]) -> None:
        for path in paths:
            try:
                bag_file = open_bag_file(path)
            except CorruptInputError as error:
                self._files[path] = error
            except InputError as error:
                if len(paths) == 1:
                    raise
                self.warnings.append(f"ignored {path.name}: {error}")
            else:
                self._files[path] = bag_file
                self.message_counts += bag_file.message_counts

    def _open_directory(self, directory: Path) -> None:
        listing = list_bag_files(directory)
        self._missing_file_errors = [f"{name}: the file is missing" for name in listing.missing_names]
        self.warnings += [f"ignored {name}: metadata.yaml does not list it" for name in listing.ignored_names]
        self._open_files(listing.paths)
        prefixes = set(map(get_split_prefix, listing.paths))
        if len(prefixes) == 1 and None not in prefixes:
            return
        # The names give no order. The files are concatenated, never interleaved: they may be separate takes.
        camera_files = {
            path: file
            for path, file in self._files.items()
            if isinstance(file, BagFile)
            and any(connection.message_type in IMAGE_TYPES for connection in file.message_counts)
        }
        sorted_paths = sorted(camera_files, key=lambda path: camera_files[path].start_ns)
        self._files = {path: self._files[path] for path in (*sorted_paths, *self._files)}
        for previous, path in itertools.pairwise(sorted_paths):
            if not camera_files[previous].is_continued_by(camera_files[path]):
                self.warnings.append(f"{path.name} does not continue {previous.name}; name each file to separate them")
                break

    def _read_file(self, path: Path, topics: Collection[str], read_errors: list[str]) -> Iterator[SerializedMessage]:
        def report_error(message: str) -> None:
            read_errors.append(message if self._is_single_file else f"{path.name}: {message}")

        bag_file = self._files[path]
        if isinstance(bag_file, CorruptInputError):
            report_error(str(bag_file))
            return
        expected_count = sum(
            count for connection, count in bag_file.message_counts.items() if connection.topic in topics
        )
        error_count = len(read_errors)
        message_count = 0
        for message in bag_file.read_messages(topics, report_error) if expected_count else ():
            message_count += 1
            yield message
        if bag_file.is_truncated:
            report_error(TRUNCATED_MESSAGE)
        elif message_count < expected_count and len(read_errors) == error_count:
            report_error(f"the file is corrupt: {message_count} of its {expected_count} camera messages are readable")
