"""Cube poses for a recording, which has an image directory and a calibration file for each camera."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import msgspec

from hoi_capture.calibration import find_calibration
from hoi_capture.cube.marker_set import MarkerSet
from hoi_capture.cube.tracker import CalibratedImage, CubePose, CubeTracker, PoseFailure
from hoi_capture.json_encoding import encode_json
from hoi_perception.conversions.bit_depth import BitDepthScaler
from hoi_perception.errors import InputError, add_error_context, format_error
from hoi_perception.io.images import list_images, read_image, sort_naturally
from hoi_perception.system.atomic import write_atomically
from hoi_perception.system.backups import back_up_if_different


class PoseRecord(msgspec.Struct, kw_only=True):
    """The schema of one output line."""

    frame_index: int = msgspec.field(name="frame")
    camera_name: str = msgspec.field(name="camera")
    file_name: str | None = msgspec.field(name="file")
    cube_in_camera: list[list[float]] | None
    covariance: list[list[float]] | None
    residual_px: float | None
    marker_ids: list[int] = msgspec.field(name="markers")
    failure_reason: str | None = msgspec.field(name="problem")


def _build_record(frame_index: int, camera_name: str, image_path: Path | None, pose: CubePose) -> PoseRecord:
    return PoseRecord(
        frame_index=frame_index,
        camera_name=camera_name,
        file_name=None if image_path is None else image_path.name,
        cube_in_camera=None if pose.cube_in_camera is None else pose.cube_in_camera.round(7).tolist(),
        covariance=None if pose.covariance is None else pose.covariance.round(12).tolist(),
        residual_px=None if pose.residual_px is None else round(pose.residual_px, 3),
        marker_ids=sorted(pose.marker_ids),
        failure_reason=pose.failure_reason or None,
    )


def _index_images(recording_directory: Path) -> dict[str, dict[str, Path]]:
    """Return the image paths by camera name and file stem."""
    image_paths = {}
    for directory in sort_naturally(recording_directory.iterdir()):
        if directory.is_dir() and not directory.name.startswith(".") and (paths := list_images(directory)):
            image_paths[directory.name] = {path.stem: path for path in paths}
    if not image_paths:
        raise InputError(f"{recording_directory}: expected an image directory and a calibration file for each camera")
    return image_paths


def estimate_recorded_poses(recording_directory: Path, marker_set: MarkerSet, fps: float) -> Iterator[PoseRecord]:
    """Images with equal stems are simultaneous. A missing or unreadable image affects only its own record."""
    image_paths = _index_images(recording_directory)
    cameras = {name: find_calibration(recording_directory, name) for name in image_paths}
    scalers = {name: BitDepthScaler() for name in image_paths}
    tracker = CubeTracker(marker_set)
    path_by_stem = {stem: path for paths in image_paths.values() for stem, path in paths.items()}
    for frame_index, stem in enumerate(path.stem for path in sort_naturally(path_by_stem.values())):
        frame_paths = {name: paths[stem] for name, paths in image_paths.items() if stem in paths}
        poses = dict.fromkeys(cameras, CubePose(failure_reason="this camera has no such image"))
        images = {}
        for name, path in frame_paths.items():
            try:
                image = read_image(path, scalers[name])
            except (InputError, OSError) as error:
                poses[name] = CubePose(failure_reason=format_error(error))
                continue
            with add_error_context(path):
                images[name] = CalibratedImage(image, cameras[name].scale_to_image(image.shape))
        poses |= tracker.process_images(images, frame_index / fps)
        for name, pose in poses.items():
            yield _build_record(frame_index, name, frame_paths.get(name), pose)


def count_valid_poses(records: list[PoseRecord]) -> int:
    return sum(record.cube_in_camera is not None for record in records)


def validate_marker_layout(records: list[PoseRecord]) -> None:
    """Raise InputError if the cube definition is wrong. Even the valid poses, from single markers, are then wrong."""
    mismatch_count = sum(record.failure_reason == PoseFailure.WRONG_DEFINITION for record in records)
    if mismatch_count > count_valid_poses(records):
        raise InputError(
            f"the detected markers contradict this definition ({mismatch_count} of {len(records)} images rejected); "
            "check that --cube describes the recorded cube, and that the calibrations belong to these cameras"
        )


def validate_pose_count(records: list[PoseRecord], marker_set: MarkerSet) -> None:
    """Raise InputError with the most frequent failure reason if no record has a pose."""
    if not count_valid_poses(records):
        ((reason, _),) = Counter(record.failure_reason for record in records).most_common(1)
        raise InputError(
            f"none of {len(records)} images has a pose ({reason}); "
            f"check that --cube describes the recorded cube, with its dictionary {marker_set.dictionary_name}"
        )


def write_pose_records(records: list[PoseRecord], output_path: Path) -> None:
    content = "".join(encode_json(record) + "\n" for record in records).encode()
    output_path.parent.mkdir(parents=True, exist_ok=True)
    back_up_if_different(output_path, content)
    with write_atomically(output_path) as temporary_path:
        temporary_path.write_bytes(content)
