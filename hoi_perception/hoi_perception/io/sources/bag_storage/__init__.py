"""Reads the serialized messages of one bag file, whether it is complete or not."""

import weakref
from contextlib import suppress
from pathlib import Path

from hoi_perception.errors import CorruptInputError, InputError, collapse_whitespace
from hoi_perception.io.sources.bag_paths import BagFormat, detect_bag_format
from hoi_perception.io.sources.bag_storage.base import BagFile


def _open_compressed_file(path: Path) -> BagFile:
    """Decompress into a temporary directory that lives as long as the result: the readers need to seek."""
    import shutil
    import tempfile
    from compression import zstd

    directory = Path(tempfile.mkdtemp(prefix="hoi-bag-"))
    try:
        decompressed_path = directory / "storage"
        # If the archive is truncated, so is its content, which the content's reader reports.
        with zstd.open(path) as source, decompressed_path.open("wb") as target, suppress(EOFError, zstd.ZstdError):
            shutil.copyfileobj(source, target)
        bag_file = open_bag_file(decompressed_path)
    except BaseException:
        shutil.rmtree(directory)
        raise
    weakref.finalize(bag_file, shutil.rmtree, directory, ignore_errors=True)
    return bag_file


def _open_by_format(path: Path) -> BagFile:
    # Each reader is imported on demand, because the libraries are slow to import.
    match detect_bag_format(path):
        case BagFormat.MCAP:
            from hoi_perception.io.sources.bag_storage.mcap_file import McapFile

            return McapFile(path)
        case BagFormat.SQLITE:
            from hoi_perception.io.sources.bag_storage.sqlite_file import SqliteFile

            return SqliteFile(path)
        case BagFormat.ROS1:
            from hoi_perception.io.sources.bag_storage.ros1_file import Ros1File

            return Ros1File(path)
        case BagFormat.ZSTD:
            return _open_compressed_file(path)
        case None:
            raise CorruptInputError("not an MCAP, SQLite or ROS 1 bag" if path.stat().st_size else "the file is empty")


def open_bag_file(path: Path) -> BagFile:
    """Raises CorruptInputError if nothing is readable, and InputError for a complete file that is not from ROS."""
    try:
        return _open_by_format(path)
    except InputError, OSError:
        raise
    except Exception as error:  # the errors of the parsers and decompressors share no base class
        raise CorruptInputError(f"the file is corrupt or truncated ({collapse_whitespace(error)})") from error
