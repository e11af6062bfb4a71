"""Finds the files that a recorder split one recording into."""

import itertools
import re
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from hoi_perception.errors import InputError
from hoi_perception.io.sources.bag_paths import SPLIT_NAME
from hoi_perception.io.sources.bag_storage import open_bag_file

# GX010042 precedes GX020042. Up to the HERO5, GOPR0042 precedes GP010042.
GOPRO_NAME = re.compile(
    r"G(?:(?P<encoding>[HLPSX])(?P<chapter>\d\d)|OPR)(?P<video>\d{4})\.(?:MP4|LRV|360)", re.IGNORECASE
)


class _Part(NamedTuple):
    recording_key: tuple[object, ...]
    number: int
    path: Path


def _parse_part(path: Path) -> _Part | None:
    directory = path.absolute().parent
    if match := GOPRO_NAME.fullmatch(path.name):
        key = (directory, (match["encoding"] or "P").upper(), match["video"], path.suffix.upper())
        return _Part(key, int(match["chapter"] or 0), path)
    if match := SPLIT_NAME.fullmatch(path.name):
        return _Part((directory, match["prefix"]), int(match["number"]), path)
    return None


def group_recordings(paths: Sequence[Path]) -> list[tuple[Path, ...]]:
    """Group consecutive GoPro chapters and the parts of split bags among `paths`, in order of first appearance."""
    open_file = lru_cache(maxsize=2)(open_bag_file)

    def is_continuation(previous: _Part, part: _Part) -> bool:
        if part.number != previous.number + 1:
            return False
        if GOPRO_NAME.fullmatch(part.path.name):
            return True
        try:  # users number separate takes in the same way, so only the times identify a split
            return open_file(previous.path).is_continued_by(open_file(part.path))
        except InputError, OSError:  # processing the file reports the cause
            return False

    parts_by_key: defaultdict[tuple[object, ...], list[_Part]] = defaultdict(list)
    for part in filter(None, map(_parse_part, filter(Path.is_file, dict.fromkeys(paths)))):
        parts_by_key[part.recording_key].append(part)
    group_by_path = {path: [path] for path in paths}
    for parts in parts_by_key.values():
        for previous, part in itertools.pairwise(sorted(parts, key=lambda part: part.number)):
            if is_continuation(previous, part):
                group_by_path[part.path] = group_by_path[previous.path]
                group_by_path[part.path].append(part.path)
    return list(dict.fromkeys(map(tuple, group_by_path.values())))
