import pytest

from hoi_perception.core.camera_model import create_pinhole_camera
from hoi_perception.errors import CalibrationError, DeviceError, InputError
from hoi_perception.io import open_footage
from support.video_builder import HEIGHT, WIDTH, get_image_index, make_indexed_images, write_video


@pytest.fixture(scope="module")
def video_path(tmp_path_factory):
    return write_video(tmp_path_factory.mktemp("video") / "clip.mp4", make_indexed_images(10))


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("a.mp4", b"", "the file is empty"),
        ("a.mp4", b"text", "not a readable video"),
        ("a.jpg", b"text", "not a readable image"),
        ("a.HEIC", b"\0\0\0\x18ftypheic", "convert the file to JPEG or PNG"),
        ("a.mcap", b"text", "not an MCAP, SQLite or ROS 1 bag"),
        ("notes.txt", b"FFmpeg would render these words as a video.\n" * 200, "not a readable video"),
    ],
    ids=["empty", "video", "image", "heic", "bag", "text"],
)
def test_open_footage_bad_file_names_file_and_cause(tmp_path, name, content, expected):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=f"{name}: .*{expected}"):
        open_footage(tmp_path / name)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"fps": 0}, "fps must be above 0, got 0"),
        ({"start_s": 2, "end_s": 1}, "got start=2 and end=1"),
        ({"start_s": 9}, "no frame lies between 9 and inf s"),
    ],
)
def test_open_footage_bad_option_is_named(video_path, options, expected):
    with pytest.raises(InputError, match=expected):
        list(open_footage(video_path, **options))


def test_open_footage_missing_part_is_named(video_path):
    with pytest.raises(InputError, match=r"absent\.mp4: no such file or directory"):
        open_footage([video_path, "absent.mp4"])


def test_open_footage_missing_camera_raises_device_error():
    with pytest.raises(DeviceError, match="camera 97: not found"):
        open_footage(97)


def test_open_footage_time_range_keeps_indices(video_path):
    frames = open_footage(video_path, start_s=0.1, end_s=0.21)
    assert [(frame.index, get_image_index(frame.image)) for frame in frames] == [(3, 3), (4, 4), (5, 5)]


def test_open_footage_camera_is_scaled_to_images(video_path):
    frames = open_footage(video_path, camera=create_pinhole_camera(100, 2 * HEIGHT, 2 * WIDTH))
    assert {frame.camera.focal_px for frame in frames} == {50}


def test_open_footage_camera_of_other_aspect_ratio_is_refused(video_path):
    with pytest.raises(CalibrationError, match=r"clip\.mp4: the calibration is for 1280x720"):
        list(open_footage(video_path, camera=create_pinhole_camera(100, 720, 1280)))
