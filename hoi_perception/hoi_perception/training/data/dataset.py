"""A data directory: its sets of labeled frames, the unlabeled footage beside them, and its 3D poses."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from hoi_perception.core.array_types import Array
from hoi_perception.errors import InputError
from hoi_perception.io.labels import LabeledFrame, find_label_files, read_labels
from hoi_perception.training.data.hand_poses import read_bone_directions
from hoi_perception.training.data.synthetic import write_rendered_set
from hoi_perception.training.recipe import DEFAULT_SET, RENDERED_SET

UNLABELED_SUFFIXES = (".jpg", ".png", ".mp4")


@dataclass(frozen=True)
class MediaFile:
    """A video or image of a set."""

    set_name: str
    path: Path
    labels: list[LabeledFrame]
    first_person: bool
    is_held_out: bool


class TrainingData:
    def __init__(self, path: Path, calibration: Sequence[str] = ()) -> None:
        """`calibration` names directories, relative to the label files, whose frames are held out of training."""
        if not path.exists():
            raise InputError(f"{path}: no such file or directory")
        self._default_labels = path / "train.jsonl" if (path / "train.jsonl").exists() else path
        self._directory = self._default_labels.absolute().parent
        self._pose_paths = sorted(self._directory.glob("poses/*.npz"))
        self._held_out = [(self._directory / name).resolve() for name in calibration]
        for directory in self._held_out:
            if not directory.is_dir():
                raise InputError(f"{directory}: no such calibration directory")

    @property
    def has_poses(self) -> bool:
        return bool(self._pose_paths)

    def validate_sets(self, names: Iterable[str]) -> None:
        for name in names:
            if name == RENDERED_SET:
                self.read_bone_directions()
            else:
                find_label_files(self._get_label_path(name))

    def read_bone_directions(self) -> Array:
        if not self._pose_paths:
            raise InputError(f"{self._directory / 'poses'}: expected 3D poses here, in an .npz file")
        return read_bone_directions(self._pose_paths)

    def list_media(self, set_name: str, temporary_directory: Path, *, include_unlabeled: bool) -> list[MediaFile]:
        """List a set's files. The rendered set is written into `temporary_directory`."""
        if set_name == RENDERED_SET:
            clips = {
                frame.media_path: [frame]
                for frame in write_rendered_set(self.read_bone_directions(), temporary_directory)
            }
        else:
            clips = read_labels(self._get_label_path(set_name))
        files = [self._describe_file(set_name, path, labels, labels[0]) for path, labels in clips.items()]
        if include_unlabeled and set_name != RENDERED_SET:
            files += self._list_unlabeled(set_name, clips)
        return files

    def _list_unlabeled(self, set_name: str, clips: dict[Path, list[LabeledFrame]]) -> list[MediaFile]:
        """List footage beside the set's files. What any label file lists, such as val.jsonl, is not unlabeled."""
        all_labels = [clips, *map(read_labels, self._directory.glob("*.jsonl"))]
        labeled_paths = {path.resolve() for labels in all_labels for path in labels}
        example_labels = {path.parent: labels[0] for path, labels in clips.items()}
        return [
            self._describe_file(set_name, path, [], example)
            for directory, example in example_labels.items()
            for path in sorted(directory.iterdir())
            if path.suffix in UNLABELED_SUFFIXES
            and not path.name.startswith(".")
            and path.resolve() not in labeled_paths
        ]

    def _describe_file(self, set_name: str, path: Path, labels: list[LabeledFrame], example: LabeledFrame) -> MediaFile:
        return MediaFile(
            set_name=set_name,
            path=path,
            labels=labels,
            first_person=example.first_person,
            is_held_out=any(map(path.resolve().is_relative_to, self._held_out)),
        )

    def _get_label_path(self, set_name: str) -> Path:
        if set_name == DEFAULT_SET:
            return self._default_labels
        path = self._directory / f"{set_name}.jsonl"
        capture_directory = self._directory / set_name
        return capture_directory if capture_directory.is_dir() and not path.exists() else path
