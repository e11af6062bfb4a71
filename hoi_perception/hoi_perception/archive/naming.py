"""Names each object once, from the thumbnails of its longest interactions."""

from collections import defaultdict
from pathlib import Path

import numpy as np

from hoi_perception.archive.archive import Archive, ArchiveEntry
from hoi_perception.archive.clip_store import CROP_COUNT, THUMBNAIL_SUFFIX, get_object_key
from hoi_perception.io.images import read_image
from hoi_perception.jobs.progress import show_progress

MAX_THUMBNAILS_PER_OBJECT = 2


def name_objects(archive: Archive) -> None:
    """Store a name, or that the model is unsure, for each object that has neither yet."""
    candidate_names = archive.settings.names
    pending = [(entry, paths) for entry in archive.entries if (paths := _find_unnamed_objects(entry, candidate_names))]
    if not pending:
        return
    from hoi_perception.archive.naming_model import NamingModel  # torch is optional, and slow to import

    model = NamingModel(candidate_names)
    for entry, paths_by_object in show_progress(pending, "names", len(pending), "recording"):
        names = {
            object_key: model.choose_name([crop for path in paths for crop in np.hsplit(read_image(path), CROP_COUNT)])
            for object_key, paths in paths_by_object.items()
        }
        entry.clip_store.add_names(candidate_names, names)


def _find_unnamed_objects(entry: ArchiveEntry, candidate_names: tuple[str, ...]) -> dict[str, list[Path]]:
    """Return the thumbnails to use, by object key."""
    known_names = entry.clip_store.get_names(candidate_names)
    paths_by_object = defaultdict(list)
    for interaction in sorted(entry.detected, key=lambda interaction: -interaction.duration_s):
        path = entry.clip_store.find_path(interaction, THUMBNAIL_SUFFIX)
        if path and get_object_key(interaction) not in known_names:
            paths_by_object[get_object_key(interaction)].append(path)
    return {object_key: paths[:MAX_THUMBNAILS_PER_OBJECT] for object_key, paths in paths_by_object.items()}
