"""Writes files that appear complete or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

MAX_SUFFIX_LENGTH = 16


def create_partial_name() -> str:
    """Return a unique hidden name for incomplete output. It is short, because the final name may be at the limit."""
    return f".partial-{os.getpid()}-{os.urandom(4).hex()}"


@contextmanager
def write_atomically(path: Path) -> Iterator[Path]:
    """Yield a temporary path that becomes `path` if the block succeeds. It has the same suffix, for encoders."""
    partial_path = path.with_name(create_partial_name() + path.suffix[:MAX_SUFFIX_LENGTH])
    try:
        yield partial_path
        partial_path.replace(path)
    except OSError as error:
        if error.errno is None or error.filename not in (None, str(partial_path)):
            raise
        with name_write_errors(path):
            raise
    finally:
        partial_path.unlink(missing_ok=True)


@contextmanager
def name_write_errors(path: Path | str) -> Iterator[None]:
    """Raise the block's OSError with `path` as its file name.

    An error of `write()` or `close()` has no file name, and one of `open()` has that of the temporary file.
    """
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), str(path)) from error
