"""`hoi label`: drafts with SAM's masks, and their correction."""

import json
import shutil

import numpy as np
import pytest
from pycocotools import mask as coco

from hoi_perception.core.boxes import compute_iou
from hoi_perception.core.run_length import decode_rle
from hoi_perception.io.labels import read_labels
from support.cli import call_cli, list_outputs, read_jsonl, run_cli, write_frame
from support.results import FREE_FRAME, HOLDING_FRAME

pytestmark = pytest.mark.slow

MASKS_FILE = "coco-drafts/instances_default.json"
JOINTS_FILE = "coco-drafts/person_keypoints_default.json"


@pytest.fixture(scope="module")
def draft_directory(sample_video, tmp_path_factory):
    directory = tmp_path_factory.mktemp("drafts")
    process = run_cli("label", sample_video, "--every", 2.5, "--out", directory)
    assert process.returncode == 0, process.stderr
    return directory


@pytest.fixture
def label_directory(draft_directory, tmp_path):
    return shutil.copytree(draft_directory, tmp_path / "labels")


@pytest.fixture(scope="module")
def corrected_directory(draft_directory, sample_video, tmp_path_factory):
    """Corrected masks and joints, followed by a second draft of the same video."""
    directory = shutil.copytree(draft_directory, tmp_path_factory.mktemp("corrected") / "labels")

    def edit_shapes(document, category_ids):
        first_hand, _, held_object = document["annotations"]
        first_hand.update(category_id=category_ids["right_hand_unsure"], segmentation=[])
        held_object["segmentation"] = [[10, 10, 50, 10, 50, 30, 10, 30]]

    assert import_edited_file(directory, MASKS_FILE, edit_shapes) == 0
    assert import_edited_file(directory, JOINTS_FILE, lambda document, _: document["annotations"].pop()) == 0
    assert call_cli("label", sample_video, "--every", 2.5, "--out", directory) == 0
    return directory


def read_hands(directory):
    """Return the one hand of each frame."""
    return [hand for (frame,) in read_labels(directory / "train.jsonl").values() for (hand,) in [frame.hands]]


def import_edited_file(directory, name, edit_document):
    document = json.loads((directory / name).read_text())
    edit_document(document, {category["name"]: category["id"] for category in document["categories"]})
    (directory / "corrected.json").write_text(json.dumps(document))
    return call_cli("label", "--import", directory / "corrected.json", "--out", directory)


def test_label_drafts_contact_states(draft_directory):
    free_hand, holding_hand = read_hands(draft_directory)
    assert (free_hand.side, free_hand.state, free_hand.object_mask) == ("right", "free", None)
    assert holding_hand.state == "contact"


def test_label_drafts_object_mask(draft_directory, sample):
    _, holding_hand = read_hands(draft_directory)
    image = sample[HOLDING_FRAME].image
    drafted = decode_rle(holding_hand.object_mask) > 0
    expected = image[..., 1] > 1.5 * image[..., 2]  # the object is green
    assert (drafted & expected).sum() / (drafted | expected).sum() > 0.6


def test_import_unedited_export_changes_nothing(label_directory):
    expected = read_jsonl(label_directory / "train.jsonl")
    paths = (label_directory / MASKS_FILE, label_directory / JOINTS_FILE)
    assert call_cli("label", "--import", *paths, "--out", label_directory) == 0
    assert read_jsonl(label_directory / "train.jsonl") == expected
    assert read_jsonl(*label_directory.glob("before-*.jsonl")) == expected


def test_import_rectangle_gets_mask_and_keeps_joints(draft_directory, corrected_directory):
    draft, _ = read_hands(draft_directory)
    hand, _ = read_hands(corrected_directory)
    assert hand.state == "unsure"
    assert compute_iou(hand.box, draft.box) > 0.7
    assert coco.iou([hand.hand_mask], [draft.hand_mask], [0]) > 0.7
    np.testing.assert_array_equal(hand.joints, draft.joints)


def test_import_polygon_becomes_trusted_mask(corrected_directory):
    _, hand = read_hands(corrected_directory)
    assert (hand.object_box, hand.object_mask_score) == ((10, 10, 50, 30), 1)


def test_import_deleted_skeleton_removes_joints(corrected_directory):
    _, hand = read_hands(corrected_directory)
    assert hand.joints is None


@pytest.mark.parametrize(
    ("edit_document", "expected_message"),
    [
        (lambda document, _: document["images"][1].update(file_name="other.jpg"), "other.jpg: not an image of this"),
        (lambda document, _: document["images"][1].update(width=320), "corrected at 320x360, but is 640x360"),
        (
            lambda document, ids: document["annotations"][2].update(category_id=ids["right_hand_free"]),
            "both contact and free",
        ),
        (lambda document, _: document["categories"][5].update(name="cup"), "the category 'cup' is none of"),
        (lambda document, _: document.pop("annotations"), "not a COCO annotation file"),
        (lambda document, _: document["annotations"][0].update(image_id=9), "image_id 9, which is not in images"),
        (lambda document, _: document["annotations"][0]["segmentation"]["counts"].pop(), "a mask's counts sum to"),
    ],
)
def test_import_invalid_file_names_cause_and_changes_nothing(label_directory, capsys, edit_document, expected_message):
    expected = (label_directory / "train.jsonl").read_bytes()
    assert import_edited_file(label_directory, MASKS_FILE, edit_document) == 1
    assert expected_message in capsys.readouterr().err
    assert (label_directory / "train.jsonl").read_bytes() == expected


def test_label_other_footage_at_same_path_adds_frames(sample, tmp_path):
    for frame_index in (FREE_FRAME, HOLDING_FRAME):
        path = write_frame(tmp_path / "card/photo.jpg", sample[frame_index])
        assert call_cli("label", path, "--out", tmp_path / "labels") == 0
    assert list_outputs(tmp_path / "labels/images") == ["card_photo_000000.jpg", "photo_000000.jpg"]


def test_label_other_region_adds_frames(sample, tmp_path):
    path = write_frame(tmp_path / "card/photo.jpg", sample[HOLDING_FRAME])
    for region in ("left", "right", "left"):
        assert call_cli("label", path, "--region", region, "--out", tmp_path / "labels") == 0
    assert list_outputs(tmp_path / "labels/images") == ["card_photo_000000.jpg", "photo_000000.jpg"]


@pytest.mark.parametrize("existing_directory", ["other", ".sources"])
def test_label_foreign_label_file_is_refused(sample_video, tmp_path, capsys, existing_directory):
    (tmp_path / "train.jsonl").write_text("foreign")
    (tmp_path / existing_directory).mkdir()
    assert call_cli("label", sample_video, "--out", tmp_path) == 1
    assert "did not write this file" in capsys.readouterr().err
