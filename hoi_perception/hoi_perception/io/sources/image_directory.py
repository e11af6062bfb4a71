"""Reads a directory of images as the frames of one camera."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from hoi_perception.conversions.bit_depth import BitDepthScaler
from hoi_perception.errors import InputError
from hoi_perception.hands import Frame
from hoi_perception.io.images import UNSUPPORTED_IMAGE_SUFFIXES, list_images, read_image
from hoi_perception.io.sources.frame_source import FrameSource

type _Series = list[Path]  # images whose names differ only in their digits

COLOR_WORDS = frozenset({"color", "colour", "rgb"})
AUXILIARY_WORDS = frozenset(
    {"depth", "disp", "disparity", "mask", "seg", "segmentation", "label", "labels", "normal", "normals", "flow"}
    | {"conf", "confidence", "thumb", "thumbnail"}
)


def _get_words(series: _Series) -> set[str]:
    return set(re.findall(r"[a-z]+", series[0].stem.lower()))


def _get_frame_names(series: _Series) -> set[str]:
    """Return the stems up to their last digit: frame-07 for frame-07.color.jpg."""
    return {re.sub(r"\D+$", "", path.stem) for path in series}


def _is_single_channel_16_bit(series: _Series) -> bool:
    data = np.fromfile(series[0], np.uint8)
    try:
        pixels = cv2.imdecode(data, cv2.IMREAD_UNCHANGED)
    except cv2.error:  # reading the frame reports the cause
        return False
    return pixels is not None and pixels.ndim == 2 and pixels.dtype != np.uint8


def _find_companion_series(paths: list[Path]) -> list[_Series]:
    """Return the series that accompany the camera's frames: depth maps, masks, or a second image of each frame."""
    series_by_pattern: defaultdict[str, _Series] = defaultdict(list)
    for path in paths:
        series_by_pattern[re.sub(r"\d+", "#", path.name.lower())].append(path)
    min_length = max(max(map(len, series_by_pattern.values())) / 4, 2)
    all_series = [series for series in series_by_pattern.values() if len(series) >= min_length]
    if len(all_series) < 2:
        return []

    def is_auxiliary(series: _Series) -> bool:
        return not AUXILIARY_WORDS.isdisjoint(_get_words(series)) or _is_single_channel_16_bit(series)

    main_series, *other_series = sorted(
        all_series, key=lambda series: (is_auxiliary(series), COLOR_WORDS.isdisjoint(_get_words(series)))
    )
    frame_names = _get_frame_names(main_series)
    return [
        series
        for series in other_series
        if is_auxiliary(series) or len(frame_names & _get_frame_names(series)) > len(series) / 2
    ]


def _read_frames(paths: list[Path], fps: float, start_s: float, read_errors: list[str]) -> Iterator[Frame]:
    scaler = BitDepthScaler()
    for index, path in enumerate(paths):
        if index / fps < start_s:
            continue
        try:
            image = read_image(path, scaler)
        except InputError, OSError:
            read_errors.append(f"skipped the unreadable image {path.name}")
        else:
            yield Frame(index=index, time_s=index / fps, image=image)


def open_image_directory(directory: Path, fps: float, start_s: float) -> FrameSource:
    warnings = []
    if unsupported_paths := list_images(directory, UNSUPPORTED_IMAGE_SUFFIXES):
        warnings.append(
            f"ignored {len(unsupported_paths)} image(s) of an unsupported format, such as {unsupported_paths[0].name}: "
            "convert them to JPEG or PNG"
        )
    paths = list_images(directory)
    if not paths:
        remedy = warnings[0] if warnings else "to process the videos in it, name them"
        raise InputError(f"the directory holds no images; {remedy}")
    for series in _find_companion_series(paths):
        ignored_paths = set(series)
        paths = [path for path in paths if path not in ignored_paths]
        warnings.append(f"ignored a second series of {len(series)} images, such as {series[0].name}")
    read_errors: list[str] = []
    return FrameSource(
        frames=_read_frames(paths, fps, start_s, read_errors),
        fps=fps,
        frame_count=len(paths),
        warnings=warnings,
        read_errors=read_errors,
    )
