"""Which objects are named, and how the names are kept. A stand-in replaces the 1.5 GB model."""

import sys
from types import SimpleNamespace

import pytest

from hoi_perception.cli import archive_update
from support.archives import Hold, read_columns, write_corrections, write_results_with_footage
from support.cli import call_cli

HOLDS = [Hold("left", 0.2, 1, object_id=1), Hold("right", 1, 2, object_id=2), Hold("left", 2, 3, object_id=1)]


@pytest.fixture
def crop_counts(monkeypatch):
    """The number of crops of each call. The stand-in chooses the first name for an object with six crops."""
    counts = []

    class FakeNamingModel:
        def __init__(self, candidate_names):
            self._name = candidate_names[0]

        def choose_name(self, crops):
            counts.append(len(crops))
            return self._name if len(crops) == 6 else None

    monkeypatch.setitem(
        sys.modules, "hoi_perception.archive.naming_model", SimpleNamespace(NamingModel=FakeNamingModel)
    )
    return counts


@pytest.fixture
def root(tmp_path, crop_counts):
    write_results_with_footage(tmp_path / "out/a.jsonl", HOLDS, 3, tmp_path / "a.mp4")
    return tmp_path / "out"


def export_names(root, *options):
    assert call_cli("export", root, *options) == 0
    return [name for (name,) in read_columns(root / "interactions.csv", "object_name")]


def test_names_are_equal_for_one_object_and_empty_if_unsure(root):
    assert export_names(root, "--names", " pill box, mug,") == ["pill box", "", "pill box"]


def test_names_are_not_computed_again(root, crop_counts):
    export_names(root, "--names", "mug")
    assert export_names(root) == ["mug", "", "mug"]
    assert sorted(crop_counts) == [3, 6]


def test_names_other_list_replaces_them(root):
    export_names(root, "--names", "mug")
    assert export_names(root, "--names") == ["bottle", "", "bottle"]


def test_names_correction_takes_precedence(root):
    write_corrections(root, {"recording": "a", "side": "left", "start_s": 2, "end_s": 3, "object_name": "vase"})
    assert export_names(root, "--names", "mug") == ["mug", "", "vase"]


def test_names_without_libraries_fail_with_remedy(root, monkeypatch, capsys):
    monkeypatch.setattr(archive_update, "find_spec", lambda _: None)
    assert call_cli("export", root, "--names") == 1
    assert "pip install '.[names]'" in capsys.readouterr().err
