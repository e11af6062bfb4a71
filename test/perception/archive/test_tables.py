"""interactions.csv and summary.csv, through `hoi export`."""

import os
import shutil
from datetime import datetime

import pytest

from support.archives import Hold, read_columns, read_table, write_results
from support.cli import REPOSITORY_ROOT, call_cli

HOLDS = [Hold("left", 1, 4, object_id=1), Hold("right", 2, 8, object_id=1), Hold("right", 12, 15, object_id=2)]
BEFORE_MIDNIGHT_S = datetime.fromisoformat("2026-06-30T23:59:55+05:30").timestamp()


def test_interactions_table_has_one_row_for_each_interaction(tmp_path):
    write_results(tmp_path / "p1/a.jsonl", [*HOLDS, Hold("left", 10, 10.3)], 20)
    assert call_cli("export", tmp_path) == 0
    assert (tmp_path / "interactions.csv").read_text().splitlines()[1:] == [
        "p1/a,p1/a,left,1.0,4.0,3.0,,,power,1,,true,released,0.9,false,",
        "p1/a,p1/a,right,2.0,8.0,6.0,,,power,1,,true,released,0.9,false,",
        "p1/a,p1/a,right,12.0,15.0,3.0,,,power,2,,false,released,0.9,false,",
    ]


def test_summary_table_excludes_camera_fault_from_valid_time(tmp_path):
    write_results(tmp_path / "a.jsonl", HOLDS, 20, fault=(16, 18))
    call_cli("export", tmp_path)
    assert (tmp_path / "summary.csv").read_text().splitlines()[1:] == [
        "recording,a,a,,left,18.0,18.0,3.0,0.167,1,200.0,3.0,2.0,0.333",
        "recording,a,a,,right,18.0,18.0,9.0,0.5,2,400.0,4.5,2.0,3.0",
    ]


def test_summary_table_without_interactions_leaves_ratios_empty(tmp_path):
    write_results(tmp_path / "a.jsonl", [], 2)
    call_cli("export", tmp_path)
    assert read_columns(tmp_path / "summary.csv", "interactions", "mean_duration_s", "use_ratio") == [("0", "", "")] * 2


def test_summary_table_splits_time_at_local_hour_and_day(tmp_path):
    write_results(tmp_path / "a.jsonl", HOLDS, 20, clock_origin_s=BEFORE_MIDNIGHT_S)
    call_cli("export", tmp_path, "--timezone", "Asia/Kolkata")
    rows = read_columns(tmp_path / "summary.csv", "scope", "period", "valid_s", "interacting_s", "interactions")
    assert rows[3::2] == [
        ("day", "2026-06-30", "5.0", "3.0", "1"),
        ("day", "2026-07-01", "15.0", "6.0", "1"),
        ("hour", "2026-06-30T23:00+05:30", "5.0", "3.0", "1"),
        ("hour", "2026-07-01T00:00+05:30", "15.0", "6.0", "1"),
    ]


def test_summary_table_periods_add_up_each_directory_separately(tmp_path):
    for name in ("p1/a", "p1/b", "p2/a"):
        write_results(tmp_path / f"{name}.jsonl", HOLDS, 20, clock_origin_s=BEFORE_MIDNIGHT_S)
    call_cli("export", tmp_path, "--timezone", "UTC")
    rows = [row for row in read_table(tmp_path / "summary.csv") if (row["scope"], row["side"]) == ("day", "left")]
    assert [(row["source"], row["valid_s"]) for row in rows] == [("p1", "40.0"), ("p2", "20.0")]


@pytest.mark.parametrize(
    ("clock_origin_s", "expected"), [(BEFORE_MIDNIGHT_S, "2026-06-30T18:29:56.000+00:00"), (77, "")]
)
def test_interactions_table_gives_clock_time_only_for_unix_stamps(tmp_path, clock_origin_s, expected):
    write_results(tmp_path / "a.jsonl", HOLDS[:1], 5, clock_origin_s=clock_origin_s)
    call_cli("export", tmp_path, "--timezone", "UTC")
    assert read_columns(tmp_path / "interactions.csv", "start_time") == [(expected,)]


