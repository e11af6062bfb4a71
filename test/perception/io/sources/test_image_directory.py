import os

import cv2
import numpy as np
import pytest

from hoi_perception.errors import InputError
from hoi_perception.io import open_footage
from support.sources import read_until_error


def write_images(directory, names, first_level=0, dtype=np.uint8):
    """Write uniform gray PNG data, whose level counts up."""
    for level, name in enumerate(names, first_level):
        (directory / name).write_bytes(cv2.imencode(".png", np.full((8, 8), level, dtype))[1].tobytes())


def read_levels(source):
    return [frame.image[0, 0, 2] for frame in source]


@pytest.mark.parametrize(
    "names",
    [
        ["frame2.png", "frame10.PNG", "frame011.png"],
        ["1.25.png", "1.5.png", "10.png"],
        ["0.04.png", "0.08.png", "0.12.png", "0.2.png"],
        ["cam0.2.jpg", "cam0.9.jpg", "cam0.10.jpg", "cam0.11.jpg"],
        ["cam0.3.jpg", "cam0.6.jpg", "cam0.12.jpg"],
        ["17.40000000.png", "17.120000000.png", "18.0.png"],
        ["1700000000000000099.png", "1700000000000000100.png"],
        ["é 1.png", os.fsdecode(b"\xe9 2.png")],
        ["DSC_1.jpg", "DSC_2.jpg", "IMG_1.jpg", "IMG_2.jpg"],
        ["1.jpg", "2.jpg", "3.png", "4.png"],
    ],
    ids=lambda names: ascii(names[-1]),
)
def test_directory_frames_are_in_natural_order(tmp_path, names):
    write_images(tmp_path, names)
    assert read_levels(open_footage(tmp_path)) == list(range(len(names)))


def test_directory_stray_files_are_ignored(tmp_path):
    write_images(tmp_path, ["0.png", "1.png", "._0.png", "notes.txt", "0.overlay.jpg"])
    assert read_levels(open_footage(tmp_path)) == [0, 1]


def test_directory_times_follow_fps(tmp_path):
    write_images(tmp_path, ["0.png", "1.png", "2.png"])
    assert [frame.time_s for frame in open_footage(tmp_path, fps=10)] == [0, 0.1, 0.2]


@pytest.mark.parametrize(
    ("pattern", "companion_pattern", "companion_dtype"),
    [
        ("frame-{}.color.jpg", "frame-{}.depth.png", np.uint16),
        ("rgb_{}.png", "depth_{}.png", np.uint8),
        ("r-{}.png", "d-{}.png", np.uint16),
        ("{}.png", "{}_mask.png", np.uint8),
        ("{}_rgb.png", "{}_ir.png", np.uint8),
        ("{}_left.png", "{}_right.png", np.uint8),
    ],
)
def test_directory_companion_series_is_ignored_with_warning(tmp_path, pattern, companion_pattern, companion_dtype):
    write_images(tmp_path, map(pattern.format, range(3)))
    write_images(tmp_path, map(companion_pattern.format, range(3)), 100, companion_dtype)
    source = open_footage(tmp_path)
    assert read_levels(source) == [0, 1, 2]
    assert source.warnings == [f"ignored a second series of 3 images, such as {companion_pattern.format(0)}"]


def test_directory_unsupported_images_are_named(tmp_path):
    write_images(tmp_path, ["IMG_1.jpg", "IMG_2.HEIC", "IMG_3.HEIC"])
    (warning,) = open_footage(tmp_path).warnings
    assert "ignored 2 image(s) of an unsupported format, such as IMG_2.HEIC" in warning


@pytest.mark.parametrize(("names", "expected"), [([], "videos in it"), (["a.heic"], "convert them to JPEG")])
def test_directory_without_images_names_remedy(tmp_path, names, expected):
    write_images(tmp_path, names)
    with pytest.raises(InputError, match=f"holds no images; .*{expected}"):
        open_footage(tmp_path)


def test_directory_10_bit_frames_share_one_gain(tmp_path):
    write_images(tmp_path, ["0.png"], 1023, np.uint16)
    write_images(tmp_path, ["1.png"], 80, np.uint16)
    assert read_levels(open_footage(tmp_path)) == [255, 20]


def test_directory_unreadable_image_keeps_other_indices(tmp_path):
    write_images(tmp_path, ["0.png", "1.png", "2.png"])
    (tmp_path / "1.png").write_bytes(b"")
    assert [frame.index for frame in read_until_error(tmp_path, r"unreadable image 1\.png")] == [0, 2]
