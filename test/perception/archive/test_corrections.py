import pytest

from support.archives import Hold, read_columns, write_corrections, write_results
from support.cli import call_cli

HOLDS = [Hold("right", 1, 3), Hold("right", 5, 8)]


def make_correction(start_s, end_s, **fields):
    return {"recording": "a", "side": "right", "start_s": start_s, "end_s": end_s} | fields


def export_rows(root, holds, *corrections):
    write_results(root / "a.jsonl", holds, 10)
    write_corrections(root, *corrections)
    assert call_cli("export", root) == 0
    return [" ".join(row) for row in read_columns(root / "interactions.csv", "start_s", "end_s", "reviewed")]


@pytest.mark.parametrize(
    ("correction", "expected_rows"),
    [
        (make_correction(1, 3, rejected=True), ["5.0 8.0 false"]),
        (make_correction(1, 8), ["1.0 8.0 true"]),
        (make_correction(5, 8, trim=[6, 7]), ["1.0 3.0 false", "6.0 7.0 true"]),
        (make_correction(9, 10), ["1.0 3.0 false", "5.0 8.0 false", "9.0 10.0 true"]),
        (make_correction(1, 3, rejected=True, side="left"), ["1.0 3.0 false", "5.0 8.0 false"]),
    ],
    ids=["reject", "merge", "trim", "add", "other hand"],
)
def test_export_applies_correction(tmp_path, correction, expected_rows):
    assert export_rows(tmp_path, HOLDS, correction) == expected_rows


@pytest.mark.parametrize(
    ("new_hold", "expected_rows"), [(Hold("right", 0.8, 3.3), []), (Hold("right", 1.2, 6), ["3.0 6.0 false"])]
)
def test_export_rejection_outlives_rerun_with_other_boundaries(tmp_path, new_hold, expected_rows):
    assert export_rows(tmp_path, [new_hold], make_correction(1, 3, rejected=True)) == expected_rows


def test_export_correction_changes_summary(tmp_path):
    export_rows(tmp_path, HOLDS, make_correction(1, 3, rejected=True))
    assert read_columns(tmp_path / "summary.csv", "interacting_s", "interactions")[1] == ("3.0", "1")


def test_export_object_name_that_is_formula_stays_text(tmp_path):
    export_rows(tmp_path, HOLDS[:1], make_correction(1, 3, object_name="=2+2"))
    assert read_columns(tmp_path / "interactions.csv", "object_name") == [("'=2+2",)]


def test_export_correction_of_absent_recording_warns(tmp_path, caplog):
    export_rows(tmp_path, HOLDS, make_correction(1, 3, recording="b"))
    assert "corrects b, which has no results" in caplog.text


@pytest.mark.parametrize(
    ("corrections", "expected_message"),
    [
        ([make_correction(1, 3), make_correction(2, 4)], "overlap at 2 s"),
        ([make_correction(1, 3, trim=[0, 2])], "expected start_s <= trim <= end_s"),
        ([make_correction(1, 3, reject=True)], "unknown field `reject`"),
    ],
)
def test_export_invalid_corrections_fail_with_cause(tmp_path, capsys, corrections, expected_message):
    write_results(tmp_path / "a.jsonl", HOLDS, 10)
    write_corrections(tmp_path, *corrections)
    assert call_cli("export", tmp_path) == 1
    assert expected_message in capsys.readouterr().err
