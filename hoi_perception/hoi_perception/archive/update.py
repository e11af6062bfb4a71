"""Brings an output directory's clips, names, tables and index up to date with its results and corrections."""

import json
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from hoi_perception.archive.archive import Archive, load_entry
from hoi_perception.archive.corrections import Correction
from hoi_perception.archive.generated_files import write_generated_file
from hoi_perception.archive.index_page import render_index_page
from hoi_perception.archive.recordings import Recording
from hoi_perception.archive.settings import ArchiveSettings
from hoi_perception.archive.tables import render_interactions_table, render_summary_table
from hoi_perception.errors import InputError
from hoi_perception.io.json_files import read_json
from hoi_perception.jobs.output_names import ARCHIVE_DIRECTORY
from hoi_perception.system.atomic import write_atomically

INTERACTIONS_FILENAME = "interactions.csv"
SUMMARY_FILENAME = "summary.csv"
INDEX_FILENAME = "index.html"
SETTINGS_PATH = Path(ARCHIVE_DIRECTORY, "settings.json")


def load_settings(root: Path, changes: dict[str, Any]) -> ArchiveSettings:
    """Return the stored settings, or the defaults, with `changes` applied."""
    path = root / SETTINGS_PATH
    return replace(
        read_json(path, ArchiveSettings, "a settings file") if path.exists() else ArchiveSettings(), **changes
    )


def save_settings(root: Path, settings: ArchiveSettings) -> None:
    (root / ARCHIVE_DIRECTORY).mkdir(parents=True, exist_ok=True)
    with write_atomically(root / SETTINGS_PATH) as partial_path:
        partial_path.write_text(json.dumps(asdict(settings)))


def prepare_recording(settings: ArchiveSettings, corrections: dict[str, list[Correction]], recording: Recording) -> str:
    """Do the work that grows with a recording's length, which can run in parallel: its activity and its clips.

    Return a warning, or an empty string.
    """
    entry = load_entry(recording, settings, corrections.get(recording.name, []))
    if settings.needs_footage and recording.footage_link:
        from hoi_perception.archive.clips import write_clips  # PyAV is slow to import

        try:
            write_clips(entry, include_videos=settings.clips)
        except InputError as error:  # the tables need no footage
            return f"{error}, so some of its clips or thumbnails are missing"
    return ""


def write_tables(archive: Archive, directory: Path) -> list[Path]:
    """Write the tables. The index needs the clips beside it, so only the archive's own directory gets one."""
    paths = [
        write_generated_file(directory / INTERACTIONS_FILENAME, render_interactions_table(archive)),
        write_generated_file(directory / SUMMARY_FILENAME, render_summary_table(archive)),
    ]
    if archive.settings.report and directory == archive.root:
        paths.append(write_generated_file(directory / INDEX_FILENAME, render_index_page(archive)))
    return paths
