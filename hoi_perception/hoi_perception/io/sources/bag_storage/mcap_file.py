"""MCAP storage."""

import os
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import BinaryIO

from mcap.data_stream import ReadDataStream
from mcap.reader import SeekingReader
from mcap.records import Channel, Chunk, ChunkIndex, DataEnd, McapRecord, Message, Schema
from mcap.stream_reader import StreamReader, breakup_chunk
from mcap.summary import Summary

from hoi_perception.errors import InputError
from hoi_perception.io.sources.bag_paths import BagFormat
from hoi_perception.io.sources.bag_storage.base import (
    SENSOR_TYPES,
    BagFile,
    ChunkLocation,
    Connection,
    ErrorCallback,
    SerializedMessage,
    merge_chunks,
)

MAGIC = BagFormat.MCAP.value  # also ends a complete file
RECORD_PREFIX_BYTES = 9  # opcode and length


def _read_summary(file: BinaryIO) -> Summary | None:
    file.seek(0)
    try:
        return SeekingReader(file).get_summary()
    except Exception:  # any damage to the summary leaves the sequential scan
        return None


class McapFile(BagFile):
    """Reads by the index if there is one, and otherwise every complete chunk from the start."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        self._path = path
        self._schemas: dict[int, Schema] = {}
        self._connections: dict[int, Connection] = {}  # by channel id
        self._message_encodings: set[str] = set()
        self._chunk_indexes: list[ChunkIndex] = []
        with path.open("rb") as file:
            file.seek(-len(MAGIC), os.SEEK_END)
            self.is_truncated = file.read() != MAGIC
            summary = None if self.is_truncated else _read_summary(file)
            if not self._load_summary(summary):
                for message in self._scan_messages(file, report_error=lambda _: None):
                    self._count_message(message.connection, message.recorded_ns)
        if self._message_encodings and self._message_encodings.isdisjoint(("cdr", "ros1")):
            encodings = ", ".join(sorted(self._message_encodings))
            raise InputError(f"the MCAP file does not hold ROS 2 messages: its message encoding is {encodings}")

    def read_messages(self, topics: Collection[str], report_error: ErrorCallback) -> Iterator[SerializedMessage]:
        with self._path.open("rb") as file:
            if self._chunk_indexes:
                messages = self._read_indexed_messages(file, topics, report_error)
            else:
                messages = self._scan_messages(file, report_error)
            yield from (message for message in messages if message.connection.topic in topics)

    def _load_summary(self, summary: Summary | None) -> bool:
        """Return False if the summary lacks one of the optional parts that indexed reading needs."""
        statistics = summary.statistics if summary else None
        if not (summary and summary.schemas and summary.channels and summary.chunk_indexes):
            return False
        if not (statistics and statistics.channel_message_counts):
            return False
        self._schemas.update(summary.schemas)
        for channel in summary.channels.values():
            self._register_channel(channel)
        for channel_id, connection in self._connections.items():
            self.message_counts[connection] += statistics.channel_message_counts.get(channel_id, 0)
        self.start_ns = statistics.message_start_time
        self.end_ns = statistics.message_end_time
        self._chunk_indexes = summary.chunk_indexes
        return True

    def _register_channel(self, channel: Channel) -> None:
        self._message_encodings.add(channel.message_encoding)
        schema = self._schemas.get(channel.schema_id)
        if schema is None or channel.message_encoding not in ("cdr", "ros1") or channel.id in self._connections:
            return
        message_type = schema.name if "/msg/" in schema.name else schema.name.replace("/", "/msg/")
        if message_type in SENSOR_TYPES:
            self._connections[channel.id] = Connection(
                topic=channel.topic,
                message_type=message_type,
                serialization="cdr" if channel.message_encoding == "cdr" else "ros1",
                definition=schema.data.decode(errors="replace") if schema.encoding in ("ros1msg", "ros2msg") else "",
            )

    def _unpack_record(self, record: McapRecord) -> list[SerializedMessage]:
        messages = []
        for inner in breakup_chunk(record, validate_crc=True) if isinstance(record, Chunk) else [record]:
            if isinstance(inner, Message) and (connection := self._connections.get(inner.channel_id)):
                messages.append(SerializedMessage(connection, inner.log_time, inner.data))
            elif isinstance(inner, Schema):
                self._schemas[inner.id] = inner
            elif isinstance(inner, Channel):
                self._register_channel(inner)
        return messages

    def _read_indexed_messages(
        self, file: BinaryIO, topics: Collection[str], report_error: ErrorCallback
    ) -> Iterator[SerializedMessage]:
        channel_ids = {channel_id for channel_id, connection in self._connections.items() if connection.topic in topics}
        chunks = [
            ChunkLocation(index.message_start_time, index.chunk_start_offset)
            for index in self._chunk_indexes
            if not index.message_index_offsets or not channel_ids.isdisjoint(index.message_index_offsets)
        ]

        def read_chunk(offset: int) -> list[SerializedMessage]:
            file.seek(offset + RECORD_PREFIX_BYTES)
            return self._unpack_record(Chunk.read(ReadDataStream(file)))

        return merge_chunks(chunks, read_chunk, report_error)

    def _scan_messages(self, file: BinaryIO, report_error: ErrorCallback) -> Iterator[SerializedMessage]:
        file.seek(0)
        try:
            for record in StreamReader(file, emit_chunks=True).records:
                if isinstance(record, DataEnd):
                    return
                try:
                    yield from self._unpack_record(record)
                except Exception:
                    report_error(f"skipped the corrupt chunk that ends at byte {file.tell()}")
        except Exception:
            if not self.is_truncated:
                report_error(f"the file is corrupt at byte {file.tell()}")
