"""File names as text."""


def escape_undecodable(text: str) -> str:
    """Return `text` with the bytes of a file name that is not UTF-8 as backslash escapes."""
    return text.encode("utf-8", "backslashreplace").decode()
