from fractions import Fraction

import av
import numpy as np
import pytest

from hoi_perception.io.writers.video import open_video_writer

COLOR = (40, 90, 200)
IMAGE = np.full((48, 64, 3), COLOR, np.uint8)


def write_images(path, images, times_s=None, **options):
    with open_video_writer(path, 25, **options) as write_image:
        for image, time_s in zip(images, times_s or [None] * len(images), strict=True):
            write_image(image, time_s)
    return av.open(path)


def decode_images(container):
    return [frame.to_ndarray(format="bgr24") for frame in container.decode(video=0)]


def test_video_writer_uses_browser_compatible_format(tmp_path):
    with write_images(tmp_path / "a.mp4", [IMAGE]) as container:
        context = container.streams.video[0].codec_context
        assert (context.name, context.pix_fmt) == ("vp9", "yuv420p")


@pytest.mark.parametrize(
    ("times_s", "expected_times_s"),
    [
        ([None] * 3, [0, 0.04, 0.08]),
        ([5, 5.02, 8], [0, 0.02, 3]),
        ([0, 0, 0.1], [0, 0.001, 0.1]),
        ([9, 0, 0.1], [0, 0.04, 0.14]),
        ([0, 1.7e9, 1.7e9 + 0.5], [0, 0.04, 0.54]),
    ],
    ids=["nominal", "variable", "repeated", "backward", "clock_set"],
)
def test_video_writer_keeps_frame_times(tmp_path, times_s, expected_times_s):
    with write_images(tmp_path / "a.mp4", [IMAGE] * 3, times_s) as container:
        assert container.duration / av.time_base == pytest.approx(expected_times_s[-1] + 0.04, abs=1e-3)
        assert [frame.time for frame in container.decode(video=0)] == pytest.approx(expected_times_s, abs=1e-4)


def test_video_writer_keeps_sample_aspect_ratio(tmp_path):
    with write_images(tmp_path / "a.mp4", [IMAGE], sample_aspect_ratio=Fraction(4, 3)) as container:
        assert container.streams.video[0].sample_aspect_ratio == Fraction(4, 3)


@pytest.mark.parametrize("size", [(48, 64), (47, 63), (720, 1280)])
def test_video_writer_keeps_size_and_color(tmp_path, size):
    expected = np.full((*size, 3), COLOR, np.uint8)
    with write_images(tmp_path / "a.mp4", [expected]) as container:
        (image,) = decode_images(container)
    assert image.shape == expected.shape
    np.testing.assert_allclose(image.mean((0, 1)), COLOR, atol=4)


def test_video_writer_image_of_other_shape_is_letterboxed(tmp_path):
    with write_images(tmp_path / "a.mp4", [IMAGE, IMAGE[:, :32]]) as container:
        _, image = decode_images(container)
    np.testing.assert_allclose(image[24, [4, 32, 60]], [(0, 0, 0), COLOR, (0, 0, 0)], atol=12)
