"""Reads and lists image files."""

import re
from collections.abc import Iterable
from pathlib import Path

import cv2
import numpy as np

from hoi_perception.conversions.bit_depth import BitDepthScaler
from hoi_perception.conversions.image_bytes import decode_image_bytes
from hoi_perception.core.array_types import Image
from hoi_perception.errors import CorruptInputError, add_error_context

IMAGE_SUFFIXES = frozenset({".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp", ".avif", ".ppm", ".pgm"})
UNSUPPORTED_IMAGE_SUFFIXES = frozenset(
    {".heic", ".heif", ".hif", ".jxl", ".dng", ".gpr", ".arw", ".cr2", ".cr3", ".nef", ".orf", ".raf", ".rw2"}
)
OVERLAY_IMAGE_SUFFIX = ".overlay.jpg"  # an output of `hoi run`

_INTEGER = re.compile(r"(\d+)()")
_DECIMAL = re.compile(r"(\d+)(?:\.(\d+))?")


def get_natural_sort_key(path: Path, has_decimals: bool = True) -> list[tuple[str, int, str]]:
    """Return a key that compares the numbers in the stem by value, so that frame2 precedes frame10."""
    # Each triple is text, an integer part and the digits of a fraction, which compare by value as a string.
    parts = [*(_DECIMAL if has_decimals else _INTEGER).split(path.stem.lower()), None, None]
    triples = zip(parts[0::3], parts[1::3], parts[2::3], strict=True)
    return [(text or "", int(integer or -1), fraction or "") for text, integer, fraction in triples]


def _has_decimals(paths: list[Path]) -> bool:
    """Return whether digits after a dot are a fraction (1.25.png, 1.5.png) and not a counter (cam0.9, cam0.10)."""
    fractions = [digits for path in paths for digits in re.findall(r"\d\.(\d+)", path.stem)]
    # A printed fraction ends in 0 only at a fixed width, where both readings give the same order.
    if any(re.fullmatch(r"\d+0", digits) for digits in fractions):
        return False
    has_leading_zero = any(re.fullmatch(r"0\d+", digits) for digits in fractions)
    is_prefix_constant = len({path.stem.rpartition(".")[0] for path in paths}) == 1
    return has_leading_zero or not is_prefix_constant or paths[0].stem[:1].isdigit()


def sort_naturally(paths: Iterable[Path]) -> list[Path]:
    """Sort frames by the counters or times in their names."""
    paths = list(paths)
    has_decimals = _has_decimals(paths)
    return sorted(paths, key=lambda path: (get_natural_sort_key(path, has_decimals), path.name))


def list_images(directory: Path, suffixes: frozenset[str] = IMAGE_SUFFIXES) -> list[Path]:
    """Return the images directly in `directory` in natural order, without hidden files and overlays."""
    return sort_naturally(
        path
        for path in directory.iterdir()
        if path.suffix.lower() in suffixes
        and not path.name.startswith(".")
        and not path.name.endswith(OVERLAY_IMAGE_SUFFIX)
    )


def read_image(path: Path, scaler: BitDepthScaler | None = None) -> Image:
    """Read (height, width, 3) uint8 BGR, with EXIF orientation applied. Pass one `scaler` for a camera's frames."""
    with add_error_context(path):
        pixels = decode_image_bytes(np.fromfile(path, np.uint8), cv2.IMREAD_COLOR)
        if pixels is None:
            raise CorruptInputError("not a readable image: it is corrupt, truncated or of an unsupported format")
        return (scaler or BitDepthScaler()).scale_to_8_bits(pixels)
