"""Label files: JSON Lines with one labeled frame per line. docs/training.md gives the format."""

import json
import os
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, cast, get_args

import msgspec
import numpy as np

from hoi_perception.core.array_types import Array, Box
from hoi_perception.core.run_length import Rle
from hoi_perception.core.skeleton import JOINT_COUNT
from hoi_perception.errors import InputError
from hoi_perception.hands import Grasp, Side
from hoi_perception.io.json_files import Finite, Index, read_json_lines
from hoi_perception.system.atomic import write_atomically

ContactState = Literal["contact", "free", "unsure"]

CONTACT_STATES: tuple[ContactState, ...] = get_args(ContactState)
MIN_MASK_SCORE = 0.7  # masks with a lower score are neither trained on nor scored
SAMPLE_LABELS_FILENAME = "labels.jsonl"  # the label file in each sample directory of a capture
# The third value of a joint
VISIBILITY_UNLABELED = 0
VISIBILITY_INFERRED = 1
VISIBILITY_VISIBLE = 2


@dataclass(frozen=True, eq=False)
class LabeledHand:
    """The ground truth of one hand. Boxes and joints are in pixels of the frame; None means not labeled."""

    side: Side
    box: Box
    state: ContactState
    joints: Array | None = None  # (21, 3): x, y, visibility
    joints_3d: Array | None = None  # (21, 3): meters from the wrist
    hand_mask: Rle | None = None
    hand_mask_score: float = 1.0
    object_mask: Rle | None = None
    object_mask_score: float = 1.0
    object_box: Box | None = None
    grasp: Grasp | None = None
    object_name: str | None = None  # identifies one object throughout a clip
    joints_weight: float = 1.0  # loss weight; below 1 for less reliable joints
    contact_weight: float = 1.0  # loss weight; below 1 for a less reliable state


@dataclass(frozen=True, eq=False)
class LabeledFrame:
    """The ground truth of one frame of a video, or of one image."""

    media_path: Path
    index: int
    timeline: bool  # the clip is labeled at regular intervals throughout
    hands: tuple[LabeledHand, ...]
    first_person: bool = True
    screen_mask: Rle | None = None  # a green screen, which training replaces
    other_hands: tuple[LabeledHand, ...] = ()  # hands that are not the wearer's


Weight = Annotated[float, msgspec.Meta(ge=0, le=sys.float_info.max)]
_StoredJoints = list[tuple[Finite, Finite, Finite]]


class _StoredMask(msgspec.Struct):
    """The schema of a mask in compressed COCO RLE."""

    size: tuple[Index, Index]
    counts: str | list[int]  # a list is accepted only to reject it with a specific message

    def __post_init__(self) -> None:
        if not isinstance(self.counts, str):
            raise ValueError("a mask must be compressed COCO RLE, whose counts are one string")

    def to_rle(self) -> Rle:
        return {"size": list(self.size), "counts": self.counts}


class _StoredHand(msgspec.Struct, omit_defaults=True):
    """The field names are the stored keys."""

    side: Side
    box: tuple[Finite, Finite, Finite, Finite]
    state: ContactState
    joints: _StoredJoints | None = None
    joints_3d: _StoredJoints | None = None
    hand_mask: _StoredMask | None = None
    hand_mask_score: Finite | None = None
    object_mask: _StoredMask | None = None
    object_mask_score: Finite | None = None
    object_box: list[Finite] | None = None
    grasp: Grasp | None = None
    object: str | None = None
    joints_weight: Weight = 1.0
    contact_weight: Weight = 1.0

    def __post_init__(self) -> None:
        x1, y1, x2, y2 = self.box
        if x2 <= x1 or y2 <= y1:
            raise ValueError(f"box {list(self.box)} has no area; expected x1, y1, x2, y2")
        # An empty list means not labeled.
        for name, length in (("joints", JOINT_COUNT), ("joints_3d", JOINT_COUNT), ("object_box", 4)):
            if (values := getattr(self, name)) and len(values) != length:
                raise ValueError(f"{name} has {len(values)} entries; expected {length}")


class _StoredFrame(msgspec.Struct, omit_defaults=True, kw_only=True):
    """The field names are the stored keys."""

    file: str
    frame: Index
    timeline: bool | None = None
    first_person: bool | None = None
    hands: list[_StoredHand]
    screen_mask: _StoredMask | None = None
    other_hands: list[_StoredHand] = []


def read_labels(labeled_path: Path) -> dict[Path, list[LabeledFrame]]:
    """Return the labeled frames of each video or image, in frame order."""
    clips: dict[Path, list[LabeledFrame]] = {}
    for path in find_label_files(labeled_path):
        for frame in _read_label_file(path):
            clips.setdefault(frame.media_path, []).append(frame)
    if not clips:
        raise InputError(f"{labeled_path}: holds no labeled frames")
    return {media_path: sorted(frames, key=lambda frame: frame.index) for media_path, frames in clips.items()}


