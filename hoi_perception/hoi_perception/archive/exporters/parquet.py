"""Writes one flat Parquet table with a row for each hand in each frame of every recording."""

import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from hoi_perception.archive.archive import Archive, ArchiveEntry
from hoi_perception.archive.interactions import InteractionIndex
from hoi_perception.core.skeleton import Joint
from hoi_perception.core.text import escape_undecodable
from hoi_perception.io.writers.records import Record
from hoi_perception.system.atomic import write_atomically

FILENAME = "hands.parquet"
ROWS_PER_GROUP = 8192  # bounds the memory
BOX_EDGES = ("x1", "y1", "x2", "y2")
JOINT_NAMES = [joint.name.lower() for joint in Joint]
FRAME_COLUMNS = {
    "source": pa.string(),
    "recording": pa.string(),
    "frame": pa.int64(),
    "time_s": pa.float64(),
    "clock_time": pa.timestamp("us", "UTC"),
    "interaction_start_s": pa.float64(),
    "object_name": pa.string(),
}
HAND_COLUMNS = {  # named as the keys of a hand's record
    "side": pa.string(),
    "track": pa.int64(),
    "interacting": pa.bool_(),
    "grasp": pa.string(),
    "object_id": pa.int64(),
    **dict.fromkeys(("confidence", "contact", "pinch", "gripper", "wrist_uncertainty"), pa.float32()),
}
BOX_COLUMNS = [f"{name}_{edge}" for name in ("box", "object_box") for edge in BOX_EDGES]
WRIST_COLUMNS = [*(f"wrist_position_{axis}" for axis in "xyz"), *(f"wrist_orientation_{axis}" for axis in "xyzw")]
JOINT_COLUMNS = [f"{joint}_{value}" for joint in JOINT_NAMES for value in ("x_px", "y_px", "confidence")]
JOINT_3D_COLUMNS = [f"{joint}_{axis}_m" for joint in JOINT_NAMES for axis in "xyz"]
SCHEMA = pa.schema(
    FRAME_COLUMNS
    | HAND_COLUMNS
    | dict.fromkeys((*BOX_COLUMNS, *WRIST_COLUMNS, *JOINT_COLUMNS, *JOINT_3D_COLUMNS), pa.float32())
)


def export_parquet(archive: Archive, directory: Path) -> list[Path]:
    rows = itertools.chain.from_iterable(map(_build_rows, archive.entries))
    with (
        write_atomically(directory / FILENAME) as partial_path,
        partial_path.open("wb") as file,
        pq.ParquetWriter(file, SCHEMA, compression="zstd") as writer,
    ):
        for batch in itertools.batched(rows, ROWS_PER_GROUP, strict=False):
            columns = zip(*batch, strict=True)
            writer.write_table(pa.table(dict(zip(SCHEMA.names, columns, strict=True)), SCHEMA))
    return [directory / FILENAME]


def _build_rows(entry: ArchiveEntry) -> Iterator[list[Any]]:
    """Yield the values in the order of SCHEMA."""
    labels = [escape_undecodable(entry.recording.source), escape_undecodable(entry.recording.name)]
    origin_s = entry.activity.clock_origin_s
    interaction_index = InteractionIndex(entry.interactions)
    for record in entry.recording.read_records():
        time_s = record["time"]
        clock_time_us = None if origin_s is None else round((origin_s + time_s) * 1e6)
        for hand in record["hands"]:
            interaction = interaction_index.find_interaction(hand["side"], time_s)
            yield [
                *labels,
                *(record["frame"], time_s, clock_time_us),
                *((interaction.start_s, interaction.object_name) if interaction else (None, None)),
                *map(hand.get, HAND_COLUMNS),
                *_flatten_geometry(hand),
            ]


def _flatten_geometry(hand: Record) -> list[float | None]:
    wrist = hand.get("wrist")
    return [
        *hand["box"],
        *(hand.get("object_box") or [None] * len(BOX_EDGES)),
        *([*wrist["position"], *wrist["orientation"]] if wrist else [None] * len(WRIST_COLUMNS)),
        *itertools.chain.from_iterable(hand.get("joints") or [[None] * len(JOINT_COLUMNS)]),
        *itertools.chain.from_iterable(hand.get("joints_3d") or [[None] * len(JOINT_3D_COLUMNS)]),
    ]
