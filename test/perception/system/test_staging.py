import os

import pytest

from hoi_perception.system.staging import LOCK_FILENAME, create_staging_directory, remove_abandoned_outputs

UNUSED_PID = 999_999_999


def test_remove_abandoned_outputs_locked_directory_is_kept(tmp_path):
    with create_staging_directory(tmp_path) as directory:
        # As seen from another host, where the process id does not exist.
        foreign_directory = directory.rename(tmp_path / f".partial-{UNUSED_PID}-0")
        remove_abandoned_outputs(tmp_path)
        assert foreign_directory.is_dir()


def test_remove_abandoned_outputs_unlocked_directory_with_reused_pid_is_removed(tmp_path):
    directory = tmp_path / f".partial-{os.getpid()}-0"
    directory.mkdir()
    (directory / LOCK_FILENAME).touch()
    remove_abandoned_outputs(tmp_path)
    assert not directory.exists()


@pytest.mark.parametrize(
    ("name", "is_kept"),
    [(f".partial-{UNUSED_PID}-clip.mp4", False), (".partial-1-clip.mp4", True), (".partial-notes", True)],
)
def test_remove_abandoned_outputs_file_is_removed_only_if_its_process_ended(tmp_path, name, is_kept):
    (tmp_path / name).touch()
    remove_abandoned_outputs(tmp_path)
    assert (tmp_path / name).exists() == is_kept
