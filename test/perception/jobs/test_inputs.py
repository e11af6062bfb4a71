import pytest

from hoi_perception.errors import InputError
from hoi_perception.jobs.inputs import JobInput, expand_inputs


def expand_directory(directory, filenames):
    directory.mkdir()
    for filename in filenames:
        (directory / filename).touch()
    return expand_inputs([str(directory)], directory.parent / "out")


def list_frames(count):
    return [f"{index}.jpg" for index in range(count)]


@pytest.mark.parametrize(
    ("filenames", "expected_inputs"),
    [
        (["v10.mp4", "v2.MOV", "thumb.jpg"], [["v2.MOV"], ["v10.mp4"]]),
        (["a.mp4", "a.jpg", "b.mp4", "b.jpg", "cover.png"], [["a.mp4"], ["b.mp4"]]),
        (["a.mp4", "._a.mp4", "a.overlay.mp4", "notes.txt"], [["a.mp4"]]),
        (["GX010042.MP4", "GX020042.MP4", "GX010043.MP4"], [["GX010042.MP4", "GX020042.MP4"], ["GX010043.MP4"]]),
        (list_frames(3), [["card"]]),
        ([*list_frames(30), "preview.mp4"], [["card"]]),
        ([*list_frames(5), "a.mp4"], [["card"], ["a.mp4"]]),
        ([], [["card"]]),
    ],
    ids=["thumbnail", "thumbnails", "sidecars", "chapters", "frames", "preview", "mixed", "empty"],
)
def test_expand_inputs_directory_gives_its_footage(tmp_path, filenames, expected_inputs):
    inputs = expand_directory(tmp_path / "card", filenames)
    assert [[path.name for path in job_input.paths] for job_input in inputs] == expected_inputs


@pytest.mark.parametrize(
    ("filenames", "expected_warning"),
    [(["a.mp4", "thumb.jpg"], "ignored 1 image(s)"), ([*list_frames(30), "preview.mp4"], "ignored 1 video(s)")],
)
def test_expand_inputs_omitted_footage_gives_warning(tmp_path, filenames, expected_warning):
    (job_input,) = expand_directory(tmp_path / "card", filenames)
    (warning,) = job_input.warnings
    assert warning.startswith(expected_warning)


def test_expand_inputs_repeated_arguments_give_one_input(tmp_path):
    (tmp_path / "a.mp4").touch()
    inputs = expand_inputs(["7", str(tmp_path), str(tmp_path / "a.mp4"), "7"], tmp_path / "out")
    assert inputs == [JobInput((tmp_path / "a.mp4",)), JobInput(camera_index=7)]


def test_expand_inputs_only_own_output_raises(tmp_path):
    (tmp_path / ".sources").mkdir()
    (tmp_path / ".sources/a").touch()
    with pytest.raises(InputError, match="give another --out"):
        expand_inputs([str(tmp_path / "a.overlay.mp4")], tmp_path)


def expand_tree(directory, names):
    for name in names:
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).touch()
    return [job_input.source for job_input in expand_inputs([str(directory)], directory / "out", recursive=True)]


@pytest.mark.parametrize(
    ("names", "expected_sources"),
    [
        (["cover.jpg", "p10/a.mp4", "p2/day/a.mp4"], ["p2/day/a.mp4", "p10/a.mp4"]),
        (["p/a.bag", "p/b.bag", "p/c.mp4"], ["p/a.bag", "p/b.bag", "p/c.mp4"]),
        (["bag/metadata.yaml", "bag/bag_0.mcap", "bag/bag_1.mcap"], ["bag"]),
        (["take/rgb/0.jpg", "take/depth/0.png", "take/masks/0.png"], ["take/rgb"]),
        (["a.mp4", ".trash/b.mp4", "$RECYCLE.BIN/c.mp4", "out/a.clips/d.mp4"], ["a.mp4"]),
    ],
    ids=["nested", "separate bags", "split bag", "auxiliary images", "excluded"],
)
def test_expand_inputs_tree_gives_its_recordings(tmp_path, names, expected_sources):
    assert expand_tree(tmp_path, names) == expected_sources


def test_expand_inputs_symbolic_link_loop_gives_each_recording_once(tmp_path):
    (tmp_path / "loop").symlink_to(tmp_path)
    assert expand_tree(tmp_path, ["p/a.mp4"]) == ["p/a.mp4"]
