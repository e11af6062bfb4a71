"""Renders interactions.csv and summary.csv."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence

from hoi_perception.archive.archive import Archive
from hoi_perception.archive.clip_store import VIDEO_SUFFIX
from hoi_perception.archive.summary import SUMMARY_COLUMNS, Row, build_summary_rows
from hoi_perception.core.text import escape_undecodable

INTERACTION_COLUMNS = (
    *("source", "recording", "side", "start_s", "end_s", "duration_s", "start_time", "end_time", "grasp"),
    *("object_id", "object_name", "both_hands", "end_reason", "confidence", "reviewed", "clip"),
)
FORMULA_PREFIXES = ("=", "+", "-", "@", "\t", "\r", "\n")  # a spreadsheet evaluates a cell that starts with one
PATH_COLUMNS = ("source", "recording", "clip")


def render_interactions_table(archive: Archive) -> bytes:
    return _render_csv(INTERACTION_COLUMNS, _build_interaction_rows(archive))


def render_summary_table(archive: Archive) -> bytes:
    return _render_csv(SUMMARY_COLUMNS, build_summary_rows(archive))


def _build_interaction_rows(archive: Archive) -> Iterator[Row]:
    for entry in archive.entries:
        labels: Row = {"source": entry.recording.source, "recording": entry.recording.name}
        for interaction in entry.interactions:
            clip_path = entry.clip_store.find_path(interaction, VIDEO_SUFFIX)
            yield {
                **labels,
                **{column: getattr(interaction, column) for column in (*interaction.__struct_fields__, "duration_s")},
                "start_time": archive.format_clock_time(entry, interaction.start_s),
                "end_time": archive.format_clock_time(entry, interaction.end_s),
                "clip": clip_path and clip_path.relative_to(archive.root).as_posix(),
            }


def _render_csv(columns: Sequence[str], rows: Iterable[Row]) -> bytes:
    text = io.StringIO()
    writer = csv.DictWriter(text, columns)
    writer.writeheader()
    writer.writerows({column: _format_cell(column, value) for column, value in row.items()} for row in rows)
    return escape_undecodable(text.getvalue()).encode()


def _format_cell(column: str, value: object) -> object:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return round(value, 3)
    if isinstance(value, str) and value.startswith(FORMULA_PREFIXES):
        return f"./{value}" if column in PATH_COLUMNS else f"'{value}"  # a path stays valid
    return value
