import array
from types import SimpleNamespace

import pytest

from hoi_perception.conversions.video_messages import VideoMessageDecoder, is_video_message
from hoi_perception.errors import InputError
from support.video_builder import encode_packets, get_image_index, make_indexed_images

IMAGES = make_indexed_images(30)
ALL_FRAMES = [(index, index) for index in range(30)]


def make_message(data, stamp_ns, image_format="h264"):
    header = SimpleNamespace(stamp=SimpleNamespace(sec=0, nanosec=stamp_ns), frame_id="eye")
    return SimpleNamespace(header=header, format=image_format, data=array.array("B", bytes(data)))


def make_messages(encoder_name="libx264", image_format="h264", b_frame_count=0):
    packets = encode_packets(IMAGES, encoder_name, b_frame_count)
    return [make_message(packet, packet.pts, image_format) for packet in packets]


def decode_messages(messages, decoder=None):
    """Return the stamp and the image index of each frame."""
    decoder = decoder or VideoMessageDecoder()
    frames = [frame for message in messages for frame in decoder.decode_message(message)]
    return [(frame.stamp_ns, get_image_index(frame.convert_to_bgr())) for frame in frames + decoder.flush_frames()]


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"format": "h264"}, True),
        ({"format": "H.265"}, True),
        ({"encoding": "hevc_nvenc", "pts": 0}, True),
        ({"encoding": "mpeg2video", "pts": 0}, True),
        ({"format": "bgr8; jpeg compressed bgr8"}, False),
        ({"encoding": "nv12"}, False),
    ],
)
def test_is_video_message_classifies_by_encoding(fields, expected):
    assert is_video_message(SimpleNamespace(**fields)) is expected


@pytest.mark.parametrize(
    ("encoder_name", "image_format"),
    [("libx264", "h264"), ("libx264", "h264;nv12;bgr8;bgr8"), ("libx265", "h265"), ("libvpx-vp9", "vp9")],
)
def test_decoder_each_codec_gives_every_frame(encoder_name, image_format):
    assert decode_messages(make_messages(encoder_name, image_format)) == ALL_FRAMES


def test_decoder_without_b_frames_has_no_delay():
    decoder = VideoMessageDecoder()
    assert [len(decoder.decode_message(message)) for message in make_messages()] == [1] * 30


@pytest.mark.parametrize("encoder_name", ["libx264", "libx265"])
@pytest.mark.parametrize("stamp_order", ["capture", "decoding"])
def test_decoder_b_frames_keep_their_stamps(encoder_name, stamp_order):
    messages = [
        make_message(packet, packet.pts if stamp_order == "capture" else index, encoder_name)
        for index, packet in enumerate(encode_packets(IMAGES, encoder_name, b_frame_count=2))
    ]
    assert decode_messages(messages) == ALL_FRAMES


@pytest.mark.parametrize("encoder_name", ["libx264", "libx265"])
@pytest.mark.parametrize("b_frame_count", [0, 2])
def test_decoder_joining_mid_stream_starts_at_keyframe(encoder_name, b_frame_count):
    assert decode_messages(make_messages(encoder_name, encoder_name, b_frame_count)[4:]) == ALL_FRAMES[10:]


@pytest.mark.parametrize("b_frame_count", [0, 2])
def test_decoder_separate_parameter_sets_shift_no_stamp(b_frame_count):
    messages = []
    for packet in encode_packets(IMAGES, b_frame_count=b_frame_count):
        parameter_sets, start_code, keyframe = bytes(packet).partition(b"\0\0\1\x65")
        parts = [parameter_sets, start_code + keyframe] if start_code else [packet]
        messages += [make_message(part, packet.pts) for part in parts]
    assert decode_messages(messages) == ALL_FRAMES


def test_decoder_corrupt_packet_raises_and_recovers():
    messages = make_messages()
    decoder = VideoMessageDecoder()
    decoder.decode_message(messages[0])
    with pytest.raises(InputError, match="h264 packet cannot be decoded"):
        decoder.decode_message(make_message(b"not a packet", 1))
    assert decode_messages(messages[10:], decoder) == ALL_FRAMES[10:]


def test_decoder_empty_packet_does_not_end_stream():
    messages = make_messages()
    assert decode_messages([*messages[:5], make_message(b"", 0), *messages[5:]]) == ALL_FRAMES


def test_decoder_unknown_codec_is_named():
    with pytest.raises(InputError, match=r"'mpeg2video'; expected H\.264"):
        VideoMessageDecoder().decode_message(make_message(b"x", 0, "mpeg2video"))


def test_decoder_av1_gives_every_frame():
    assert decode_messages(make_messages("libsvtav1", "av1")) == ALL_FRAMES
