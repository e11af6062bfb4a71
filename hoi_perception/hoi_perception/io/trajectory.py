"""Reads camera poses in the TUM RGB-D format."""

from collections.abc import Callable
from pathlib import Path

from hoi_perception.core.transform_buffer import RigidPose, TransformBuffer
from hoi_perception.errors import InputError
from hoi_perception.hands import CameraPose, Frame

type Trajectory = tuple[tuple[int, RigidPose], ...]  # stamps in nanoseconds, with the optical frame's poses

TUM_COLUMNS = ("timestamp", "tx", "ty", "tz", "qx", "qy", "qz", "qw")
DEFAULT_FIXED_FRAME = "world"
CAMERA_FRAME = "the camera"


def read_trajectory(path: str | Path) -> Trajectory:
    """Read a TUM file: lines of `timestamp tx ty tz qx qy qz qw`, separated by whitespace or commas.

    Args:
        path: The file. Its poses are those of the camera's optical frame, in seconds and meters.

    Returns:
        The `trajectory` argument of `open_footage`.

    Raises:
        InputError: A line is malformed, or the file has no valid pose.
    """
    samples = []
    for line_number, line in enumerate(Path(path).read_text("utf-8-sig", "replace").splitlines(), 1):
        cells = line.partition("#")[0].replace(",", " ").split()
        if not cells or cells[0].lower() == TUM_COLUMNS[0]:
            continue
        try:
            x, y, z, qx, qy, qz, qw = map(float, cells[1:])
            stamp_ns = round(float(cells[0]) * 1e9)
        except ValueError, OverflowError:
            raise InputError(f"{path}:{line_number}: expected the 8 numbers {' '.join(TUM_COLUMNS)}") from None
        samples.append((stamp_ns, RigidPose((x, y, z), (qx, qy, qz, qw))))
    if not any(pose.is_valid for _, pose in samples):
        raise InputError(f"{path}: no pose with a finite position and a unit quaternion")
    return tuple(sorted(samples))


def create_pose_lookup(trajectory: Trajectory, fixed_frame: str) -> Callable[[Frame], CameraPose]:
    """Return a function that looks up a frame's stamp, or its `time_s` if it has none."""
    fixed_frame = fixed_frame or DEFAULT_FIXED_FRAME
    buffer = TransformBuffer()
    for stamp_ns, pose in trajectory:
        buffer.add_pose(fixed_frame, CAMERA_FRAME, stamp_ns, pose)

    def lookup_pose(frame: Frame) -> CameraPose:
        stamp_ns = round(frame.time_s * 1e9) if frame.stamp_ns is None else frame.stamp_ns
        return CameraPose(fixed_frame, buffer.lookup_transform(fixed_frame, CAMERA_FRAME, stamp_ns))

    return lookup_pose
