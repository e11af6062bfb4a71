"""`hoi run`: its outputs, and its handling of bad inputs and failed writes."""

import csv
import os
import resource
import shutil
import signal
import subprocess
import time

import cv2
import numpy as np
import pytest
from pycocotools import mask as coco

from hoi_perception.hands import Frame
from hoi_perception.io import open_footage
from hoi_perception.jobs import runner
from support.cli import HOI_EXECUTABLE, call_cli, list_outputs, read_jsonl, run_cli, write_frame, write_video
from support.results import HOLDING_FRAME
from support.waiting import wait_until


@pytest.fixture(scope="module")
def output_directory(sample_video, tmp_path_factory):
    directory = tmp_path_factory.mktemp("outputs")
    assert run_cli("run", sample_video, "--masks", "--overlay", "--out", directory).returncode == 0
    return directory


@pytest.fixture(scope="module")
def records(output_directory):
    return read_jsonl(output_directory / "sample.jsonl")


@pytest.fixture(scope="module")
def holding_hand(records):
    (hand,) = records[HOLDING_FRAME]["hands"]
    return hand


@pytest.fixture
def short_video(sample, tmp_path):
    return write_video(tmp_path / "clip.mp4", sample[HOLDING_FRAME:][:4])


def test_run_video_writes_one_line_per_frame(records):
    assert [record["frame"] for record in records] == list(range(150))
    assert records[12]["time"] == 0.4


def test_run_video_reports_holding_hand(holding_hand):
    assert (holding_hand["side"], holding_hand["interacting"], holding_hand["wrist"]) == ("right", True, None)
    assert np.shape(holding_hand["joints"]) == np.shape(holding_hand["joints_3d"]) == (21, 3)


def test_run_masks_are_full_frame_and_match_object_box(holding_hand):
    x, y, width, height = coco.toBbox(holding_hand["object_mask"])
    assert holding_hand["object_box"] == [x, y, x + width, y + height]
    assert holding_hand["hand_mask"]["size"] == [360, 640]


def test_run_segments_match_interacting_frames(output_directory, records):
    (segment,) = csv.DictReader((output_directory / "sample.segments.csv").read_text().splitlines())
    interacting_indices = [record["frame"] for record in records if record["hands"][0]["interacting"]]
    assert interacting_indices == list(range(int(segment["start_frame"]), int(segment["end_frame"]) + 1))


def test_run_events_give_end_reason(records):
    events = [(event["kind"], event["side"], event["reason"]) for record in records for event in record["events"]]
    assert events == [("start", "right", None), ("end", "right", "released")]


def test_run_overlay_marks_hand_region(output_directory, sample_video, holding_hand):
    overlay = list(open_footage(output_directory / "sample.overlay.mp4"))
    original = list(open_footage(sample_video))
    changed = cv2.absdiff(overlay[HOLDING_FRAME].image, original[HOLDING_FRAME].image).max(2) > 30
    x1, y1, x2, y2 = map(int, holding_hand["box"])
    assert len(overlay) == 150
    assert changed[y1:y2, x1:x2].mean() > 0.2 > changed.mean()


def test_run_image_directory_uses_fps_option(sample, tmp_path, monkeypatch):
    for frame in sample[:3]:
        write_frame(tmp_path / "take.1" / f"{frame.index}.png", frame)
    monkeypatch.chdir(tmp_path / "take.1")
    assert call_cli("run", ".", "--fps", 10, "--out", tmp_path) == 0
    assert [record["time"] for record in read_jsonl(tmp_path / "take.1.jsonl")] == [0, 0.1, 0.2]


def test_run_without_masks_option_omits_masks(short_video, tmp_path):
    assert call_cli("run", short_video, "--out", tmp_path) == 0
    assert "hand_mask" not in read_jsonl(tmp_path / "clip.jsonl")[0]["hands"][0]


