"""Writes image files."""

from pathlib import Path

import cv2

from hoi_perception.core.array_types import Image
from hoi_perception.system.atomic import write_atomically


def write_image(path: Path, image: Image) -> None:
    """Write `image` in the format of `path`'s suffix. Unlike cv2.imwrite, a failed write raises OSError."""
    _, encoded = cv2.imencode(path.suffix, image)
    with write_atomically(path) as partial_path:
        partial_path.write_bytes(encoded.tobytes())
