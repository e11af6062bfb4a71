"""Bags as recorders, crashes and file copies leave them."""

import itertools
import os
import shutil
import sqlite3
import struct
import tempfile
from compression import zstd
from contextlib import closing

import numpy as np
import pytest
from mcap.reader import make_reader
from mcap.writer import CompressionType, Writer

from hoi_perception.io import open_footage
from support.bag_builder import BAG_FORMATS, BagBuilder
from support.sources import read_until_error, truncate_file, zero_bytes

IMAGE_TYPE = "sensor_msgs/msg/Image"
SPLIT_FORMATS = ("ros1", "mcap", "sqlite3", "zstd")


def build_bag(bag_format, indices=range(12), size=8):
    """Each image is incompressible, and its first byte is its index."""
    bag = BagBuilder(bag_format)
    for index in indices:
        image = np.random.default_rng(index).integers(0, 256, (size, size, 3), np.uint8)
        image[0, 0, 0] = index
        bag.add_image(index, image)
    return bag


def get_image_indices(frames):
    return [frame.image[0, 0, 0] for frame in frames]


def get_storage_file(path):
    return next(path.glob("take.*")) if path.is_dir() else path


@pytest.fixture(scope="module")
def split_bags(tmp_path_factory):
    """For each format, 11 files of two frames, so that rec_10 must sort after rec_9."""
    directories = {bag_format: tmp_path_factory.mktemp(bag_format) for bag_format in SPLIT_FORMATS}
    for (bag_format, directory), number in itertools.product(directories.items(), range(11)):
        bag = build_bag(bag_format, range(2 * number, 2 * number + 2))
        path = get_storage_file(bag.write_bag(tmp_path_factory.mktemp("part")))
        path.rename(directory / path.name.replace("take", f"rec_{number}"))
    return directories


@pytest.fixture
def copy_split_bag(split_bags, tmp_path):
    return lambda bag_format="mcap": shutil.copytree(split_bags[bag_format], tmp_path / "rec")


def write_metadata(directory, names):
    (directory / "metadata.yaml").write_text(f"rosbag2_bagfile_information: {{relative_file_paths: {names}}}")


def write_mcap(path, bag, other_schema=("ros2msg", b"bool data"), image_encoding="ros2msg", **options):
    """Write one image a chunk, and then an unrelated message that precedes all images."""
    is_ros1 = bag.bag_format == "ros1"
    serialize = bag.typestore.serialize_ros1 if is_ros1 else bag.typestore.serialize_cdr
    definition, _ = bag.typestore.generate_msgdef(IMAGE_TYPE, ros_version=1 if is_ros1 else 2)
    with path.open("wb") as file:
        writer = Writer(file, chunk_size=100, **options)
        writer.start("ros1" if is_ros1 else "ros2")
        type_name = "sensor_msgs/Image" if is_ros1 else IMAGE_TYPE
        schema_id = writer.register_schema(type_name, image_encoding, definition.encode())
        channel_id = writer.register_channel("/cam/image_raw", "ros1" if is_ros1 else "cdr", schema_id)
        other_id = writer.register_channel("/feedback", "cdr", writer.register_schema("a/msg/B", *other_schema))
        for entry in bag.entries:
            if entry is bag.entries[-1]:
                writer.add_message(other_id, 1, b"\0\1\0\0", 1)
            writer.add_message(channel_id, entry.recorded_ns, bytes(serialize(entry.message, IMAGE_TYPE)), 0)
        writer.finish()
    return path


def read_chunk_offsets(path):
    with path.open("rb") as file:
        return [index.chunk_start_offset for index in make_reader(file).get_summary().chunk_indexes]


@pytest.mark.parametrize("bag_format", BAG_FORMATS)
@pytest.mark.parametrize("name", ["a.bag.active", "no_suffix", "what? 100% #1", os.fsdecode(b"caf\xe9")], ids=ascii)
def test_storage_file_is_recognized_by_content(tmp_path, bag_format, name):
    path = get_storage_file(build_bag(bag_format).write_bag(tmp_path)).rename(tmp_path / name)
    assert get_image_indices(open_footage(path)) == list(range(12))


@pytest.mark.parametrize("bag_format", ["mcap", "zstd", "zstd_messages"])
@pytest.mark.parametrize(
    "metadata", [None, b"", b"a: [", b"\xff\0", b"rosbag2_bagfile_information: {relative_file_paths: [renamed.db3]}"]
)
def test_unusable_metadata_is_ignored(tmp_path, bag_format, metadata):
    path = build_bag(bag_format).write_bag(tmp_path)
    (path / "metadata.yaml").unlink()
    if metadata is not None:
        (path / "metadata.yaml").write_bytes(metadata)
    assert get_image_indices(open_footage(path)) == list(range(12))


