"""Replaces the files that are derived from the results, and preserves any that the user wrote or edited."""

import hashlib
from contextlib import suppress
from pathlib import Path

from hoi_perception.jobs.output_names import GENERATED_DIRECTORY
from hoi_perception.system.atomic import write_atomically
from hoi_perception.system.backups import back_up_if_different


def write_generated_file(path: Path, content: bytes) -> Path:
    """Write `content`. An existing file that this function did not write is first copied to `<stem>.before-<n>`."""
    digest_path = path.parent / GENERATED_DIRECTORY / path.name
    digest_path.parent.mkdir(parents=True, exist_ok=True)
    is_generated = False
    with suppress(FileNotFoundError):
        is_generated = hashlib.sha256(path.read_bytes()).digest() == digest_path.read_bytes()
    if not is_generated:
        back_up_if_different(path, content)
    with write_atomically(path) as partial_path:
        partial_path.write_bytes(content)
    digest_path.write_bytes(hashlib.sha256(content).digest())
    return path
