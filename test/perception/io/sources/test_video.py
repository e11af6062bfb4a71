import os
from fractions import Fraction

import av
import numpy as np
import pytest

from hoi_perception.core.timing import is_discontinuity
from hoi_perception.errors import CorruptInputError
from hoi_perception.io import open_footage
from support.sources import read_until_error, truncate_file, zero_bytes
from support.video_builder import FPS, get_image_index, make_indexed_images, write_video

IMAGES = make_indexed_images(150)
NOISE_IMAGES = np.random.default_rng(0).integers(0, 256, (150, 48, 64, 3), np.uint8)


def read_image_indices(source):
    return [get_image_index(frame.image) for frame in open_footage(source)]


def zero_packets(path, first_index, last_index):
    with av.open(str(path)) as container:
        packets = [packet for packet in container.demux(video=0) if packet.size]
    zero_bytes(path, packets[first_index].pos, packets[last_index].pos + packets[last_index].size)


@pytest.fixture
def chapter_paths(tmp_path):
    return [write_video(tmp_path / f"GX0{number + 1}0042.MP4", IMAGES[10 * number :][:10]) for number in range(3)]


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi", "a.ts", "a.h264"])
def test_video_times_come_from_file(tmp_path, name):
    frames = open_footage(write_video(tmp_path / name, IMAGES), fps=7)
    assert [frame.time_s for frame in frames] == pytest.approx(np.arange(150) / FPS)


@pytest.mark.parametrize("name", [os.fsdecode(b"caf\xe9.mp4"), "12:30:01.mp4", "clip %03d.mp4"], ids=ascii)
def test_video_unusual_name_is_read(tmp_path, monkeypatch, name):
    write_video(tmp_path / "a.mp4", IMAGES[:3]).rename(tmp_path / name)
    monkeypatch.chdir(tmp_path)
    assert read_image_indices(name) == [0, 1, 2]


@pytest.mark.parametrize("suffix", [".mov", ".mkv"])
@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
@pytest.mark.parametrize("flip", [None, "hflip", "vflip"])
def test_video_display_matrix_is_applied(tmp_path, suffix, degrees, flip):
    image = np.zeros((48, 64, 3), np.uint8)
    image[:16, :32] = 255

    def set_display_matrix(stream):
        stream.set_display_rotation(degrees, hflip=flip == "hflip", vflip=flip == "vflip")

    (frame,) = open_footage(write_video(tmp_path / f"a{suffix}", [image], set_display_matrix))
    expected = np.flip(np.rot90(image, degrees // 90), {None: (), "hflip": 1, "vflip": 0}[flip])
    np.testing.assert_array_equal(frame.image > 127, expected > 127)


@pytest.mark.parametrize(("degrees", "expected"), [(0, Fraction(4, 3)), (90, Fraction(3, 4))])
def test_video_anamorphic_reports_sample_aspect_ratio(tmp_path, degrees, expected):
    def configure_stream(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(4, 3)
        stream.set_display_rotation(degrees)

    assert open_footage(write_video(tmp_path / "a.mp4", IMAGES[:2], configure_stream)).sample_aspect_ratio == expected


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
def test_video_long_audio_tail_is_not_an_error(tmp_path, name):
    assert read_image_indices(write_video(tmp_path / name, IMAGES[:10], audio_duration_s=100)) == list(range(10))


def test_video_paused_while_audio_continues_is_not_an_error(tmp_path):
    path = write_video(tmp_path / "a.mp4", IMAGES[:4], audio_duration_s=100, timestamps=[0, 1, 99 * FPS, 99 * FPS + 1])
    assert read_image_indices(path) == [0, 1, 2, 3]


def test_video_phone_trailer_is_not_an_error(tmp_path):
    path = write_video(tmp_path / "a.mp4", IMAGES)
    path.write_bytes(path.read_bytes() + bytes(range(1, 99)))
    assert read_image_indices(path) == list(range(150))


def test_video_trimmed_by_edit_list_is_not_an_error(tmp_path):
    with av.open(str(write_video(tmp_path / "a.mp4", IMAGES))) as source, av.open(tmp_path / "b.mp4", "w") as target:
        stream = target.add_stream_from_template(source.streams.video[0])
        for packet in source.demux():
            if packet.size:
                packet.dts = packet.pts = packet.pts - 50 * packet.duration
                packet.stream = stream
                target.mux(packet)
    assert read_image_indices(tmp_path / "b.mp4") == list(range(50, 150))


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("a.avi", {"codec": "mjpeg"}),
        ("a.mkv", {"codec": "mjpeg"}),
        ("a.ts", {}),
        ("a.mp4", {"options": {"movflags": "faststart"}}),
    ],
)
def test_video_truncated_gives_frames_then_error(tmp_path, name, arguments):
    path = write_video(tmp_path / name, NOISE_IMAGES, **arguments)
    truncate_file(path, 0.503)
    assert 60 < len(read_until_error(path, "the video is truncated")) < 90


def test_video_truncated_before_index_is_refused(tmp_path):
    path = write_video(tmp_path / "a.mp4", NOISE_IMAGES)
    truncate_file(path, 0.5)
    with pytest.raises(CorruptInputError, match="the file is truncated"):
        open_footage(path)


@pytest.mark.parametrize("last_lost_index", [19, 139, 149], ids=["short", "long", "to_end"])
def test_video_zeroed_packets_cost_only_their_frames(tmp_path, last_lost_index):
    path = write_video(tmp_path / "a.mp4", IMAGES)
    zero_packets(path, 10, last_lost_index)
    frames = read_until_error(path, "the video is corrupt after 0")
    assert [round(frame.time_s * FPS) for frame in frames] == [*range(10), *range(last_lost_index + 1, 150)]


def test_video_frames_skipped_by_demuxer_give_warning(tmp_path):
    path = write_video(tmp_path / "a.ts", IMAGES)
    with av.open(str(path)) as container:
        offsets = [packet.pos for packet in container.demux()]
    zero_bytes(path, offsets[10], offsets[15])
    source = open_footage(path)
    assert len(list(source)) == 145
    assert source.warnings == ["about 5 frame(s) are missing, the first after 0.36 s"]


def test_video_corruption_inside_time_range_is_reported(tmp_path):
    path = write_video(tmp_path / "a.mp4", IMAGES)
    zero_packets(path, 10, 19)
    assert len(read_until_error(path, "the video is corrupt", end_s=1.19)) == 20


def test_video_chapters_are_one_stream(chapter_paths):
    frames = [
        (frame.index, round(frame.time_s * FPS, 3), get_image_index(frame.image))
        for frame in open_footage(chapter_paths)
    ]
    assert frames == [(index, index, index) for index in range(30)]


def test_video_single_chapter_reads_only_itself(chapter_paths):
    assert read_image_indices(chapter_paths[0]) == list(range(10))


@pytest.mark.parametrize("chapter_index", [0, 1, 2])
def test_video_unreadable_chapter_costs_only_itself(chapter_paths, chapter_index):
    truncate_file(chapter_paths[chapter_index], 0.2)
    frames = read_until_error(chapter_paths, f"{chapter_paths[chapter_index].name}: not a readable video")
    assert [get_image_index(frame.image) for frame in frames] == [n for n in range(30) if n // 10 != chapter_index]


def test_video_unreadable_chapter_interrupts_tracks(chapter_paths):
    truncate_file(chapter_paths[1], 0)
    frames = read_until_error(chapter_paths, "GX020042")
    assert is_discontinuity(frames[9].time_s, frames[10].time_s)
