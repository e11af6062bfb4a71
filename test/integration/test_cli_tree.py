"""`hoi run` on a tree of recordings, and its resumption inside a recording."""

import shutil
from dataclasses import replace

import av
import pytest

from hoi_perception.hands import EndReason, FrameResult
from hoi_perception.jobs import runner
from hoi_perception.pipeline.interaction.events import InteractionSegmenter
from support import video_builder
from support.archives import read_columns, read_table
from support.bag_builder import BagBuilder
from support.cli import call_cli, read_jsonl, write_frame, write_video
from support.results import HOLDING_FRAME, make_hand

TABLE_OPTIONS = ("--min-duration-s", 0, "--timezone", "UTC")


@pytest.fixture(scope="module")
def tree(sample, tmp_path_factory):
    directory = tmp_path_factory.mktemp("tree")
    frames = sample[HOLDING_FRAME:][:8]
    write_video(directory / "p1/day1/clip.mp4", frames)
    write_video(directory / "p2/clip.mp4", frames)
    builder = BagBuilder()
    for index, frame in enumerate(frames):
        write_frame(directory / f"p2/frames/{index}.jpg", frame)
        builder.add_image(index, frame.image, "/cam/image_raw/compressed")
    builder.write_bag(directory / "p1")
    (directory / "p2/broken.mp4").write_text("not a video")
    return directory


@pytest.fixture(scope="module")
def output_directory(tree, tmp_path_factory):
    directory = tmp_path_factory.mktemp("tree_outputs")
    assert call_cli("run", tree, "--out", directory, "--clips", "--report", "--jobs", 1, *TABLE_OPTIONS) == 1
    return directory


def test_run_tree_keeps_structure(output_directory):
    assert read_columns(output_directory / "interactions.csv", "source", "recording") == [
        ("p1/day1/clip.mp4", "p1/day1/clip"),
        ("p1/take", "p1/take"),
        ("p2/clip.mp4", "p2/clip"),
        ("p2/frames", "p2/frames"),
    ]


def test_run_tree_writes_clip_of_every_kind_of_recording(output_directory):
    rows = read_table(output_directory / "interactions.csv")
    assert [(output_directory / row["clip"]).is_file() for row in rows] == [True] * 4


def test_run_tree_index_lists_unreadable_recording_without_machine_paths(tree, output_directory):
    page = (output_directory / "index.html").read_text()
    assert '{"source":"p2/broken.mp4","cause":"not a readable video or image"}' in page
    assert str(tree.parent) not in page


def test_run_tree_repaired_recording_leaves_failures(tree, tmp_path):
    broken_path = shutil.copytree(tree / "p2", tmp_path / "p2") / "broken.mp4"
    assert call_cli("run", broken_path, "--report", "--out", tmp_path / "out") == 1
    shutil.copyfile(tree / "p2/clip.mp4", broken_path)
    assert call_cli("run", broken_path, "--out", tmp_path / "out") == 0
    assert '"failures":[]' in (tmp_path / "out/index.html").read_text()


@pytest.mark.slow
def test_run_tree_parallel_jobs_give_same_tables(tree, output_directory, tmp_path):
    assert call_cli("run", tree, "--out", tmp_path, "--clips", "--report", "--jobs", 2, *TABLE_OPTIONS) == 1
    for name in ("interactions.csv", "summary.csv", "index.html"):
        assert (tmp_path / name).read_text() == (output_directory / name).read_text()


@pytest.mark.parametrize("output_name", [".", "out"])
def test_run_tree_output_inside_tree_is_not_input(tree, tmp_path, output_name):
    shutil.copytree(tree / "p1/day1", tmp_path / "day1")
    for _ in range(2):
        assert call_cli("run", tmp_path, "--out", tmp_path / output_name, "--clips", "--bag", *TABLE_OPTIONS) == 0
    assert len(list(tmp_path.rglob("*.jsonl"))) == 1


