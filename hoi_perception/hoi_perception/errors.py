"""Exception types. Each message is one line that names the cause."""

from collections.abc import Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """A file, image or setting cannot be used."""


class CorruptInputError(InputError):
    """An input is damaged or truncated. Frames that precede the damage are still valid."""


class CalibrationError(InputError):
    """A camera calibration is invalid or does not match the image."""


class WeightsError(InputError):
    """A weights file is missing, unreadable or of an unsupported format."""


class DeviceError(InputError):
    """A requested GPU, camera or cluster is unavailable."""


class NodeError(RuntimeError):
    """A ROS node exited, was not discovered or produced no output."""


@contextmanager
def add_error_context(source: object) -> Iterator[None]:
    """Prefix the message of an `InputError` raised in the block with `source`, and keep its type."""
    try:
        yield
    except InputError as error:
        raise type(error)(f"{source}: {error}") from error


def collapse_whitespace(error: BaseException) -> str:
    """Return the message of a library's exception on one line."""
    return " ".join(str(error).split())


def format_error(error: Exception) -> str:
    """Return the message to show to the user. An `OSError` gives its path and cause, without the error number."""
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    return str(error)
