"""The contract of decode_image, with each BgrConverter."""

import array

import cv2
import numpy as np
import pytest
from sensor_msgs.msg import CompressedImage, Image

from hoi_perception.conversions.image_messages import convert_with_rosbags
from hoi_perception.errors import InputError
from hoi_perception.nodes.image_bridge import CvBridgeConverter, decode_image
from support.ros_doubles import install_double_if_missing

pytestmark = pytest.mark.ros
BGR = np.random.default_rng(0).integers(0, 255, (4, 6, 3), np.uint8)
UNIFORM_BGR = np.full((4, 6, 3), (200, 120, 50), np.uint8)
JPEG = cv2.imencode(".jpg", np.tile(BGR, (40, 40, 1)))[1].tobytes()


@pytest.fixture(params=["builtin", "cv_bridge"])
def converter(request, monkeypatch):
    if request.param == "builtin":
        return convert_with_rosbags
    install_double_if_missing(monkeypatch, "cv_bridge")
    return CvBridgeConverter()


def make_raw_message(pixels, encoding, padding=0):
    rows = np.pad(pixels.reshape(4, -1).view(np.uint8), ((0, 0), (0, padding)))
    return Image(height=4, width=6, encoding=encoding, step=rows.shape[1], data=array.array("B", rows.tobytes()))


def make_png_message(pixels, image_format):
    return CompressedImage(format=image_format, data=array.array("B", cv2.imencode(".png", pixels)[1].tobytes()))


def make_mosaic(pattern):
    return np.tile(UNIFORM_BGR[0, 0, ["bgr".index(letter) for letter in pattern]].reshape(2, 2), (2, 3))


@pytest.mark.parametrize("padding", [0, 12])
@pytest.mark.parametrize(
    ("encoding", "pixels", "expected"),
    [
        ("bgr8", BGR, BGR),
        ("rgb8", BGR[..., ::-1], BGR),
        ("rgba8", cv2.cvtColor(BGR, cv2.COLOR_BGR2RGBA), BGR),
        ("bgra8", cv2.cvtColor(BGR, cv2.COLOR_BGR2BGRA), BGR),
        ("8UC3", BGR, BGR),
        ("mono8", BGR[..., 0].copy(), BGR[..., [0, 0, 0]]),
    ],
)
def test_decode_image_raw_encoding_returns_bgr(converter, encoding, pixels, expected, padding):
    message = make_raw_message(pixels, encoding, padding)
    np.testing.assert_array_equal(decode_image(message, converter=converter), expected)


@pytest.mark.parametrize(
    ("encoding", "order"), [("yuv422", "uyvy"), ("UYVY", "uyvy"), ("yuv422_yuy2", "yuyv"), ("yuyv", "yuyv")]
)
def test_decode_image_yuv422_returns_bgr(converter, encoding, order):
    planes = cv2.cvtColor(UNIFORM_BGR, cv2.COLOR_BGR2YUV_I420).ravel()
    levels = {"y": planes[0], "u": planes[24], "v": planes[30]}
    pixels = np.tile(np.array([levels[letter] for letter in order]), (4, 3))
    message = make_raw_message(pixels, encoding, padding=4)
    np.testing.assert_allclose(decode_image(message, converter=converter), UNIFORM_BGR, atol=3)


@pytest.mark.parametrize("pattern", ["rggb", "bggr", "gbrg", "grbg"])
def test_decode_image_raw_bayer_returns_bgr(converter, pattern):
    message = make_raw_message(make_mosaic(pattern), f"bayer_{pattern}8")
    np.testing.assert_array_equal(decode_image(message, converter=converter), UNIFORM_BGR)


@pytest.mark.parametrize("pattern", ["rggb", "bggr", "gbrg", "grbg"])
def test_decode_image_compressed_bayer_returns_bgr(pattern):
    message = make_png_message(make_mosaic(pattern), f"bayer_{pattern}8; png compressed ")
    np.testing.assert_array_equal(decode_image(message), UNIFORM_BGR)


@pytest.mark.parametrize(
    "image_format", ["png", "", "jpeg", "image/PNG", "rgb8; png compressed bgr8", "bgr8; png compressed rgb8"]
)
def test_decode_image_compressed_returns_bgr(image_format):
    pixels = BGR[..., ::-1] if image_format.endswith("rgb8") else BGR
    np.testing.assert_array_equal(decode_image(make_png_message(pixels, image_format)), BGR)


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        (Image(height=4, width=6, step=18, encoding="bgr8"), "0 bytes"),
        (make_raw_message(np.zeros((4, 6), np.uint16), "16UC1"), "'16UC1'.* holds depth"),
        (make_raw_message(BGR, "odd"), "'odd'.* cannot be converted"),
        (make_png_message(BGR, "16UC1; compressedDepth png"), "holds depth"),
        (Image(height=9000, width=9000, encoding="bgr8"), "9000x9000.* over the limit"),
        (CompressedImage(format="jpeg", data=JPEG[:3000]), "cannot be decoded"),
        (CompressedImage(format="h264"), "'h264'.* cannot be decoded"),
    ],
    ids=["no_data", "depth", "unknown_encoding", "compressed_depth", "too_large", "truncated_jpeg", "video_packet"],
)
def test_decode_image_invalid_message_names_cause(converter, message, expected):
    with pytest.raises(InputError, match=expected):
        decode_image(message, converter=converter)


@pytest.mark.parametrize("data", [JPEG[:-2], JPEG + bytes(9)], ids=["no_end_marker", "trailing_bytes"])
def test_decode_image_complete_jpeg_with_irregular_end_is_decoded(data):
    np.testing.assert_array_equal(decode_image(CompressedImage(data=data)), decode_image(CompressedImage(data=JPEG)))
