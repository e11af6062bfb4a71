"""Applies the corrections in a COCO file to labels."""

import unicodedata
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path, PureWindowsPath
from typing import Annotated

import msgspec
import numpy as np
from pycocotools import mask as coco

from hoi_perception.core.array_types import Box, ImageSize
from hoi_perception.core.boxes import clip_box, compute_area, compute_iou
from hoi_perception.core.run_length import Rle, get_rle_box
from hoi_perception.core.skeleton import JOINT_COUNT
from hoi_perception.errors import InputError, add_error_context
from hoi_perception.hands import SIDES, Grasp, Side
from hoi_perception.io.json_files import Finite, Index, read_json
from hoi_perception.io.labels import CONTACT_STATES, ContactState, LabeledFrame, LabeledHand
from hoi_perception.labeling.coco_categories import (
    HAND_CATEGORIES,
    OBJECT_CATEGORIES,
    OTHER_HAND_CATEGORIES,
    SHAPE_CATEGORY_NAMES,
    SKELETON_CATEGORIES,
    SKELETON_CATEGORY_NAMES,
)

UNSET_ATTRIBUTE_VALUES = ("", "__undefined__")  # as CVAT exports them
SAME_HAND_IOU = 0.5  # with less overlap, a corrected hand inherits nothing from the draft

_Id = int | str
_Polygon = Annotated[list[Finite], msgspec.Meta(min_length=6)]
_Keypoints = Annotated[list[Finite], msgspec.Meta(min_length=3 * JOINT_COUNT, max_length=3 * JOINT_COUNT)]


class _Image(msgspec.Struct):
    id: _Id
    file_name: str
    height: int
    width: int


class _Category(msgspec.Struct):
    id: _Id
    name: str
    keypoints: list[str] | None = None


class _RunLengths(msgspec.Struct):
    size: tuple[int, int]
    counts: str | list[Index]


class _Attributes(msgspec.Struct):
    grasp: str | None = None


class _Annotation(msgspec.Struct):
    image_id: _Id
    category_id: _Id
    bbox: list[Finite] = []
    segmentation: list[_Polygon] | _RunLengths = []
    keypoints: _Keypoints | None = None
    attributes: _Attributes = msgspec.field(default_factory=_Attributes)


class _Document(msgspec.Struct):
    images: list[_Image]
    categories: list[_Category]
    annotations: list[_Annotation]


type _ImageAnnotations = defaultdict[str, list[_Annotation]]  # by category name


def apply_corrections(
    path: Path, frames: Sequence[LabeledFrame], image_sizes: Mapping[Path, ImageSize]
) -> list[LabeledFrame]:
    """Return `frames` with the corrections of one COCO file. Frames that the file does not list are unchanged."""
    document = read_json(path, _Document, "a COCO annotation file")
    frames_by_name = {_normalize_name(frame.media_path.name): frame for frame in frames}
    # A file holds either masks or joints, and says nothing about the other.
    has_joints = any(entry.keypoints is not None for entry in document.annotations or document.categories)
    # A task without these categories says nothing about other people's hands.
    has_other_hands = any(category.name in OTHER_HAND_CATEGORIES.values() for category in document.categories)
    with add_error_context(path):
        annotations = _group_annotations(document)
        for image in document.images:
            name = _normalize_name(PureWindowsPath(image.file_name).name)
            with add_error_context(name):
                if not (frame := frames_by_name.get(name)):
                    raise InputError("not an image of this label directory")
                height, width = size = image_sizes[frame.media_path]
                if (image.height, image.width) != size:
                    raise InputError(f"corrected at {image.width}x{image.height}, but is {width}x{height}")
                if has_joints:
                    frame = _correct_joints(frame, annotations[str(image.id)])
                else:
                    frame = _correct_wearer_hands(frame, annotations[str(image.id)], size)
                    if has_other_hands:
                        frame = _correct_other_hands(frame, annotations[str(image.id)], size)
                frames_by_name[name] = frame
    return list(frames_by_name.values())


def _normalize_name(name: str) -> str:
    """macOS decomposes the accented characters of file names."""
    return unicodedata.normalize("NFC", name)


def _group_annotations(document: _Document) -> defaultdict[str, _ImageAnnotations]:
    """Return the annotations by image id. Ids are compared as strings, because tools write them either way."""
    category_names = {str(category.id): category.name for category in document.categories}
    image_ids = {str(image.id) for image in document.images}
    known_names = SHAPE_CATEGORY_NAMES + SKELETON_CATEGORY_NAMES
    annotations: defaultdict[str, _ImageAnnotations] = defaultdict(lambda: defaultdict(list))
    for annotation in document.annotations:
        if (name := category_names.get(str(annotation.category_id))) is None:
            raise InputError(f"an annotation has category_id {annotation.category_id}, which is not in categories")
        if name not in known_names:
            raise InputError(f"the category {name!r} is none of {', '.join(known_names)}")
        if str(annotation.image_id) not in image_ids:
            raise InputError(f"an annotation has image_id {annotation.image_id}, which is not in images")
        annotations[str(annotation.image_id)][name].append(annotation)
    return annotations


