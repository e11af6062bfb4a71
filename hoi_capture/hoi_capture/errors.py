"""The rig's exception types."""

from hoi_perception.errors import InputError


class SampleRejectedError(InputError):
    """The captured images yield no valid sample. The message states the reason."""


class ViewRejectedError(InputError):
    """One camera's view cannot be labeled; the other views of the sample are unaffected."""
