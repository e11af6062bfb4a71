"""Expands command-line arguments into the inputs of jobs."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from hoi_perception.errors import InputError
from hoi_perception.io.images import list_images, sort_naturally
from hoi_perception.io.sources.bag_paths import METADATA_FILENAME, is_bag, list_bag_files
from hoi_perception.io.sources.image_directory import AUXILIARY_WORDS
from hoi_perception.io.sources.recordings import group_recordings
from hoi_perception.io.sources.source import FrameSource, SourceOptions, is_camera_index
from hoi_perception.io.sources.video import VIDEO_SUFFIXES
from hoi_perception.jobs.output_names import (
    CLIPS_SUFFIX,
    OVERLAY_VIDEO_SUFFIX,
    OWNERS_DIRECTORY,
    is_generated_output,
    normalize_path,
)

# With at least this many images for each video, a directory is a frame sequence and its videos are previews.
MIN_FRAMES_PER_PREVIEW = 25
SYSTEM_DIRECTORY_NAMES = frozenset({"$RECYCLE.BIN", "System Volume Information", "lost+found", "__MACOSX", "@eaDir"})


@dataclass(frozen=True)
class JobInput:
    """One stream of frames: a camera, or a recording that may consist of several files."""

    paths: tuple[Path, ...] = ()
    camera_index: int | None = None
    warnings: tuple[str, ...] = field(default=(), compare=False)
    # Where the recording lies in the directory that an argument names. None if an argument names the recording.
    subdirectory: Path | None = field(default=None, compare=False)
    source: str = field(default="", compare=False)  # the first path, from the directory that all arguments share

    def __str__(self) -> str:
        return str(self.paths[0]) if self.paths else f"camera {self.camera_index}"

    def open_source(self, options: SourceOptions) -> FrameSource:
        if self.camera_index is not None:
            return options.open_source(str(self.camera_index))
        return options.open_source(self.paths if len(self.paths) > 1 else self.paths[0])


class _Footage(NamedTuple):
    path: Path
    warnings: tuple[str, ...] = ()


def expand_inputs(arguments: Sequence[str], output_directory: Path, *, recursive: bool = False) -> list[JobInput]:
    """Return the distinct inputs that `arguments` name, the cameras last.

    A directory gives its recordings, and with `recursive` those of its subdirectories. The parts of one recording give
    one input. Earlier outputs in `output_directory` are omitted, because a shell pattern matches them on a rerun.

    Raises:
        InputError: Every argument is an earlier output.
    """
    camera_indices = dict.fromkeys(int(argument) for argument in arguments if is_camera_index(argument))
    inputs_by_path: dict[Path, JobInput] = {}
    base_directories = set()
    for path in (Path(argument) for argument in arguments if not is_camera_index(argument)):
        for footage in _expand_argument(path, output_directory, recursive=recursive, is_only=len(arguments) == 1):
            subdirectory = None if footage.path == path else footage.path.parent.relative_to(path)
            job_input = JobInput((footage.path,), warnings=footage.warnings, subdirectory=subdirectory)
            inputs_by_path.setdefault(footage.path, job_input)
            base_directories.add(normalize_path(path).parent if subdirectory is None else normalize_path(path))
    common_directory = os.path.commonpath(base_directories) if base_directories else ""
    inputs = [
        replace(
            inputs_by_path[paths[0]],
            paths=paths,
            warnings=tuple(warning for path in paths for warning in inputs_by_path[path].warnings),
            source=normalize_path(paths[0]).relative_to(common_directory).as_posix(),
        )
        for paths in group_recordings(list(inputs_by_path))
    ]
    inputs += (JobInput(camera_index=index, source=f"camera {index}") for index in camera_indices)
    if not inputs:
        raise InputError(f"{arguments[0]}: is an output in {output_directory}; to process it, give another --out")
    return inputs


def _expand_argument(path: Path, output_directory: Path, *, recursive: bool, is_only: bool) -> list[_Footage]:
    if is_generated_output(path, output_directory):
        return []
    if not path.is_dir():
        return [_Footage(path)]
    footage = list(_walk_directory(path, {path.resolve()}, recursive=recursive))
    holds_outputs = path.resolve() == output_directory.resolve() or (path / OWNERS_DIRECTORY).is_dir()
    if not footage and (is_only or not holds_outputs):
        return [_Footage(path)]  # the reader reports why it holds no footage
    return footage


def _walk_directory(directory: Path, visited: set[Path], *, recursive: bool) -> Iterator[_Footage]:
    """`visited` holds resolved directories, so that symbolic links neither loop nor repeat a recording."""
    try:
        subdirectories = sort_naturally(filter(_may_hold_footage, directory.iterdir())) if recursive else []
        paths, warnings = _list_recordings(directory, has_subdirectories=bool(subdirectories))
    except OSError:
        yield _Footage(directory)  # the job reports the error, and the other inputs still run
        return
    nested_footage: list[_Footage] = []
    for subdirectory in subdirectories:
        if subdirectory.name.lower().removesuffix("s") in AUXILIARY_WORDS and list_images(subdirectory):
            warnings += (f"ignored {subdirectory} as auxiliary images; to process it, pass it as an argument",)
        elif subdirectory.resolve() not in visited:
            visited.add(subdirectory.resolve())
            nested_footage += _walk_directory(subdirectory, visited, recursive=True)
    for footage in (*map(_Footage, paths), *nested_footage):
        yield footage._replace(warnings=(*warnings, *footage.warnings))
        warnings = ()


def _list_recordings(directory: Path, *, has_subdirectories: bool) -> tuple[list[Path], tuple[str, ...]]:
    """Return the inputs directly in `directory`, and a warning about any footage that they omit."""
    videos = sort_naturally(filter(_is_video, directory.iterdir()))
    if is_bag(directory):
        bag_paths = list_bag_files(directory).paths
        is_one_bag = (directory / METADATA_FILENAME).exists() or (
            not videos and not has_subdirectories and len(group_recordings(bag_paths)) == 1
        )
        return [directory] if is_one_bag else [*bag_paths, *videos], ()
    image_count = len(list_images(directory))
    remedy = "to process them, pass them as arguments"
    if not image_count:
        return videos, ()
    if (videos or has_subdirectories) and image_count <= len(videos) + 1:  # one for each video and for the directory
        return videos, (f"ignored {image_count} image(s) in {directory} as thumbnails; {remedy}",)
    if videos and image_count >= MIN_FRAMES_PER_PREVIEW * len(videos):
        return [directory], (f"ignored {len(videos)} video(s) in {directory}; {remedy}",)
    return [directory, *videos], ()


def _may_hold_footage(path: Path) -> bool:
    is_excluded = path.name.startswith(".") or path.name.endswith(CLIPS_SUFFIX) or path.name in SYSTEM_DIRECTORY_NAMES
    return not is_excluded and path.is_dir() and not is_generated_output(path, path.parent)


def _is_video(path: Path) -> bool:
    is_excluded = path.name.startswith(".") or path.name.endswith(OVERLAY_VIDEO_SUFFIX)
    return path.suffix.lower() in VIDEO_SUFFIXES and not is_excluded and not path.is_dir()
