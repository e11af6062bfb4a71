"""Encodes tiny videos whose frames carry their own index as eight black or white stripes."""

from fractions import Fraction

import av
import numpy as np

FPS = 25
HEIGHT = 48
WIDTH = 64
STRIPE_WIDTH = WIDTH // 8
ENCODER_OPTIONS = {
    "libx264": {"preset": "ultrafast", "crf": "10"},
    "libx265": {"preset": "ultrafast", "crf": "10"},
    "libvpx-vp9": {"deadline": "realtime", "lag-in-frames": "0", "crf": "4"},
    "libsvtav1": {"preset": "11", "crf": "10"},
}


def make_indexed_images(count, first_index=0):
    bits = np.unpackbits(np.arange(first_index, first_index + count, dtype=np.uint8)[:, None], axis=1)
    return [np.tile((255 * row).repeat(STRIPE_WIDTH)[:, None], (HEIGHT, 1, 3)) for row in bits]


def get_image_index(image):
    return np.packbits(image[HEIGHT // 2, STRIPE_WIDTH // 2 :: STRIPE_WIDTH, 0] > 127).item()


def _encode_images(encoder, images, timestamps=None):
    for timestamp, image in zip(timestamps or range(len(images)), images, strict=True):
        frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(image), format="bgr24")
        frame.pts = timestamp
        yield from encoder.encode(frame)
    yield from encoder.encode()


def encode_packets(images, encoder_name="libx264", b_frame_count=0, keyframe_interval=10):
    """Return Annex B packets in decoding order. Each `pts` is the index of the packet's image."""
    encoder = av.CodecContext.create(encoder_name, "w")
    encoder.height, encoder.width = images[0].shape[:2]
    encoder.pix_fmt = "yuv420p"
    encoder.time_base = Fraction(1, FPS)
    parameters = f"bframes={b_frame_count}:b-adapt=0:keyint={keyframe_interval}:scenecut=0:open-gop=0"
    encoder_parameters = {
        "libx264": {"x264-params": parameters},
        "libx265": {"x265-params": f"{parameters}:log-level=none"},
    }
    encoder.options = ENCODER_OPTIONS[encoder_name] | encoder_parameters.get(encoder_name, {})
    return list(_encode_images(encoder, images))


def write_video(
    path, images, configure_stream=None, audio_duration_s=0, codec="libx264", timestamps=None, **container_arguments
):
    with av.open(str(path), "w", **container_arguments) as container:
        stream = container.add_stream(codec, rate=FPS, options=ENCODER_OPTIONS.get(codec, {}) | {"g": "5"})
        stream.codec_context.height, stream.codec_context.width = images[0].shape[:2]
        stream.codec_context.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
        if configure_stream:
            configure_stream(stream)
        audio_stream = container.add_stream("aac", rate=48000, layout="mono") if audio_duration_s else None
        container.mux(list(_encode_images(stream, images, timestamps)))
        if audio_stream:
            samples = np.zeros((1, 48000 * audio_duration_s), np.float32)
            silence = av.AudioFrame.from_ndarray(samples, format="fltp", layout="mono")
            silence.sample_rate = 48000
            silence.pts = 0
            container.mux([*audio_stream.encode(silence), *audio_stream.encode()])
    return path
