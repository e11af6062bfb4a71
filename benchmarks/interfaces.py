"""Times `hoi run` on each input type, frame size and output type. All inputs are generated from one clip."""

import itertools
import tempfile
from collections.abc import Iterator
from pathlib import Path

import cv2
from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore

from against_mediapipe import ComparisonRunner, print_table_header, print_table_row
from hoi_perception.core.array_types import Array
from hoi_perception.io import open_footage

FPS = 30
FRAME_COUNT = 150
RESOLUTIONS = {"VGA": (640, 480), "720p": (1280, 720), "4K": (3840, 2160)}
CALIBRATION_YAML = """
camera_matrix: [640, 0, 640, 0, 640, 360, 0, 0, 1]
distortion_coefficients: [-0.1, 0.01, 0, 0, 0]
"""
IMAGE_TYPE = "sensor_msgs/msg/CompressedImage"


def _loop_images(images: list[Array], resolution: str, frame_count: int = FRAME_COUNT) -> Iterator[Array]:
    """Play `images` forward and backward, so that the motion is continuous."""
    for image in itertools.islice(itertools.cycle(images + images[::-1]), frame_count):
        yield cv2.resize(image, RESOLUTIONS[resolution])


def _write_video(path: Path, images: list[Array], resolution: str, frame_count: int = FRAME_COUNT) -> Path:
    """Write MPEG-4 Part 2 with OpenCV, so that the benchmark's inputs do not depend on hoi's own video writer."""
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"mp4v"), FPS, RESOLUTIONS[resolution])
    for image in _loop_images(images, resolution, frame_count):
        writer.write(image)
    writer.release()
    return path


def _write_image_directory(directory: Path, jpegs: list[Array]) -> Path:
    directory.mkdir()
    for index, jpeg in enumerate(jpegs):
        jpeg.tofile(directory / f"{index}.jpg")
    return directory


def _write_bag(path: Path, jpegs: list[Array]) -> Path:
    typestore = get_typestore(Stores.ROS2_HUMBLE)
    with Writer(path, version=8, storage_plugin=StoragePlugin.MCAP) as writer:
        connection = writer.add_connection("/image_raw/compressed", IMAGE_TYPE, typestore=typestore)
        for index, jpeg in enumerate(jpegs):
            stamp_ns = 10**9 + index * 10**9 // FPS
            stamp = typestore.types["builtin_interfaces/msg/Time"](*divmod(stamp_ns, 10**9))
            header = typestore.types["std_msgs/msg/Header"](stamp=stamp, frame_id="")
            message = typestore.types[IMAGE_TYPE](header=header, format="jpeg", data=jpeg)
            writer.write(connection, stamp_ns, typestore.serialize_cdr(message, IMAGE_TYPE))
    return path


def time_interfaces(runner: ComparisonRunner, clip_path: Path, long_input_minutes: float) -> None:
    def time_input(name: str, path: Path, *options: str, mediapipe_input_path: Path | None = None) -> None:
        print_table_row(name, runner.compare_programs(path, options, mediapipe_input_path))

    frames = itertools.islice(open_footage(clip_path), FRAME_COUNT)
    images = [cv2.resize(frame.image, RESOLUTIONS["720p"]) for frame in frames]
    jpegs = [cv2.imencode(".jpg", image)[1].ravel() for image in _loop_images(images, "720p")]
    with tempfile.TemporaryDirectory() as directory_name:
        directory = Path(directory_name)
        image_path = directory / "image.jpg"
        jpegs[0].tofile(image_path)
        image_directory = _write_image_directory(directory / "frames", jpegs)
        bag_path = _write_bag(directory / "bag", jpegs)
        video_paths = {name: _write_video(directory / f"{name}.mp4", images, name) for name in RESOLUTIONS}
        calibration_path = directory / "camera.yaml"
        calibration_path.write_text(CALIBRATION_YAML)

        print_table_header()
        time_input("720p image, --masks", image_path, "--masks")
        time_input("720p directory, --masks", image_directory, "--masks")
        time_input("720p bag, --masks", bag_path, "--masks", mediapipe_input_path=image_directory)
        for resolution, video_path in video_paths.items():
            time_input(f"{resolution} video, --masks", video_path, "--masks")
        for option in ("--overlay", "--report", "--bag"):
            time_input(f"720p video, {option}", video_paths["720p"], option)
        time_input("720p video, --masks --camera", video_paths["720p"], "--masks", "--camera", str(calibration_path))
        long_video_path = _write_video(directory / "long.mp4", images, "VGA", round(long_input_minutes * 60 * FPS))
        time_input(f"VGA video, {long_input_minutes:g} min, --masks", long_video_path, "--masks")