def _correct_joints(frame: LabeledFrame, annotations: _ImageAnnotations) -> LabeledFrame:
    hands = []
    for hand in frame.hands:
        keypoints = next((skeleton.keypoints for skeleton in annotations[SKELETON_CATEGORIES[hand.side]]), None)
        hands.append(replace(hand, joints=np.reshape(keypoints, (JOINT_COUNT, 3)) if keypoints else None))
    return replace(frame, hands=tuple(hands))


def _correct_wearer_hands(frame: LabeledFrame, annotations: _ImageAnnotations, size: ImageSize) -> LabeledFrame:
    hands = []
    for side in SIDES:
        states = [state for state in CONTACT_STATES if annotations[HAND_CATEGORIES[side, state]]]
        if len(states) > 1:
            raise InputError(f"the {side} hand is both {states[0]} and {states[1]}")
        if not states:
            continue
        (state,) = states
        parts = annotations[HAND_CATEGORIES[side, state]]
        hand = _correct_hand_shape(frame.hands, side, parts, size)
        object_parts = [] if state == "free" else annotations[OBJECT_CATEGORIES[side]]
        hands.append(_correct_contact(_correct_object(hand, object_parts, size), state, parts))
    return replace(frame, hands=tuple(hands))


def _correct_other_hands(frame: LabeledFrame, annotations: _ImageAnnotations, size: ImageSize) -> LabeledFrame:
    """Each annotation is one hand, because several people may be in view."""
    sides = {name: side for side, name in OTHER_HAND_CATEGORIES.items()}
    hands = (
        _correct_hand_shape(frame.other_hands, sides[name], [annotation], size)
        for name, category_annotations in annotations.items()
        if name in sides
        for annotation in category_annotations
    )
    return replace(frame, other_hands=tuple(hands))


def _correct_hand_shape(
    drafts: Sequence[LabeledHand], side: Side, parts: list[_Annotation], size: ImageSize
) -> LabeledHand:
    """Return the overlapping draft with the shape of `parts`, or a new hand. A mask that was edited is trusted."""
    box, mask = _merge_shapes(parts, size)
    drafts = [draft for draft in drafts if draft.side == side]
    if mask and (unchanged := next((draft for draft in drafts if draft.hand_mask == mask), None)):
        return unchanged
    draft = max(drafts, key=lambda draft: compute_iou(draft.box, box), default=None)
    if draft is None or compute_iou(draft.box, box) < SAME_HAND_IOU:
        draft = LabeledHand(side, box, "unsure")
    return replace(draft, box=box, hand_mask=mask, hand_mask_score=1.0)


def _correct_object(hand: LabeledHand, parts: list[_Annotation], size: ImageSize) -> LabeledHand:
    box, mask = _merge_shapes(parts, size) if parts else (None, None)
    if mask and mask == hand.object_mask:
        return hand
    return replace(hand, object_box=box, object_mask=mask, object_mask_score=1.0)


def _correct_contact(hand: LabeledHand, state: ContactState, parts: list[_Annotation]) -> LabeledHand:
    """Without a grasp attribute, a hand in contact keeps its drafted grasp."""
    if state != "contact":
        return replace(hand, state=state, grasp=None, object_name=None)
    grasp = parts[0].attributes.grasp
    if grasp is None:
        return replace(hand, state=state)
    if grasp in UNSET_ATTRIBUTE_VALUES:
        return replace(hand, state=state, grasp=None)
    if grasp not in Grasp:
        raise InputError(f"the {hand.side} hand's grasp is {grasp!r}; expected one of {', '.join(Grasp)}")
    return replace(hand, state=state, grasp=Grasp(grasp))


def _merge_shapes(parts: list[_Annotation], size: ImageSize) -> tuple[Box, Rle | None]:
    """Return the box and mask of one hand or object that may be drawn in parts. Rectangles give no mask."""
    masks = [mask for part in parts for mask in _encode_segmentation(part.segmentation, size)]
    if masks and coco.area(merged := coco.merge(masks)):
        mask = {"size": list(size), "counts": merged["counts"].decode()}
        return get_rle_box(mask), mask
    if any(len(part.bbox) != 4 for part in parts):
        raise InputError("a shape has neither a segmentation nor a bbox of x, y, width, height")
    # The cumulative sum turns (x, y), (width, height) into two corners.
    corners = np.array([part.bbox for part in parts]).reshape(-1, 2, 2).cumsum(1).reshape(-1, 2)
    x1, y1 = corners.min(0).tolist()
    x2, y2 = corners.max(0).tolist()
    box = clip_box((x1, y1, x2, y2), size)
    if not compute_area(box) > 0:
        raise InputError("a shape has no area inside the image")
    return box, None


def _encode_segmentation(segmentation: list[list[float]] | _RunLengths, size: ImageSize) -> list[Rle]:
    if isinstance(segmentation, list):
        return list(coco.frPyObjects(segmentation, *size)) if segmentation else []
    if segmentation.size != size:
        raise InputError(f"a mask's size is {list(segmentation.size)}, but the image's is {list(size)}")
    mask = {"size": list(size), "counts": segmentation.counts}
    if isinstance(segmentation.counts, str):
        return [mask]
    if sum(segmentation.counts) != size[0] * size[1]:
        raise InputError(
            f"a mask's counts sum to {sum(segmentation.counts)}, but the image has {size[0] * size[1]} pixels"
        )
    return [coco.frPyObjects(mask, *size)]