def test_decompressed_copy_is_not_read_twice(tmp_path):
    path = build_bag("zstd").write_bag(tmp_path)
    (path / "take.db3").write_bytes(zstd.decompress((path / "take.db3.zstd").read_bytes()))
    assert get_image_indices(open_footage(path)) == list(range(12))


def test_compressed_file_leaves_no_temporary_file(tmp_path, monkeypatch):
    path = build_bag("zstd").write_bag(tmp_path)
    (temporary_directory := tmp_path / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(temporary_directory))
    list(open_footage(path))
    assert list(temporary_directory.iterdir()) == []


@pytest.mark.parametrize("bag_format", SPLIT_FORMATS)
def test_split_bag_is_one_stream(copy_split_bag, bag_format):
    frames = list(open_footage(copy_split_bag(bag_format)))
    assert get_image_indices(frames) == list(range(22))
    assert [frame.time_s for frame in frames] == pytest.approx(np.arange(22) / 30)


def test_sequence_of_bag_files_is_one_stream(copy_split_bag):
    directory = copy_split_bag("ros1")
    assert get_image_indices(open_footage([directory / "rec_3.bag", directory / "rec_4.bag"])) == [6, 7, 8, 9]


def test_unnumbered_files_are_ordered_by_time(tmp_path):
    build_bag("ros1", [2, 3]).write_bag(tmp_path, "a")
    build_bag("ros1", [0, 1]).write_bag(tmp_path, "b")
    source = open_footage(tmp_path)
    assert get_image_indices(source) == [0, 1, 2, 3]
    assert source.warnings == []


def test_overlapping_takes_are_not_interleaved(tmp_path):
    build_bag("ros1", [0, 20, 40]).write_bag(tmp_path, "a")
    build_bag("ros1", [10, 30]).write_bag(tmp_path, "b")
    source = open_footage(tmp_path)
    assert get_image_indices(source) == [0, 20, 40, 10, 30]
    assert source.warnings == ["b.bag does not continue a.bag; name each file to separate them"]


