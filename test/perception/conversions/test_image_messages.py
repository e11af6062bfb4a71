import struct
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from hoi_perception.conversions.bit_depth import BitDepthScaler
from hoi_perception.conversions.image_messages import decode_image_message
from hoi_perception.errors import InputError

HEIGHT = 48
WIDTH = 64
NOISE = np.random.default_rng(0).integers(0, 256, (HEIGHT, WIDTH, 3), np.uint8)
GRAY = NOISE[..., 0].copy()
FLAT = np.full((HEIGHT, WIDTH, 3), (200, 120, 50), np.uint8)
TEXTURED = FLAT + GRAY[..., None] // 6  # detailed luma and constant chroma
JPEG = cv2.imencode(".jpg", np.tile(NOISE, (4, 4, 1)))[1].tobytes()


def make_raw_message(pixels, encoding, padding=0, **fields):
    rows = np.pad(np.ascontiguousarray(pixels).reshape(len(pixels), -1).view(np.uint8), ((0, 0), (0, padding)))
    defaults = {"height": HEIGHT, "width": WIDTH, "is_bigendian": 0, "step": rows.shape[1], "data": rows.ravel()}
    return SimpleNamespace(encoding=encoding, **defaults | fields)


def make_png_message(pixels, image_format):
    return SimpleNamespace(format=image_format, data=cv2.imencode(".png", pixels)[1].tobytes())