def test_run_bad_inputs_report_one_line_each_and_others_finish(sample, tmp_path):
    (tmp_path / "broken.mp4").write_text("not a video")
    (tmp_path / "empty").mkdir()
    image_path = write_frame(tmp_path / "good.jpg", sample[HOLDING_FRAME])
    arguments = ["missing.mp4", "broken.mp4", "empty", 97, image_path, "--overlay", "--out", "out"]
    process = run_cli("run", *arguments, cwd=tmp_path)
    causes = [
        "missing.mp4: no such file",
        "broken.mp4: not a readable",
        "empty: the directory holds no",
        "camera 97: not",
    ]
    assert process.returncode == 1
    assert [line[: 5 + len(cause)] for cause, line in zip(causes, process.stderr.splitlines(), strict=True)] == [
        f"hoi: {cause}" for cause in causes
    ]
    assert list_outputs(tmp_path / "out") == ["good.jsonl", "good.overlay.jpg", "good.segments.csv"]


def fail_thread_start():
    raise RuntimeError("can't start\nnew thread")


@pytest.mark.parametrize(
    ("allocate_memory", "expected_message"),
    [
        (lambda: np.empty(1 << 60, np.uint8), "out of memory"),
        (lambda: cv2.resize(np.zeros((2, 2), np.uint8), (1 << 30, 1 << 30)), "out of memory"),
        (fail_thread_start, "RuntimeError: can't start new thread"),
    ],
    ids=["numpy", "opencv", "thread"],
)
def test_run_failed_allocation_reports_one_line_and_others_finish(
    sample, short_video, tmp_path, monkeypatch, capsys, allocate_memory, expected_message
):
    generate_results = runner._generate_results

    def fail_on_video(pipeline, source, **options):
        if not source.is_still:
            allocate_memory()
        return generate_results(pipeline, source, **options)

    monkeypatch.setattr(runner, "_generate_results", fail_on_video)
    image_path = write_frame(tmp_path / "still.jpg", sample[0])
    assert call_cli("run", short_video, image_path, "--jobs", 1, "--out", tmp_path / "out") == 1
    assert capsys.readouterr().err == f"hoi: {short_video}: {expected_message}\n"
    assert list_outputs(tmp_path / "out") == ["still.jsonl", "still.segments.csv"]


@pytest.mark.parametrize(
    "stem", [os.fsdecode(b"caf\xe9"), "手" * 78, "x" * 242, "12:30:01", "a b,\"c\" 'd' <i>&%03d"], ids=range(5)
)
def test_run_unusual_file_name_writes_every_output(short_video, tmp_path, stem):
    path = short_video.rename(tmp_path / f"{stem}.mp4")
    environment = os.environ | {"PYTHONIOENCODING": "utf-8:strict"}  # as under a UTF-8 locale other than C.UTF-8
    process = run_cli("run", path, "--overlay", "--report", "--bag", "--out", tmp_path / "out", env=environment)
    suffixes = [".jsonl", ".overlay.mp4", ".report.html", ".rosbag2", ".segments.csv"]
    assert (process.returncode, process.stderr) == (0, "")
    names = set(list_outputs(tmp_path / "out")) - {f"{stem}.clips", "index.html", "interactions.csv", "summary.csv"}
    assert names == {stem + suffix for suffix in suffixes}


def test_run_names_at_length_limit_get_distinct_truncated_stems(short_video, tmp_path):
    paths = [shutil.copyfile(short_video, tmp_path / f"{'é' * 125}{letter}.mp4") for letter in "ab"]
    assert call_cli("run", *paths, "--out", tmp_path / "out") == 0
    assert len(list(tmp_path.glob("out/*.segments.csv"))) == 2


