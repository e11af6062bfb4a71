import numpy as np
import pytest

from hoi_perception.errors import InputError
from hoi_perception.io import open_footage
from hoi_perception.io.trajectory import read_trajectory

TUM_TEXT = "# timestamp tx ty tz qx qy qz qw\n0 0 0 0 0 0 0 1\n0.4 4 0 0 0 0 0 1\n"


def parse_trajectory(tmp_path, text):
    (path := tmp_path / "poses.txt").write_bytes(text.encode())
    return read_trajectory(path)


@pytest.mark.parametrize(
    "text",
    ["\ufeff" + TUM_TEXT.replace("\n", "\r\n"), TUM_TEXT[2:].replace(" ", ","), TUM_TEXT.replace(" ", "\t") + "\n\n"],
    ids=["windows", "csv", "tabs"],
)
def test_read_trajectory_variant_equals_clean_file(tmp_path, text):
    assert parse_trajectory(tmp_path, text) == parse_trajectory(tmp_path, TUM_TEXT)


@pytest.mark.parametrize("line", ["1 2 3", "nan 0 0 0 0 0 0 1", "inf 0 0 0 0 0 0 1", "1 x 0 0 0 0 0 1"])
def test_read_trajectory_malformed_line_names_it(tmp_path, line):
    with pytest.raises(InputError, match=r"poses\.txt:4: expected the 8 numbers"):
        parse_trajectory(tmp_path, TUM_TEXT + line)


def test_read_trajectory_empty_file_raises(tmp_path):
    with pytest.raises(InputError, match="no pose"):
        parse_trajectory(tmp_path, "")


def test_open_footage_short_trajectory_gives_poses_and_warning(tmp_path, sample_video):
    source = open_footage(sample_video, end_s=0.51, trajectory=parse_trajectory(tmp_path, TUM_TEXT))
    poses = [frame.camera_pose for frame in source]
    np.testing.assert_allclose([pose.matrix[0, 3] for pose in poses[:13]], np.arange(13) / 3, atol=1e-3)
    assert poses[13:] == [None] * 3
    assert source.warnings[0].startswith("3 frame(s) have no camera pose")


def test_open_footage_fixed_frame_for_video_names_trajectory_option(sample_video):
    with pytest.raises(InputError, match="--trajectory"):
        open_footage(sample_video, fixed_frame="odom")
