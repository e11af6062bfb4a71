"""Caches each recording's activity, so that an update of the tables reads only the results that changed."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

import msgspec

from hoi_perception.archive.activity import MIN_CLOCK_TIME_S, Activity, compute_activity
from hoi_perception.archive.recordings import Recording
from hoi_perception.errors import InputError
from hoi_perception.hands import EndReason, FrameResult
from hoi_perception.io.sources.video import VIDEO_SUFFIXES
from hoi_perception.io.stored_results import read_results
from hoi_perception.jobs.output_names import ARCHIVE_DIRECTORY
from hoi_perception.jobs.result_cache import CompletionMarker, compute_output_digest, compute_output_fingerprint
from hoi_perception.pipeline.interaction.contact_filter import apply_centered_filter
from hoi_perception.pipeline.interaction.events import InteractionSegmenter, append_final_events
from hoi_perception.settings import Settings
from hoi_perception.system.atomic import write_atomically


class CachedActivity(msgspec.Struct, kw_only=True):
    activity: Activity
    results_fingerprint: str
    results_digest: str
    contact_threshold: float | None


def load_activity(recording: Recording, contact_threshold: float | None) -> CachedActivity:
    """Return the recording's activity. With `contact_threshold`, the stored `contact` is filtered again."""
    cached = _read_cache(recording)
    fingerprint = compute_output_fingerprint(recording.jsonl_path)
    if cached and (cached.results_fingerprint, cached.contact_threshold) == (fingerprint, contact_threshold):
        return cached
    digest = compute_output_digest(recording.jsonl_path)
    results = read_results(recording.jsonl_path)
    activity = compute_activity(results if contact_threshold is None else _filter_again(results, contact_threshold))
    if activity.clock_origin_s is None:
        is_unchanged = cached and cached.results_digest == digest  # the footage may be gone by now
        known_origin_s = cached.activity.clock_origin_s if cached and is_unchanged else None
        activity.clock_origin_s = known_origin_s or _find_clock_origin_s(recording)
    cached = CachedActivity(
        activity=activity, results_fingerprint=fingerprint, results_digest=digest, contact_threshold=contact_threshold
    )
    with suppress(OSError):  # results on a read-only disk can still be exported
        write_cache(recording, cached)
    return cached


def write_cache(recording: Recording, cached: CachedActivity) -> None:
    path = _get_cache_path(recording)
    path.parent.mkdir(parents=True, exist_ok=True)
    with write_atomically(path) as partial_path:
        partial_path.write_bytes(msgspec.json.encode(cached))


def _get_cache_path(recording: Recording) -> Path:
    return recording.jsonl_path.parent / ARCHIVE_DIRECTORY / "activity" / recording.jsonl_path.stem


def _read_cache(recording: Recording) -> CachedActivity | None:
    try:
        return msgspec.json.decode(_get_cache_path(recording).read_bytes(), type=CachedActivity)
    except FileNotFoundError, msgspec.DecodeError:
        return None


def _filter_again(results: Iterator[FrameResult], contact_threshold: float) -> Iterator[FrameResult]:
    segmenter = InteractionSegmenter(discontinuity_reason=EndReason.END_OF_STREAM)
    filtered = apply_centered_filter(results, Settings(contact_threshold=contact_threshold))
    return append_final_events(map(segmenter.update, filtered), lambda: segmenter.finish(EndReason.END_OF_STREAM))


def _find_clock_origin_s(recording: Recording) -> float | None:
    """Return when a camera's recording began, or a video's creation time."""
    marker = CompletionMarker.read(recording.jsonl_path.parent, recording.jsonl_path.stem)
    if marker and marker.clock_origin_s:
        return marker.clock_origin_s
    import av

    with suppress(InputError, OSError, av.FFmpegError, KeyError, ValueError):
        path = recording.find_footage()[0]
        if path.suffix.lower() in VIDEO_SUFFIXES:
            with path.open("rb") as file, av.open(file, "r") as container:
                created = datetime.fromisoformat(container.metadata["creation_time"])
            origin_s = created.replace(tzinfo=created.tzinfo or UTC).timestamp()
            return origin_s if origin_s >= MIN_CLOCK_TIME_S else None
    return None
