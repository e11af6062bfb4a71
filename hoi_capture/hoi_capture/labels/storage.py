"""A capture directory, with one atomically created subdirectory per sample. docs/capture.md specifies the format."""

import errno
import os
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import cv2
import msgspec
import numpy as np

from hoi_capture.cube.marker_set import MAX_COORDINATE_M
from hoi_capture.json_encoding import Vector3, encode_json
from hoi_capture.labels.types import CapturePair, MultiViewFrame, SampleLabels, View, ViewLabel
from hoi_perception.core.camera_model import Camera
from hoi_perception.errors import InputError, add_error_context
from hoi_perception.hands import Side
from hoi_perception.io.images import read_image
from hoi_perception.io.json_files import read_json
from hoi_perception.io.labels import SAMPLE_LABELS_FILENAME, LabeledFrame, format_label_line
from hoi_perception.system.atomic import write_atomically
from hoi_perception.system.backups import back_up_if_different
from hoi_perception.system.staging import create_staging_directory, remove_abandoned_outputs

FORMAT_VERSION = 1
MAX_CUBE_RADIUS_M = MAX_COORDINATE_M * 3**0.5
VIEWS_FILENAME = "shots.json"
FIT_FILENAME = "fit.json"

type Vector4 = tuple[float, float, float, float]


class CaptureKind(StrEnum):
    """The values are the suffixes of stored image names."""

    WITH_OBJECT = "with_object"
    BARE = "bare"


class _ViewRecord(msgspec.Struct, kw_only=True):
    stamp_ns: int
    camera_matrix: tuple[Vector3, Vector3, Vector3]
    distortion: list[float]
    fisheye: bool
    cube_in_camera: tuple[Vector4, Vector4, Vector4, Vector4]


class _VersionRecord(msgspec.Struct):
    format: int


class _CapturePairRecord(_VersionRecord, kw_only=True):
    """The schema of shots.json."""

    cube_radius_m: Annotated[float, msgspec.Meta(gt=0, lt=MAX_CUBE_RADIUS_M)] = msgspec.field(name="cube_reach_m")
    with_object: dict[str, _ViewRecord]
    bare: dict[str, _ViewRecord]


class FitRecord(msgspec.Struct, kw_only=True):
    """The schema of fit.json."""

    side: Side
    joints_in_cube_m: list[Vector3 | None]
    errors_mm: dict[str, float]
    excluded_cameras: dict[str, str] = msgspec.field(name="left_out")


def _write_durably(path: Path, data: bytes) -> None:
    """Write and fsync, because a sample that was reported as accepted must survive a power failure."""
    with path.open("wb") as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())


