import pytest

from hoi_perception.io import open_footage
from hoi_perception.io.images import read_image
from support.archives import Hold, read_columns, write_corrections, write_results_with_footage
from support.cli import call_cli
from support.video_builder import get_image_index

HOLDS = [Hold("left", 1, 2), Hold("right", 1.6, 4)]


@pytest.fixture
def root(tmp_path):
    write_results_with_footage(tmp_path / "out/a.jsonl", HOLDS, 4, tmp_path / "a.mp4")
    return tmp_path / "out"


def list_clips(root):
    return sorted(path.name for path in root.glob("a.clips/*.mp4"))


def test_clips_hold_interaction_frames_with_margin(root):
    assert call_cli("export", root, "--clips") == 0
    clips = [list(open_footage(root / clip)) for (clip,) in read_columns(root / "interactions.csv", "clip")]
    assert [(get_image_index(frames[0].image), len(frames)) for frames in clips] == [(13, 50), (28, 73)]


def test_report_without_clips_writes_only_thumbnails(root):
    call_cli("export", root, "--report")
    assert [read_image(path).shape for path in root.glob("a.clips/[!.]*")] == [(224, 672, 3)] * 2


def test_clips_unchanged_results_are_not_written_again(root):
    call_cli("export", root, "--clips")
    inodes = {path: path.stat().st_ino for path in root.glob("a.clips/*")}
    call_cli("export", root)
    assert {path: path.stat().st_ino for path in root.glob("a.clips/*")} == inodes


def test_clips_of_earlier_results_are_removed_but_not_user_files(root, tmp_path):
    call_cli("export", root, "--clips")
    (root / "a.clips/mine.mp4").touch()
    write_results_with_footage(root / "a.jsonl", [Hold("left", 2, 3)], 4, tmp_path / "a.mp4")
    call_cli("export", root)
    assert list_clips(root) == ["left-00002000-00003000.mp4", "mine.mp4"]


def test_clips_trimmed_interaction_gets_its_own(root):
    write_corrections(root, {"recording": "a", "side": "left", "start_s": 1, "end_s": 2, "trim": [1.2, 2]})
    call_cli("export", root, "--clips")
    assert read_columns(root / "interactions.csv", "clip")[0] == ("a.clips/left-00001200-00002000.mp4",)


def test_clips_replaced_footage_gives_warning_and_tables(root, tmp_path, capsys):
    (tmp_path / "a.mp4").write_text("other footage")
    assert call_cli("export", root, "--clips") == 0
    assert "was moved or changed" in capsys.readouterr().out
    assert read_columns(root / "interactions.csv", "clip") == [("",)] * 2
