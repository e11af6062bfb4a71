"""Converts labels to COCO documents."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from hoi_perception.core.array_types import Box, ImageSize
from hoi_perception.core.boxes import compute_area
from hoi_perception.core.run_length import Rle, compute_run_lengths, decode_rle, get_rle_box
from hoi_perception.core.skeleton import JOINT_PARENTS
from hoi_perception.io.labels import VISIBILITY_UNLABELED, LabeledFrame
from hoi_perception.labeling.coco_categories import (
    HAND_CATEGORIES,
    KEYPOINT_NAMES,
    OBJECT_CATEGORIES,
    OTHER_HAND_CATEGORIES,
    SHAPE_CATEGORY_NAMES,
    SKELETON_CATEGORIES,
    SKELETON_CATEGORY_NAMES,
)

type Json = dict[str, Any]


class _Annotation(NamedTuple):
    image_path: Path
    category_name: str
    fields: Json


def build_coco_documents(frames: Sequence[LabeledFrame], image_sizes: Mapping[Path, ImageSize]) -> dict[str, Json]:
    """Return the masks and the joints, by file name. CVAT reads them as two files."""
    # COCO numbers keypoints from 1, and JOINT_PARENTS starts at the second joint.
    bones = [[parent + 1, joint] for joint, parent in enumerate(JOINT_PARENTS, 2)]
    return {
        "instances_default.json": _build_document(
            image_sizes,
            [{"name": name} for name in SHAPE_CATEGORY_NAMES],
            [annotation for frame in frames for annotation in _build_shape_annotations(frame)],
        ),
        "person_keypoints_default.json": _build_document(
            image_sizes,
            [{"name": name, "keypoints": KEYPOINT_NAMES, "skeleton": bones} for name in SKELETON_CATEGORY_NAMES],
            [annotation for frame in frames for annotation in _build_skeleton_annotations(frame)],
        ),
    }


def _build_document(
    image_sizes: Mapping[Path, ImageSize], categories: list[Json], annotations: list[_Annotation]
) -> Json:
    image_ids = {path: image_id for image_id, path in enumerate(image_sizes, 1)}
    category_ids = {category["name"]: category_id for category_id, category in enumerate(categories, 1)}
    return {
        "info": {"description": "Model-labeled drafts"},
        "licenses": [],
        "images": [
            {"id": image_ids[path], "file_name": path.name, "height": height, "width": width}
            for path, (height, width) in image_sizes.items()
        ],
        "categories": [{"id": category_ids[category["name"]], **category} for category in categories],
        "annotations": [
            {
                "id": annotation_id,
                "image_id": image_ids[annotation.image_path],
                "category_id": category_ids[annotation.category_name],
                **annotation.fields,
            }
            for annotation_id, annotation in enumerate(annotations, 1)
        ],
    }


def _build_shape_annotations(frame: LabeledFrame) -> Iterator[_Annotation]:
    for hand in frame.hands:
        fields = _build_shape(hand.box, hand.hand_mask)
        if hand.grasp:
            fields["attributes"] = {"grasp": hand.grasp}
        yield _Annotation(frame.media_path, HAND_CATEGORIES[hand.side, hand.state], fields)
        if hand.object_box:
            fields = _build_shape(hand.object_box, hand.object_mask)
            yield _Annotation(frame.media_path, OBJECT_CATEGORIES[hand.side], fields)
    for hand in frame.other_hands:
        yield _Annotation(frame.media_path, OTHER_HAND_CATEGORIES[hand.side], _build_shape(hand.box, hand.hand_mask))


def _build_skeleton_annotations(frame: LabeledFrame) -> Iterator[_Annotation]:
    for hand in frame.hands:
        if hand.joints is None:
            continue
        joints = hand.joints.round(1).tolist()
        fields = _build_shape(hand.box, None)
        fields["keypoints"] = [value for x, y, visibility in joints for value in (x, y, int(visibility))]
        fields["num_keypoints"] = int((hand.joints[:, 2] > VISIBILITY_UNLABELED).sum())
        yield _Annotation(frame.media_path, SKELETON_CATEGORIES[hand.side], fields)


def _build_shape(box: Box, mask: Rle | None) -> Json:
    if not mask:
        return {"bbox": _convert_to_xywh(box), "area": compute_area(box), "segmentation": [], "iscrowd": 0}
    # CVAT opens uncompressed counts with iscrowd = 1 as a paintable mask.
    pixels = decode_rle(mask).ravel("F")
    return {
        "bbox": _convert_to_xywh(get_rle_box(mask)),
        "area": int(pixels.sum()),
        "segmentation": {"size": mask["size"], "counts": compute_run_lengths(pixels).tolist()},
        "iscrowd": 1,
    }


def _convert_to_xywh(box: Box) -> list[float]:
    x1, y1, x2, y2 = box
    return [round(float(value), 1) for value in (x1, y1, x2 - x1, y2 - y1)]
