import errno

import pytest

from hoi_perception.system.atomic import write_atomically


def test_write_atomically_name_at_length_limit_succeeds(tmp_path):
    path = tmp_path / ("a." + "x" * 253)
    with write_atomically(path) as partial_path:
        partial_path.write_text("new")
    assert path.read_text() == "new"


def test_write_atomically_failed_write_names_and_keeps_target(tmp_path):
    path = tmp_path / "labels.jsonl"
    path.write_text("old")
    with pytest.raises(OSError, match=r"No space left.*labels\.jsonl"), write_atomically(path) as partial_path:
        partial_path.write_text("new")
        raise OSError(errno.ENOSPC, "No space left on device")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_write_atomically_error_of_another_file_keeps_its_name(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"input\.txt"), write_atomically(tmp_path / "output.txt"):
        (tmp_path / "input.txt").read_text()