def find_label_files(labeled_path: Path) -> list[Path]:
    """Return the label files of a capture directory, `data/val.jsonl` for the directory `data/val`, or the file."""
    if sample_files := sorted(labeled_path.glob(f"[0-9]*/{SAMPLE_LABELS_FILENAME}")):
        return sample_files
    path = labeled_path
    if labeled_path.is_dir():
        directory = labeled_path.resolve()
        path = directory.with_name(f"{directory.name}.jsonl")
    if not path.is_file():
        raise InputError(f"{path}: no such label file")
    return [path]


def validate_mask_size(frame: LabeledFrame, size: tuple[int, ...]) -> None:
    """Raise InputError if a mask's (height, width) differs from `size`: the labels are for another resolution."""
    hands = (*frame.hands, *frame.other_hands)
    masks = (frame.screen_mask, *(mask for hand in hands for mask in (hand.hand_mask, hand.object_mask)))
    for mask in filter(None, masks):
        if mask["size"] != list(size[:2]):
            raise InputError(
                f"{frame.media_path}: the frame's size is {list(size[:2])}, but its mask's is {mask['size']}"
            )


def _read_label_file(path: Path) -> Iterator[LabeledFrame]:
    for row in read_json_lines(path, _StoredFrame):
        yield LabeledFrame(
            media_path=path.parent / row.file,
            index=row.frame,
            timeline=bool(row.timeline),
            hands=tuple(map(_load_hand, row.hands)),
            first_person=row.first_person is not False,
            screen_mask=row.screen_mask.to_rle() if row.screen_mask else None,
            other_hands=tuple(map(_load_hand, row.other_hands)),
        )


def _load_hand(row: _StoredHand) -> LabeledHand:
    return LabeledHand(
        side=row.side,
        box=row.box,
        state=row.state,
        joints=np.array(row.joints, float) if row.joints else None,
        joints_3d=np.array(row.joints_3d, float) if row.joints_3d else None,
        hand_mask=row.hand_mask.to_rle() if row.hand_mask else None,
        hand_mask_score=1.0 if row.hand_mask_score is None else row.hand_mask_score,
        object_mask=row.object_mask.to_rle() if row.object_mask else None,
        object_mask_score=1.0 if row.object_mask_score is None else row.object_mask_score,
        object_box=cast(Box, tuple(row.object_box)) if row.object_box else None,
        grasp=row.grasp,
        object_name=row.object,
        joints_weight=row.joints_weight,
        contact_weight=row.contact_weight,
    )


def _round_values(values: Array | Box | None, digits: int) -> Any:
    return None if values is None else np.round(np.asarray(values, float), digits).tolist()


def _store_mask(mask: Rle | None) -> _StoredMask | None:
    return msgspec.convert(mask, _StoredMask) if mask else None


def _store_hand(hand: LabeledHand) -> _StoredHand:
    return _StoredHand(
        side=hand.side,
        box=_round_values(hand.box, 1),
        state=hand.state,
        joints=_round_values(hand.joints, 1),
        joints_3d=_round_values(hand.joints_3d, 4),
        hand_mask=_store_mask(hand.hand_mask),
        hand_mask_score=float(hand.hand_mask_score) if hand.hand_mask else None,
        object_mask=_store_mask(hand.object_mask),
        object_mask_score=float(hand.object_mask_score) if hand.object_mask else None,
        object_box=_round_values(hand.object_box, 1),
        grasp=hand.grasp,
        object=hand.object_name,
        joints_weight=hand.joints_weight,
        contact_weight=hand.contact_weight,
    )


def format_label_line(frame: LabeledFrame, directory: Path) -> str:
    """Return the frame's line for a label file in `directory`."""
    row = _StoredFrame(
        file=Path(os.path.relpath(frame.media_path, directory)).as_posix(),
        frame=frame.index,
        timeline=frame.timeline,
        first_person=frame.first_person,
        hands=[_store_hand(hand) for hand in frame.hands],
        screen_mask=_store_mask(frame.screen_mask),
        other_hands=[_store_hand(hand) for hand in frame.other_hands],
    )
    return json.dumps(msgspec.to_builtins(row), allow_nan=False, separators=(",", ":")) + "\n"


def write_labels(path: Path, frames: Iterable[LabeledFrame]) -> None:
    with write_atomically(path) as partial_path, partial_path.open("w") as file:
        file.writelines(format_label_line(frame, path.parent) for frame in frames)
