"""A tree of time-stamped transforms. It stands in for tf2_ros, which neither the ROS wheels nor the bag reader has."""

import bisect
import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from hoi_perception.core.array_types import Array
from hoi_perception.core.rigid_transforms import create_transform, invert_transform
from hoi_perception.errors import InputError

MAX_INTERPOLATION_GAP_NS = 500_000_000  # a longer gap between two poses is a loss of tracking
MAX_HOLD_NS = 20_000_000  # a pose also stands for stamps this close to it
MIN_QUATERNION_LENGTH = 0.5


class RigidPose(NamedTuple):
    position_m: tuple[float, ...]
    orientation_xyzw: tuple[float, ...]

    @property
    def is_valid(self) -> bool:
        """Odometry that has lost tracking publishes NaN or a zero quaternion."""
        return math.isfinite(sum(self.position_m)) and MIN_QUATERNION_LENGTH < math.hypot(*self.orientation_xyzw) < 2


class TransformUnavailableError(InputError):
    """Two frames are not connected at a stamp."""


@dataclass
class _Link:
    """A frame's poses in its parent. A static link has one pose and no stamps."""

    parent: str
    stamps_ns: list[int] = field(default_factory=list)
    poses: list[RigidPose] = field(default_factory=list)

    def interpolate_transform(self, stamp_ns: int) -> Array | None:
        stamps_ns = self.stamps_ns
        if not stamps_ns:
            return create_transform(*self.poses[0])
        index = bisect.bisect(stamps_ns, stamp_ns)
        if 0 < index < len(stamps_ns) and stamps_ns[index] - stamps_ns[index - 1] <= MAX_INTERPOLATION_GAP_NS:
            fraction = (stamp_ns - stamps_ns[index - 1]) / (stamps_ns[index] - stamps_ns[index - 1])
            return _interpolate_poses(self.poses[index - 1], self.poses[index], fraction)
        for neighbor in (index - 1, index):
            if 0 <= neighbor < len(stamps_ns) and abs(stamps_ns[neighbor] - stamp_ns) <= MAX_HOLD_NS:
                return create_transform(*self.poses[neighbor])
        return None


def _interpolate_poses(start: RigidPose, end: RigidPose, fraction: float) -> Array:
    """The quaternions are interpolated linearly, which is accurate for the small rotation between two samples."""
    sign = math.copysign(1, math.sumprod(start.orientation_xyzw, end.orientation_xyzw))
    return create_transform(
        [a + fraction * (b - a) for a, b in zip(start.position_m, end.position_m, strict=True)],
        [a + fraction * (sign * b - a) for a, b in zip(start.orientation_xyzw, end.orientation_xyzw, strict=True)],
    )


class TransformBuffer:
    """Keeps each link's poses of the last `history_ns`. A leading slash of a frame id is ignored, as in tf2."""

    def __init__(self, history_ns: float = math.inf) -> None:
        self._history_ns = history_ns
        self._links: dict[str, _Link] = {}  # by child frame
        self._primary_children: set[str] = set()

    def add_pose(
        self, parent: str, child: str, stamp_ns: int | None, pose: RigidPose, *, is_fallback: bool = False
    ) -> None:
        """Add the pose of `child` in `parent`; a static one if `stamp_ns` is None. An invalid pose is ignored.

        So is a fallback for a `child` that has other poses, because mixing two estimates of one link adds jitter.
        """
        parent = parent.lstrip("/")
        child = child.lstrip("/")
        if not pose.is_valid or (is_fallback and child in self._primary_children):
            return
        if not is_fallback:
            self._primary_children.add(child)
        if stamp_ns is None:
            self._links[child] = _Link(parent, poses=[pose])
            return
        link = self._links.get(child)
        # A stamp from before the history means that the clock was reset, as when a bag loops.
        if not link or link.parent != parent or not link.stamps_ns or stamp_ns < link.stamps_ns[-1] - self._history_ns:
            link = self._links[child] = _Link(parent)
        index = bisect.bisect(link.stamps_ns, stamp_ns)
        link.stamps_ns.insert(index, stamp_ns)
        link.poses.insert(index, pose)
        expired_count = bisect.bisect_left(link.stamps_ns, link.stamps_ns[-1] - self._history_ns)
        del link.stamps_ns[:expired_count]
        del link.poses[:expired_count]

    def lookup_transform(self, target: str, source: str, stamp_ns: int) -> Array:
        """Return the (4, 4) pose of `source` in `target`, or raise TransformUnavailableError."""
        source_path = self._list_ancestors(source.lstrip("/"))
        target_path = self._list_ancestors(target.lstrip("/"))
        if source_path[-1] != target_path[-1]:
            frame_ids = ", ".join(sorted({*self._links, *(link.parent for link in self._links.values())})) or "none"
            raise TransformUnavailableError(
                f"no transform connects {source!r} to {target!r}; the known frames are: {frame_ids}"
            )
        source_in_ancestor = self._compose_links([frame for frame in source_path if frame not in target_path], stamp_ns)
        target_in_ancestor = self._compose_links([frame for frame in target_path if frame not in source_path], stamp_ns)
        return np.asarray(invert_transform(target_in_ancestor) @ source_in_ancestor)

    def _list_ancestors(self, frame_id: str) -> list[str]:
        """Return `frame_id` and its ancestors. A cycle ends the list."""
        path = [frame_id]
        while (link := self._links.get(path[-1])) and link.parent not in path:
            path.append(link.parent)
        return path

    def _compose_links(self, children: list[str], stamp_ns: int) -> Array:
        transform = np.eye(4)
        for child in children:
            link = self._links[child]
            if (step := link.interpolate_transform(stamp_ns)) is None:
                raise TransformUnavailableError(
                    f"no pose of {child!r} in {link.parent!r} at {stamp_ns / 1e9:.3f} s; "
                    f"its poses span {link.stamps_ns[0] / 1e9:.3f} to {link.stamps_ns[-1] / 1e9:.3f} s"
                )
            transform = step @ transform
        return transform