@pytest.mark.parametrize("bag_format", SPLIT_FORMATS)
@pytest.mark.parametrize("number", [0, 5, 10])
@pytest.mark.parametrize("remaining_fraction", [0, 0.01])
def test_split_bag_unreadable_file_costs_only_itself(copy_split_bag, bag_format, number, remaining_fraction):
    directory = copy_split_bag(bag_format)
    (path,) = directory.glob(f"rec_{number}.*")
    truncate_file(path, remaining_fraction)
    frames = read_until_error(directory, f"{path.name}: ")
    assert get_image_indices(frames) == [index for index in range(22) if index // 2 != number]


def test_split_bag_missing_file_is_named(copy_split_bag):
    directory = copy_split_bag()
    write_metadata(directory, [f"rec_{number}.mcap" for number in range(12)])
    assert len(read_until_error(directory, r"rec_11\.mcap: the file is missing")) == 22


def test_split_bag_stale_metadata_loses_no_file(copy_split_bag):
    directory = copy_split_bag()
    write_metadata(directory, ["rec_0.mcap"])
    assert get_image_indices(open_footage(directory)) == list(range(22))


@pytest.mark.parametrize(("bag_format", "name"), [("mcap", "._rec_0.mcap"), ("ros1", "rec_0.orig.bag")])
def test_split_bag_sidecar_file_is_ignored(copy_split_bag, bag_format, name):
    directory = copy_split_bag(bag_format)
    (directory / name).write_bytes(b"\0\5\26\7")
    assert get_image_indices(open_footage(directory)) == list(range(22))


def test_unlisted_copy_is_ignored_with_warning(tmp_path):
    path = build_bag("mcap").write_bag(tmp_path)
    shutil.copy(path / "take.mcap", path / "recovered.mcap")
    source = open_footage(path)
    assert get_image_indices(source) == list(range(12))
    assert source.warnings == ["ignored recovered.mcap: metadata.yaml does not list it"]


def test_mcap_of_other_framework_is_ignored_with_warning(copy_split_bag):
    directory = copy_split_bag()
    with (directory / "log.mcap").open("wb") as file:
        writer = Writer(file)
        writer.start()
        writer.add_message(writer.register_channel("/log", "json", 0), 0, b"{}", 0)
        writer.finish()
    source = open_footage(directory)
    assert get_image_indices(source) == list(range(22))
    assert "ignored log.mcap: the MCAP file does not hold ROS 2 messages" in source.warnings[0]


@pytest.mark.parametrize(
    "options",
    [
        {"other_schema": ("unknown", b"")},
        {"other_schema": ("ros2msg", b"wstring text")},
        {"other_schema": ("ros2msg", b"\xff not a definition")},
        {"image_encoding": "unknown"},
        {"compression": CompressionType.LZ4},
        {"compression": CompressionType.NONE},
        {"use_chunking": False},
        {"use_statistics": False},
        {"repeat_channels": False, "repeat_schemas": False},
    ],
    ids=str,
)
def test_mcap_variant_gives_every_frame(tmp_path, options):
    path = write_mcap(tmp_path / "a.mcap", build_bag("mcap"), **options)
    assert get_image_indices(open_footage(path)) == list(range(12))


def test_mcap_converted_from_ros1_gives_every_frame(tmp_path):
    path = write_mcap(tmp_path / "a.mcap", build_bag("ros1"), image_encoding="ros1msg")
    assert get_image_indices(open_footage(path)) == list(range(12))


@pytest.mark.parametrize("compression", CompressionType)
@pytest.mark.parametrize("padding", [b"", bytes(999)], ids=["cut", "zero_filled"])
def test_mcap_truncated_gives_complete_chunks(tmp_path, compression, padding):
    path = write_mcap(tmp_path / "a.mcap", build_bag("mcap"), compression=compression)
    path.write_bytes(path.read_bytes()[: read_chunk_offsets(path)[7] + 100] + padding)
    assert get_image_indices(read_until_error(path, "the file is truncated")) == list(range(7))


@pytest.mark.parametrize("offset", [0, 100], ids=["header", "data"])
def test_mcap_corrupt_chunk_costs_only_itself(tmp_path, offset):
    path = write_mcap(tmp_path / "a.mcap", build_bag("mcap"))
    start = read_chunk_offsets(path)[7] + offset
    zero_bytes(path, start, start + 80)
    assert get_image_indices(read_until_error(path, "corrupt")) == [*range(7), *range(8, 12)]


@pytest.mark.parametrize("bag_format", BAG_FORMATS)
def test_truncated_bag_gives_leading_frames(tmp_path, bag_format):
    path = build_bag(bag_format, range(40), size=200).write_bag(tmp_path)
    truncate_file(get_storage_file(path), 2 / 3)
    indices = get_image_indices(read_until_error(path, "truncated|corrupt"))
    assert indices == list(range(len(indices)))
    assert 17 <= len(indices) < 28


def test_ros1_bag_of_killed_recorder_gives_every_message(tmp_path):
    path = build_bag("ros1").write_bag(tmp_path).rename(tmp_path / "take.bag.active")
    content = path.read_bytes()
    # The recorder fills in the index position and the open chunk's two sizes only when it closes the file.
    index_field = content.index(b"index_pos=") + len(b"index_pos=")
    chunk_size_field = content.index(b"size=") + len(b"size=")
    (chunk_size,) = struct.unpack_from("<I", content, chunk_size_field)
    data_size_field = content.index(struct.pack("<I", chunk_size), chunk_size_field + 4)
    os.truncate(path, data_size_field + 4 + chunk_size)
    zero_bytes(path, index_field, index_field + 8)
    zero_bytes(path, chunk_size_field, chunk_size_field + 4)
    zero_bytes(path, data_size_field, data_size_field + 4)
    assert get_image_indices(read_until_error(path, "recording was interrupted")) == list(range(12))


def test_sqlite_unknown_definition_is_ignored(tmp_path):
    path = build_bag("sqlite3").write_bag(tmp_path)
    with closing(sqlite3.connect(path / "take.db3", autocommit=True)) as database:
        database.execute("UPDATE message_definitions SET encoding = 'unknown', encoded_message_definition = ''")
    assert get_image_indices(open_footage(path)) == list(range(12))


def test_sqlite_write_ahead_log_is_read(tmp_path):
    path = build_bag("sqlite3", [0]).write_bag(tmp_path)
    with closing(sqlite3.connect(path / "take.db3", autocommit=True)) as database:
        database.execute("PRAGMA journal_mode = WAL")
        database.execute("INSERT INTO messages SELECT id + 1, topic_id, timestamp + 1, data FROM messages")
        crashed_path = shutil.copytree(path, tmp_path / "crashed")
    assert get_image_indices(open_footage(crashed_path)) == [0, 0]