def test_run_video_creation_time_gives_clock_time(tmp_path):
    video_builder.write_video(tmp_path / "plain.mp4", video_builder.make_indexed_images(3))
    with av.open(tmp_path / "plain.mp4") as source, av.open(tmp_path / "dated.mp4", "w") as target:
        target.metadata["creation_time"] = "2026-03-04T05:06:07Z"
        stream = target.add_stream_from_template(source.streams.video[0])
        for packet in filter(lambda packet: packet.size, source.demux()):
            packet.stream = stream
            target.mux(packet)
    assert call_cli("run", tmp_path, "--out", tmp_path / "out", *TABLE_OPTIONS) == 0
    rows = read_columns(tmp_path / "out/summary.csv", "source", "period")
    assert rows[:4:2] == [("dated.mp4", "2026-03-04T05:06:07.000+00:00"), ("plain.mp4", "")]


class ScriptedPipeline:
    """Reports a hand that holds object 1 during every odd second, and can stop as Ctrl-C would."""

    def __init__(self):
        self.interrupt_index = None
        self.processed_indices = []

    def generate_results(self, _pipeline, source, **_options):
        segmenter = InteractionSegmenter(EndReason.END_OF_STREAM)
        for frame in source:
            if frame.index == self.interrupt_index:
                raise KeyboardInterrupt
            self.processed_indices.append(frame.index)
            is_holding = frame.index // video_builder.FPS % 2 == 1
            hand = replace(make_hand(0.9, interacting=is_holding), object_id=1 if is_holding else None)
            result = FrameResult(index=frame.index, time_s=frame.time_s, size=frame.image.shape[:2], hands=(hand,))
            yield segmenter.update(result), frame


@pytest.fixture
def interrupted_run(tmp_path, monkeypatch, request):
    """Return the pipeline and the arguments of a 15 s run, interrupted inside an interaction, at 11.6 s."""
    pipeline = ScriptedPipeline()
    monkeypatch.setattr(runner, "_generate_results", pipeline.generate_results)
    path = video_builder.write_video(tmp_path / "long.mp4", video_builder.make_indexed_images(125) * 3)
    arguments = ["run", path, "--out", tmp_path / "out", *getattr(request, "param", [])]
    pipeline.interrupt_index = 290
    assert call_cli(*arguments) == 130
    pipeline.interrupt_index = None
    pipeline.processed_indices.clear()
    return pipeline, arguments


@pytest.mark.parametrize("interrupted_run", [[], ["--report"]], indirect=True)
def test_run_after_interruption_continues_before_open_interaction(interrupted_run, tmp_path):
    pipeline, arguments = interrupted_run
    (journal_path,) = tmp_path.glob("out/.resume-*")
    journal_path.write_bytes(journal_path.read_bytes()[:-100])  # as a kill leaves it
    assert call_cli(*arguments) == 0
    assert pipeline.processed_indices == list(range(275, 375))
    assert [record["frame"] for record in read_jsonl(tmp_path / "out/long.jsonl")] == list(range(375))
    expected_segments = [(str(start), str(start + 24)) for start in range(25, 350, 50)]
    assert read_columns(tmp_path / "out/long.segments.csv", "start_frame", "end_frame") == expected_segments
    assert list(tmp_path.glob("out/.resume-*")) == []


def test_run_after_interruption_gives_unused_ids(interrupted_run, tmp_path):
    _, arguments = interrupted_run
    call_cli(*arguments)
    hands = [read_jsonl(tmp_path / "out/long.jsonl")[index]["hands"][0] for index in (230, 280)]
    assert [(hand["track"], hand["object_id"]) for hand in hands] == [(1, 1), (2, 2)]


@pytest.mark.parametrize("options", [["--force"], ["--contact-threshold", 0.7], ["--masks"]])
def test_run_after_interruption_with_other_options_starts_again(interrupted_run, tmp_path, options):
    pipeline, arguments = interrupted_run
    assert call_cli(*arguments, *options) == 0
    assert len(pipeline.processed_indices) == len(read_jsonl(tmp_path / "out/long.jsonl")) == 375
    assert list(tmp_path.glob("out/.resume-*")) == []
