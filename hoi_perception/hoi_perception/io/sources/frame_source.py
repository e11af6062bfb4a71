"""The type that every reader returns."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from fractions import Fraction

from hoi_perception.hands import Frame


@dataclass(frozen=True)
class FrameSource:
    """A stream of frames that can be iterated once.

    Attributes:
        frames: Frames whose `time_s` starts at 0 and never decreases.
        fps: The nominal frame rate.
        frame_count: An estimate of the number of frames, or None if it is unknown.
        is_still: Whether the source is a single image.
        is_live: Whether the source is a camera.
        sample_aspect_ratio: The width of a pixel over its height; not 1 for anamorphic video.
        warnings: Messages for the user, complete once the frames have been read.
        read_errors: The parts that could not be read so far. `open_footage` raises them after the last frame.
    """

    frames: Iterator[Frame]
    fps: float
    frame_count: int | None
    is_still: bool = False
    is_live: bool = False
    sample_aspect_ratio: Fraction = Fraction(1)
    warnings: list[str] = field(default_factory=list)
    read_errors: Sequence[str] = ()

    def __iter__(self) -> Iterator[Frame]:
        return self.frames
