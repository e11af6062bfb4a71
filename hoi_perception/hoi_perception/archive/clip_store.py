"""The directory that holds one recording's clips, thumbnails and object names."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path

import msgspec
from msgspec.structs import replace

from hoi_perception.archive.interactions import Interaction
from hoi_perception.system.atomic import write_atomically
from hoi_perception.system.staging import remove_abandoned_outputs

VIDEO_SUFFIX = ".mp4"
THUMBNAIL_SUFFIX = ".jpg"
STATE_FILENAME = ".state.json"
GENERATED_NAME = re.compile(r"(left|right)-\d{8,}-\d{8,}\.(mp4|jpg)")
CROP_COUNT = 3  # a thumbnail is a row of square crops: the best of each part of the interaction
CLIP_MARGIN_S = 0.5  # of footage before and after the interaction


class _State(msgspec.Struct, kw_only=True):
    results_digest: str = ""  # of the JSON Lines from which the files were made
    candidate_names: tuple[str, ...] = ()
    names_by_object: dict[str, str | None] = {}  # by get_object_key; None: the model is unsure


def get_object_key(interaction: Interaction) -> str:
    """Return a key that the interactions with one object share. Without an id, each counts as its own object."""
    return interaction.key if interaction.object_id is None else str(interaction.object_id)


class ClipStore:
    """Files made from other results than those of `results_digest` count as absent."""

    def __init__(self, directory: Path, results_digest: str) -> None:
        self._directory = directory
        self._results_digest = results_digest

    def get_path(self, interaction: Interaction, suffix: str) -> Path:
        return self._directory / f"{interaction.key}{suffix}"

    def find_path(self, interaction: Interaction, suffix: str) -> Path | None:
        path = self.get_path(interaction, suffix)
        return path if self._is_current and path.exists() else None

    def remove_obsolete_files(self, interactions: Iterable[Interaction]) -> None:
        """Keep only the current files of `interactions`, and any file that this class did not name."""
        self._directory.mkdir(exist_ok=True)
        remove_abandoned_outputs(self._directory)
        keys = {interaction.key for interaction in interactions} if self._is_current else set()
        for path in self._directory.iterdir():
            if GENERATED_NAME.fullmatch(path.name) and path.stem not in keys:
                path.unlink()
        if not self._is_current:
            self._write_state(_State(results_digest=self._results_digest))

    def get_names(self, candidate_names: tuple[str, ...]) -> dict[str, str | None]:
        """Return the names that were chosen from `candidate_names`, by object key."""
        is_valid = self._is_current and self._state.candidate_names == candidate_names
        return self._state.names_by_object if is_valid else {}

    def add_names(self, candidate_names: tuple[str, ...], names_by_object: Mapping[str, str | None]) -> None:
        all_names = {**self.get_names(candidate_names), **names_by_object}
        self._write_state(replace(self._state, candidate_names=candidate_names, names_by_object=all_names))

    def assign_names(self, interactions: Sequence[Interaction], candidate_names: tuple[str, ...]) -> list[Interaction]:
        names = self.get_names(candidate_names)
        return [replace(item, object_name=names.get(get_object_key(item))) for item in interactions]

    @property
    def _is_current(self) -> bool:
        return self._state.results_digest == self._results_digest

    @cached_property
    def _state(self) -> _State:
        try:
            return msgspec.convert(json.loads((self._directory / STATE_FILENAME).read_bytes()), _State)
        except FileNotFoundError, ValueError:
            return _State()

    def _write_state(self, state: _State) -> None:
        with write_atomically(self._directory / STATE_FILENAME) as partial_path:
            partial_path.write_text(json.dumps(msgspec.structs.asdict(state)))
        self._state = state
