"""Hidden directories that hold a job's outputs until all of them are complete."""

import re
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from hoi_perception.system.atomic import create_partial_name

if sys.platform != "win32":
    import fcntl

LOCK_FILENAME = ".lock"
PARTIAL_NAME_PATTERN = re.compile(r"\.partial-(?P<pid>\d{1,9})-")


@contextmanager
def create_staging_directory(output_directory: Path) -> Iterator[Path]:
    """Yield a new directory in `output_directory`, which is locked during the block and removed after it."""
    directory = output_directory / create_partial_name()
    directory.mkdir()
    try:
        with (directory / LOCK_FILENAME).open("wb") as lock_file:
            try_lock_file(lock_file)
            yield directory
    finally:
        shutil.rmtree(directory, ignore_errors=True)


def remove_abandoned_outputs(output_directory: Path) -> None:
    """Remove the partial outputs of killed processes, which may contain footage. Those of running jobs stay."""
    for path in output_directory.glob(".partial-*"):
        with suppress(OSError):  # it belongs to another user, or another process is removing it
            if not _is_abandoned(path):
                continue
            if path.is_dir():
                shutil.rmtree(path)
            else:
                path.unlink()


def _is_abandoned(path: Path) -> bool:
    if not (match := PARTIAL_NAME_PATTERN.match(path.name)):
        return False
    # A lock is valid across hosts and containers, unlike a process id.
    if (lock_path := path / LOCK_FILENAME).exists():
        with lock_path.open("r+b") as lock_file:
            return try_lock_file(lock_file)
    return sys.platform == "linux" and not Path("/proc", match["pid"]).exists()


def try_lock_file(file: BinaryIO) -> bool:
    """Return False if another process holds the lock, or if the file system has no locks."""
    if sys.platform == "win32":
        return False
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:
        return False
    return True
