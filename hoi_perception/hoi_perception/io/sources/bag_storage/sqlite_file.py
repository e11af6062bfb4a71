"""rosbag2's SQLite storage."""

import sqlite3
from collections.abc import Collection, Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

from hoi_perception.io.sources.bag_storage.base import (
    SENSOR_TYPES,
    BagFile,
    Connection,
    ErrorCallback,
    SerializedMessage,
)


class _Row(NamedTuple):
    recorded_ns: int
    row_id: int
    topic_id: int


class SqliteFile(BagFile):
    """Reads the messages table without its index, whose pages a truncated file may lack."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        self._path = path
        self._rows: list[_Row] = []
        with closing(self._open_database()) as database:
            self._connections = _read_connections(database)
            self._scan_rows(database)
        self._rows.sort()
        for row in self._rows:
            self._count_message(self._connections[row.topic_id], row.recorded_ns)

    def read_messages(self, topics: Collection[str], report_error: ErrorCallback) -> Iterator[SerializedMessage]:
        with closing(self._open_database()) as database:
            for row in self._rows:
                connection = self._connections[row.topic_id]
                if connection.topic not in topics:
                    continue
                try:
                    (data,) = database.execute("SELECT data FROM messages WHERE id = ?", [row.row_id]).fetchone()
                except sqlite3.DatabaseError, TypeError:
                    report_error(f"skipped the corrupt row {row.row_id}")
                else:
                    yield SerializedMessage(connection, row.recorded_ns, data)

    def _open_database(self) -> sqlite3.Connection:
        # A recorder that was killed leaves its last messages in a write-ahead log, which `immutable` would ignore.
        log_path = Path(f"{self._path}-wal")
        access = "mode=ro" if log_path.is_file() and log_path.stat().st_size else "immutable=1"
        database = sqlite3.connect(f"{self._path.absolute().as_uri()}?{access}", uri=True, check_same_thread=False)
        database.execute("PRAGMA writable_schema = ON")  # SQLite then opens a file that is shorter than it declares
        return database

    def _scan_rows(self, database: sqlite3.Connection) -> None:
        placeholders = ", ".join("?" * len(self._connections))
        query = f"SELECT timestamp, id, topic_id FROM messages NOT INDEXED WHERE topic_id IN ({placeholders})"
        try:
            for row in database.execute(query, list(self._connections)):
                self._rows.append(_Row(*row))
        except sqlite3.DatabaseError:
            self.is_truncated = True


def _read_connections(database: sqlite3.Connection) -> dict[int, Connection]:
    """Return the camera connections by topic id."""
    definitions: dict[str, str] = {}
    with suppress(sqlite3.DatabaseError):  # Humble and older store no definitions
        query = "SELECT topic_type, encoded_message_definition FROM message_definitions WHERE encoding = 'ros2msg'"
        definitions = dict(database.execute(query))
    return {
        topic_id: Connection(
            topic=topic, message_type=message_type, serialization="cdr", definition=definitions.get(message_type, "")
        )
        for topic_id, topic, message_type in database.execute("SELECT id, name, type FROM topics")
        if message_type in SENSOR_TYPES
    }
