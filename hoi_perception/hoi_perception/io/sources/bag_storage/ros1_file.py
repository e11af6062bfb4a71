"""ROS 1 bag storage."""

import struct
from collections.abc import Collection, Iterator
from io import BytesIO
from pathlib import Path
from typing import Any, BinaryIO

from rosbags.rosbag1.reader import Header, Reader, RecordType, decompressors, normalize, read_bytes, read_uint32
from rosbags.typesys.msg import normalize_msgtype

from hoi_perception.errors import InputError
from hoi_perception.io.sources.bag_storage.base import (
    SENSOR_TYPES,
    BagFile,
    ChunkLocation,
    Connection,
    ErrorCallback,
    SerializedMessage,
    merge_chunks,
)

VERSION_LINE = b"#ROSBAG V2.0\n"


class Ros1File(BagFile):
    """Reads by the index if there is one, and otherwise every complete record from the start."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        self._path = path
        self._connections: dict[int, Connection] = {}  # by connection id
        self._chunk_infos: list[Any] = []
        with path.open("rb") as file:
            if file.readline(len(VERSION_LINE)) != VERSION_LINE or "encryptor" in Header.read(file):
                raise InputError(
                    "the ROS 1 bag is encrypted or not of format 2.0; run `rosbag decrypt` or `rosbag fix`"
                )
            try:
                self._load_index()
            except Exception:  # the recorder writes the index last; rosbags fails in many ways without it
                self.is_truncated = True
                for message in self._scan_messages(file):
                    self._count_message(message.connection, message.recorded_ns)

    def read_messages(self, topics: Collection[str], report_error: ErrorCallback) -> Iterator[SerializedMessage]:
        with self._path.open("rb") as file:
            if self.is_truncated:
                messages = self._scan_messages(file)
            else:
                messages = self._read_indexed_messages(file, topics, report_error)
            yield from (message for message in messages if message.connection.topic in topics)

    def _load_index(self) -> None:
        with Reader(self._path) as reader:
            for connection in reader.connections:
                self._register_connection(connection.id, connection.topic, connection.msgtype, connection.msgdef.data)
                if connection.id in self._connections:
                    self.message_counts[self._connections[connection.id]] += connection.msgcount
            self._chunk_infos = list(reader.chunk_infos)
            self.start_ns = reader.start_time
            self.end_ns = reader.end_time

    def _register_connection(self, connection_id: int, topic: str, message_type: str, definition: str) -> None:
        if message_type in SENSOR_TYPES:
            self._connections[connection_id] = Connection(
                topic=topic, message_type=message_type, serialization="ros1", definition=definition
            )

    def _read_record(self, stream: BinaryIO) -> Iterator[SerializedMessage]:
        """Read one record, which may be a chunk of further records."""
        header = Header.read(stream)
        data_size = read_uint32(stream)
        record_type = header.get_uint8("op")
        if record_type == RecordType.CHUNK and data_size:  # the size of the chunk that is being written is still 0
            chunk = decompressors[header.get_string("compression")](stream.read(data_size))
            chunk_stream = BytesIO(chunk)
            while chunk_stream.tell() < len(chunk):
                yield from self._read_record(chunk_stream)
            return
        data = read_bytes(stream, data_size)
        if record_type == RecordType.CONNECTION:
            fields = Header.read(BytesIO(struct.pack("<I", data_size) + data))
            self._register_connection(
                connection_id=header.get_uint32("conn"),
                topic=normalize(header.get_string("topic")),
                message_type=normalize_msgtype(fields.get_string("type")),
                definition=fields["message_definition"].decode(errors="replace"),
            )
        elif record_type == RecordType.MSGDATA and (connection := self._connections.get(header.get_uint32("conn"))):
            yield SerializedMessage(connection, header.get_time("time"), data)

    def _read_indexed_messages(
        self, file: BinaryIO, topics: Collection[str], report_error: ErrorCallback
    ) -> Iterator[SerializedMessage]:
        connection_ids = {key for key, connection in self._connections.items() if connection.topic in topics}
        chunks = [
            ChunkLocation(chunk_info.start_time, chunk_info.pos)
            for chunk_info in self._chunk_infos
            if not connection_ids.isdisjoint(chunk_info.connection_counts)
        ]

        def read_chunk(offset: int) -> list[SerializedMessage]:
            file.seek(offset)
            return list(self._read_record(file))

        return merge_chunks(chunks, read_chunk, report_error)

    def _scan_messages(self, file: BinaryIO) -> Iterator[SerializedMessage]:
        file.seek(len(VERSION_LINE))
        try:
            while True:
                yield from self._read_record(file)
        except Exception:  # the first incomplete record ends the readable part
            return
