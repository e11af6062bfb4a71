"""`hoi evaluate`, and the accuracy of the shipped weights."""

import json
import shutil

import pytest

from support.cli import REPOSITORY_ROOT, call_cli, run_cli


def evaluate_dataset(*arguments):
    process = run_cli("evaluate", *arguments, "--json")
    assert process.returncode == 0, process.stderr
    return json.loads(process.stdout)["all"]


@pytest.fixture(scope="module")
def val_metrics(data):
    return evaluate_dataset(data / "val")


@pytest.fixture
def labels_path(tmp_path):
    """Labels for frame 2 of the stored results, which have no `grasp` and no `other_hands`."""
    hand = {"side": "right", "box": [273, 134, 371, 237], "state": "contact", "grasp": "power"}
    other_hand = {"side": "left", "box": [0, 0, 50, 50], "state": "unsure"}
    path = tmp_path / "val.jsonl"
    path.write_text(json.dumps({"file": "clip.mp4", "frame": 2, "hands": [hand], "other_hands": [other_hand]}))
    return path


def test_evaluate_stored_results_without_new_keys_are_scored(labels_path):
    metrics = evaluate_dataset(labels_path, "--results", REPOSITORY_ROOT / "test/fixtures/results")
    names = ("hands_found", "contact_accuracy", "grasp_accuracy", "other_hands_found", "other_hands_as_wearer")
    assert [metrics[name] for name in names] == [1, 1, 0, 0, 0]


def test_evaluate_invalid_result_file_names_line_and_field(labels_path, tmp_path, capsys):
    shutil.copyfile(labels_path, tmp_path / "clip.jsonl")
    assert call_cli("evaluate", labels_path, "--results", tmp_path) == 1
    assert "clip.jsonl, line 1: Object missing required field `joints`" in capsys.readouterr().err


@pytest.mark.slow
def test_evaluate_result_files_match_direct_run(data, val_metrics, tmp_path):
    assert run_cli("run", *data.glob("val/*/*"), "--masks", "--out", tmp_path).returncode == 0
    assert evaluate_dataset(data / "val", "--results", tmp_path) == val_metrics


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "minimum"),
    [
        ("hands_found", 0.94),
        ("hands_precision", 0.94),
        ("contact_accuracy", 0.88),
        ("contact_balanced", 0.85),
        ("frame_accuracy", 0.90),
        ("f1_at_50", 0.66),
        ("hand_iou", 0.82),
        ("object_iou", 0.50),
        ("joints_hit", 0.79),
    ],
)
def test_shipped_weights_val_metric_reaches_minimum(val_metrics, name, minimum):
    assert val_metrics[name] >= minimum


@pytest.mark.slow
def test_shipped_weights_front_views_keep_pose_accuracy(data):
    metrics = evaluate_dataset(data / "val-pose")
    assert metrics["hands_found"] > 0.87
    assert metrics["joints_hit"] > 0.73
    assert metrics["pose_3d_mm"] < 13


@pytest.mark.slow
def test_shipped_weights_second_person_is_mostly_excluded(data):
    metrics = evaluate_dataset(data / "val-people")
    assert metrics["hands_found"] > 0.88
    assert metrics["hands_precision"] > 0.8
