"""Recognizes bags and lists their files. It imports no bag library, because every input is tested with it."""

import re
from enum import Enum
from pathlib import Path, PurePath
from typing import NamedTuple

from hoi_perception.io.images import list_images, sort_naturally

ROS1_NAME = re.compile(r".*\.bag(\.active)?", re.IGNORECASE)
ROS2_NAME = re.compile(r".*\.(mcap|db3)(\.zstd?)?", re.IGNORECASE)
# rosbag2 and `rosbag record --split` number their files; the latter also inserts each file's start time.
SPLIT_NAME = re.compile(r"(?P<prefix>.*?)(_?\d{4}(-\d\d){5})?_(?P<number>\d+)\.(bag|mcap|db3)(\.\w+)?", re.IGNORECASE)
METADATA_FILENAME = "metadata.yaml"


class BagFormat(Enum):
    """Each value is the magic number that a file of the format starts with."""

    ROS1 = b"#ROSBAG V"
    MCAP = b"\x89MCAP0\r\n"
    SQLITE = b"SQLite format 3\0"
    ZSTD = b"\x28\xb5\x2f\xfd"


class BagListing(NamedTuple):
    paths: list[Path]
    missing_names: list[str]  # listed in metadata.yaml, but absent
    ignored_names: list[str]  # present, but not listed in metadata.yaml


def detect_bag_format(path: Path) -> BagFormat | None:
    with path.open("rb") as file:
        header = file.read(16)
    return next((bag_format for bag_format in BagFormat if header.startswith(bag_format.value)), None)


def _list_matching_files(directory: Path, pattern: re.Pattern[str]) -> list[Path]:
    paths = (path for path in directory.iterdir() if pattern.fullmatch(path.name) and not path.name.startswith("."))
    return sort_naturally(path for path in paths if path.is_file())


def is_bag(path: Path) -> bool:
    """Return whether `path` is a bag file, or a directory of the files of a bag."""
    if path.is_dir():
        if _list_matching_files(path, ROS2_NAME):
            return True
        ros1_count = len(_list_matching_files(path, ROS1_NAME))
        return ros1_count > 0 and ros1_count >= len(list_images(path))  # frames may lie beside their source
    if not path.is_file():
        return False
    return bool(ROS1_NAME.fullmatch(path.name) or ROS2_NAME.fullmatch(path.name) or detect_bag_format(path))


def get_split_prefix(path: Path) -> str | None:
    match = SPLIT_NAME.fullmatch(path.name)
    return match["prefix"] if match else None


def _remove_compression_suffix(name: str) -> str:
    return re.sub(r"\.zstd?$", "", name)


def _read_listed_names(directory: Path) -> list[str]:
    """Return the file names in metadata.yaml. A recorder that is killed leaves it missing, empty or truncated."""
    import yaml

    try:
        metadata = yaml.safe_load((directory / METADATA_FILENAME).read_bytes())
        return [PurePath(name).name for name in metadata["rosbag2_bagfile_information"]["relative_file_paths"]]
    except FileNotFoundError, KeyError, TypeError, yaml.YAMLError:
        return []


def list_bag_files(directory: Path) -> BagListing:
    """List the storage files of a bag directory in natural order, each recording once."""
    paths = _list_matching_files(directory, ROS2_NAME)
    if not paths:
        paths = _list_matching_files(directory, ROS1_NAME)
        originals = [path for path in paths if ".orig." not in path.name]  # `rosbag reindex` keeps a backup
        return BagListing(originals or paths, [], [])

    listed_names = _read_listed_names(directory)
    # `ros2 bag play` leaves a decompressed copy beside each compressed file. Prefer the listed one, else the copy.
    path_by_name: dict[str, Path] = {}
    for path in sorted(paths, key=lambda path: (path.name not in listed_names, len(path.name))):
        path_by_name.setdefault(_remove_compression_suffix(path.name), path)
    expected_names = set(map(_remove_compression_suffix, listed_names))
    if expected_names.isdisjoint(path_by_name):  # no usable metadata, or the files were renamed
        return BagListing(sort_naturally(path_by_name.values()), [], [])

    prefixes = {get_split_prefix(Path(name)) for name in expected_names} - {None}
    parts = [
        path for name, path in path_by_name.items() if name in expected_names or get_split_prefix(path) in prefixes
    ]
    return BagListing(
        paths=sort_naturally(parts),
        missing_names=sorted(expected_names - path_by_name.keys()),
        ignored_names=sorted(path.name for path in set(path_by_name.values()).difference(parts)),
    )
