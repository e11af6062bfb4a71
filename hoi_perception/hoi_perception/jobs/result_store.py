"""The output directory of `hoi run`: which results a job may skip or replace, and which it must preserve."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from hoi_perception.core.text import escape_undecodable
from hoi_perception.errors import InputError
from hoi_perception.jobs.fingerprints import InputIdentity, compute_input_identity
from hoi_perception.jobs.output_names import JSONL_SUFFIX, OUTPUT_SUFFIXES, SEGMENTS_SUFFIX, OutputNames
from hoi_perception.jobs.result_cache import (
    MARKERS_DIRECTORY,
    CompletionMarker,
    compute_output_digest,
    compute_output_fingerprint,
)
from hoi_perception.system.atomic import name_write_errors


@dataclass(frozen=True)
class JobKey:
    """What a job processes."""

    input_path: Path  # the stem is derived from it
    identity: InputIdentity
    stream_selector: str
    start_s: float
    end_s: float
    source: str = ""
    clock_origin_s: float | None = None

    @property
    def range_label(self) -> str:
        if self.end_s < math.inf:
            return f"{self.start_s:g}-{self.end_s:g}s"
        return f"from_{self.start_s:g}s" if self.start_s else ""


class ResultStore:
    """A job replaces only unmodified results of the same footage and stream whose time range it covers."""

    def __init__(self, output_directory: Path, input_paths: Sequence[Path]) -> None:
        self.directory = output_directory
        self.names = OutputNames(output_directory, input_paths)

    def get_jsonl_path(self, stem: str) -> Path:
        return self.directory / f"{stem}{JSONL_SUFFIX}"

    def read_markers(self, key: JobKey) -> dict[str, CompletionMarker]:
        """Return the markers of the earlier results of this footage, by stem."""
        owners = self.names.find_stems(key.input_path, key.range_label)
        stems = (stem for stem, owner in owners.items() if owner == key.identity)
        return {stem: marker for stem in stems if (marker := CompletionMarker.read(self.directory, stem))}

    def claim_stem(self, key: JobKey, readable_frame_count: float = math.inf) -> str:
        """Return the stem for the job's outputs. `readable_frame_count` is given after a read error."""

        def can_replace(stem: str) -> bool:
            marker = CompletionMarker.read(self.directory, stem)
            return (
                marker is not None
                and marker.stream_selector == key.stream_selector
                and marker.is_within(key.start_s, key.end_s)
                and marker.frame_count <= readable_frame_count
                and not marker.find_modified_outputs(self.names.list_outputs(stem))
            )

        return self.names.claim_stem(key.input_path, key.identity, can_replace, key.range_label)

    def publish_outputs(
        self,
        key: JobKey,
        staged_paths: Mapping[str, Path],
        job_fingerprint: str,
        frame_count: int,
        *,
        is_complete: bool,
    ) -> str:
        """Move the staged outputs, by suffix, to the output directory and return their stem."""
        marker = CompletionMarker(
            job_fingerprint=job_fingerprint,
            stream_selector=key.stream_selector,
            start_s=key.start_s,
            end_s=key.end_s if key.end_s < math.inf else None,
            frame_count=frame_count,
            is_complete=is_complete,
            output_digests={suffix: compute_output_digest(path) for suffix, path in staged_paths.items()},
            output_fingerprints={suffix: compute_output_fingerprint(path) for suffix, path in staged_paths.items()},
            source=escape_undecodable(key.source),
            clock_origin_s=key.clock_origin_s,
        )
        # Claimed again, because the user or another run may have written to the stem while the job ran.
        stem = self.claim_stem(key, math.inf if is_complete else frame_count)
        staging_directory = staged_paths[SEGMENTS_SUFFIX].parent
        marker_path = self.directory / MARKERS_DIRECTORY / stem
        with name_write_errors(marker_path):  # the last write that needs disk space precedes the first rename
            marker_path.parent.mkdir(exist_ok=True)
            marker.write(staging_directory / "marker")
        for suffix, path in self.names.list_outputs(stem).items():
            if path.is_dir() or suffix not in staged_paths:
                path.rename(staging_directory / f"replaced{suffix}")
        for suffix in OUTPUT_SUFFIXES:
            if suffix in staged_paths:
                staged_paths[suffix].replace(self.directory / f"{stem}{suffix}")
        (staging_directory / "marker").replace(marker_path)
        return stem

    def find_jsonl_path(self, input_path: Path) -> Path:
        """Return the most recent results of the whole input, or the default name if the directory records none.

        Raises:
            InputError: The directory holds only results of other footage at the same path.
        """
        identity = compute_input_identity([input_path])
        owners = {
            stem: owner
            for stem, owner in self.names.find_stems(input_path).items()
            if owner.location == identity.location and self.get_jsonl_path(stem).exists()
        }
        if not owners:
            return self.get_jsonl_path(self.names.get_preferred_stem(input_path))
        stems = [stem for stem, owner in owners.items() if owner.content in ("", identity.content)]
        if not stems and input_path.exists():
            raise InputError(f"{input_path}: its results in {self.directory} are of other footage; run it again")
        return self.get_jsonl_path(max(stems or owners, key=self._rank_results))

    def _rank_results(self, stem: str) -> tuple[bool, int]:
        marker = CompletionMarker.read(self.directory, stem)
        is_whole = marker is None or (marker.start_s, marker.end_s) == (0, None)
        return is_whole, self.get_jsonl_path(stem).stat().st_mtime_ns
