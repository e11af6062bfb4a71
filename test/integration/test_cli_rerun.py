"""`hoi run` into a directory that holds results: what is skipped, replaced and preserved."""

import hashlib
import os
import shutil
from dataclasses import replace

import pytest

from hoi_perception.errors import CorruptInputError, InputError
from hoi_perception.jobs.inputs import JobInput
from hoi_perception.jobs.result_store import ResultStore
from support.bag_builder import BagBuilder
from support.cli import call_cli, list_outputs, read_jsonl, write_frame, write_video
from support.results import FREE_FRAME, HOLDING_FRAME

FRAME_COUNT = 6


@pytest.fixture
def clip_path(sample, tmp_path):
    return write_video(tmp_path / "card/clip.mp4", sample[HOLDING_FRAME:][:FRAME_COUNT])


@pytest.fixture
def output_directory(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def run_clip(clip_path, output_directory, capsys):
    """Return a function that runs the clip with extra options and returns the printed summary."""

    def run_with_options(*options):
        assert call_cli("run", clip_path, "--out", output_directory, *options) == 0
        return capsys.readouterr().out

    return run_with_options


def read_outputs(directory, pattern="[!.]*"):
    paths = (file for path in directory.glob(pattern) for file in (path, *path.rglob("*")) if file.is_file())
    return {path.name: path.read_bytes() for path in paths}


def count_frames(directory):
    return {path.stem: len(read_jsonl(path)) for path in directory.glob("*.jsonl")}


def get_holding_states(directory):
    return {path.stem: read_jsonl(path)[0]["hands"][0]["interacting"] for path in directory.glob("*.jsonl")}


@pytest.mark.parametrize("options", [[], ["--masks"], ["--overlay", "--report", "--bag"], ["--end", 0.1]])
def test_rerun_same_options_is_skipped(run_clip, options):
    assert "finished before" not in run_clip(*options)
    assert "finished before" in run_clip(*options)


@pytest.mark.parametrize("options", [["--force"], ["--masks"], ["--window-s", 1], ["--report"]])
def test_rerun_other_options_replaces_own_results(run_clip, output_directory, options):
    run_clip()
    assert "finished before" not in run_clip(*options)
    assert count_frames(output_directory) == {"clip": FRAME_COUNT}


def test_rerun_deleted_output_is_written_again(run_clip, output_directory):
    run_clip()
    (output_directory / "clip.segments.csv").unlink()
    assert "finished before" not in run_clip()
    assert list_outputs(output_directory) == ["clip.jsonl", "clip.segments.csv"]
    assert "finished before" in run_clip()


def test_rerun_touched_input_replaces_own_results(run_clip, clip_path, output_directory):
    run_clip()
    os.utime(clip_path, (1, 1))
    assert "finished before" not in run_clip()
    assert count_frames(output_directory) == {"clip": FRAME_COUNT}


def test_rerun_touched_outputs_are_not_treated_as_modified(run_clip, output_directory):
    run_clip()
    os.utime(output_directory / "clip.segments.csv", (1, 1))
    run_clip("--force")
    assert count_frames(output_directory) == {"clip": FRAME_COUNT}


def test_rerun_other_footage_at_same_path_keeps_both(sample, run_clip, clip_path, output_directory):
    run_clip("--overlay", "--report", "--bag")
    first_outputs = read_outputs(output_directory, "clip.*")
    write_video(clip_path, sample[FREE_FRAME:][:FRAME_COUNT])
    assert "kept clip.*" in run_clip()
    assert read_outputs(output_directory, "clip.*") == first_outputs
    assert get_holding_states(output_directory) == {"clip": True, "card_clip": False}


def test_rerun_other_frames_of_equal_size_and_time_keeps_both(sample, tmp_path, output_directory):
    for frame_index in (HOLDING_FRAME, FREE_FRAME):
        os.utime(write_frame(tmp_path / "card/frames/0.bmp", sample[frame_index]), (1, 1))
        assert call_cli("run", tmp_path / "card/frames", "--out", output_directory) == 0
    assert get_holding_states(output_directory) == {"frames": True, "card_frames": False}


@pytest.mark.parametrize(
    ("options", "expected_preview"),
    [(["--start", 0.05, "--end", 0.11], {"clip_0.05-0.11s": 2}), (["--start", 0.09], {"clip_from_0.09s": 3})],
)
def test_rerun_time_range_keeps_full_result(run_clip, output_directory, options, expected_preview):
    run_clip()
    run_clip(*options)
    assert count_frames(output_directory) == {"clip": FRAME_COUNT} | expected_preview
    assert "finished before" in run_clip()


def test_rerun_whole_input_replaces_time_range(run_clip, output_directory):
    run_clip("--end", 0.05)
    assert "finished before" not in run_clip()
    assert count_frames(output_directory) == {"clip": FRAME_COUNT}


def test_rerun_other_region_keeps_both(run_clip, output_directory):
    run_clip()
    run_clip("--region", "left")
    assert count_frames(output_directory) == {"clip": FRAME_COUNT, "card_clip": FRAME_COUNT}


def test_rerun_other_topic_keeps_both(sample, tmp_path, output_directory):
    builder = BagBuilder()
    builder.add_image(0, sample[HOLDING_FRAME].image, "/head/image_raw")
    builder.add_image(0, sample[FREE_FRAME].image, "/chest/image_raw")
    bag_path = builder.write_bag(tmp_path)
    for topic in ("/head/image_raw", "/chest/image_raw"):
        assert call_cli("run", bag_path, "--topic", topic, "--out", output_directory) == 0
    assert get_holding_states(output_directory) == {"take": True, f"{tmp_path.name}_take": False}


def test_rerun_read_error_keeps_complete_result(run_clip, clip_path, output_directory, monkeypatch):
    run_clip()
    open_source = JobInput.open_source

    def open_failing_source(job_input, options):
        source = open_source(job_input, options)

        def generate_frames():
            yield next(source.frames)
            raise CorruptInputError("Input/output error")

        return replace(source, frames=generate_frames())

    monkeypatch.setattr(JobInput, "open_source", open_failing_source)
    assert call_cli("run", clip_path, "--force", "--out", output_directory) == 1
    assert count_frames(output_directory) == {"clip": FRAME_COUNT, "card_clip": 1}


@pytest.mark.parametrize("name", ["clip.segments.csv", "clip.jsonl"])
@pytest.mark.parametrize("options", [[], ["--force"], ["--window-s", 1]])
def test_rerun_modified_output_is_kept(run_clip, output_directory, name, options):
    run_clip()
    path = output_directory / name
    path.write_bytes(path.read_bytes().replace(b"right", b"left"))
    corrected_outputs = read_outputs(output_directory)
    assert "kept" in run_clip(*options)
    assert read_outputs(output_directory, "clip.*") == corrected_outputs


def test_rerun_other_settings_rewrites_earlier_report(run_clip, output_directory):
    run_clip("--report", "--bag")
    first_outputs = read_outputs(output_directory)
    run_clip("--contact-threshold", 0.2)
    second_outputs = read_outputs(output_directory)
    assert second_outputs.keys() == first_outputs.keys()
    assert second_outputs["clip.report.html"] != first_outputs["clip.report.html"]


def test_rerun_results_without_content_record_are_kept(run_clip, clip_path, output_directory):
    stored_files = {
        ".sources/clip": hashlib.sha256(os.fsencode(clip_path.resolve())).hexdigest(),
        ".finished/clip": "0" * 64,
        "clip.jsonl": "stored",
    }
    for name, text in stored_files.items():
        (output_directory / name).parent.mkdir(parents=True, exist_ok=True)
        (output_directory / name).write_text(text)
    run_clip()
    assert (output_directory / "clip.jsonl").read_text() == "stored"
    assert len(read_jsonl(output_directory / "card_clip.jsonl")) == FRAME_COUNT


def test_run_foreign_file_with_output_name_is_kept(run_clip, output_directory):
    output_directory.mkdir()
    (output_directory / "clip.jsonl").write_text("labels")
    run_clip()
    assert (output_directory / "clip.jsonl").read_text() == "labels"
    assert (output_directory / "card_clip.jsonl").exists()


def test_run_equal_stems_get_distinct_names(sample, tmp_path, output_directory):
    frame_indices = {"a/x.png": HOLDING_FRAME, "b/x.png": FREE_FRAME, "b/x.jpg": HOLDING_FRAME}
    frame_indices |= {"c/x.png": FREE_FRAME, "d/x.png": HOLDING_FRAME}
    paths = [write_frame(tmp_path / name, sample[index]) for name, index in frame_indices.items()]
    for batch in (paths[:3], paths[:3], paths[3:4], paths[4:]):
        assert call_cli("run", *batch, "--out", output_directory) == 0
    assert get_holding_states(output_directory) == {"a_x": True, "b_x": False, "b_x_2": True, "x": False, "d_x": True}


@pytest.mark.parametrize("pattern", [None, "*", "**/*"])
@pytest.mark.parametrize("output_name", [".", "out"])
def test_rerun_output_inside_input_directory_gives_same_outputs(clip_path, pattern, output_name):
    directory = clip_path.parent
    snapshots = []
    for _ in range(2):
        inputs = [directory]
        if pattern:  # as a shell expands it, without hidden files
            inputs = [path for path in directory.glob(pattern) if "/." not in f"/{path.relative_to(directory)}"]
        assert call_cli("run", *inputs, "--overlay", "--bag", "--out", directory / output_name) == 0
        snapshots.append(read_outputs(directory / output_name))
    assert snapshots[0] == snapshots[1]


def test_find_jsonl_path_returns_results_of_current_footage(sample, run_clip, clip_path, output_directory):
    run_clip()
    write_video(clip_path, sample[FREE_FRAME:][:FRAME_COUNT])
    run_clip()
    run_clip("--end", 0.05)
    assert ResultStore(output_directory, [clip_path]).find_jsonl_path(clip_path).name == "card_clip.jsonl"


def test_find_jsonl_path_only_other_footage_raises(sample, run_clip, clip_path, output_directory):
    run_clip()
    write_video(clip_path, sample[FREE_FRAME:][:FRAME_COUNT])
    with pytest.raises(InputError, match="are of other footage"):
        ResultStore(output_directory, [clip_path]).find_jsonl_path(clip_path)


def test_find_jsonl_path_moved_input_returns_default_name(run_clip, clip_path, output_directory, tmp_path):
    run_clip()
    moved_path = shutil.move(clip_path, tmp_path / "clip.mp4")
    assert ResultStore(output_directory, [moved_path]).find_jsonl_path(moved_path).name == "clip.jsonl"