def _sync_directory(directory: Path) -> None:
    descriptor = os.open(directory, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _get_image_path(sample_directory: Path, camera_name: str, kind: CaptureKind) -> Path:
    return sample_directory / f"{camera_name}_{kind}.png"


def parse_camera_name(image_path: Path) -> str:
    """Return the camera name of a stored image."""
    for kind in CaptureKind:
        if image_path.stem.endswith(f"_{kind}"):
            return image_path.stem.removesuffix(f"_{kind}")
    return image_path.stem


def _format_label_lines(sample_directory: Path, kind: CaptureKind, view_labels: dict[str, ViewLabel]) -> str:
    frames = (
        LabeledFrame(
            media_path=_get_image_path(sample_directory, camera_name, kind),
            index=0,
            timeline=False,
            hands=(label.hand,),
            first_person=False,
            screen_mask=label.screen_mask,
        )
        for camera_name, label in view_labels.items()
    )
    return "".join(format_label_line(frame, sample_directory) for frame in frames)


def write_sample_labels(sample_directory: Path, labels: SampleLabels) -> None:
    """Write fit.json and labels.jsonl. Differing labels are backed up first, since the user may have corrected them."""
    triangulation = labels.triangulation
    fit = FitRecord(
        side=labels.side,
        joints_in_cube_m=[None if np.isnan(x) else (x, y, z) for x, y, z in triangulation.joints_m.tolist()],
        errors_mm={name: round(error, 2) for name, error in triangulation.errors_mm.items() if np.isfinite(error)},
        excluded_cameras=labels.excluded_cameras,
    )
    label_lines = _format_label_lines(sample_directory, CaptureKind.WITH_OBJECT, labels.with_object)
    label_lines += _format_label_lines(sample_directory, CaptureKind.BARE, labels.bare)
    back_up_if_different(sample_directory / SAMPLE_LABELS_FILENAME, label_lines.encode())
    for file_name, text in {FIT_FILENAME: encode_json(fit), SAMPLE_LABELS_FILENAME: label_lines}.items():
        with write_atomically(sample_directory / file_name) as temporary_path:
            _write_durably(temporary_path, text.encode())


def _write_views(sample_directory: Path, kind: CaptureKind, views: MultiViewFrame) -> dict[str, _ViewRecord]:
    """Write the images and return the views' records."""
    records = {}
    for camera_name, view in views.items():
        _, png_data = cv2.imencode(".png", view.image)
        _write_durably(_get_image_path(sample_directory, camera_name, kind), png_data.tobytes())
        records[camera_name] = _ViewRecord(
            stamp_ns=view.stamp_ns,
            camera_matrix=view.camera.matrix.tolist(),
            distortion=view.camera.distortion.tolist(),
            fisheye=view.camera.fisheye,
            cube_in_camera=view.cube_in_camera.tolist(),
        )
    return records


def _list_numbered_entries(capture_directory: Path) -> list[Path]:
    return sorted(path for path in capture_directory.iterdir() if path.name.isdecimal())


def list_samples(capture_directory: Path) -> list[Path]:
    return [path for path in _list_numbered_entries(capture_directory) if (path / VIEWS_FILENAME).exists()]


def _rename_to_next_number(staging_directory: Path, capture_directory: Path) -> Path:
    while True:
        last_number = max((int(path.name) for path in _list_numbered_entries(capture_directory)), default=0)
        try:
            return staging_directory.rename(capture_directory / f"{last_number + 1:06}")
        except OSError as error:
            if error.errno not in (errno.ENOTEMPTY, errno.EEXIST):  # these mean that another logger took the number
                raise


def add_sample(capture_directory: Path, pair: CapturePair, labels: SampleLabels) -> Path:
    """Store a sample under the next unused number and return its directory."""
    capture_directory.mkdir(parents=True, exist_ok=True)
    remove_abandoned_outputs(capture_directory)
    with create_staging_directory(capture_directory) as locked_directory:
        staging_directory = locked_directory / "sample"
        staging_directory.mkdir()
        record = _CapturePairRecord(
            format=FORMAT_VERSION,
            cube_radius_m=pair.cube_radius_m,
            with_object=_write_views(staging_directory, CaptureKind.WITH_OBJECT, pair.with_object),
            bare=_write_views(staging_directory, CaptureKind.BARE, pair.bare),
        )
        _write_durably(staging_directory / VIEWS_FILENAME, encode_json(record).encode())
        write_sample_labels(staging_directory, labels)
        _sync_directory(staging_directory)
        sample_directory = _rename_to_next_number(staging_directory, capture_directory)
    _sync_directory(capture_directory)
    return sample_directory


def _read_views(sample_directory: Path, kind: CaptureKind, records: dict[str, _ViewRecord]) -> MultiViewFrame:
    views = {}
    for camera_name, record in records.items():
        cube_in_camera = np.array(record.cube_in_camera)
        with add_error_context(f"{sample_directory / VIEWS_FILENAME}: {kind}.{camera_name}"):
            camera = Camera(np.array(record.camera_matrix), np.array(record.distortion), record.fisheye)
            if not np.isfinite(cube_in_camera).all():
                raise InputError("cube_in_camera contains a value that is not a finite number")
        views[camera_name] = View(
            image=read_image(_get_image_path(sample_directory, camera_name, kind)),
            camera=camera,
            cube_in_camera=cube_in_camera,
            stamp_ns=record.stamp_ns,
        )
    return views


def read_capture_pair(sample_directory: Path) -> CapturePair:
    path = sample_directory / VIEWS_FILENAME
    # The version is read first, because another version may have another schema.
    if (version := read_json(path, _VersionRecord, "a capture record").format) != FORMAT_VERSION:
        raise InputError(f"{path}: expected format {FORMAT_VERSION}, got {version}; a newer release wrote it")
    record = read_json(path, _CapturePairRecord, "a capture record")
    return CapturePair(
        with_object=_read_views(sample_directory, CaptureKind.WITH_OBJECT, record.with_object),
        bare=_read_views(sample_directory, CaptureKind.BARE, record.bare),
        cube_radius_m=record.cube_radius_m,
    )
