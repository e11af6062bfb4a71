"""Records how each result was made, so that a rerun can skip it, replace it or preserve it."""

import hashlib
import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import orjson

MARKERS_DIRECTORY = ".finished"  # in the output directory: one file for each stem


@dataclass(frozen=True)
class CompletionMarker:
    """The field names are the stored keys."""

    job_fingerprint: str  # of the input files, options, weights and code
    stream_selector: str
    start_s: float
    end_s: float | None  # None: the end of the input
    frame_count: int
    is_complete: bool  # False if a part of the input was unreadable
    output_digests: dict[str, str]  # by suffix
    output_fingerprints: dict[str, str]  # by suffix; while one is unchanged, its digest need not be computed again
    source: str = ""  # JobInput.source
    clock_origin_s: float | None = None  # the Unix time at which a camera was opened

    @classmethod
    def read(cls, output_directory: Path, stem: str) -> Self | None:
        """Return None if the marker is missing, damaged or in the format of an older version."""
        try:
            return cls(**orjson.loads((output_directory / MARKERS_DIRECTORY / stem).read_bytes()))
        except FileNotFoundError, TypeError, ValueError:
            return None

    def write(self, path: Path) -> None:
        path.write_bytes(orjson.dumps(self))

    def is_within(self, start_s: float, end_s: float) -> bool:
        """Return whether the recorded time range lies within the given one."""
        return start_s <= self.start_s and (math.inf if self.end_s is None else self.end_s) <= end_s

    def find_modified_outputs(self, outputs: Mapping[str, Path]) -> list[Path]:
        """Return those of `outputs`, by suffix, whose content is not what the job wrote."""
        return [
            path
            for suffix, path in outputs.items()
            if compute_output_fingerprint(path) != self.output_fingerprints.get(suffix)
            and compute_output_digest(path) != self.output_digests.get(suffix)
        ]


def compute_output_digest(path: Path) -> str:
    """Return a digest of the content of a file, or of the files in a directory."""
    digest = hashlib.sha256()
    for file_path in _list_files(path):
        with file_path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()


def compute_output_fingerprint(path: Path) -> str:
    """Return the size and modification time of a file, or of the files in a directory."""
    statuses = (file_path.stat() for file_path in _list_files(path))
    return " ".join(f"{status.st_size}@{status.st_mtime_ns}" for status in statuses)


def _list_files(path: Path) -> list[Path]:
    """Omit hidden files, which file managers add."""
    return [file for file in (sorted(path.rglob("[!.]*")) if path.is_dir() else [path]) if file.is_file()]
