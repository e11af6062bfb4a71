"""The interactions of every recording in an output directory, with the user's corrections applied."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from hoi_perception.archive.activity import Activity
from hoi_perception.archive.activity_cache import load_activity
from hoi_perception.archive.clip_store import ClipStore
from hoi_perception.archive.corrections import (
    Correction,
    apply_corrections,
    read_corrections,
    split_at_corrections,
)
from hoi_perception.archive.failures import Failure, read_failures
from hoi_perception.archive.interactions import Interaction, mark_both_hands, select_interactions
from hoi_perception.archive.recordings import Recording, find_recordings
from hoi_perception.archive.settings import ArchiveSettings
from hoi_perception.errors import InputError, format_error
from hoi_perception.jobs.output_names import CORRECTIONS_FILENAME

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class ArchiveEntry:
    recording: Recording
    activity: Activity
    clip_store: ClipStore
    detected: list[Interaction]  # before the corrections
    interactions: list[Interaction]


@dataclass(frozen=True)
class Archive:
    root: Path
    settings: ArchiveSettings
    entries: list[ArchiveEntry]
    corrections: list[Correction]
    failed_inputs: list[Failure]
    unreadable_results: list[Failure]

    def to_local_time(self, unix_time_s: float) -> datetime:
        return datetime.fromtimestamp(round(unix_time_s, 3), UTC).astimezone(self.settings.get_timezone())

    def format_clock_time(self, entry: ArchiveEntry, time_s: float) -> str | None:
        """Return a time of the recording in ISO 8601, or None if its clock time is unknown."""
        origin_s = entry.activity.clock_origin_s
        return None if origin_s is None else self.to_local_time(origin_s + time_s).isoformat(timespec="milliseconds")


def load_entry(recording: Recording, settings: ArchiveSettings, corrections: Sequence[Correction]) -> ArchiveEntry:
    cached = load_activity(recording, settings.contact_threshold)
    clip_store = ClipStore(recording.clips_directory, cached.results_digest)
    selected = select_interactions(cached.activity.segments, settings.min_duration_s, settings.max_gap_s)
    pieces = split_at_corrections(selected, corrections, settings.min_duration_s)
    detected = clip_store.assign_names(pieces, settings.names)
    return ArchiveEntry(
        recording=recording,
        activity=cached.activity,
        clip_store=clip_store,
        detected=detected,
        interactions=mark_both_hands(apply_corrections(detected, corrections)),
    )


def load_archive(root: Path, settings: ArchiveSettings) -> Archive:
    """Read every recording below `root`. One whose results are unreadable is listed in `unreadable_results`."""
    corrections = read_corrections(root)
    recordings = find_recordings(root)
    for name in sorted(corrections.keys() - {recording.name for recording in recordings}):
        logger.warning("%s corrects %s, which has no results in %s", CORRECTIONS_FILENAME, name, root)
    entries = []
    unreadable_results = []
    for recording in recordings:
        try:
            entries.append(load_entry(recording, settings, corrections.get(recording.name, [])))
        except (InputError, OSError) as error:
            cause = format_error(error).replace(str(recording.jsonl_path), recording.jsonl_path.name)
            unreadable_results.append(Failure(source=recording.source, cause=cause))
    return Archive(
        root=root,
        settings=settings,
        entries=entries,
        corrections=[correction for group in corrections.values() for correction in group],
        failed_inputs=list(read_failures(root).values()),
        unreadable_results=unreadable_results,
    )