@pytest.mark.parametrize(
    ("stem", "expected"), [("=1+1", "./=1+1"), ('a,"b"\nc', 'a,"b"\nc'), (os.fsdecode(b"caf\xe9"), "caf\\udce9")]
)
def test_interactions_table_file_name_stays_text(tmp_path, stem, expected):
    write_results(tmp_path / f"{stem}.jsonl", HOLDS[:1], 5)
    assert call_cli("export", tmp_path, "--report") == 0
    assert read_columns(tmp_path / "interactions.csv", "source") == [(expected,)]


def test_export_options_are_kept_for_next_export(tmp_path):
    write_results(tmp_path / "a.jsonl", HOLDS, 20)
    call_cli("export", tmp_path, "--min-duration-s", 5)
    call_cli("export", tmp_path)
    assert len(read_table(tmp_path / "interactions.csv")) == 1


def test_export_other_directory_leaves_own_tables_and_options(tmp_path):
    write_results(tmp_path / "out/a.jsonl", HOLDS, 20)
    call_cli("export", tmp_path / "out", "--min-duration-s", 5, "--out", tmp_path / "long")
    call_cli("export", tmp_path / "out")
    assert [len(read_table(tmp_path / name / "interactions.csv")) for name in ("long", "out")] == [1, 3]


def test_export_contact_threshold_filters_stored_contact_again(tmp_path):
    write_results(tmp_path / "a.jsonl", [Hold("left", 1, 4, contact=0.6), Hold("right", 1, 4, contact=0.99)], 5)
    call_cli("export", tmp_path, "--contact-threshold", 0.8)
    assert read_columns(tmp_path / "interactions.csv", "side") == [("right",)]


def test_export_changed_results_update_tables(tmp_path):
    for holds in (HOLDS, HOLDS[:1]):
        write_results(tmp_path / "a.jsonl", holds, 20)
        call_cli("export", tmp_path)
    assert len(read_table(tmp_path / "interactions.csv")) == 1
    assert list(tmp_path.glob("*.before-*")) == []


def test_export_edited_table_is_preserved(tmp_path):
    write_results(tmp_path / "a.jsonl", HOLDS, 20)
    call_cli("export", tmp_path)
    (tmp_path / "summary.csv").write_text("my notes")
    call_cli("export", tmp_path)
    assert (tmp_path / "summary.before-1.csv").read_text() == "my notes"


@pytest.mark.parametrize("content", ["{broken\n", '{"frame": 0}\n', "[]\n"])
def test_export_unreadable_results_cost_only_their_rows(tmp_path, capsys, content):
    write_results(tmp_path / "a.jsonl", HOLDS, 20).write_text(content)
    write_results(tmp_path / "b.jsonl", HOLDS[:1], 5)
    assert call_cli("export", tmp_path) == 1
    (error_line,) = capsys.readouterr().err.splitlines()
    assert "a.jsonl" in error_line
    assert read_columns(tmp_path / "interactions.csv", "recording") == [("b",)]


def test_export_results_of_first_release_give_their_segments(tmp_path):
    root = shutil.copytree(REPOSITORY_ROOT / "test/fixtures/results", tmp_path / "out")
    assert call_cli("export", root, "--min-duration-s", 0) == 0
    (segment,) = read_table(root / "clip.segments.csv")
    (row,) = read_table(root / "interactions.csv")
    for column in ("start_s", "end_s", "confidence"):
        assert float(row[column]) == pytest.approx(float(segment[column]), abs=1e-3)


@pytest.mark.parametrize(
    ("options", "expected_message"),
    [
        (["--timezone", "Mars/Base"], "timezone must be an IANA name"),
        (["--max-gap-s", "-1"], "max_gap_s must be between"),
        (["--contact-threshold", "5"], "contact_threshold must be between"),
        (["--clips", "--out", "other"], "cannot be used with --out"),
    ],
)
def test_export_invalid_option_fails_with_cause(tmp_path, capsys, options, expected_message):
    write_results(tmp_path / "a.jsonl", [], 1)
    assert call_cli("export", tmp_path, *options) == 1
    assert expected_message in capsys.readouterr().err


def test_export_directory_without_results_fails(tmp_path, capsys):
    (tmp_path / "labels.jsonl").touch()
    assert call_cli("export", tmp_path) == 1
    assert "expected a directory with results" in capsys.readouterr().err
