"""Finds the stored results in an output directory, and their footage."""

import itertools
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from hoi_perception.errors import CorruptInputError, InputError
from hoi_perception.hands import Frame
from hoi_perception.io.images import get_natural_sort_key
from hoi_perception.io.sources.source import FrameSource, open_footage
from hoi_perception.io.stored_results import read_records
from hoi_perception.io.writers.records import Record
from hoi_perception.jobs.fingerprints import compute_input_identity
from hoi_perception.jobs.footage_links import FootageLink
from hoi_perception.jobs.output_names import CLIPS_SUFFIX, JSONL_SUFFIX, OWNERS_DIRECTORY, SEGMENTS_SUFFIX
from hoi_perception.jobs.result_cache import CompletionMarker

LIVE_LOG_SUFFIX = f".activity{JSONL_SUFFIX}"


@dataclass(frozen=True)
class Recording:
    """The results in `jsonl_path`, which lies at any depth in the output directory `root`."""

    root: Path
    jsonl_path: Path

    def __str__(self) -> str:
        return str(self.jsonl_path)

    @property
    def name(self) -> str:
        """The results' path from `root`, without the suffix. It identifies the recording in the tables."""
        return self.jsonl_path.relative_to(self.root).with_suffix("").as_posix()

    @property
    def source(self) -> str:
        """The footage's path from the directory that `hoi run` was given, or `name` if that was not recorded."""
        marker = CompletionMarker.read(self.jsonl_path.parent, self.jsonl_path.stem)
        return (marker and marker.source) or self.name

    @property
    def clips_directory(self) -> Path:
        return self.jsonl_path.with_suffix(CLIPS_SUFFIX)

    @property
    def footage_link(self) -> FootageLink | None:
        """None for a camera, a live log, and results of version 0.1.0."""
        return FootageLink.read(self.jsonl_path.parent, self.jsonl_path.stem)

    def read_records(self) -> Iterator[Record]:
        return read_records(self.jsonl_path)

    def find_footage(self) -> list[Path]:
        """Raises InputError unless the footage that gave the results is still at its path."""
        if not (link := self.footage_link):
            raise InputError(f"{self}: the path of its footage is unknown")
        paths = list(map(Path, link.paths))
        if compute_input_identity(paths).content != link.content_digest:
            raise InputError(f"{self}: its footage, {paths[0]}, was moved or changed")
        return paths

    def open_footage(self, start_s: float = 0.0) -> FrameSource:
        """Open the footage. Its frames have the `index` and `time_s` of the results."""
        paths = self.find_footage()
        link = self.footage_link
        assert link
        return open_footage(paths, fps=link.fps, topic=link.topic, start_s=start_s)


def find_recordings(root: Path) -> list[Recording]:
    """Return the results below `root` in natural order. Other JSON Lines files, such as labels, are omitted."""
    paths: list[Path] = []
    for directory, subdirectory_names, filenames in root.walk():
        subdirectory_names[:] = itertools.filterfalse(_is_excluded_directory, subdirectory_names)
        paths += filter(_is_result_file, (directory / name for name in filenames if name.endswith(JSONL_SUFFIX)))
    paths.sort(key=lambda path: ([get_natural_sort_key(Path(f"{part}.x")) for part in path.parts], path))
    return [Recording(root=root, jsonl_path=path) for path in paths]


def pair_frames[Item](
    source: FrameSource, items: Iterator[Item], get_frame_index: Callable[[Item], int]
) -> Iterator[tuple[Frame, Item]]:
    """Yield each frame of `source` that has a stored result or record, with it."""
    item = next(items, None)
    with suppress(CorruptInputError):  # `hoi run` has reported it, and the results lack the same frames
        for frame in source:
            while item is not None and get_frame_index(item) < frame.index:
                item = next(items, None)
            if item is None:
                return
            if get_frame_index(item) == frame.index:
                yield frame, item


def _is_excluded_directory(name: str) -> bool:
    return name.startswith(".") or name.endswith(CLIPS_SUFFIX)


def _is_result_file(path: Path) -> bool:
    return not path.name.startswith(".") and (
        path.name.endswith(LIVE_LOG_SUFFIX)
        or (path.parent / OWNERS_DIRECTORY / path.stem).exists()
        or path.with_suffix(SEGMENTS_SUFFIX).exists()
    )
