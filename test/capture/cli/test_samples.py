import json

import cv2
import pytest

from hoi_capture.cli.main import main


@pytest.fixture
def labels_path(sample_directory):
    return sample_directory / "labels.jsonl"


def test_relabel_missing_labels_are_restored(sample_directory, labels_path):
    expected_text = labels_path.read_text()
    labels_path.unlink()
    assert main(["relabel", str(sample_directory.parent)]) == 0
    assert labels_path.read_text() == expected_text


def test_relabel_rejected_sample_keeps_labels(sample_directory, labels_path, capsys):
    expected_text = labels_path.read_text()
    assert main(["relabel", str(sample_directory.parent), "--max-error-mm", "1"]) == 1
    assert "keeps its labels" in capsys.readouterr().err
    assert labels_path.read_text() == expected_text


def test_relabel_corrected_labels_are_backed_up(sample_directory, labels_path):
    corrected_text = labels_path.read_text().replace('"contact"', '"unsure"')
    labels_path.write_text(corrected_text)
    assert main(["relabel", str(sample_directory.parent)]) == 0
    assert (sample_directory / "labels.before-1.jsonl").read_text() == corrected_text


def test_relabel_newer_format_fails_with_reason(sample_directory, capsys):
    (sample_directory / "shots.json").write_text(json.dumps({"format": 2}))
    assert main(["relabel", str(sample_directory.parent)]) == 1
    assert "a newer release wrote it" in capsys.readouterr().err


def test_review_one_sample_writes_row_of_six_tiles(sample_directory):
    assert main(["review", str(sample_directory.parent)]) == 0
    assert cv2.imread(sample_directory.parent / "review/sheet001.jpg").shape == (256, 6 * 256, 3)
