"""Selects the reader for an input, and applies the options that all readers share."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from hoi_perception.core.camera_model import Camera
from hoi_perception.core.timing import DEFAULT_FPS
from hoi_perception.errors import CorruptInputError, InputError, add_error_context
from hoi_perception.hands import Frame
from hoi_perception.io.images import IMAGE_SUFFIXES, UNSUPPORTED_IMAGE_SUFFIXES, read_image
from hoi_perception.io.sources.bag_paths import is_bag
from hoi_perception.io.sources.camera import open_camera
from hoi_perception.io.sources.camera_poses import attach_camera_poses
from hoi_perception.io.sources.frame_source import FrameSource
from hoi_perception.io.sources.image_directory import open_image_directory
from hoi_perception.io.sources.video import open_video
from hoi_perception.io.trajectory import Trajectory, create_pose_lookup

__all__ = ["FrameSource", "Source", "SourceOptions", "is_camera_index", "open_footage"]

type Source = str | Path | int | Sequence[str | Path]

MAX_REPORTED_ERRORS = 3
MISSING_POSES_MESSAGE = "only a bag has transforms; for a fixed frame, give the camera's poses with --trajectory"


@dataclass(frozen=True)
class SourceOptions:
    """The options of `open_footage`, for use with many inputs."""

    fps: float
    camera: Camera | None
    topic: str | None
    start_s: float
    end_s: float
    fixed_frame: str = ""
    trajectory: Trajectory = ()

    def open_source(self, source: Source) -> FrameSource:
        """Call `open_footage` with these options."""
        return open_footage(source, **vars(self))


def is_camera_index(source: Source) -> bool:
    """Return whether `source` is an integer, or a string of digits that names no file."""
    return isinstance(source, int) or (isinstance(source, str) and source.isdecimal() and not Path(source).exists())


def open_footage(
    source: Source,
    fps: float = DEFAULT_FPS,
    camera: Camera | None = None,
    topic: str | None = None,
    start_s: float = 0.0,
    end_s: float = math.inf,
    *,
    fixed_frame: str = "",
    trajectory: Trajectory = (),
) -> FrameSource:
    """Open footage as a stream of frames. docs/inputs.md lists the formats.

    Args:
        source: A video, an image, a directory of frames, a bag or a camera index. A sequence of videos or of bag
            files is read as the consecutive parts of one recording.
        fps: The frame rate of a directory of frames.
        camera: A calibration from `read_calibration`. It replaces a bag's own.
        topic: A bag's image topic; required only if the bag has several cameras.
        start_s: Skip the frames before this time, in seconds from the first frame.
        end_s: Stop after this time, in seconds from the first frame. Frames keep their `index` and `time_s`.
        fixed_frame: The frame of a bag's /tf or odometry in which to give each frame's `camera_pose`. With a
            `trajectory`, only the name of its frame, by default "world".
        trajectory: Camera poses from `read_trajectory`, at a bag's stamps or at any other source's `time_s`.

    Returns:
        An iterable of `Frame`, each with a (height, width, 3) uint8 BGR image. It can be iterated once.

    Raises:
        InputError: The source cannot be opened. Iteration raises its subclass CorruptInputError after the last
            readable frame if a part was unreadable, and CalibrationError if `camera` does not fit the images.
    """
    if not 0 <= start_s <= end_s:
        raise InputError(f"expected 0 <= start <= end, got start={start_s} and end={end_s}")
    if not 0 < fps < math.inf:
        raise InputError(f"fps must be above 0, got {fps}")
    bag_frame = "" if trajectory else fixed_frame
    if is_camera_index(source):
        if bag_frame:
            raise InputError(MISSING_POSES_MESSAGE)
        name = f"camera {source}"
        frame_source = open_camera(int(str(source)))
    else:
        parts = [source] if isinstance(source, str | Path | int) else source
        paths = [Path(str(part)) for part in parts]
        frame_source = _open_paths(paths, fps, topic, start_s, bag_frame)
        name = str(paths[0])
    frames = _select_frames(frame_source, name, camera, start_s, end_s)
    if trajectory:
        frames = attach_camera_poses(frames, create_pose_lookup(trajectory, fixed_frame), frame_source.warnings.append)
    has_time_range = (start_s, end_s) != (0, math.inf)
    return replace(frame_source, frames=frames, frame_count=None if has_time_range else frame_source.frame_count)


def _open_paths(paths: list[Path], fps: float, topic: str | None, start_s: float, fixed_frame: str) -> FrameSource:
    if not paths:
        raise InputError("source is an empty sequence; expected at least one path")
    if missing_paths := [path for path in paths if not path.exists()]:
        raise InputError(f"{missing_paths[0]}: no such file or directory")
    path = paths[0]
    if fixed_frame and not is_bag(path):
        raise InputError(f"{path}: {MISSING_POSES_MESSAGE}")
    if len(paths) == 1 and path.is_file():
        if not path.stat().st_size:
            raise InputError(f"{path}: the file is empty")
        if path.suffix.lower() in IMAGE_SUFFIXES:
            frame = Frame(index=0, time_s=0.0, image=read_image(path))
            return FrameSource(frames=iter([frame]), fps=fps, frame_count=1, is_still=True)
    with add_error_context(path):
        if is_bag(path):
            from hoi_perception.io.sources.rosbag import open_bag  # other inputs do not pay for importing rosbags

            return open_bag(paths, topic, start_s, fixed_frame)
        if path.suffix.lower() in UNSUPPORTED_IMAGE_SUFFIXES:  # FFmpeg would decode one tile or the thumbnail
            raise InputError(f"{path.suffix} images are not supported; convert the file to JPEG or PNG")
        if len(paths) == 1 and path.is_dir():
            return open_image_directory(path, fps, start_s)
        return open_video(paths, start_s)


def _select_frames(
    frame_source: FrameSource, name: str, camera: Camera | None, start_s: float, end_s: float
) -> Iterator[Frame]:
    frame_count = 0
    with add_error_context(name):
        for frame in itertools.takewhile(lambda frame: frame.time_s <= end_s, frame_source):
            if frame.time_s >= start_s:
                yield replace(frame, camera=camera.scale_to_image(frame.image.shape)) if camera else frame
                frame_count += 1
        if errors := list(frame_source.read_errors):
            if len(errors) > MAX_REPORTED_ERRORS + 1:
                errors[MAX_REPORTED_ERRORS:] = [f"and {len(errors) - MAX_REPORTED_ERRORS} more errors"]
            raise CorruptInputError("; ".join(errors))
        if not frame_count:
            raise InputError(f"no frame lies between {start_s:g} and {end_s:g} s")
