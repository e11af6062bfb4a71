import struct
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from hoi_perception.conversions.depth_messages import decode_registered_depth
from hoi_perception.errors import InputError

DEPTH_MM = np.array([[0, 400, 500], [600, 700, 800]], np.uint16)


def decode_depth(color_size=(4, 6), **fields):
    return decode_registered_depth(SimpleNamespace(header=SimpleNamespace(frame_id="eye"), **fields), "eye", color_size)


def decode_raw_depth(samples, encoding, **fields):
    layout = {"height": 2, "width": 3, "step": samples[0].nbytes, "is_bigendian": samples.dtype.byteorder == ">"}
    return decode_depth(**{"encoding": encoding, "data": samples.tobytes(), **layout, **fields})


def encode_compressed_depth(samples):
    return struct.pack("<iff", 0, 1000, -10) + cv2.imencode(".png", samples)[1].tobytes()


@pytest.mark.parametrize(("dtype", "encoding"), [("<u2", "16UC1"), (">u2", "mono16"), ("<f4", "32FC1")])
def test_decode_registered_depth_padded_rows_give_samples(dtype, encoding):
    padded = np.pad(DEPTH_MM, [(0, 0), (0, 1)]).astype(dtype)
    np.testing.assert_array_equal(decode_raw_depth(padded, encoding), DEPTH_MM)


def test_decode_registered_depth_compressed_millimeters_give_samples():
    depth = decode_depth(format="16UC1; compressedDepth png", data=encode_compressed_depth(DEPTH_MM))
    np.testing.assert_array_equal(depth, DEPTH_MM)


def test_decode_registered_depth_compressed_inverse_depth_gives_meters():
    data = encode_compressed_depth(np.array([[0, 1990, 990]] * 2, np.uint16))
    np.testing.assert_allclose(decode_depth(format="32FC1; compressedDepth", data=data)[0], (0, 0.5, 1))


@pytest.mark.parametrize(
    ("fields", "expected"), [({"color_size": (9, 6)}, "not registered"), ({"data": b"12"}, "data has 2 bytes")]
)
def test_decode_registered_depth_bad_message_names_cause(fields, expected):
    with pytest.raises(InputError, match=expected):
        decode_raw_depth(DEPTH_MM, "16UC1", **fields)


def test_decode_registered_depth_rvl_names_format():
    with pytest.raises(InputError, match="rvl"):
        decode_depth(format="16UC1; compressedDepth rvl", data=bytes(40))
