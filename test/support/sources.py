"""Damages input files and reads what remains."""

import os

import pytest

from hoi_perception.errors import CorruptInputError
from hoi_perception.io import open_footage


def truncate_file(path, fraction):
    os.truncate(path, int(path.stat().st_size * fraction))


def zero_bytes(path, start, end):
    with path.open("r+b") as file:
        file.seek(start)
        file.write(bytes(end - start))


def read_until_error(source, match, **options):
    """Return the frames that precede the CorruptInputError."""
    frames = []
    with pytest.raises(CorruptInputError, match=match):
        frames.extend(open_footage(source, **options))
    return frames
