"""Preserves a file that a rerun would replace with different content."""

import itertools
import logging
from pathlib import Path

from hoi_perception.system.atomic import write_atomically

logger = logging.getLogger(__name__)


def back_up_if_different(path: Path, new_content: bytes) -> None:
    """Copy `path` to the first unused `<stem>.before-<n><suffix>`, unless it is absent or equals `new_content`."""
    if not path.is_file() or path.read_bytes() == new_content:
        return
    backup_paths = (path.with_stem(f"{path.stem}.before-{number}") for number in itertools.count(1))
    backup_path = next(candidate for candidate in backup_paths if not candidate.exists())
    with write_atomically(backup_path) as temporary_path:
        path.copy(temporary_path)
    logger.warning("%s changes; its previous content is in %s", path, backup_path.name)
