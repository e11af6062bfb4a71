import json
from pathlib import Path

import pytest

from hoi_perception.io.labels import LabeledFrame, LabeledHand
from hoi_perception.labeling.coco_export import build_coco_documents
from hoi_perception.labeling.coco_import import apply_corrections

FRAME = LabeledFrame(
    media_path=Path("images/café_000000.jpg"),
    index=0,
    timeline=False,
    hands=(LabeledHand("right", (10, 10, 30, 30), "contact", grasp="power"),),
    other_hands=(LabeledHand("left", (40, 0, 50, 10), "unsure"), LabeledHand("left", (60, 0, 70, 10), "unsure")),
)
IMAGE_SIZES = {FRAME.media_path: (60, 80)}
EXPECTED_OTHER_BOXES = [hand.box for hand in FRAME.other_hands]


@pytest.fixture
def document():
    return build_coco_documents([FRAME], IMAGE_SIZES)["instances_default.json"]


def import_document(directory, document, encoding="utf-8"):
    (directory / "coco.json").write_text(json.dumps(document, ensure_ascii=False), encoding)
    (frame,) = apply_corrections(directory / "coco.json", [FRAME], IMAGE_SIZES)
    return frame


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_apply_corrections_unedited_export_keeps_each_other_hand(tmp_path, document, encoding):
    assert [hand.box for hand in import_document(tmp_path, document, encoding).other_hands] == EXPECTED_OTHER_BOXES


def test_apply_corrections_deleted_other_hand_is_removed(tmp_path, document):
    document["annotations"].pop()
    assert [hand.box for hand in import_document(tmp_path, document).other_hands] == EXPECTED_OTHER_BOXES[:1]


def test_apply_corrections_without_other_hand_categories_keeps_other_hands(tmp_path, document):
    del document["annotations"][1:]
    del document["categories"][-2:]
    assert [hand.box for hand in import_document(tmp_path, document).other_hands] == EXPECTED_OTHER_BOXES


@pytest.mark.parametrize(
    ("attributes", "expected_grasp"),
    [({"grasp": "pinch"}, "pinch"), ({"occluded": False}, "power"), ({"grasp": "__undefined__"}, None)],
)
def test_apply_corrections_grasp_attribute_overrides_draft(tmp_path, document, attributes, expected_grasp):
    document["annotations"][0]["attributes"] = attributes
    assert import_document(tmp_path, document).hands[0].grasp == expected_grasp


def test_apply_corrections_free_hand_loses_grasp(tmp_path, document):
    category_ids = {category["name"]: category["id"] for category in document["categories"]}
    document["annotations"][0]["category_id"] = category_ids["right_hand_free"]
    assert import_document(tmp_path, document).hands[0].grasp is None


@pytest.mark.parametrize("file_name", ["C:\\task\\café_000000.jpg", "images/cafe\u0301_000000.jpg"])
def test_apply_corrections_file_name_from_other_system_matches(tmp_path, document, file_name):
    document["images"][0]["file_name"] = file_name
    document["annotations"][0]["bbox"] = [12, 12, 20, 20]
    assert import_document(tmp_path, document).hands[0].box == (12, 12, 32, 32)
