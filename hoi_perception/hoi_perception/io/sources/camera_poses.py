"""Attaches camera poses to a source's frames."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from hoi_perception.core.transform_buffer import TransformUnavailableError
from hoi_perception.hands import CameraPose, Frame


def attach_camera_poses(
    frames: Iterable[Frame], lookup_pose: Callable[[Frame], CameraPose], add_warning: Callable[[str], None]
) -> Iterator[Frame]:
    """Yield the frames with `camera_pose` where it is known, and finally warn about the others."""
    missing_count = 0
    first_error = ""
    try:
        for frame in frames:
            try:
                camera_pose = lookup_pose(frame)
            except TransformUnavailableError as error:
                camera_pose = None
                missing_count += 1
                first_error = first_error or str(error)
            yield replace(frame, camera_pose=camera_pose)
    finally:
        if missing_count:
            add_warning(f"{missing_count} frame(s) have no camera pose: {first_error}")