@pytest.mark.parametrize(
    ("options", "size_limit", "expected_name"),
    [([], 2000, "clip.jsonl"), (["--overlay"], 30_000, "clip.overlay.mp4"), (["--bag"], 12_000, "clip.rosbag2")],
)
def test_run_failed_write_names_file_and_publishes_nothing(sample, tmp_path, options, size_limit, expected_name):
    noise = np.random.default_rng(0).integers(0, 40, (4, *sample[0].image.shape), np.uint8)
    frames = [Frame(index, 0, cv2.add(sample[HOLDING_FRAME].image, noise[index])) for index in range(4)]
    path = write_video(tmp_path / "clip.mp4", frames)

    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (size_limit, size_limit))

    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": "1"}
    process = run_cli("run", path, *options, "--out", "out", cwd=tmp_path, env=environment, preexec_fn=limit_file_size)
    assert (process.returncode, process.stderr) == (1, f"hoi: out/{expected_name}: File too large\n")
    assert [path.name for path in (tmp_path / "out").iterdir()] == [".sources"]


def test_run_long_input_without_hands_warns(tmp_path, capsys):
    images = np.random.default_rng(0).integers(60, 200, (12, 90, 160, 3), np.uint8)
    path = write_video(tmp_path / "noise.mp4", [Frame(0, 0, image) for image in images])
    assert call_cli("run", path, "--out", tmp_path) == 0
    assert "no hands were found in any frame" in capsys.readouterr().out


def test_run_gopro_chapters_give_one_interaction(sample, tmp_path):
    write_video(tmp_path / "card/GX010042.MP4", sample[HOLDING_FRAME - 8 : HOLDING_FRAME])
    write_video(tmp_path / "card/GX020042.MP4", sample[HOLDING_FRAME : HOLDING_FRAME + 8])
    assert call_cli("run", tmp_path / "card", "--out", tmp_path / "out") == 0
    assert list_outputs(tmp_path / "out") == [
        "GX010042.jsonl",
        "GX010042.segments.csv",
        "interactions.csv",
        "summary.csv",
    ]
    (segment,) = csv.DictReader((tmp_path / "out/GX010042.segments.csv").read_text().splitlines())
    assert (segment["start_frame"], segment["end_frame"]) == ("0", "15")


def start_long_run(frame, directory):
    first_path = write_frame(directory / "long/0.png", frame)
    for index in range(1, 3000):
        os.link(first_path, first_path.with_name(f"{index}.png"))
    process = subprocess.Popen([HOI_EXECUTABLE, "run", first_path.parent, "--overlay", "--out", directory / "out"])
    wait_until(lambda: any(directory.glob("out/.partial*/*.mp4")), "the staged overlay")
    return process


@pytest.mark.slow
@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGKILL])
def test_run_stopped_by_signal_publishes_nothing(sample, tmp_path, signal_number):
    process = start_long_run(sample[0], tmp_path)
    process.send_signal(signal_number)
    assert process.wait(30) != 0
    assert list_outputs(tmp_path / "out") == []


@pytest.mark.slow
def test_run_after_killed_run_removes_partial_outputs(sample, short_video, tmp_path):
    process = start_long_run(sample[0], tmp_path)
    process.kill()
    process.wait(30)
    assert call_cli("run", short_video, "--out", tmp_path / "out") == 0
    assert list(tmp_path.glob("out/.partial*")) == []


def test_run_camera_interrupted_keeps_recording(sample, tmp_path, monkeypatch):
    class FakeCapture:
        frame_count = 0

        def __getattr__(self, name):
            return lambda *_: 30

        def read(self):
            self.frame_count += 1
            if self.frame_count == 41:
                signal.raise_signal(signal.SIGINT)
            time.sleep(0.01)
            return True, sample[HOLDING_FRAME + self.frame_count % 10].image

    monkeypatch.setattr(cv2, "VideoCapture", lambda *_: FakeCapture())
    assert call_cli("run", 0, "--out", tmp_path) == 0
    (jsonl_path,) = tmp_path.glob("camera0_*.jsonl")
    (segments_path,) = tmp_path.glob("camera0_*.segments.csv")
    assert len(read_jsonl(jsonl_path)) >= 40
    assert len(segments_path.read_text().splitlines()) == 2