def split_yuv_planes(image):
    luma, u, v = np.split(cv2.cvtColor(image, cv2.COLOR_BGR2YUV_I420).ravel(), [GRAY.size, GRAY.size * 5 // 4])
    return luma.reshape(HEIGHT, WIDTH), u.reshape(HEIGHT // 2, -1), v.reshape(HEIGHT // 2, -1)


def make_semi_planar_rows(image, encoding):
    luma, u, v = split_yuv_planes(image)
    chroma = np.dstack((v, u) if encoding == "nv21" else (u, v))
    if encoding == "nv24":
        chroma = chroma.repeat(2, 0).repeat(2, 1)
    return np.concatenate([luma, chroma.reshape(-1, WIDTH)])


def make_mosaic(pattern):
    return np.tile(FLAT[0, 0, ["bgr".index(letter) for letter in pattern]].reshape(2, 2), (HEIGHT // 2, WIDTH // 2))


def expand_bit_depth(pixels, bit_depth):
    return np.rint(pixels * (((1 << bit_depth) - 1) / 255)).astype(np.uint16)


@pytest.mark.parametrize("padding", [0, 12])
@pytest.mark.parametrize(
    ("encoding", "pixels", "expected"),
    [
        ("bgr8", NOISE, NOISE),
        ("rgb8", NOISE[..., ::-1], NOISE),
        ("rgba8", cv2.cvtColor(NOISE, cv2.COLOR_BGR2RGBA), NOISE),
        ("bgra8", cv2.cvtColor(NOISE, cv2.COLOR_BGR2BGRA), NOISE),
        ("8UC3", NOISE, NOISE),
        ("mono8", GRAY, NOISE[..., [0, 0, 0]]),
        ("mono12", expand_bit_depth(GRAY, 12), NOISE[..., [0, 0, 0]]),
        ("rgb16", expand_bit_depth(NOISE[..., ::-1], 16), NOISE),
    ],
)
def test_decode_interleaved_encoding_gives_bgr(encoding, pixels, expected, padding):
    np.testing.assert_array_equal(decode_image_message(make_raw_message(pixels, encoding, padding)), expected)


@pytest.mark.parametrize(("encoding", "padding"), [("nv12", 0), ("nv12", 16), ("NV21", 0), ("nv21", 16), ("nv24", 0)])
def test_decode_semi_planar_encoding_gives_bgr(encoding, padding):
    message = make_raw_message(make_semi_planar_rows(TEXTURED, encoding.lower()), encoding, padding)
    np.testing.assert_allclose(decode_image_message(message), TEXTURED, atol=3)


def test_decode_nv12_with_step_of_both_planes_gives_bgr():
    message = make_raw_message(make_semi_planar_rows(TEXTURED, "nv12"), "nv12", step=WIDTH * 3 // 2)
    np.testing.assert_allclose(decode_image_message(message), TEXTURED, atol=3)


@pytest.mark.parametrize(
    ("encoding", "conversion"),
    [
        ("yuv422", cv2.COLOR_BGR2YUV_UYVY),
        ("UYVY", cv2.COLOR_BGR2YUV_UYVY),
        ("yuv422_yuy2", cv2.COLOR_BGR2YUV_YUY2),
        ("yuyv", cv2.COLOR_BGR2YUV_YUY2),
    ],
)
@pytest.mark.parametrize("image", [FLAT, TEXTURED], ids=["flat", "textured"])
def test_decode_yuv422_gives_bgr(encoding, conversion, image):
    message = make_raw_message(cv2.cvtColor(image, conversion), encoding, padding=4)
    np.testing.assert_allclose(decode_image_message(message), image, atol=3)


@pytest.mark.parametrize(
    ("encoding", "conversion"), [("yuv422", cv2.COLOR_BGR2YUV_YUY2), ("yuv422_yuy2", cv2.COLOR_BGR2YUV_UYVY)]
)
def test_decode_yuv422_with_wrong_byte_order_gives_bgr(encoding, conversion):
    message = make_raw_message(cv2.cvtColor(TEXTURED, conversion), encoding)
    np.testing.assert_allclose(decode_image_message(message), TEXTURED, atol=3)


@pytest.mark.parametrize("bit_depth", [8, 10, 12, 14, 16])
@pytest.mark.parametrize("byte_order", ["<", ">"])
def test_decode_mono16_infers_bit_depth(bit_depth, byte_order):
    pixels = expand_bit_depth(GRAY, bit_depth).astype(f"{byte_order}u2")
    message = make_raw_message(pixels, "mono16", is_bigendian=byte_order == ">")
    np.testing.assert_array_equal(decode_image_message(message)[..., 0], GRAY)


def test_decode_mono16_ignores_embedded_metadata():
    pixels = expand_bit_depth(GRAY, 12)
    pixels[0, :4] = 65535
    np.testing.assert_array_equal(decode_image_message(make_raw_message(pixels, "mono16"))[1:, :, 0], GRAY[1:])


def test_decode_dark_frame_after_bright_frame_stays_dark():
    scaler = BitDepthScaler()
    decode_image_message(make_raw_message(expand_bit_depth(GRAY, 12), "mono16"), scaler=scaler)
    dark_message = make_raw_message(expand_bit_depth(GRAY // 16, 12), "mono16")
    np.testing.assert_array_equal(decode_image_message(dark_message, scaler=scaler)[..., 0], GRAY // 16)


@pytest.mark.parametrize("pattern", ["rggb", "bggr", "gbrg", "grbg"])
@pytest.mark.parametrize("bit_depth", [8, 12, 16])
@pytest.mark.parametrize("transport", ["raw", "png"])
def test_decode_bayer_gives_bgr(pattern, bit_depth, transport):
    mosaic = make_mosaic(pattern) if bit_depth == 8 else expand_bit_depth(make_mosaic(pattern), bit_depth)
    encoding = f"bayer_{pattern}{8 * mosaic.itemsize}"
    if transport == "raw":
        message = make_raw_message(mosaic, encoding)
    else:
        message = make_png_message(mosaic, f"{encoding}; png compressed ")
    np.testing.assert_array_equal(decode_image_message(message), FLAT)


@pytest.mark.parametrize(
    "image_format",
    ["png", "", "jpeg", "image/PNG", "rgb8", "rgb8; png compressed bgr8", "bayer_rggb8; png compressed bgr8"],
)
def test_decode_compressed_bgr_is_unchanged(image_format):
    np.testing.assert_array_equal(decode_image_message(make_png_message(NOISE, image_format)), NOISE)


@pytest.mark.parametrize("image_format", ["bgr8; png compressed rgb8", "rgb8; png compressed ", "bgr8; png compressed"])
def test_decode_compressed_rgb_is_swapped(image_format):
    np.testing.assert_array_equal(decode_image_message(make_png_message(NOISE[..., ::-1], image_format)), NOISE)


def test_decode_compressed_ignores_exif_orientation():
    exif = b"Exif\0\0II*\0\x08\0\0\0" + struct.pack("<HHHIHHI", 1, 0x112, 3, 1, 6, 0, 0)
    data = JPEG[:2] + b"\xff\xe1" + struct.pack(">H", len(exif) + 2) + exif + JPEG[2:]
    assert decode_image_message(SimpleNamespace(format="jpeg", data=data)).shape == (4 * HEIGHT, 4 * WIDTH, 3)


@pytest.mark.parametrize("data", [JPEG[:-2], JPEG + bytes(9)], ids=["no_end_marker", "padded"])
def test_decode_complete_jpeg_with_odd_ending_is_read(data):
    expected = cv2.imdecode(np.frombuffer(JPEG, np.uint8), cv2.IMREAD_COLOR)
    np.testing.assert_array_equal(decode_image_message(SimpleNamespace(format="jpeg", data=data)), expected)


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        (make_raw_message(NOISE, "bgr8", data=b""), "data has 0 bytes; expected 9216"),
        (make_raw_message(GRAY, "bgr8"), "step is 64 bytes; expected at least 192"),
        (make_raw_message(GRAY, "nv12"), "'nv12' image cannot be converted"),
        (make_raw_message(NOISE, "bgr8", width=0), "has no pixels"),
        (make_raw_message(GRAY.astype(np.uint16), "16UC1"), "'16UC1' image holds depth"),
        (make_raw_message(NOISE, "odd"), "'odd' image cannot be converted"),
        (make_raw_message(NOISE, "bgr8", height=9000, width=9000), "9000x9000.*limit"),
        (make_png_message(NOISE, "16UC1; compressedDepth png"), "holds depth"),
        (SimpleNamespace(format="jpeg", data=JPEG[:3000]), "cannot be decoded"),
        (SimpleNamespace(format="tiff", data=b""), "'tiff' cannot be decoded"),
    ],
)
def test_decode_bad_image_names_cause(message, expected):
    with pytest.raises(InputError, match=expected):
        decode_image_message(message)
