"""Type aliases for arrays and boxes."""

from typing import Any

from numpy.typing import NDArray

type Array = NDArray[Any]
type Image = NDArray[Any]  # (height, width, 3) uint8, BGR
type ImageSize = tuple[int, int]  # height, width
type Box = tuple[float, float, float, float]  # x1, y1, x2, y2
