"""Renders index.html: one file with its script, style and data, which refers to the clips by relative URLs."""

import base64
import hashlib
import json
import os
from pathlib import Path
from string import Template
from typing import Any
from urllib.parse import quote

import msgspec

from hoi_perception.archive.archive import Archive, ArchiveEntry
from hoi_perception.archive.clip_store import CLIP_MARGIN_S, THUMBNAIL_SUFFIX, VIDEO_SUFFIX
from hoi_perception.archive.interactions import Interaction
from hoi_perception.archive.intervals import Interval, append_interval
from hoi_perception.jobs.output_names import REPORT_SUFFIX

PAGE_DIRECTORY = Path(__file__).with_name("page")
SCRIPT_FILENAMES = ("review.js", "view.js")
TIMELINE_WIDTH_PX = 1000


def render_index_page(archive: Archive) -> bytes:
    data = {
        "recordings": [_describe_entry(archive, entry) for entry in archive.entries],
        "failures": list(map(msgspec.structs.asdict, (*archive.failed_inputs, *archive.unreadable_results))),
        "corrections": list(map(msgspec.structs.asdict, archive.corrections)),
    }
    script = "".join((PAGE_DIRECTORY / name).read_text("utf-8") for name in SCRIPT_FILENAMES)
    page = Template((PAGE_DIRECTORY / "index.html").read_text("utf-8")).substitute(
        style=(PAGE_DIRECTORY / "style.css").read_text("utf-8"),
        script=script,
        script_digest=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        data=json.dumps(data, separators=(",", ":")).replace("<", "\\u003c"),  # no name can close the element
    )
    return page.encode()


def _describe_entry(archive: Archive, entry: ArchiveEntry) -> dict[str, Any]:
    activity = entry.activity
    span = activity.span or (0.0, 0.0)
    report_path = entry.recording.jsonl_path.with_suffix(REPORT_SUFFIX)
    return {
        "name": entry.recording.name,
        "source": entry.recording.source,
        "span": span,
        "clock": archive.format_clock_time(entry, span[0]),
        "report": _to_url(archive, report_path if report_path.exists() else None),
        "valid": _simplify_intervals(activity.valid, span),
        "in_view": {side: _simplify_intervals(intervals, span) for side, intervals in activity.in_view.items()},
        "detected": [_describe_interaction(archive, entry, interaction) for interaction in entry.detected],
    }


def _describe_interaction(archive: Archive, entry: ArchiveEntry, interaction: Interaction) -> dict[str, Any]:
    first_time_s, _ = entry.activity.span or (0.0, 0.0)
    return {
        **{name: getattr(interaction, name) for name in ("side", "start_s", "end_s", "grasp", "end_reason")},
        "object_id": interaction.object_id,
        "object_name": interaction.object_name,
        "thumbnail": _to_url(archive, entry.clip_store.find_path(interaction, THUMBNAIL_SUFFIX)),
        "clip": _to_url(archive, entry.clip_store.find_path(interaction, VIDEO_SUFFIX)),
        "clip_start_s": round(max(interaction.start_s - CLIP_MARGIN_S, first_time_s), 3),
    }


def _simplify_intervals(intervals: list[Interval], span: Interval) -> list[Interval]:
    """Close the gaps that are narrower than a pixel of the timeline."""
    simplified: list[Interval] = []
    for start_s, end_s in intervals:
        append_interval(simplified, (round(start_s, 2), round(end_s, 2)), (span[1] - span[0]) / TIMELINE_WIDTH_PX)
    return simplified


def _to_url(archive: Archive, path: Path | None) -> str | None:
    return quote(os.fsencode(path.relative_to(archive.root).as_posix())) if path else None
